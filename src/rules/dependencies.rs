//! A campaign may be planned at any time, but is built only on the work that it depends on.

use super::facts::CampaignFacts;
use super::moves;
use super::position::Position;
use crate::model::campaign::{Bead, Campaign};
use crate::model::id::BeadId;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::text::shell::CommandLine;
use crate::text::some_of;

/// Whether the next move makes the campaign's branch.
pub fn is_about_to_branch(position: &Position<'_>) -> bool {
    position.following().is_some_and(|stage| position.branches_at(stage))
}

/// Those of `beads` that the campaign depends on and that are closed. They matter only until it branches.
pub fn closed(position: &Position<'_>, beads: &[Bead]) -> Vec<Campaign> {
    if !is_about_to_branch(position) {
        return Vec::new();
    }
    let is_closed_blocker =
        |bead: &&Bead| position.campaign.bead.blockers.iter().any(|it| it.closed && it.id == bead.id);
    beads.iter().filter(is_closed_blocker).cloned().map(Campaign::from).collect()
}

/// The dependencies that block the next move. They block only making the branch and finishing.
pub fn holding(facts: &CampaignFacts, position: &Position<'_>) -> Vec<BeadId> {
    if !is_about_to_branch(position) && position.following().is_some() {
        return Vec::new();
    }
    position.campaign.bead.open_blockers().chain(&facts.unmerged_dependencies).cloned().collect()
}

pub fn check(facts: &CampaignFacts, position: &Position<'_>) -> Option<Problem> {
    if let Some(cancelled) = facts.cancelled_dependencies.first() {
        return Some(was_cancelled(position.id(), cancelled));
    }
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

/// Only a person knows whether the plan still holds without that work.
fn was_cancelled(id: &BeadId, dependency: &BeadId) -> Problem {
    let remove = CommandLine::new("bd dep remove").arg(id).arg(dependency);
    let fix = format!("If {id} can go on without that work, run `{remove}`. If not, cancel {id} too");
    let message = format!("{id} depends on {dependency}, which was cancelled");
    Problem::new(Code::DependencyCancelled, message, Next::advice(fix).by(Who::Person))
}
