//! Works out each campaign's relatives from listings, whose rows name them but give no status.

use std::collections::{BTreeSet, HashMap};

use super::output::RawBead;
use crate::model::campaign::{Bead, Relative};
use crate::model::id::BeadId;

/// The campaigns of a listing. Of each other bead, it keeps only whether it is closed and whose child it is.
#[derive(Default)]
pub struct Listing {
    pub campaigns: Vec<Bead>,
    is_closed: HashMap<BeadId, bool>,
    children: HashMap<BeadId, Vec<Relative>>,
}

impl Listing {
    pub fn add(&mut self, row: RawBead) {
        let Ok(id) = row.id.parse::<BeadId>() else { return };
        for parent in row.parents() {
            self.children
                .entry(parent)
                .or_default()
                .push(Relative { id: id.clone(), closed: row.is_closed() });
        }
        self.is_closed.insert(id, row.is_closed());
        self.campaigns.extend(row.into_bead().filter(Bead::is_campaign));
    }

    /// Adds beads from another listing, without making them anyone's children.
    pub fn extend(&mut self, beads: Vec<Bead>) {
        self.is_closed.extend(beads.iter().map(|bead| (bead.id.clone(), bead.is_closed())));
        self.campaigns.extend(beads.into_iter().filter(Bead::is_campaign));
    }

    /// The parents and blockers of unclosed campaigns that no listing has had so far.
    pub fn unlisted(&self) -> BTreeSet<&str> {
        let live = self.campaigns.iter().filter(|campaign| !campaign.is_closed());
        let named = live.flat_map(|campaign| campaign.parent.iter().chain(&campaign.blockers));
        named.filter(|relative| !self.is_closed.contains_key(&relative.id)).map(|it| it.id.as_str()).collect()
    }

    /// Each with its children, and the status of its parent and blockers.
    pub fn into_campaigns(mut self) -> Vec<Bead> {
        for campaign in &mut self.campaigns {
            campaign.children = self.children.remove(&campaign.id).unwrap_or_default();
            campaign.children.sort_by(|a, b| a.id.cmp(&b.id));
            let is_finished = campaign.is_closed();
            if !is_finished {
                // Like `bd show`, leave out a blocker that this tracker does not have.
                campaign.blockers.retain(|blocker| self.is_closed.contains_key(&blocker.id));
            }
            // Nothing waits on a closed campaign's relatives, so those that were not listed count as closed.
            for relative in campaign.parent.iter_mut().chain(&mut campaign.blockers) {
                relative.closed = self.is_closed.get(&relative.id).copied().unwrap_or(is_finished);
            }
        }
        self.campaigns
    }
}
