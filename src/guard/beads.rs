//! What `bd` and git may not do to a campaign.

use super::UNKNOWN;
use crate::PROGRAM;
use crate::model::campaign::{BeadStatus, Campaign};
use crate::model::id::BeadId;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::model::request::{HandoffDecision, Request};
use crate::rules::assessment::Phase;
use crate::rules::moves;
use crate::text::shell::CommandLine;

/// What a `bd` call does to one bead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BeadChange {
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
    RemoveEdge(String),
    AddChild,
    /// `update --metadata`, which in some releases drops every key that it does not name.
    ReplaceMetadata,
    /// Any other change to its state, such as SQL can make.
    Other,
}

/// The campaigns that a `bd` call may choose by itself.
#[derive(Debug)]
pub enum Selection {
    All,
    Closed,
    /// Open or in progress.
    Active,
    /// Those with children, all of them closed.
    ChildrenClosed,
    /// The open ones, under this parent if there is one.
    Ready(Option<String>),
    Listed(Vec<String>),
}

impl BeadChange {
    pub fn to_status(status: &str) -> Option<Self> {
        Some(match status {
            "" => return None,
            "open" => Self::Reopen,
            "in_progress" => Self::Claim,
            "closed" => Self::Close,
            "deferred" => Self::Defer,
            _ => Self::Other,
        })
    }

    /// Why this may not be done to `campaign`, which may be any bead.
    pub fn denial(&self, campaign: &Campaign) -> Option<Problem> {
        let (id, bead, phase) = (campaign.id(), &campaign.bead, Phase::by_bead(campaign));
        if !bead.is_campaign() || phase == Phase::Withdrawn {
            return None;
        }
        let is_parent = |other: &str| bead.parent_id().is_some_and(|parent| may_mean(other, parent));
        let is_blocker = |other: &str| bead.blockers.iter().any(|blocker| may_mean(other, &blocker.id));
        let next_move = || moves::onward(campaign);
        let withdraw = || moves::withdraw(campaign, "no longer wanted");

        let (why, fix) = match (self, phase) {
            (Self::Close, _) if bead.is_closed() => return None,
            (Self::Close, Phase::Waiting | Phase::Parked) => {
                ("to drop it, withdraw it, which also releases its brief", withdraw())
            }
            (Self::Close, _) => ("it closes when it leaves its last stage", next_move()),

            (Self::Delete | Self::DeleteTree, Phase::Done) => {
                ("it holds the audit trail, so keep it", next_move())
            }
            (Self::Delete | Self::DeleteTree, _) => {
                ("it holds the only link to its brief, so withdraw it instead", withdraw())
            }

            (Self::Defer, Phase::Parked | Phase::Paused) => return None,
            (Self::Defer, Phase::Running) => {
                ("pausing it is the user's decision", Request::Pause(id.clone()).by(Who::Person))
            }
            (Self::Defer, Phase::Waiting) => ("parking it is the user's decision", park(campaign)),

            (Self::Reopen | Self::Claim, Phase::Running) if bead.status.is_active() => return None,
            (Self::Reopen, _) if bead.status == BeadStatus::Open => return None,
            (Self::Reopen | Self::Claim, Phase::Paused | Phase::Parked) => {
                ("resuming it is the user's decision", next_move())
            }
            (Self::Claim, Phase::Waiting) => ("it may not be claimed before `init`", next_move()),
            (Self::Reopen | Self::Claim, Phase::Running | Phase::Waiting) => {
                ("reopening it is a repair", moves::reopen(id))
            }
            (Self::Defer | Self::Reopen | Self::Claim, _) => {
                ("it is done, and new work needs a new brief", next_move())
            }

            (Self::Reparent(parent), _) if is_parent(parent) && !parent.contains(UNKNOWN) => return None,
            (Self::RemoveEdge(other), _) if is_blocker(other) && phase != Phase::Done => {
                ("what it waits for is the user's choice", ask_the_user())
            }
            (Self::RemoveEdge(other), _) if !is_parent(other) => return None,
            (Self::Reparent(_) | Self::RemoveEdge(_), _) => {
                ("its parent is the user's choice", moves::reparent(id))
            }

            (Self::AddChild, Phase::Waiting | Phase::Parked) => {
                ("it may have no children before `init`", next_move())
            }
            (Self::AddChild, _) => return None,

            (Self::ReplaceMetadata, _) => {
                let command = CommandLine::new("bd update").arg(id);
                let fix =
                    Next::advice(format!("Set your own keys one by one: {command} --set-metadata KEY=VALUE"));
                ("--metadata can erase the keys that it does not name", fix)
            }
            (Self::Other, _) => ("this could change its state", moves::status_of(id)),
        };
        let message = format!("{id} is a campaign, which only {PROGRAM} moves: {why}");
        Some(Problem::new(Code::CampaignGuarded, message, fix))
    }

