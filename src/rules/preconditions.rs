//! What a command needs of a campaign before it looks at its own request.

use super::damage::Damage;
use super::facts::CampaignFacts;
use super::position::Position;
use super::{campaigns, clones, moves};
use crate::model::campaign::Campaign;
use crate::model::problem::{Code, Diagnostics, Problem};

/// What every command after entry needs. A campaign that is done stands at the end of its walk.
pub fn require_entered<'a>(facts: &'a CampaignFacts, diagnostics: &mut Diagnostics) -> Option<Position<'a>> {
    if let Some(elsewhere) = clones::check_here(facts)
        && facts.campaign.shared().is_none()
    {
        diagnostics.add_problems([elsewhere]);
        return None;
    }
    if !is_entered(&facts.campaign, &facts.damage, diagnostics) {
        return None;
    }
    // A closed campaign's walk is no damage, but these commands cannot do without it.
    if let Err(unusable) = &facts.walk
        && facts.campaign.is_done()
    {
        diagnostics.absorb(unusable.clone());
    }
    facts.last_position()
}

/// Whether `init` has run, and the state agrees with the trail. Any damage goes to `diagnostics`.
pub fn is_entered(campaign: &Campaign, damage: &Damage, diagnostics: &mut Diagnostics) -> bool {
    if let Some(problem) = campaigns::check_initialized(campaign) {
        diagnostics.add_problems([problem]);
        return false;
    }
    diagnostics.absorb(damage.for_writers());
    damage.agrees_with_trail
}

/// The same, for a command that needs the campaign to be at a stage.
pub fn require_stage<'a>(facts: &'a CampaignFacts, diagnostics: &mut Diagnostics) -> Option<Position<'a>> {
    let position = require_entered(facts, diagnostics)?;
    if !facts.campaign.is_done() {
        return Some(position);
    }
    let message = format!("{} is done, so it has no stage left to work on", facts.id());
    diagnostics.add_problems([Problem::new(Code::StageMismatch, message, moves::log(facts.id()))]);
    None
}

/// The same, for a command that moves the campaign.
pub fn require_running<'a>(facts: &'a CampaignFacts, diagnostics: &mut Diagnostics) -> Option<Position<'a>> {
    diagnostics.add_problems(campaigns::check_not_paused(&facts.campaign));
    require_stage(facts, diagnostics)
}

/// As [`require_running`], but work that is done stands at the end of its walk until it is merged.
pub fn require_unmerged<'a>(facts: &'a CampaignFacts, diagnostics: &mut Diagnostics) -> Option<Position<'a>> {
    diagnostics.add_problems(campaigns::check_not_paused(&facts.campaign));
    let (id, position) = (facts.id(), require_entered(facts, diagnostics)?);
    if !facts.campaign.is_done() || facts.unmerged.is_some() {
        return Some(position);
    }
    let message =
        format!("{id} is done, with no unmerged work in this clone; further work is a new campaign");
    diagnostics.add_problems([Problem::new(Code::CampaignClosed, message, moves::log(id))]);
    None
}
