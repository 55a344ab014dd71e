//! One write or read-back of a plan.

use std::fmt;
use std::sync::Arc;

use camino::Utf8PathBuf;

use crate::model::brief::{BriefPath, Marker, Status};
use crate::model::campaign::{Change, NewCampaign};
use crate::model::digest::Digest;
use crate::model::id::{BeadId, Commit};
use crate::model::proposal::Proposal;
use crate::model::session::SessionId;
use crate::text::some_of;

/// Each step can be repeated, or is left out of the next plan once it has landed.
#[derive(Clone, Debug)]
pub enum Step {
    Mark(BriefPath, Marker),
    Unmark(BriefPath),
    /// Refuses if the brief no longer reads `before`.
    SetStatus {
        brief: BriefPath,
        status: Status,
        before: Arc<String>,
        after: Arc<String>,
    },
    Archive {
        brief: BriefPath,
        to: Utf8PathBuf,
    },
    Create(NewCampaign),
    Update(Change),
    AddBlocker(BeadId),
    CloseChildren(Vec<BeadId>),
    /// A copy of a file that was accepted, in case the file is lost.
    KeepCopy(Digest, Arc<String>),
    /// A text that is too long for the trail, and has no other copy.
    KeepText(Digest, Arc<String>),
    /// Stores the sessions that saw a withdrawn brief's interview, under the brief's path and feature.
    NoteProducers(Vec<String>, Vec<SessionId>),
    Save(Utf8PathBuf, String),
    Discard(Utf8PathBuf),
    /// Starts the campaign's branch at the commit, unless it exists.
    AddWorktree(BeadId, Commit),
    /// Recreates a missing worktree. It is never rolled back.
    RebuildWorktree(BeadId, Commit),
    RemoveWorktree(BeadId),
    /// Only while the branch is at the commit.
    DeleteBranch(BeadId, Commit),
    FastForward {
        branch: String,
        commit: Commit,
    },
    /// Runs in the campaign's worktree.
    Push {
        campaign: BeadId,
        remote: String,
        branch: String,
        commit: Commit,
    },
    OpenRequest(Proposal),
    /// Writes a file that, unlike one from `Save`, stays if a later step fails.
    Install(Utf8PathBuf, String),
    MakeLock,
    /// Sets a key of the repository's policy.
    Register {
        key: String,
        command: String,
    },
    /// The bead must be as the steps before left it.
    ReadBead,
    /// The same, and it must be the only bead that points at the brief.
    ReadLinks(BriefPath),
    ReadBrief(BriefPath, Arc<String>),
}

impl Step {
    /// Whether there is no going back once this step has landed.
    pub fn commits(&self) -> bool {
        match self {
            Self::Mark(..)
            | Self::SetStatus { .. }
            | Self::KeepCopy(..)
            | Self::KeepText(..)
            | Self::NoteProducers(..)
            | Self::Save(..)
            | Self::Discard(_)
            | Self::AddWorktree(..)
            | Self::MakeLock
            | Self::ReadBead
            | Self::ReadLinks(_)
            | Self::ReadBrief(..) => false,
            Self::Unmark(_)
            | Self::Archive { .. }
            | Self::Create(_)
            | Self::Update(_)
            | Self::AddBlocker(_)
            | Self::CloseChildren(_)
            | Self::RebuildWorktree(..)
            | Self::RemoveWorktree(_)
            | Self::DeleteBranch(..)
            | Self::FastForward { .. }
            | Self::Push { .. }
            | Self::OpenRequest(_)
            | Self::Install(..)
            | Self::Register { .. } => true,
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mark(brief, _) => write!(f, "write the marker {}", brief.marker()),
            Self::Unmark(brief) => write!(f, "remove the marker {}", brief.marker()),
            Self::SetStatus { brief, status, .. } => write!(f, "set the status of {brief} to {status}"),
            Self::Archive { brief, to } => write!(f, "move {brief} to {to}"),
            Self::Create(campaign) => {
                write!(f, "create the epic \"{}\" under {}", campaign.title, campaign.parent)
            }
            Self::Update(Change { status, parent, metadata }) => {
                let status = status.iter().map(|status| format!("status {status}"));
                let parent = parent.iter().map(|parent| format!("parent {parent}"));
                let keys = metadata.iter().map(|(key, value)| match value {
                    Some(value) if value.starts_with('{') => format!("set {key}"),
                    Some(value) => format!("set {key}={value}"),
                    None => format!("unset {key}"),
                });
                write!(
                    f,
                    "update the campaign: {}",
                    status.chain(parent).chain(keys).collect::<Vec<_>>().join(", ")
                )
            }
            Self::Save(path, _) | Self::Install(path, _) => write!(f, "write {path}"),
            Self::AddBlocker(id) => write!(f, "make the campaign depend on {id}"),
            Self::CloseChildren(ids) => write!(f, "close {}", some_of(ids)),
            Self::KeepCopy(digest, _) => write!(f, "keep a copy, as {}", digest.short()),
            Self::KeepText(digest, _) => write!(f, "keep the text, as {}", digest.short()),
            Self::NoteProducers(..) => f.write_str("note who saw the interview"),
            Self::MakeLock => f.write_str("create the lock file"),
            Self::Register { key, command } => write!(f, "set {key} to `{command}` in git config"),
            Self::Discard(path) => write!(f, "remove {path}"),
            Self::AddWorktree(id, commit) | Self::RebuildWorktree(id, commit) => {
                write!(f, "check {} out in {}, at {}", id.branch(), id.worktree(), commit.short())
            }
            Self::RemoveWorktree(id) => write!(f, "remove the worktree {}", id.worktree()),
            Self::DeleteBranch(id, _) => write!(f, "delete the merged branch {}", id.branch()),
            Self::FastForward { branch, commit } => write!(f, "fast-forward {branch} to {}", commit.short()),
            Self::Push { remote, branch, commit, .. } => {
                write!(f, "push {} to {branch} on {remote}", commit.short())
            }
            Self::OpenRequest(proposal) => {
                write!(
                    f,
                    "open or update the request \"{}\" against {}",
                    proposal.request.title, proposal.base
                )
            }
            Self::ReadBead => f.write_str("read the campaign back"),
            Self::ReadLinks(brief) => write!(f, "read back every bead that points at {brief}"),
            Self::ReadBrief(brief, _) => write!(f, "read {brief} back"),
        }
    }
}
