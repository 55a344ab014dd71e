//! When `run` tries again, in which session, and what it makes of a refusal.

use super::{ExtraRecords, Limits, NewRecord, Refusal, RunAction};
use crate::model::attempt::{End, Ending, StopCause};
use crate::model::campaign::{BeadStatus, Campaign, Departure, Event, Record, Relative, Stamp};
use crate::model::policy::Policy;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::model::request::Repair;
use crate::rules::assessment::Assessment;
use crate::rules::campaigns::check_live;
use crate::rules::facts::CampaignFacts;
use crate::rules::linked_brief::LinkedBrief;
use crate::rules::moves::{self, NextMove};
use crate::rules::phase::Phase;
use crate::rules::plan::{Plan, Step};
use crate::rules::position::Position;
use crate::rules::story::{PLANNED, after, start};

const BUILDING: &str = "init create-prp, approve create-prp, branch implement";

/// The story of `words` at `implement`. A word with a `+` is a whole attempt that ends in that way.
fn at_implement(words: &str) -> String {
    let steps = words.split_whitespace().map(|word| match word.strip_prefix('+') {
        Some(ending) => format!("attempt implement, {ending} implement"),
        None => format!("{word} implement"),
    });
    steps.collect::<Vec<_>>().join(", ")
}

#[test]
fn a_limit_is_reached_by_what_counts_since_a_person_last_acted() {
    use StopCause::{AttemptsExhausted, ConflictsExhausted, CostExceeded, NoProgress};
    let cases = [
        ("+failed +idle", None, None),
        ("+failed +idle +timed-out", None, Some(AttemptsExhausted)),
        ("+finished +interrupted attempt", None, Some(AttemptsExhausted)),
        ("+failed +failed +asked +overtaken +limited +unavailable", None, None),
        ("+failed +failed resume +failed", None, None),
        ("+failed +failed retest +failed", None, None),
        ("+finished:a +finished:b", None, None),
        ("+finished:a +finished:a", None, Some(NoProgress)),
        ("+finished:a +limited +failed:a", None, Some(NoProgress)),
        ("+finished:a answer +finished:a", None, None),
        ("retest retest retest", None, Some(ConflictsExhausted)),
        ("retest retest reject retest", None, None),
        ("+asked", Some(2.0), None),
        ("+asked answer +asked answer", Some(2.0), Some(CostExceeded)),
        ("+asked +asked too-costly", Some(2.0), Some(CostExceeded)),
        ("+asked +asked too-costly resume +asked", Some(2.0), None),
        ("+asked +asked too-costly resume +asked +asked", Some(2.0), Some(CostExceeded)),
    ];
    for (words, max_cost, expected) in cases {
        let limits = Limits { max_attempts: 3, max_cost };
        let reached = after(BUILDING, &at_implement(words), |at| limits.reached(at.trail()));
        assert_eq!(reached.map(|(cause, _)| cause), expected, "{words}");
    }
}

#[test]
fn a_session_is_resumed_only_by_its_own_agent_where_no_fresh_one_is_needed() {
    let reviewed = "advance review, attempt review old, finished review";
    let cases = [
        ("", "claude", None),
        ("attempt implement old, finished implement", "claude", Some("old")),
        ("attempt implement old, timed-out implement chosen", "claude", Some("chosen")),
        ("attempt implement old, finished implement", "codex", None),
        ("attempt implement old, failed implement", "claude", None),
        ("attempt implement old, finished implement, advance review", "claude", None),
        (&format!("{reviewed}, changes implement"), "claude", None),
        (&format!("{reviewed}, advance deliver"), "claude", Some("old")),
    ];
    for (more, agent, expected) in cases {
        let session =
            after(BUILDING, more, |at| at.session_to_resume(&start(agent)).map(ToString::to_string));
        assert_eq!(session.as_deref(), expected, "{more}");
    }
    // The planner's session began outside the worktree.
    let planned_by = "attempt create-prp old, finished create-prp, branch deliver";
    assert!(after(PLANNED, planned_by, |at| at.session_to_resume(&start("claude")).is_none()));
}

fn action(at: Position<'_>, next: NextMove) -> RunAction {
    let brief = LinkedBrief::Unreadable(Problem::new(Code::Io, "It is not needed", Next::REPEAT));
    let facts = CampaignFacts::new("/app".into(), at.campaign.clone(), brief, Ok(at.walk.clone()));
    let assessment = Assessment { phase: Phase::Running, blockers: Vec::new(), next };
    RunAction::choose(&facts, &assessment, &Policy::default(), false)
}

