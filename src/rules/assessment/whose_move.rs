//! Choosing the next move from all that was observed.

use crate::model::policy::Policy;
use crate::model::problem::{Code, Problem, Who};
use crate::model::walk::Gate;
use crate::rules::facts::CampaignFacts;
use crate::rules::moves::NextMove;
use crate::rules::phase::Phase;
use crate::rules::position::Position;
use crate::rules::stages::grant::Grant;
use crate::rules::stages::{deliver, dependencies};

impl NextMove {
    pub(super) fn of(facts: &CampaignFacts, phase: Phase, blockers: &[Problem], policy: &Policy) -> Self {
        if let Some(unmerged) = &facts.unmerged {
            return Self::Merge(deliver::merge::next(&facts.campaign, &unmerged.base));
        }
        match (phase, facts.position()) {
            (Phase::Running, Some(position)) => Self::at(facts, &position, blockers, policy),
            _ => Self::by_bead(&facts.campaign),
        }
    }

    fn at(facts: &CampaignFacts, position: &Position<'_>, blockers: &[Problem], policy: &Policy) -> Self {
        let stage = position.stage;
        let is_only = |code| !blockers.is_empty() && blockers.iter().all(|blocker| blocker.code == code);
        if facts.open_question.is_some() {
            return Self::Answer;
        }
        if position.trail().stop().is_some() {
            return Self::Resume;
        }
        if is_only(Code::DependencyOpen) {
            return Self::Wait { on: dependencies::holding(facts, position) };
        }
        // A person's move comes first: until it is made, an agent's work would be wasted.
        let is_first =
            |blocker: &&Problem| blocker.fix.who == Who::Person || blocker.code == Code::CheckoutLags;
        if let Some(blocker) = blockers.iter().find(is_first) {
            let decision = match blocker.code {
                Code::ApprovalRequired => facts.awaiting_approval(position).map(|(stage, digest)| {
                    Self::Approve { stage: stage.name.clone(), digest: digest.clone() }
                }),
                Code::DeliveryRequired => {
                    Grant::pending(facts, policy).map(|grant| Self::Publish { grant: grant.digest() })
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
}