    /// Whether doing this to `bead` could affect a campaign that has an edge to it.
    pub fn reaches_relatives(&self, bead: &Campaign) -> bool {
        match self {
            Self::Delete | Self::DeleteTree => true,
            Self::Close => bead.open_children().next().is_some(),
            _ => false,
        }
    }

    /// Why, for the sake of `campaign`, the bead `relative` may not be closed or deleted.
    pub fn denial_for_relative(&self, relative: &BeadId, campaign: &Campaign) -> Option<Problem> {
        let (id, bead) = (campaign.id(), &campaign.bead);
        let is_child = bead.parent_id() == Some(relative);
        let is_waiting = bead.blockers.iter().any(|blocker| blocker.id == *relative);
        let effect = match (self, Phase::by_bead(campaign)) {
            (_, Phase::Withdrawn) => return None,
            (Self::DeleteTree, _) if is_child || is_waiting => format!("delete the campaign {id} too"),
            (_, Phase::Done) => return None,
            (Self::Delete, _) if is_child => format!("leave the campaign {id} with no parent"),
            (Self::Delete, _) if is_waiting => format!("stop the campaign {id} from waiting for {relative}"),
            (Self::Close, _) if is_child => format!("leave the campaign {id} under a closed parent"),
            _ => return None,
        };
        Some(Problem::new(Code::CampaignGuarded, format!("this would {effect}"), ask_the_user()))
    }
}

impl Selection {
    /// Why `change` may not be made to every bead of this selection, if `campaign` is among them.
    pub fn denial(&self, change: &BeadChange, campaign: &Campaign) -> Option<Problem> {
        let (id, bead) = (campaign.id(), &campaign.bead);
        let is_selected = match self {
            Self::All => true,
            Self::Closed => bead.is_closed(),
            Self::Active => bead.status.is_active(),
            Self::ChildrenClosed => !bead.children.is_empty() && campaign.open_children().next().is_none(),
            Self::Ready(parent) => {
                let is_under = |parent: &String| bead.parent_id().is_some_and(|it| may_mean(parent, it));
                bead.status == BeadStatus::Open && parent.as_ref().is_none_or(is_under)
            }
            Self::Listed(ids) => ids.iter().any(|listed| listed == id.as_str()),
        };
        (is_selected && change.denial(campaign).is_some()).then(|| {
            let verb = match change {
                BeadChange::Delete | BeadChange::DeleteTree => "delete",
                BeadChange::Close => "close",
                BeadChange::Claim => "claim",
                _ => "change",
            };
            let message = format!("this could {verb} {id}, a campaign, which only {PROGRAM} moves");
            let fix = Next::advice(
                "Name the other beads one by one, or ask the user to run this in their own terminal",
            );
            Problem::new(Code::CampaignGuarded, message, fix)
        })
    }
}

/// Why the branch of `campaign`, which may be any bead, may not be pushed or merged by hand.
pub fn shipping_denial(campaign: &Campaign) -> Option<Problem> {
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

/// `bd` takes the end of an id for the whole.
fn may_mean(word: &str, id: &BeadId) -> bool {
    word.contains(UNKNOWN) || !word.is_empty() && id.as_str().ends_with(word)
}

fn ask_the_user() -> Next {
    Next::advice("Leave it as it is, or ask the user to run this in their own terminal").by(Who::Person)
}

fn park(campaign: &Campaign) -> Next {
    match campaign.pointer().zip(campaign.bead.parent_id()) {
        Some((brief, parent)) => {
            Request::Handoff(moves::handoff(HandoffDecision::Park, brief, parent, campaign.id()))
                .by(Who::Person)
        }
        None => moves::reparent(campaign.id()),
    }
}
