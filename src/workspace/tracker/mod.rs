//! The tracker, behind a small trait. Only this module knows `bd`'s flags and JSON.

mod bd;
mod errors;
pub mod export;
mod listing;
pub mod output;

pub use self::bd::Bd;
use crate::model::brief::BriefPath;
use crate::model::campaign::{Bead, Change, NewCampaign};
use crate::model::id::BeadId;
use crate::model::problem::Problem;
use crate::sys::lock::Lock;

pub type Beads = Result<Vec<Bead>, Problem>;

pub trait Tracker: Send + Sync {
    /// The beads that answer to `ids`, with their relatives. One that does not exist is left out,
    /// and a fragment may bring a bead with another id.
    fn show(&self, ids: &[&BeadId]) -> Beads;

    /// Every bead that points at `brief`, closed ones included. Children are not read.
    fn linked(&self, brief: &BriefPath) -> Beads;

    /// The results of `linked` and `show`, in parallel where that is safe.
    fn linked_and_shown(
        &self,
        brief: &BriefPath,
        ids: &[&BeadId],
    ) -> Result<(Vec<Bead>, Vec<Bead>), Problem> {
        Ok((self.linked(brief)?, self.show(ids)?))
    }

    /// Every bead with any of our state, with its relatives. This reads the whole tracker.
    fn every_campaign(&self) -> Beads;

    /// Every bead with a pointer, and every open one with any of our state, with its parent, its blockers
    /// and its open children. It takes two queries however many campaigns there are, and a third if a
    /// parent or blocker is in neither. A cancelled campaign that it finds that way is included.
    fn linked_campaigns(&self) -> Beads;

    /// Every bead that is not closed. Children are not read.
    fn unclosed(&self) -> Beads;

    fn create(&self, lock: &Lock, campaign: &NewCampaign) -> Result<BeadId, Problem>;

    /// `bead` is as it was last read.
    fn update(&self, lock: &Lock, bead: &Bead, change: &Change) -> Result<(), Problem>;

    /// Makes `id` wait for `blocker`. Doing so again changes nothing.
    fn add_blocker(&self, lock: &Lock, id: &BeadId, blocker: &BeadId) -> Result<(), Problem>;

    /// Closes these beads and no others: a parent stays open when its last child closes.
    fn close(&self, lock: &Lock, ids: &[&BeadId]) -> Result<(), Problem>;
}
