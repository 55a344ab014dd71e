//! The one answer to "where does this campaign stand, and whose move is it?". The readers, the
//! writers and the runner all take it from here. The guard judges from the bead alone.

use camino::Utf8PathBuf;
use serde::Serialize;

use super::facts::CampaignFacts;
use super::grant::Grant;
use super::position::{Approval, Position};
use super::{briefs, campaigns, clones, dependencies, gates, moves};
use crate::git::Commit;
use crate::model::attempt::StopCause;
use crate::model::campaign::{BeadStatus, Campaign, Concern, Text};
use crate::model::digest::Digest;
use crate::model::id::BeadId;
use crate::model::manifest::ENTRY_STAGE;
use crate::model::policy::Policy;
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::model::request::{Advance, Approve, Deliver, Request};
use crate::model::walk::Gate;

#[derive(Debug)]
pub struct Assessment {
    pub phase: Phase,
    /// Any damage, and then what keeps the campaign from leaving its stage.
    pub blockers: Vec<Problem>,
    pub next: NextMove,
}

impl Assessment {
    /// What a person is asked to decide. A campaign that is parked or paused has nothing: they have
    /// already decided that it waits.
    pub fn decision(&self) -> Option<Decision> {
        match &self.next {
            NextMove::Decide(decision) => Some(decision.clone()),
            NextMove::Fix(problem) if self.phase == Phase::Damaged || problem.fix.who == Who::Person => {
                Some(Decision::fix(problem))
            }
            _ => None,
        }
    }
}

pub fn assess(facts: &CampaignFacts, policy: &Policy) -> Assessment {
    let mut assessment = assess_by_gates(facts, policy);
    if let Some(halt) = &facts.last_halt
        && assessment.phase != Phase::Damaged
        && !clones::is_at_work_elsewhere(facts)
        && assessment.next.next(&facts.campaign).is_some_and(|next| next.who != Who::Person)
    {
        assessment.blockers.insert(0, halt.clone());
        assessment.next = NextMove::Fix(halt.clone());
    }
    assessment
}

/// Leaves out why `run` last halted, which says nothing of a session that a person starts.
pub fn assess_by_gates(facts: &CampaignFacts, policy: &Policy) -> Assessment {
    let Diagnostics { problems: mut damage, warnings } = facts.damage.for_readers();
    let lag: Vec<Problem> =
        warnings.into_iter().filter(|warning| warning.code == Code::CheckoutLags).collect();
    let phase = match Phase::by_bead(&facts.campaign) {
        Phase::Done if facts.unmerged.is_some() => Phase::Unmerged,
        phase => phase,
    };
    if phase == Phase::Running
        && let Some(elsewhere) = clones::check_here(facts)
    {
        // A question and a stop are in the bead, so any clone can deal with them.
        let next =
            asked_of_a_person(facts).map_or_else(|| NextMove::Fix(elsewhere.clone()), NextMove::Decide);
        return Assessment { phase, blockers: vec![elsewhere], next };
    }
    let mut blockers = if lag.is_empty() { blockers(facts, phase, policy) } else { lag };
    if let Some(first) = damage.first().cloned() {
        blockers.retain(|blocker| !damage.contains(blocker));
        damage.extend(blockers);
        return Assessment { phase: Phase::Damaged, blockers: damage, next: NextMove::Fix(first) };
    }
    let next = NextMove::of(facts, phase, &blockers, policy);
    Assessment { phase, blockers, next }
}

fn blockers(facts: &CampaignFacts, phase: Phase, policy: &Policy) -> Vec<Problem> {
    match phase {
        Phase::Running => {
            let gates = facts.position().into_iter().flat_map(|at| gates::all_blockers(facts, &at, policy));
            campaigns::check_not_stopped(facts).into_iter().chain(gates).collect()
        }
        Phase::Paused => campaigns::check_not_paused(&facts.campaign).into_iter().collect(),
        Phase::Waiting => match (facts.linked_brief.found(), &facts.walk) {
            (Some(brief), Ok(walk)) => briefs::check_blocks(brief, &walk.blocks),
            _ => Vec::new(),
        },
        Phase::Unmerged | Phase::Done | Phase::Withdrawn => facts.kept_worktree.iter().cloned().collect(),
        Phase::Damaged | Phase::Parked | Phase::Draft => Vec::new(),
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// It needs a repair.
    Damaged,
    Running,
    Paused,
    /// Handed off, and waiting for a fresh session's `init`.
    Waiting,
    Parked,
    /// A brief that no campaign points at.
    #[default]
    Draft,
    /// Done, and the base does not hold its work yet.
    Unmerged,
    Done,
    Withdrawn,
}

impl Phase {
    /// The phase, judged from the bead alone. Never `Damaged`, `Draft` or `Unmerged`.
    pub fn by_bead(campaign: &Campaign) -> Self {
        match (campaign.is_initialized(), &campaign.bead.status) {
            _ if campaign.is_withdrawn() => Self::Withdrawn,
            _ if campaign.is_done() => Self::Done,
            (true, BeadStatus::Deferred) => Self::Paused,
            (true, _) => Self::Running,
            (false, BeadStatus::Deferred) => Self::Parked,
            (false, _) => Self::Waiting,
        }
    }
}

/// What has to happen next, and who has to do it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NextMove {
    /// The user decides to continue a parked campaign, or one whose handoff never finished.
    Continue,
    /// The user decides to end a pause.
    Resume,
    Init,
    /// Read the brief that `init` has approved.
    ReadBrief,
    /// An agent does the stage's work. With no blockers, there may be none left to do.
    Work {
        fresh: bool,
    },
    /// The work is approved or delivered, so only the move is left.
    Advance,
    Deliver,
    Decide(Decision),
    /// Wait for these beads to close, or for their work to be merged.
    Wait {
        on: Vec<BeadId>,
    },
    /// Damage, or a blocker that is no part of the stage's work. Its fix says whose move it is.
    Fix(Problem),
    Nothing,
}

