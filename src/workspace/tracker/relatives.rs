//! Works out each campaign's relatives from listings, whose rows name them but give no status.

use std::collections::{BTreeSet, HashMap};

use super::output::RawBead;
use crate::model::campaign::{Bead, Relative};
use crate::model::id::BeadId;

/// Of each bead that was listed, only whether it is closed and whose child it is.
#[derive(Default)]
pub struct Relatives {
    is_closed: HashMap<BeadId, bool>,
    children: HashMap<BeadId, Vec<Relative>>,
}

impl Relatives {
    pub fn add(&mut self, row: &RawBead) {
        let Ok(id) = row.id.parse::<BeadId>() else { return };
        for parent in row.parents() {
            self.children
                .entry(parent)
                .or_default()
                .push(Relative { id: id.clone(), closed: row.is_closed() });
        }
        self.is_closed.insert(id, row.is_closed());
    }

    pub fn add_statuses(&mut self, beads: &[Bead]) {
        self.is_closed.extend(beads.iter().map(|bead| (bead.id.clone(), bead.is_closed())));
    }

    /// The parents and blockers of unclosed campaigns that no listing has had so far.
    pub fn unlisted<'a>(&self, campaigns: &'a [Bead]) -> BTreeSet<&'a str> {
        let live = campaigns.iter().filter(|campaign| !campaign.is_closed());
        let named = live.flat_map(|campaign| campaign.parent.iter().chain(&campaign.blockers));
        named.filter(|relative| !self.is_closed.contains_key(&relative.id)).map(|it| it.id.as_str()).collect()
    }

    /// Gives each campaign its children, and the status of its parent and blockers.
    pub fn relate(mut self, campaigns: &mut [Bead]) {
        for campaign in campaigns {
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
    }
}

/// Picks the campaigns out of a listing.
#[derive(Default)]
pub struct CampaignCollector {
    pub campaigns: Vec<Bead>,
    pub relatives: Relatives,
}

impl CampaignCollector {
    pub fn add(&mut self, row: RawBead) {
        self.relatives.add(&row);
        self.campaigns.extend(row.into_bead().filter(Bead::is_campaign));
    }

    pub fn campaigns(mut self) -> Vec<Bead> {
        self.relatives.relate(&mut self.campaigns);
        self.campaigns
    }
}
