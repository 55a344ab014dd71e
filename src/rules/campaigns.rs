//! What must hold of a campaign's bead and its relatives.

use super::assessment::Phase;
use super::facts::CampaignFacts;
use super::{audit, moves};
use crate::model::attempt::StopCause;
use crate::model::campaign::{Bead, BeadStatus, Campaign, EPIC, keys};
use crate::model::id::BeadId;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::text::shell::CommandLine;
use crate::text::{one_line, shorten, some_of};

/// Finds the bead with exactly this id. `bd` also accepts part of an id, which we refuse.
pub fn find(id: &BeadId, shown: &[Bead]) -> Result<Campaign, Problem> {
    if let Some(bead) = shown.iter().find(|bead| bead.id == *id) {
        return Ok(bead.clone().into());
    }
    // `shown` may hold the bead's parent, whose id is a prefix of `id`. Do not suggest that.
    let is_guess = |bead: &&Bead| bead.id.answers_to(id) && !id.as_str().starts_with(bead.id.as_str());
    let Some(Bead { id: whole, title, .. }) = shown.iter().find(is_guess) else {
        return Err(Problem::new(
            Code::BeadNotFound,
            format!("the tracker has no bead {id}"),
            moves::status(),
        ));
    };
    let message = format!("expected an exact bead id, but {id} only resembles {whole}");
    let fix = format!("If you mean {whole} (\"{title}\"), run the same command with that id in full");
    Err(Problem::new(Code::BeadIdInexact, message, Next::advice(fix)))
}

/// The problem with a bead that has no pointer.
pub fn unlinked(campaign: &Campaign) -> Problem {
    let id = campaign.id();
    let (found, fix) = match campaign.get(keys::WITHDRAWN_BRIEF) {
        Some(brief) => (format!("was cancelled, and no longer points at {brief}"), moves::status()),
        None if campaign.is_initialized() => (format!("has lost its {}", keys::POINTER), moves::resync(id)),
        None => ("is not a campaign".to_owned(), moves::status()),
    };
    Problem::new(Code::PointerMissing, format!("{id} {found}"), fix)
}

/// At most one bead may point at a brief. The order is fixed, so every caller withdraws the same ones.
pub fn check_linked_once(linked: &[Campaign]) -> Vec<Problem> {
    let mut rivals: Vec<&Campaign> = linked.iter().collect();
    rivals.sort_by_key(|it| {
        (!it.is_initialized(), it.bead.is_closed(), &it.bead.created_at, it.id().as_str().len(), it.id())
    });
    let Some((first, others)) = rivals.split_first() else { return Vec::new() };
    let problem = |other: &&Campaign| {
        let message = format!(
            "expected one bead to point at {}, found both {} and {}",
            first.pointer().unwrap_or_default(),
            first.id(),
            other.id()
        );
        Problem::new(
            Code::DuplicateLink,
            message,
            moves::withdraw(other, &format!("duplicate of {}", first.id())),
        )
    };
    others.iter().map(problem).collect()
}

pub fn already_linked(campaign: &Campaign, fix: Next) -> Problem {
    let message = format!(
        "expected no bead to point at {}, but {} (\"{}\", {}) does",
        campaign.pointer().unwrap_or_default(),
        campaign.id(),
        campaign.bead.title,
        campaign.bead.status
    );
    Problem::new(Code::BriefAlreadyLinked, message, fix)
}

/// Checks `parent` as a campaign's parent. `is_own_descendant` if it is the campaign or is under it.
pub fn check_parent(parent: &Campaign, is_own_descendant: bool, fix: &Next) -> Vec<Problem> {
    let (id, kind, mut problems) = (parent.id(), &parent.bead.kind, Vec::new());
    let mut refuse = |code, message| problems.push(Problem::new(code, message, fix.clone()));
    if kind != EPIC {
        refuse(Code::ParentInvalid, format!("expected the parent to be an epic, but {id} is a {kind}"));
    }
    if parent.bead.is_closed() {
        refuse(Code::ParentClosed, format!("expected an open parent, but {id} is closed"));
    }
    let why = if is_own_descendant {
        "it is the campaign itself, or is under it"
    } else if parent.pointer().is_some() && !parent.is_initialized() {
        "it is a campaign that may have no children before its own `init`"
    } else {
        return problems;
    };
    refuse(Code::ParentInvalid, format!("{id} cannot be the parent: {why}"));
    problems
}

/// `bd` keeps one edge between two beads, and would fail halfway through adding a second.
pub fn check_no_other_edge(campaign: &Campaign, parent: &BeadId) -> Option<Problem> {
    let id = campaign.id();
    campaign.bead.depends_on.contains(parent).then(|| {
        let message =
            format!("{id} already has another kind of link to {parent}, which the parent link must replace");
        Problem::new(
            Code::ParentInvalid,
            message,
            CommandLine::new("bd dep remove").arg(id).arg(parent).by(Who::Agent),
        )
    })
}

pub fn check_governed(campaign: &Campaign) -> Option<Problem> {
    let id = campaign.id();
    let (code, found, fix) = match &campaign.bead.parent {
        None => (Code::ParentMissing, "it has none".to_owned(), moves::reparent(id)),
        Some(parent) if parent.closed => (
            Code::ParentClosed,
            format!("{} is closed; open it again, or choose another with `repair reparent`", parent.id),
            CommandLine::new("bd reopen").arg(&parent.id).by(Who::Person),
        ),
        Some(_) => return None,
    };
    Some(Problem::new(code, format!("expected {id} to have an open parent epic, but {found}"), fix))
}

