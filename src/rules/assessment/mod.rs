//! The one answer to "where does this campaign stand, and whose move is it?". The readers, the
//! writers and the runner all take it from here. The guard judges from the bead alone.

mod whose_move;

use super::damage::Damage;
use super::facts::CampaignFacts;
use super::moves::NextMove;
use super::phase::Phase;
use super::stages::gates;
use super::{briefs, campaigns};
use crate::model::policy::Policy;
use crate::model::problem::{Code, Diagnostics, Problem};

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
