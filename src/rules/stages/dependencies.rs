//! A campaign may be planned at any time, but is built only on the work that it depends on.

use crate::model::id::BeadId;
use crate::model::problem::{Code, Problem};
use crate::rules::facts::CampaignFacts;
use crate::rules::moves;
use crate::rules::position::Position;
use crate::text::some_of;

/// Whether the next move makes the campaign's branch.
pub fn is_about_to_branch(position: &Position<'_>) -> bool {
    position.following().is_some_and(|stage| position.branches_at(stage))
}

/// The dependencies that block the next move. They block only making the branch and finishing.
pub fn holding(facts: &CampaignFacts, position: &Position<'_>) -> Vec<BeadId> {
    if !is_about_to_branch(position) && position.following().is_some() {
        return Vec::new();
    }
    position.campaign.bead.open_blockers().chain(&facts.unmerged_dependencies).cloned().collect()
}

pub fn check(facts: &CampaignFacts, position: &Position<'_>) -> Option<Problem> {
    let holding = holding(facts, position);
    if holding.is_empty() {
        return None;
    }
    let described = holding.iter().map(|id| {
        let state =
            if facts.unmerged_dependencies.contains(id) { "done, but not in the base here" } else { "open" };
        format!("{id} ({state})")
    });
    let message = format!("{} depends on {}", position.id(), some_of(described));
    Some(Problem::new(Code::DependencyOpen, message, moves::wait_for(&holding)))
}
