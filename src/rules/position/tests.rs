//! What a trail implies, for the default walk.

use super::Approval;
use crate::model::id::Commit;
use crate::model::session::SessionId;
use crate::rules::story::{BUILT, PLANNED, after, commit};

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
        (BUILT, "", &["mover", "builder"]),
        (PLANNED, "advance implement planner, advance review builder", &["builder"]),
        (BUILT, "changes implement reviewer", &["planner", "reviewer"]),
        (BUILT, "changes implement reviewer, advance review other", &["mover", "builder", "other"]),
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
