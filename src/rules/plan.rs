//! What a writer has decided to do: the steps that are still missing, in order.

use std::fmt;
use std::rc::Rc;

use camino::Utf8PathBuf;

use crate::model::brief::{Brief, BriefPath, Marker, Status};
use crate::model::campaign::{Bead, BeadId, Campaign, Change, Commit, NewCampaign, Proposal};
use crate::model::problem::Problem;

#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Plan {
    /// The bead to update, as it was read. Absent if a step creates it, or none needs it.
    pub bead: Option<Bead>,
    pub steps: Vec<Step>,
    /// Takes back the steps that came before the first one that commits, if that never lands.
    pub rollback: Vec<Step>,
    pub warnings: Vec<Problem>,
}

/// Each step can be repeated, or is left out of the next plan once it has landed.
#[derive(Clone, Debug)]
pub enum Step {
    Mark(BriefPath, Marker),
    Unmark(BriefPath),
    /// Refuses if the brief no longer reads `before`.
    SetStatus {
        brief: BriefPath,
        status: Status,
        before: Rc<str>,
        after: Rc<str>,
    },
    Archive {
        brief: BriefPath,
        to: Utf8PathBuf,
    },
    Create(NewCampaign),
    Update(Change),
    Save(Utf8PathBuf, String),
    Discard(Utf8PathBuf),
    /// Starts the campaign's branch at the commit, unless it exists.
    AddWorktree(BeadId, Commit),
    /// The same for a worktree that is gone. No rollback takes it back.
    RebuildWorktree(BeadId, Commit),
    RemoveWorktree(BeadId),
    /// Only while the branch is at the commit.
    DeleteBranch(BeadId, Commit),
    FastForward {
        branch: String,
        commit: Commit,
    },
    Push {
        remote: String,
        branch: String,
        commit: Commit,
    },
    OpenRequest(Proposal),
    /// A file of `setup`'s. Unlike a saved one, it stays if a later step fails.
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
    ReadBrief(BriefPath, Rc<str>),
}

impl Plan {
    pub fn on(campaign: &Campaign, warnings: Vec<Problem>) -> Self {
        Self { bead: Some(campaign.bead.clone()), warnings, ..Self::default() }
    }

    pub fn then(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    /// Writes what the bead lacks of `change`, if anything, and reads it back.
    pub fn update(self, change: Change, read_back: Step) -> Self {
        match self.bead.as_ref().and_then(|bead| change.missing_from(bead)) {
            Some(missing) => self.then(Step::Update(missing)).then(read_back),
            None => self,
        }
    }

    /// Notes that `init` has begun. A rollback leaves a draft with no marker, even if it was an
    /// earlier, interrupted run that approved the brief.
    pub fn mark(mut self, brief: &Brief, campaign: &BeadId) -> Self {
        self.rollback.extend(status_change(brief, Status::Draft).map(|(redraft, _)| redraft));
        self.rollback.push(Step::Unmark(brief.path.clone()));
        if brief.is_marked_for(campaign) {
            self
        } else {
            self.then(Step::Mark(brief.path.clone(), Marker::new(campaign, brief)))
        }
    }

    /// Gives the brief `status`, unless it has it. A rollback restores its bytes.
    pub fn set_status(mut self, brief: &Brief, status: Status) -> Self {
        let Some((step, undo)) = status_change(brief, status) else { return self };
        self.rollback.insert(0, undo);
        self.then(step)
    }

    /// Checks that the brief is as it was read, but for having `status`.
    pub fn read_brief(self, brief: &Brief, status: &Status) -> Self {
        let text = if brief.is(status) { brief.text.as_str().into() } else { brief.text_with(status).into() };
        self.then(Step::ReadBrief(brief.path.clone(), text))
    }

    /// Clears the marker that an interrupted `init` left, if there is one.
    pub fn unmark(self, brief: &Brief) -> Self {
        if brief.marker.is_some() { self.then(Step::Unmark(brief.path.clone())) } else { self }
    }
}

/// The step that gives the brief `status`, and the one that undoes it.
fn status_change(brief: &Brief, status: Status) -> Option<(Step, Step)> {
    let old = brief.status().filter(|old| **old != status)?.clone();
    let (before, after): (Rc<str>, Rc<str>) = (brief.text.as_str().into(), brief.text_with(&status).into());
    let step = |status, before, after| Step::SetStatus { brief: brief.path.clone(), status, before, after };
    Some((step(status, before.clone(), after.clone()), step(old, after, before)))
}

impl Step {
    /// Whether there is no going back once this step has landed.
    pub fn commits(&self) -> bool {
        !matches!(
            self,
            Self::Mark(..)
                | Self::SetStatus { .. }
                | Self::Save(..)
                | Self::Discard(_)
                | Self::AddWorktree(..)
                | Self::MakeLock
                | Self::ReadBead
                | Self::ReadLinks(_)
                | Self::ReadBrief(..)
        )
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
            Self::MakeLock => f.write_str("create the lock file"),
            Self::Register { key, command } => write!(f, "set {key} to `{command}` in git config"),
            Self::Discard(path) => write!(f, "remove {path}"),
            Self::AddWorktree(id, commit) | Self::RebuildWorktree(id, commit) => {
                write!(f, "check {} out in {}, at {}", id.branch(), id.worktree(), commit.short())
            }
            Self::RemoveWorktree(id) => write!(f, "remove the worktree {}", id.worktree()),
            Self::DeleteBranch(id, _) => write!(f, "delete the merged branch {}", id.branch()),
            Self::FastForward { branch, commit } => write!(f, "fast-forward {branch} to {}", commit.short()),
            Self::Push { remote, branch, commit } => {
                write!(f, "push {} to {branch} on {remote}", commit.short())
            }
            Self::OpenRequest(proposal) => {
                write!(f, "open the request \"{}\" against {}", proposal.request.title, proposal.base)
            }
            Self::ReadBead => f.write_str("read the campaign back"),
            Self::ReadLinks(brief) => write!(f, "read back every bead that points at {brief}"),
            Self::ReadBrief(brief, _) => write!(f, "read {brief} back"),
        }
    }
}
