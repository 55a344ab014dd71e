//! Races among the writers after entry.

use std::array;

use super::line::{HALT, Held, Runner, changes, race, sole_winner, trail};
use crate::scenario::{App, MANIFEST, PRP, REVIEW, backend};

#[test]
fn of_several_advances_one_moves_the_campaign() {
    let app = App::new();
    let campaign = app.at("create-prp");
    app.write(campaign.artifact("prp.md"), PRP);
    app.person().ok(&campaign.line("approve --stage create-prp"));
    let replies: [_; 4] =
        race(&app, array::from_fn(|n| (app.session(&format!("s{n}")), campaign.advance("create-prp"))));

    let (winner, _) = sole_winner(&replies, "stage-mismatch");
    assert_eq!(trail(&campaign), ["init", "approve", "advance"]);
    assert_eq!(app.record(&campaign.id, 3)["session"], format!("s{winner}"));
    assert!(campaign.workdir().join("README.md").exists());
}

#[test]
fn advances_whose_verifiers_run_side_by_side_move_the_campaign_once() {
    let app = App::new();
    let campaign = app.at("implement");
    campaign.commit("search.txt");
    app.policy("verifier.test", HALT);
    let (line, others) = (campaign.advance("implement"), ["builder", "rival"]);
    let first = Held::start(&app, app.session("builder"), &line);
    let (first, [twin, rival]) = if backend() == "bubblewrap" {
        let held = others.map(|session| Held::start(&app, app.session(session), &line));
        (first.release(), held.map(Held::release))
    } else {
        // Verifiers that share a loopback take turns, so the others are held by the first.
        let queued =
            others.map(|session| Runner::waiting_for("another verifier", &app.session(session), &line));
        (first.release(), queued.map(Runner::finish))
    };

    assert_eq!([&first["changed"], &twin["changed"]], [true, false], "{first}{twin}");
    assert_eq!(rival.codes(), ["stage-mismatch"]);
    assert_eq!(trail(&campaign), ["init", "approve", "advance", "advance"]);
}

#[test]
fn of_two_opposed_verdicts_one_counts_and_is_the_one_kept() {
    let app = App::new();
    let campaign = app.at("review");
    app.write(campaign.artifact("review.md"), REVIEW);
    let verdicts = ["approved", "changes_requested"];
    let replies = race(
        &app,
        verdicts.map(|verdict| {
            let line = campaign.verdict("review", verdict);
            let file = line.rsplit(' ').next().unwrap();
            std::fs::rename(file, format!("{file}.{verdict}")).unwrap();
            (app.session(verdict), format!("{line}.{verdict}"))
        }),
    );

    let (winner, reply) = sole_winner(&replies, "stage-mismatch");
    assert_eq!(reply["stage"], ["deliver", "implement"][winner]);
    assert!(app.sh(&format!("cat {}", campaign.artifact("*.json"))).contains(verdicts[winner]));
}

#[test]
fn approvals_and_repins_at_once_lose_no_record_and_repeat_none() {
    let app = App::new();
    let campaign = app.at("create-prp");
    app.write(campaign.artifact("prp.md"), PRP);
    app.write(MANIFEST, include_str!("../../../manifests/pipeline.yaml").replace("rounds: 3", "rounds: 1"));
    let lines = ["approve --stage create-prp", "repair repin"];
    let replies: [_; 4] = race(&app, array::from_fn(|n| (app.person(), campaign.line(lines[n % 2]))));

    assert_eq!(changes(&replies), 2);
    let mut trail = trail(&campaign);
    trail.sort();
    assert_eq!(trail, ["approve", "init", "repin"]);
}

#[test]
fn of_several_deliveries_one_moves_the_base() {
    let app = App::new();
    let campaign = app.at("deliver");
    app.policy("delivery", "local");
    let replies: [_; 4] = race(&app, array::from_fn(|_| (app.person(), campaign.line("deliver"))));

    assert_eq!(changes(&replies), 1);
    assert_eq!(app.git(&["rev-parse", "main"]), replies[0].text("commit"));
    assert_eq!(trail(&campaign).iter().filter(|operation| *operation == "deliver").count(), 1);
}