pub fn check_producer(campaign: &Campaign, session_flag: Option<&str>) -> Option<Problem> {
    campaign.producer().is_none().then(|| {
        let message = format!(
            "{} has no {}, so its handoff never finished; repeat that handoff, or continue it",
            campaign.id(),
            keys::PRODUCER
        );
        Problem::new(Code::ProducerMissing, message, moves::continue_parked(campaign, session_flag))
    })
}

/// Before `init`, nothing may have been planned under a campaign.
pub fn check_childless(campaign: &Campaign) -> Option<Problem> {
    has_children_early(campaign, campaign.bead.children.iter().map(|child| &child.id).collect())
}

/// The problem with these children, if there are any.
pub fn has_children_early(campaign: &Campaign, children: Vec<&BeadId>) -> Option<Problem> {
    let id = campaign.id();
    let message = format!("expected {id} to have no children before `init`, found {}", some_of(&children));
    let fix = match campaign.pointer().and(campaign.bead.parent_id()) {
        Some(parent) => children
            .iter()
            .fold(CommandLine::new("bd update"), |line, child| line.arg(child))
            .flag("parent", parent)
            .by(Who::Agent),
        None => Next::advice(
            "Choose another bead or --create, or move each child away with `bd update CHILD --parent EPIC`",
        ),
    };
    (!children.is_empty()).then(|| Problem::new(Code::CampaignHasChildren, message, fix))
}

pub fn check_uninitialized(campaign: &Campaign) -> Option<Problem> {
    campaign.is_initialized().then(|| {
        let id = campaign.id();
        let state = campaign
            .stage()
            .map_or_else(|| "has pipeline.* metadata".to_owned(), |stage| format!("is at {stage}"));
        let fix = audit::disagreements(campaign)
            .into_iter()
            .next()
            .map_or_else(|| moves::onward(campaign), |damage| damage.fix);
        Problem::new(
            Code::AlreadyInitialized,
            format!("expected {id} to await `init`, but it already {state}"),
            fix,
        )
    })
}

pub fn check_initialized(campaign: &Campaign) -> Option<Problem> {
    if campaign.pointer().is_none() && (campaign.is_withdrawn() || !campaign.is_initialized()) {
        return Some(unlinked(campaign));
    }
    let message = format!("expected {} to be in the pipeline, but `init` has not run", campaign.id());
    (!campaign.is_initialized()).then(|| Problem::new(Code::NotInitialized, message, moves::onward(campaign)))
}

/// Checks the bead's status, which `bd` can change. Open and deferred are fine, as is claimed after `init`.
pub fn check_live(campaign: &Campaign) -> Option<Problem> {
    let (id, status) = (campaign.id(), &campaign.bead.status);
    let code = match status {
        BeadStatus::Open | BeadStatus::Deferred => return None,
        BeadStatus::InProgress if campaign.is_initialized() => return None,
        BeadStatus::Closed if campaign.is_done() => return None,
        BeadStatus::Closed => Code::CampaignClosed,
        _ => Code::CampaignNotOpen,
    };
    let fix = match campaign.pointer() {
        Some(_) => moves::reopen(id),
        None => Next::advice("Choose a bead that is open or deferred"),
    };
    // Not every listing shows the closed children, so only the open ones can tell.
    let may_be_by_bd = campaign.bead.is_closed() && campaign.open_children().next().is_none();
    let why = if may_be_by_bd { "; bd also closes an epic along with its last child" } else { "" };
    Some(Problem::new(code, format!("expected {id} to be open, but it is {status}{why}"), fix))
}

pub fn check_not_parked(campaign: &Campaign, session_flag: Option<&str>) -> Option<Problem> {
    campaign.is_parked().then(|| {
        let message =
            format!("expected {} to be open, but it is parked; resume it if the user says so", campaign.id());
        Problem::new(Code::CampaignDeferred, message, moves::continue_parked(campaign, session_flag))
    })
}

pub fn check_not_paused(campaign: &Campaign) -> Option<Problem> {
    let message = format!("{} is paused, and nothing moves until a person resumes it", campaign.id());
    (Phase::by_bead(campaign) == Phase::Paused)
        .then(|| Problem::new(Code::CampaignPaused, message, moves::resume(campaign.id())))
}

/// The problem with a campaign that is at another stage than `expected`.
pub fn not_at(campaign: &Campaign, expected: &str, fix: Next) -> Problem {
    let (id, stage) = (campaign.id(), campaign.stage().unwrap_or_default());
    Problem::new(Code::StageMismatch, format!("expected {id} to be at {expected}, but it is at {stage}"), fix)
}

pub fn check_no_question(facts: &CampaignFacts) -> Option<Problem> {
    let question = shorten(&one_line(facts.open_questions.last()?.as_str()), 400);
    let message = format!("{} waits for an answer: {question}", facts.id());
    Some(Problem::new(Code::QuestionOpen, message, moves::answer(facts.id())))
}

pub fn check_unfinished(campaign: &Campaign) -> Option<Problem> {
    let message = format!("{} is done, and stays closed; further work is a new campaign", campaign.id());
    campaign.is_done().then(|| Problem::new(Code::CampaignClosed, message, moves::log(campaign.id())))
}

/// A stop blocks only `run`. A session that a person starts may still do the work.
pub fn check_not_stopped(facts: &CampaignFacts) -> Option<Problem> {
    let (cause, text) = facts.stop.as_ref()?;
    let code = match cause {
        StopCause::NoProgress => Code::NoProgress,
        StopCause::AttemptsExhausted => Code::AttemptsExhausted,
        StopCause::CostExceeded => Code::CostExceeded,
        StopCause::ConflictsExhausted => Code::ConflictsExhausted,
    };
    Some(Problem::new(code, format!("`run` stopped, because {}", text.as_str()), moves::resume(facts.id())))
}
