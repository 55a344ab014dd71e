//! What has to happen next, and who has to do it.

use super::Phase;
use crate::model::campaign::Campaign;
use crate::model::digest::Digest;
use crate::model::id::BeadId;
use crate::model::manifest::{ENTRY_STAGE, Gate};
use crate::model::policy::Policy;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::model::request::{Advance, Approve, Deliver, Request};
use crate::rules::facts::CampaignFacts;
use crate::rules::stages::grant::Grant;
use crate::rules::stages::{Position, deliver, dependencies};
use crate::rules::{campaigns, moves};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NextMove {
    /// The user decides to continue a parked campaign, or one whose handoff never finished.
    Continue,
    Init,
    /// Read the brief that `init` has approved.
    ReadBrief,
    /// An agent does the stage's work. With no blockers, there may be none left to do.
    Work {
        stage: String,
        fresh: bool,
    },
    /// The work is approved or delivered, so only the move is left.
    Advance {
        stage: String,
    },
    Deliver,

    Approve {
        stage: String,
        digest: Digest,
    },
    Publish {
        grant: Digest,
    },
    Answer,
    Resume,
    /// Merge the finished work, in the way given.
    Merge(Next),

    /// For these beads to close, or for their work to be merged.
    Wait {
        on: Vec<BeadId>,
    },
    /// Damage, or a blocker that is no part of the stage's work. Its fix says whose move it is.
    Fix(Problem),
    Nothing,
}

impl NextMove {
    /// As far as the bead alone tells.
    pub fn by_bead(campaign: &Campaign) -> Self {
        match Phase::by_bead(campaign) {
            Phase::Running if campaign.is_at(ENTRY_STAGE) && campaign.pointer().is_some() => Self::ReadBrief,
            Phase::Running => {
                Self::Work { stage: campaign.stage().unwrap_or_default().into_owned(), fresh: false }
            }
            Phase::Paused => Self::Resume,
            Phase::Waiting if campaign.pointer().is_some() && campaign.producer().is_some() => Self::Init,
            Phase::Waiting | Phase::Parked => Self::Continue,
            Phase::Damaged | Phase::Draft | Phase::Unmerged | Phase::Done | Phase::Withdrawn => Self::Nothing,
        }
    }

    pub(super) fn of(facts: &CampaignFacts, phase: Phase, blockers: &[Problem], policy: &Policy) -> Self {
        if let Some(unmerged) = &facts.unmerged {
            return Self::Merge(deliver::way_to_merge(&facts.campaign, unmerged));
        }
        match (phase, facts.position()) {
            (Phase::Running, Some(position)) => Self::at(facts, &position, blockers, policy),
            _ => Self::by_bead(&facts.campaign),
        }
    }

    fn at(facts: &CampaignFacts, position: &Position<'_>, blockers: &[Problem], policy: &Policy) -> Self {
        let stage = position.stage;
        let is_only = |code| !blockers.is_empty() && blockers.iter().all(|blocker| blocker.code == code);
        if campaigns::check_no_question(position.campaign).is_some() {
            return Self::Answer;
        }
        if position.trail().stop().is_some() {
            return Self::Resume;
        }
        if is_only(Code::DependencyOpen) {
            return Self::Wait { on: dependencies::holding(facts, position) };
        }
        // A person's move comes first: until it is made, a session's work would be wasted.
        let is_first =
            |blocker: &&Problem| blocker.fix.who == Who::Person || blocker.code == Code::CheckoutLags;
        if let Some(blocker) = blockers.iter().find(is_first) {
            let decision = match blocker.code {
                Code::ApprovalRequired => position.awaiting_approval(facts).map(|(stage, digest)| {
                    Self::Approve { stage: stage.name.clone(), digest: digest.clone() }
                }),
                Code::DeliveryRequired => {
                    Grant::pending(position, policy).map(|grant| Self::Publish { grant: grant.digest() })
                }
                _ => None,
            };
            return decision.unwrap_or_else(|| Self::Fix(blocker.clone()));
        }
        if is_only(Code::DeliveryRequired) {
            Self::Deliver
        } else if blockers.is_empty() && (stage.has(&Gate::Approval) || stage.has(&Gate::Delivered)) {
            Self::Advance { stage: stage.name.clone() }
        } else {
            Self::Work { stage: stage.name.clone(), fresh: stage.fresh_session }
        }
    }

    /// The move as something to run. `None` if there is nothing to do.
    pub fn next(&self, campaign: &Campaign) -> Option<Next> {
        let id = campaign.id();
        Some(match self {
            Self::Continue => moves::continue_parked(campaign, None),
            Self::Init => moves::init(id),
            Self::ReadBrief => moves::entry_context(id, campaign.pointer()?),
            Self::Work { fresh: true, .. } => moves::context(id).by(Who::FreshSession),
            // A session reads the stage's prompt before it words a request.
            Self::Work { fresh: false, .. } | Self::Deliver => moves::context(id),
            Self::Advance { stage } => Request::Advance(Advance::new(id, stage)).by(Who::Agent),
            Self::Approve { digest, .. } => Request::Approve(Approve::awaited(id, digest)).by(Who::Person),
            Self::Publish { grant } => Request::Deliver(Deliver::granted(id, grant)).by(Who::Person),
            Self::Answer => moves::answer(id),
            Self::Resume => moves::resume(id),
            Self::Merge(next) => next.clone(),
            Self::Wait { on } => dependencies::way_past(on),
            Self::Fix(problem) => problem.fix.clone(),
            Self::Nothing => return None,
        })
    }
}
