//! What `bd` may not do to a campaign.

use std::collections::BTreeSet;

use super::UNKNOWN;
use super::call::Call;
use super::lookup::Facts;
use crate::PROGRAM;
use crate::model::campaign::{Bead, BeadStatus, Campaign};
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

/// An id that is known only at run time is allowed, unless the change is permanent.
pub fn change_these(call: &mut Call<'_>, ids: &[&str], how: &BeadChange) {
    let is_permanent = matches!(how, BeadChange::Delete | BeadChange::DeleteTree | BeadChange::RemoveEdge(_));
    for id in ids {
        let how = how.clone();
        if let Ok(id) = id.parse::<BeadId>() {
            call.look_up(Some(id.clone()), move |facts| how.check(&id, facts));
        } else if is_permanent && id.contains(UNKNOWN) {
            change_all(call, how);
        }
    }
}

pub fn change_all(call: &mut Call<'_>, how: BeadChange) {
    change_each(call, how, |_| true);
}

/// For a call that chooses its own beads.
pub fn change_each(call: &mut Call<'_>, how: BeadChange, is_chosen: impl Fn(&Bead) -> bool + Send + 'static) {
    call.look_up(None, move |facts| {
        let is_harmed = |campaign: &&Campaign| is_chosen(&campaign.bead) && how.denial(campaign).is_some();
        let Some(id) = facts.campaigns()?.iter().find(is_harmed).map(Campaign::id) else { return Ok(()) };
        let verb = match how {
            BeadChange::Delete | BeadChange::DeleteTree => "delete",
            BeadChange::Close => "close",
            BeadChange::Claim => "claim",
            _ => "change",
        };
        let message = format!("this could {verb} {id}, a campaign, which only {PROGRAM} moves");
        let fix = "Name the other beads one by one, or ask the user to run this in their own terminal";
        Err(Problem::new(Code::CampaignGuarded, message, Next::advice(fix)))
    });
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

    /// The bead may be a campaign itself, or the parent or blocker of one.
    fn check(&self, id: &BeadId, facts: &Facts) -> Result<(), Problem> {
        let Some(bead) = facts.bead(id)? else { return Ok(()) };
        if let Some(denial) = self.denial(bead) {
            return Err(denial);
        }
        let changed = match self {
            Self::DeleteTree => tree_under(bead, facts)?,
            Self::Delete => [bead.id().clone()].into(),
            Self::Close if bead.open_children().next().is_some() => [bead.id().clone()].into(),
            _ => return Ok(()),
        };
        let denial = |campaign| changed.iter().find_map(|id| self.denial_for_relative(id, campaign));
        facts.campaigns()?.iter().find_map(denial).map_or(Ok(()), Err)
    }

    /// Why this may not be done to `campaign`, which may be any bead.
    fn denial(&self, campaign: &Campaign) -> Option<Problem> {
        let (id, bead, phase) = (campaign.id(), &campaign.bead, Phase::by_bead(campaign));
        if !bead.is_campaign() || phase == Phase::Withdrawn {
            return None;
        }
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

            (Self::Reparent(parent), _) if is_under(bead, parent) && !parent.contains(UNKNOWN) => {
                return None;
            }
            (Self::RemoveEdge(other), _) if is_blocker(other) && phase != Phase::Done => {
                ("what it waits for is the user's choice", ask_the_user())
            }
            (Self::RemoveEdge(other), _) if !is_under(bead, other) => return None,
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

    /// Why, for the sake of `campaign`, the bead `relative` may not be closed or deleted.
    fn denial_for_relative(&self, relative: &BeadId, campaign: &Campaign) -> Option<Problem> {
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

/// `top` and all its descendants.
fn tree_under(top: &Campaign, facts: &Facts) -> Result<BTreeSet<BeadId>, Problem> {
    let (mut tree, mut level) = (BTreeSet::from([top.id().clone()]), vec![top.clone()]);
    while !level.is_empty() {
        let children = level.iter().flat_map(|it| &it.bead.children).map(|child| &child.id);
        let unseen: Vec<&BeadId> = children.filter(|id| tree.insert((*id).clone())).collect();
        level = facts.show(&unseen)?;
    }
    Ok(tree)
}

pub fn is_under(bead: &Bead, parent: &str) -> bool {
    bead.parent_id().is_some_and(|id| may_mean(parent, id))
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