#[test]
fn code_is_offered_to_the_gates_only_after_a_whole_attempt() {
    for (words, expected) in [
        ("", RunAction::Attempt),
        ("+finished", RunAction::Leave),
        ("+finished resume", RunAction::Leave),
        ("+finished:refused", RunAction::Attempt),
        ("+interrupted", RunAction::Attempt),
        ("+finished answer", RunAction::Attempt),
        ("+finished reject", RunAction::Attempt),
    ] {
        let work = NextMove::Work { stage: "implement".to_owned(), fresh: true };
        assert_eq!(after(BUILDING, &at_implement(words), |at| action(at, work)), expected, "{words}");
    }
}

#[test]
fn a_bead_is_reopened_only_if_it_closed_with_its_last_child() {
    for (status, closed_children, is_reopened) in [
        (BeadStatus::Closed, &[true, true][..], true),
        (BeadStatus::Closed, &[true, false], false),
        (BeadStatus::Closed, &[], false),
        (BeadStatus::Other("blocked".to_owned()), &[true], false),
    ] {
        let chosen = after(BUILDING, "", |at| {
            let mut campaign = at.campaign.clone();
            campaign.bead.status = status;
            campaign.bead.children =
                closed_children.iter().map(|&closed| Relative { id: at.id().clone(), closed }).collect();
            let at = Position::of(&campaign, at.walk).unwrap().unwrap();
            action(at, NextMove::Fix(check_live(&campaign).unwrap()))
        });
        match chosen {
            RunAction::Blocked(problem) => assert!(!is_reopened && problem.fix.who == Who::Person),
            other => assert!(is_reopened && matches!(other, RunAction::Fix(_)), "{other:?}"),
        }
    }
}

#[test]
fn a_refusal_goes_to_whoever_can_clear_it() {
    let problem = |code, who| Problem::new(code, "It is wrong", Next::advice("Fix it").by(who));
    let [fails, lacks_a_section, is_paused, is_closed, is_busy] = [
        Code::EvidenceFailed,
        Code::SectionMissing,
        Code::CampaignPaused,
        Code::CampaignClosed,
        Code::LockBusy,
    ]
    .map(|code| problem(code, Who::Agent));
    let cannot_run = problem(Code::EvidenceFailed, Who::Person);
    let restore = moves::repair(&"app-1".parse().unwrap(), Repair::Restore);
    let is_lost = Problem::new(Code::ArtifactMissing, "It is gone", restore.clone().by(Who::Agent));

    let cases = [
        ("", vec![&fails], Refusal::Work(vec![fails.clone()])),
        ("", vec![&cannot_run], Refusal::Person(cannot_run.clone())),
        ("", vec![&cannot_run, &lacks_a_section], Refusal::Work(vec![lacks_a_section.clone()])),
        ("advance review", vec![&fails], Refusal::Person(fails.clone())),
        ("", vec![&fails, &is_lost], Refusal::Fix(restore)),
        ("", vec![&is_lost, &is_paused], Refusal::Outdated),
        ("", vec![&fails, &is_closed], Refusal::Outdated),
        ("", vec![&is_paused, &is_busy], Refusal::Failure),
    ];
    for (more, problems, expected) in cases {
        let refusal = Vec::from_iter(problems.into_iter().cloned()).into();
        assert_eq!(after(BUILDING, more, |at| Refusal::of(&refusal, Some(&at))), expected, "{refusal:?}");
    }
}

#[test]
fn an_end_goes_before_a_move_and_a_start_after_it() {
    let record = |event| NewRecord { event, session: None };
    let cases = [
        ("attempt", Event::Advance(Departure::default()), &["attempt-end", "advance", "attempt"][..]),
        ("+finished", Event::Advance(Departure::default()), &["advance", "attempt"]),
        ("attempt", Event::Pause {}, &["attempt-end", "pause"]),
    ];
    for (words, event, expected) in cases {
        let extra = ExtraRecords {
            end: Some(record(Event::AttemptEnd(End::new(Ending::Finished)))),
            start: Some(Box::new(move |_| Some(record(Event::Attempt(start("claude")))))),
        };
        let added: Vec<&str> = after(BUILDING, &at_implement(words), |at| {
            let (campaign, stamp) = (at.campaign, Stamp::default());
            let to = if event.enters_a_stage() { "review" } else { "implement" }.to_owned();
            let change = campaign.append(&Record { to, ..campaign.record(event, &stamp) });
            let plan = extra.add_to(Plan::on(campaign, Vec::new()).update(change, Step::ReadBead), &stamp);
            let trail = Campaign::from(plan.expected_bead().unwrap()).trail;
            trail.after(campaign.trail.next_number() - 1).map(|record| record.event.name()).collect()
        });
        assert_eq!(added, expected, "{words}");
    }
}
