//! What a trail implies, for the default walk. A story is a list of `EVENT STAGE [SESSION]`, where
//! the stage is the one that the campaign is at afterwards.

use super::{Approval, Position};
use crate::model::campaign::{Campaign, Departure, Event, Evidence, NewCampaign, Record, Stamp, Text};
use crate::model::digest::Digest;
use crate::model::id::{BeadId, Commit};
use crate::model::manifest::Manifest;
use crate::model::session::SessionId;
use crate::model::walk::Walk;

const PLANNED: &str = "init create-prp planner, approve create-prp";
const BUILT: &str =
    "init create-prp planner, approve create-prp, advance implement mover, advance review builder";

fn told(story: &str) -> (Campaign, Walk) {
    let walk = Manifest::absent().walk(None).unwrap();
    let id: BeadId = "app-1".parse().unwrap();
    let (title, description, metadata) = Default::default();
    let new = NewCampaign { title, description, parent: id.clone(), metadata };
    let mut campaign = Campaign::from(new.as_bead(id));
    for (number, step) in story.split(", ").enumerate() {
        let words: Vec<&str> = step.split(' ').collect();
        let stamp = Stamp { session: words.get(2).and_then(|id| SessionId::stored(id)), ..Stamp::default() };
        let mut record =
            Record { to: words[1].to_owned(), ..campaign.record(event(words[0], words[1], number), &stamp) };
        record.digests.artifact = Some(Digest::of("the plan"));
        if matches!(words[0], "init" | "reapprove") {
            record.digests.brief = Some(Digest::of(&number.to_string()));
        }
        let mut bead = campaign.bead.clone();
        bead.metadata.apply(&campaign.append(&record));
        campaign = bead.into();
    }
    assert_eq!(campaign.trail.damaged, [0_usize; 0], "{story}");
    (campaign, walk)
}

/// Each step has a commit of its own.
fn commit(step: usize) -> Commit {
    serde_json::from_value(format!("{step:040}").into()).unwrap()
}

fn event(name: &str, stage: &str, step: usize) -> Event {
    let passed = Evidence { verifier: "test".into(), command: Digest::of("true"), duration_ms: 1 };
    let departure = Departure { commit: Some(commit(step)), evidence: vec![passed], ..Departure::default() };
    let text = || serde_json::from_value::<Text>("Why?".into()).unwrap();
    match name {
        "init" => Event::Init {},
        "advance" => Event::Advance(departure),
        "changes" => Event::ChangesRequested(departure),
        "retest" => Event::Retest(departure),
        "approve" => Event::Approve { stage: stage.into() },
        "extra-round" => Event::ExtraRound { stage: stage.into() },
        "reject" => Event::Reject { text: text(), commit: Some(commit(step)) },
        "ask" => Event::Ask { text: text() },
        "reapprove" => Event::Reapprove { reason: "New scope".into() },
        _ => panic!("no event is called {name}"),
    }
}

fn after<T>(start: &str, more: &str, ask: impl FnOnce(Position<'_>) -> T) -> T {
    let (campaign, walk) = told(format!("{start}, {more}").trim_end_matches(", "));
    ask(Position::of(&campaign, &walk).unwrap().unwrap())
}

#[test]
fn only_a_request_for_changes_uses_a_round() {
    let round = "changes implement, advance review";
    let three = [round; 3].join(", ");
    for (more, left) in [
        (String::new(), 3),
        (round.to_owned(), 2),
        ("retest implement, advance review".to_owned(), 3),
        ("reject implement, advance review".to_owned(), 3),
        (three.clone(), 0),
        (format!("{three}, extra-round review"), 1),
        (format!("{three}, extra-round review, {round}"), 0),
    ] {
        assert_eq!(after(BUILT, &more, |at| at.rounds_left()), left, "{more}");
    }
}

#[test]
fn a_fresh_stage_refuses_whoever_led_up_to_it() {
    for (start, more, refused) in [
        (PLANNED, "advance implement mover", &["planner"][..]),
        (PLANNED, "ask create-prp other, advance implement mover", &["planner", "other"]),
        (BUILT, "", &["builder"]),
        (BUILT, "changes implement reviewer", &["planner", "reviewer"]),
        (BUILT, "changes implement reviewer, advance review other", &["builder", "other"]),
        (BUILT, "advance deliver reviewer", &[]),
    ] {
        let found: Vec<&str> = after(start, more, |at| {
            let sessions = ["planner", "mover", "builder", "reviewer", "other"].into_iter();
            sessions.filter(|id| at.check_session(&SessionId::stored(id).unwrap()).is_some()).collect()
        });
        assert_eq!(found, refused, "{start}, {more}");
    }
}

#[test]
fn an_approval_lasts_until_its_stage_is_rejected_or_the_brief_changes() {
    for (start, more, expected) in [
        ("init create-prp", "", "none"),
        (PLANNED, "", "given"),
        (PLANNED, "reject create-prp", "none"),
        (PLANNED, "reject create-prp, approve create-prp", "given"),
        (BUILT, "reject implement", "given"),
        (BUILT, "reject create-prp", "none"),
        (BUILT, "reapprove review", "lapsed"),
    ] {
        let found = after(start, more, |at| match at.approval(&at.walk.stages[0]) {
            Approval::Given(_) => "given",
            Approval::Lapsed => "lapsed",
            Approval::None => "none",
        });
        assert_eq!(found, expected, "{start}, {more}");
    }
}

#[test]
fn the_last_pass_of_each_stage_says_which_code_was_tested_and_reviewed() {
    for (more, steps) in [
        ("", &[3][..]),
        ("advance deliver", &[3, 4]),
        ("changes implement", &[]),
        ("changes implement, advance review, advance deliver", &[5, 6]),
        ("advance deliver, retest implement, advance review", &[6]),
    ] {
        let seen: Vec<Commit> =
            after(BUILT, more, |at| at.attestations().filter_map(|it| it.commit.cloned()).collect());
        assert_eq!(seen, steps.iter().copied().map(commit).collect::<Vec<_>>(), "{more}");
    }
}

#[test]
fn code_that_was_sent_back_is_remembered() {
    for (more, step) in [
        ("retest implement", None),
        ("changes implement", Some(4)),
        ("advance deliver, reject implement", Some(5)),
        ("reject create-prp, approve create-prp, advance implement", None),
    ] {
        assert_eq!(after(BUILT, more, |at| at.sent_back().cloned()), step.map(commit), "{more}");
    }
}
