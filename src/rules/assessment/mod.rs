//! The one answer to "where does this campaign stand, and whose move is it?". The readers, the
//! writers, the guard and the runner all take it from here.

pub mod damage;
mod next_move;

pub use damage::Damage;
pub use next_move::NextMove;

use serde::Serialize;

use super::facts::CampaignFacts;
use super::stages::{Position, gates};
use super::{attempts, briefs, campaigns, moves};
use crate::model::brief::Brief;
use crate::model::campaign::{BeadStatus, Campaign};
use crate::model::policy::Policy;
use crate::model::problem::{Code, Diagnostics, Problem};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// It needs a repair.
    Damaged,
    Running,
    Paused,
    /// For a fresh session's `init`.
    Waiting,
    Parked,
    /// A brief that no campaign points at.
    Draft,
    /// Done, and the base does not hold its work yet.
    Unmerged,
    Done,
    Withdrawn,
}

impl Phase {
    /// As far as the bead alone tells, which is never of damage or of a merge.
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

#[derive(Debug)]
pub struct Assessment {
    pub phase: Phase,
    /// Any damage, and then what keeps the campaign from leaving its stage.
    pub blockers: Vec<Problem>,
    pub next: NextMove,
}

pub fn assess(facts: &CampaignFacts, policy: &Policy) -> Assessment {
    let Diagnostics { problems: mut damage, warnings } = Damage::of(facts).for_readers();
    let lag: Vec<Problem> =
        warnings.into_iter().filter(|warning| warning.code == Code::CheckoutLags).collect();
    let phase = match Phase::by_bead(&facts.campaign) {
        Phase::Done if facts.unmerged.is_some() => Phase::Unmerged,
        phase => phase,
    };
    let blockers = if lag.is_empty() { blockers(facts, phase, policy) } else { lag };

    let Some(first) = damage.first() else {
        return Assessment { phase, next: NextMove::of(facts, phase, &blockers, policy), blockers };
    };
    let next = NextMove::Fix(first.clone());
    let others: Vec<Problem> = blockers.into_iter().filter(|blocker| !damage.contains(blocker)).collect();
    damage.extend(others);
    Assessment { phase: Phase::Damaged, blockers: damage, next }
}

fn blockers(facts: &CampaignFacts, phase: Phase, policy: &Policy) -> Vec<Problem> {
    match phase {
        Phase::Running => {
            let gates = facts.position().into_iter().flat_map(|at| gates::outlook(facts, &at, policy));
            attempts::check_not_stopped(&facts.campaign).into_iter().chain(gates).collect()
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

/// What every command after entry needs. The position is absent once the campaign is done.
pub fn require_entered<'a>(
    facts: &'a CampaignFacts,
    diagnostics: &mut Diagnostics,
) -> Option<(Option<&'a Brief>, Option<Position<'a>>)> {
    if let Some(problem) = campaigns::check_initialized(&facts.campaign) {
        diagnostics.refuse([problem]);
        return None;
    }
    let damage = Damage::of(facts);
    let is_sound = damage.agrees_with_trail;
    diagnostics.absorb(damage.for_writers());
    let walk = facts.walk.as_ref().ok().filter(|_| is_sound)?;
    Some((facts.linked_brief.found(), Position::of(&facts.campaign, walk).ok()?))
}

/// The same, for a command that needs the campaign to be at a stage.
pub fn require_stage<'a>(facts: &'a CampaignFacts, diagnostics: &mut Diagnostics) -> Option<Position<'a>> {
    let (_, position) = require_entered(facts, diagnostics)?;
    let message = format!("{} is done, so it has no stage left to work on", facts.id());
    diagnostics
        .check(position.ok_or_else(|| Problem::new(Code::StageMismatch, message, moves::log(facts.id()))))
}

/// The same, for a command that moves the campaign.
pub fn require_running<'a>(facts: &'a CampaignFacts, diagnostics: &mut Diagnostics) -> Option<Position<'a>> {
    diagnostics.refuse(campaigns::check_not_paused(&facts.campaign));
    require_stage(facts, diagnostics)
}
