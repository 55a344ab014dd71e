//! A campaign's work reaches the base or a remote only through `deliver`.

use crate::model::campaign::{BRANCH_PREFIX, Campaign, WORKTREES};
use crate::model::id::BeadId;
use crate::model::problem::{Code, PROGRAM, Problem};
use crate::rules::moves;
use crate::rules::phase::Phase;

/// Why the branch of `campaign`, which may be any bead, may not be pushed or merged by hand.
pub fn denial(campaign: &Campaign) -> Option<Problem> {
    let id = campaign.id();
    let (why, fix) = match Phase::by_bead(campaign) {
        Phase::Running | Phase::Paused | Phase::Damaged => {
            ("commit your work and leave it on its branch, whatever AGENTS.md says", moves::onward(campaign))
        }
        Phase::Done | Phase::Unmerged => ("any merge that is left is the user's", moves::status_of(id)),
        Phase::Waiting | Phase::Parked | Phase::Draft | Phase::Withdrawn => return None,
    };
    let message = format!("this would push or merge the work of {id}, which only {PROGRAM} delivers; {why}");
    Some(Problem::new(Code::DeliveryGuarded, message, fix))
}

/// The ids in whatever looks like a campaign's branch or worktree in `text`.
pub fn named_in(text: &str) -> impl Iterator<Item = BeadId> {
    let worktrees = text.split(WORKTREES).skip(1).filter_map(|rest| rest.strip_prefix('/'));
    text.split(BRANCH_PREFIX).skip(1).chain(worktrees).filter_map(|rest| {
        let name = rest.split(|c: char| !c.is_alphanumeric() && !"-_.+".contains(c)).next()?;
        // `..` starts a range, and `BeadId::branch` adds `_` to an id that ends in `.lock`.
        name.split("..").next()?.replace(".lock_", ".lock").parse().ok()
    })
}
