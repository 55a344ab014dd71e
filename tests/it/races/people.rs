//! A person's command, typed twice at once.

use std::array;

use super::line::{changes, race, trail};
use crate::scenario::App;

#[test]
fn twins_of_each_decision_make_one_record() {
    let app = App::new();
    let campaign = app.at("review");
    let before = trail(&campaign).len();
    for command in
        ["reject -m Slow", "ask -m Why?", "answer -m Because", "pause", "resume -m Go", "cancel -m No"]
    {
        let replies: [_; 2] = race(&app, array::from_fn(|_| (app.person(), campaign.line(command))));
        assert_eq!(changes(&replies), 1, "{command}");
    }
    assert_eq!(trail(&campaign)[before..], ["reject", "ask", "answer", "pause", "resume", "withdraw"]);
}

#[test]
fn twins_that_approve_concerns_make_one_record() {
    let app = App::new();
    let campaign = app.at("implement");
    campaign.commit("AGENTS.md");
    campaign.finish("implement");
    let replies: [_; 2] = race(&app, array::from_fn(|_| (app.person(), campaign.line("approve"))));
    assert_eq!((changes(&replies), trail(&campaign).pop().unwrap()), (1, "approve-concerns".to_owned()));
}

#[test]
fn twins_that_take_the_code_as_it_is_make_one_record() {
    let app = App::new();
    let campaign = app.at("review");
    let replies: [_; 2] = race(&app, array::from_fn(|_| (app.person(), campaign.line("approve --as-is"))));
    assert_eq!((changes(&replies), trail(&campaign).pop().unwrap()), (1, "as-is".to_owned()));
}
