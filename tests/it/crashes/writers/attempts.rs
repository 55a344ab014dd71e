//! The writes that involve the records of `run`.

use pipeline_transition::model::attempt::{Start, StopCause};
use pipeline_transition::model::campaign::{Event, Text};
use pipeline_transition::workspace::Repo;

use super::{CAMPAIGN, advance_on_evidence, init, on_campaign};
use crate::lab::{Call, Lab};

/// One write ends an attempt, makes the move and starts the next attempt.
pub fn advance_during_an_attempt(lab: &Lab) -> Call {
    let advance = advance_on_evidence(lab);
    lab.record(CAMPAIGN, attempt(lab));

    advance
}

pub fn resume_after_a_stop(lab: &Lab) -> Call {
    lab.ok(&init(lab));
    lab.record(CAMPAIGN, Event::Stop { cause: StopCause::NoProgress, text: Text::new("Nothing changed") });
    Call::by_person(on_campaign("resume"))
}

fn attempt(lab: &Lab) -> Event {
    Event::Attempt(Start {
        agent: "scripted".to_owned(),
        model: None,
        effort: None,
        pins: [].into(),
        place: Some(Repo::discover(&lab.root).unwrap().workplace().unwrap()),
    })
}