/// A person's move, with all that they must see to make it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Decision {
    Approve {
        artifact: Utf8PathBuf,
        /// Why it is asked for again, as words that follow the file's name.
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<&'static str>,
        #[serde(skip)]
        digest: Digest,
    },
    Concerns {
        concerns: Vec<Concern>,
        #[serde(skip)]
        digest: Digest,
    },
    Publish {
        commit: Commit,
        target: String,
        title: Option<String>,
        summary: Option<Text>,
        #[serde(skip)]
        grant: Digest,
    },
    Answer {
        questions: Vec<Text>,
    },
    Merge {
        base: String,
    },
    /// Whether `run` may try again, after it has stopped.
    Resume {
        cause: StopCause,
        reason: Text,
    },
    /// How the board shows a [`NextMove::Fix`] that needs a person.
    Fix {
        code: Code,
        message: String,
        #[serde(skip)]
        fix: Next,
    },
}

impl Decision {
    pub fn fix(Problem { code, message, fix, .. }: &Problem) -> Self {
        Self::Fix { code: *code, message: message.clone(), fix: fix.clone() }
    }

    fn next(&self, campaign: &Campaign) -> Next {
        let id = campaign.id();
        match self {
            Self::Approve { digest, .. } | Self::Concerns { digest, .. } => {
                Request::Approve(Approve::awaited(id, digest)).by(Who::Person)
            }
            Self::Publish { grant, .. } => Request::Deliver(Deliver::granted(id, grant)).by(Who::Person),
            Self::Answer { .. } => moves::answer(id),
            Self::Merge { base } => moves::merge_finished(campaign, base),
            Self::Resume { .. } => moves::resume(id),
            Self::Fix { fix, .. } => fix.clone(),
        }
    }
}

impl NextMove {
    /// The next move, judged from the bead alone.
    pub fn by_bead(campaign: &Campaign) -> Self {
        match Phase::by_bead(campaign) {
            Phase::Running if campaign.is_at(ENTRY_STAGE) && campaign.pointer().is_some() => Self::ReadBrief,
            Phase::Running => Self::Work { fresh: false },
            Phase::Paused => Self::Resume,
            Phase::Waiting if campaign.pointer().is_some() && campaign.producer().is_some() => Self::Init,
            Phase::Waiting | Phase::Parked => Self::Continue,
            Phase::Damaged | Phase::Draft | Phase::Unmerged | Phase::Done | Phase::Withdrawn => Self::Nothing,
        }
    }

    /// The move as something to run. `None` if there is nothing to do.
    pub fn next(&self, campaign: &Campaign) -> Option<Next> {
        let id = campaign.id();
        Some(match self {
            Self::Continue => moves::continue_parked(campaign, None),
            Self::Resume => moves::resume(id),
            Self::Init => moves::init(id),
            Self::ReadBrief => moves::entry_context(id, campaign.pointer()?),
            Self::Work { fresh: true } => moves::context(id).by(Who::FreshSession),
            // Delivery starts at `context` too: its prompt says how to describe the work.
            Self::Work { fresh: false } | Self::Deliver => moves::context(id),
            Self::Advance => Request::Advance(Advance::new(id, &campaign.stage()?)).by(Who::Agent),
            Self::Decide(decision) => decision.next(campaign),
            Self::Wait { on } => moves::wait_for(on),
            Self::Fix(problem) => problem.fix.clone(),
            Self::Nothing => return None,
        })
    }

    fn of(facts: &CampaignFacts, phase: Phase, blockers: &[Problem], policy: &Policy) -> Self {
        match (&facts.unmerged, facts.position()) {
            (Some(unmerged), _) => {
                Self::Decide(on_concerns(facts).unwrap_or(Decision::Merge { base: unmerged.base.clone() }))
            }
            (None, Some(position)) if phase == Phase::Running => Self::at(facts, &position, blockers, policy),
            _ => Self::by_bead(&facts.campaign),
        }
    }

