//! The part of its life that a campaign is in.

use serde::Serialize;

use crate::model::campaign::{BeadStatus, Campaign};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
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
