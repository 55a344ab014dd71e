//! Campaigns for table tests, on the default walk. A story is a list of `EVENT STAGE [SESSION]`, where
//! the stage is the one that the campaign is at afterwards.

use super::damage::Damage;
use super::facts::CampaignFacts;
use super::linked_brief::LinkedBrief;
use super::position::Position;
use crate::git::Commit;
use crate::model::attempt::{End, Start, StopCause};
use crate::model::campaign::{Base, Campaign, Departure, Event, Evidence, NewCampaign, Record, Stamp, Text};
use crate::model::digest::Digest;
use crate::model::id::BeadId;
use crate::model::manifest::Manifest;
use crate::model::session::SessionId;
use crate::model::walk::Walk;

pub const PLANNED: &str = "init create-prp planner, approve create-prp";
pub const BUILT: &str =
    "init create-prp planner, approve create-prp, advance implement mover, advance review builder";

fn told(story: &str) -> (Campaign, Walk) {
    let walk = Manifest::absent().walk(None).unwrap();
    let id: BeadId = "app-1".parse().unwrap();
    let (title, description, metadata) = Default::default();
    let new = NewCampaign { title, description, parent: Some(id.clone()), metadata };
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
pub fn commit(step: usize) -> Commit {
    serde_json::from_value(format!("{step:040}").into()).unwrap()
}

fn event(name: &str, stage: &str, step: usize) -> Event {
    let passed =
        Evidence { verifier: "test".into(), command: Digest::of("true"), retried: false, duration_ms: 1 };
    let departure = Departure { commit: Some(commit(step)), evidence: vec![passed], ..Departure::default() };
    let text = || serde_json::from_value::<Text>("Why?".into()).unwrap();
    match name {
        "init" => Event::Init {},
        "advance" => Event::Advance(departure),
        "changes" => Event::ChangesRequested(departure),
        "retest" => Event::Retest(departure),
        "approve" => Event::Approve { stage: stage.into() },
        "extra-round" => Event::ExtraRound { stage: stage.into() },
        "reject" => Event::Reject { text: text(), commit: Some(commit(step)), merge: None },
        "ask" => Event::Ask { text: text() },
        "reapprove" => Event::Reapprove { reason: "New scope".into() },
        "branch" => Event::Advance(Departure {
            base: Some(Base { branch: "main".into(), commit: commit(0) }),
            ..departure
        }),
        "answer" => Event::Answer { text: text() },
        "resume" => Event::Resume { text: None },
        "attempt" => Event::Attempt(start("claude")),
        "too-costly" => Event::Stop { cause: StopCause::CostExceeded, text: text() },
        _ => Event::AttemptEnd(end(name)),
    }
}

pub fn start(agent: &str) -> Start {
    Start { agent: agent.to_owned(), model: None, effort: None, pins: Default::default(), place: None }
}

/// `ENDING` or `ENDING:FINGERPRINT`. Each attempt costs a dollar.
fn end(name: &str) -> End {
    let mut parts = name.split(':');
    let end =
        serde_json::json!({"ending": parts.next(), "fingerprint": parts.next(), "usage": {"cost_usd": 1.0}});
    serde_json::from_value(end).unwrap()
}

pub fn after<T>(start: &str, more: &str, ask: impl FnOnce(Position<'_>) -> T) -> T {
    let (campaign, walk) = told(format!("{start}, {more}").trim_end_matches(", "));
    ask(Position::of(&campaign, &walk).unwrap().unwrap())
}

/// The facts of an undamaged campaign that has no files.
pub fn facts(at: Position<'_>) -> CampaignFacts {
    CampaignFacts {
        root: "/app".into(),
        campaign: at.campaign.clone(),
        linked_brief: LinkedBrief::Nowhere,
        walk: Ok(at.walk.clone()),
        damage: Damage::default(),
        open_questions: at.trail().open_questions().into_iter().cloned().collect(),
        stop: at.trail().stop().map(|(cause, text)| (cause, text.clone())),

        artifacts: Vec::new(),
        branch: None,
        unmerged_dependencies: Vec::new(),
        cancelled_dependencies: Vec::new(),
        unmerged: None,
        kept_worktree: None,
        last_halt: None,
        other_clone: None,
    }
}