    fn at(facts: &CampaignFacts, position: &Position<'_>, blockers: &[Problem], policy: &Policy) -> Self {
        let stage = position.stage;
        let is_only = |code| !blockers.is_empty() && blockers.iter().all(|blocker| blocker.code == code);
        // A person's move comes first: until it is made, an agent's work would be wasted.
        let is_first =
            |blocker: &&Problem| blocker.fix.who == Who::Person || blocker.code == Code::CheckoutLags;
        if let Some(decision) = asked_of_a_person(facts) {
            Self::Decide(decision)
        } else if is_only(Code::DependencyOpen) {
            Self::Wait { on: dependencies::holding(facts, position) }
        } else if let Some(blocker) = blockers.iter().find(is_first) {
            decision_on(blocker, facts, position, policy)
                .map_or_else(|| Self::Fix(blocker.clone()), Self::Decide)
        } else if is_only(Code::DeliveryRequired) {
            Self::Deliver
        } else if blockers.is_empty()
            && (stage.has(&Gate::Approval)
                || stage.has(&Gate::Delivered)
                || stage.worktree && facts.taken_as_is().is_some()
                || facts.is_overruled())
        {
            Self::Advance
        } else {
            Self::Work { fresh: stage.fresh_session }
        }
    }
}

fn on_concerns(facts: &CampaignFacts) -> Option<Decision> {
    let concerns = facts.concerns();
    let open = concerns.open();
    (!open.is_empty()).then(|| Decision::Concerns { concerns: open, digest: concerns.digest() })
}

fn asked_of_a_person(facts: &CampaignFacts) -> Option<Decision> {
    if !facts.open_questions.is_empty() {
        return Some(Decision::Answer { questions: facts.open_questions.clone() });
    }
    facts.stop.clone().map(|(cause, reason)| Decision::Resume { cause, reason })
}

/// The decision that would clear `blocker`, if it asks for one.
fn decision_on(
    blocker: &Problem,
    facts: &CampaignFacts,
    position: &Position<'_>,
    policy: &Policy,
) -> Option<Decision> {
    match blocker.code {
        Code::ApprovalRequired => {
            let (stage, digest) = facts.awaiting_approval(position)?;
            Some(Decision::Approve {
                artifact: facts.artifact(&stage.name)?.path.clone(),
                reason: match position.approval(stage) {
                    Approval::Given(_) => Some("has changed since you approved it"),
                    Approval::Lapsed => Some("was approved for a brief that has changed since"),
                    Approval::None => None,
                },
                digest: digest.clone(),
            })
        }
        Code::ConcernsOpen => on_concerns(facts),
        Code::DeliveryRequired => {
            let grant = Grant::pending(facts, policy)?;
            let (title, summary) = grant.description.map(|it| (it.title.clone(), it.summary.clone())).unzip();
            Some(Decision::Publish {
                grant: grant.digest(),
                commit: grant.commit.clone(),
                target: grant.target,
                title,
                summary,
            })
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::story::{BUILT, PLANNED, after, facts};

    fn name(next: &NextMove) -> String {
        match next {
            NextMove::Decide(decision) => serde_json::json!(decision)["kind"].as_str().unwrap().to_owned(),
            NextMove::Fix(problem) => problem.code.to_string(),
            other => format!("{other:?}"),
        }
    }

    #[test]
    fn a_persons_move_comes_before_the_last_halt_and_that_before_an_agents() {
        let halt = Problem::new(Code::GitFailed, "No worktree", Next::advice("Fix it").by(Who::Person));
        let policy: Policy =
            [("pipeline-transition.verifier.test".to_owned(), "true".to_owned())].into_iter().collect();
        for (start, more, last_halt, expected) in [
            (PLANNED, "", None, "Advance"),
            (PLANNED, "", Some(&halt), "git-failed"),
            (PLANNED, "advance implement", None, "Work { fresh: true }"),
            (BUILT, "", Some(&halt), "git-failed"),
            (BUILT, "ask review", Some(&halt), "answer"),
            (BUILT, "ask review, answer review", None, "Work { fresh: true }"),
            (BUILT, "too-costly review", Some(&halt), "resume"),
            (BUILT, "too-costly review, resume review", None, "Work { fresh: true }"),
        ] {
            let assessment = after(start, more, |at| {
                assess(&CampaignFacts { last_halt: last_halt.cloned(), ..facts(at) }, &policy)
            });
            assert_eq!(name(&assessment.next), expected, "{start}, {more}");
            assert_eq!(
                assessment.decision().is_some(),
                expected.starts_with(char::is_lowercase),
                "{start}, {more}"
            );
        }
    }
}
