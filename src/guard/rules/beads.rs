//! What `bd` may not do to a campaign.

use crate::guard::HOLE;
use crate::model::campaign::{BeadStatus, Campaign};
use crate::model::problem::{Code, CommandLine, Next, PROGRAM, Problem, Who};
use crate::model::request::{Decision, Request};
use crate::rules::moves;

/// What a `bd` call does to one bead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Touch {
    Close,
    Defer,
    Reopen,
    Claim,
    Delete,
    /// Deletes its children too.
    DeleteTree,
    /// Gives it this parent.
    Reparent(String),
    /// Removes its edge to this bead.
    Detach(String),
    /// Gives it a child.
    Adopt,
    /// `update --metadata`, which in some releases drops every key that it does not name.
    Overwrite,
    /// Anything that SQL can do.
    Rewrite,
}

impl Touch {
    pub(in crate::guard) fn of_status(status: &str) -> Option<Self> {
        Some(match status {
            "open" => Self::Reopen,
            "in_progress" => Self::Claim,
            "closed" => Self::Close,
            _ if status.contains(HOLE) => Self::Rewrite,
            "" => return None,
            _ => Self::Defer,
        })
    }

    /// Why this may not be done to `campaign`, which may be any bead.
    pub fn denial(&self, campaign: &Campaign) -> Option<Problem> {
        let (id, bead, is_initialized) = (campaign.id(), &campaign.bead, campaign.is_initialized());
        if !bead.is_campaign() || campaign.is_withdrawn() {
            return None;
        }
        let is_parked = campaign.is_parked();
        let is_running = is_initialized && bead.status.is_active();
        // `bd` takes the end of an id for the whole.
        let is_parent = |other: &str| {
            !other.is_empty() && bead.parent_id().is_some_and(|parent| parent.as_str().ends_with(other))
        };
        let withdraw = || moves::withdraw(campaign, "no longer wanted");

        let (why, fix) = match self {
            Self::Close if bead.is_closed() => return None,
            Self::Close if is_initialized => {
                ("it closes when it leaves its last stage", moves::onward(campaign))
            }
            Self::Close => ("to drop it, withdraw it, which also releases its brief", withdraw()),
            Self::Delete | Self::DeleteTree if campaign.is_done() => {
                ("it holds the audit trail, so keep it", moves::onward(campaign))
            }
            Self::Delete | Self::DeleteTree => {
                ("it holds the only link to its brief, so withdraw it instead", withdraw())
            }

            Self::Defer if is_parked => return None,
            Self::Defer if is_initialized => {
                ("it stays open until it is done, and may simply wait", moves::onward(campaign))
            }
            Self::Defer => ("parking it is a handoff, and the user's decision", park(campaign)),

            Self::Reopen | Self::Claim if is_running => return None,
            Self::Reopen if bead.status == BeadStatus::Open => return None,
            Self::Reopen if is_parked => {
                ("resuming it is a handoff, and the user's decision", moves::continue_parked(campaign, None))
            }
            Self::Reopen | Self::Claim if campaign.is_done() => {
                ("it is done, and new work needs a new brief", moves::onward(campaign))
            }
            Self::Claim if !is_initialized => {
                ("it may not be claimed before `init`", moves::onward(campaign))
            }
            Self::Reopen | Self::Claim => ("reopening it is a repair", moves::reopen(id)),

            Self::Reparent(parent) if is_parent(parent) => return None,
            Self::Detach(other) if !is_parent(other) => return None,
            Self::Reparent(_) | Self::Detach(_) => ("its parent is the user's choice", moves::reparent(id)),

            Self::Adopt if is_initialized => return None,
            Self::Adopt => ("it may have no children before `init`", moves::onward(campaign)),

            Self::Overwrite => {
                let command = CommandLine::new("bd update").arg(id);
                let fix =
                    Next::advice(format!("Set your own keys one by one: {command} --set-metadata KEY=VALUE"));
                ("--metadata can erase the keys that it does not name", fix)
            }
            Self::Rewrite => ("this could change its state", moves::status_of(id)),
        };
        let message = format!("{id} is a campaign, which only {PROGRAM} moves: {why}");
        Some(Problem::new(Code::CampaignGuarded, message, fix))
    }
}

fn park(campaign: &Campaign) -> Next {
    match campaign.pointer().zip(campaign.bead.parent_id()) {
        Some((brief, parent)) => {
            Request::Handoff(moves::handoff(Decision::Park, brief, parent, campaign.id())).by(Who::Person)
        }
        None => moves::reparent(campaign.id()),
    }
}
