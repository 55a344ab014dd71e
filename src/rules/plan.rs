//! What a writer has decided to do: the steps that are still missing, in order.

use std::fmt;
use std::sync::Arc;

use camino::Utf8PathBuf;

use super::facts::Artifact;
use super::sharing::{Share, Work};
use crate::git::Commit;
use crate::model::brief::{Brief, BriefPath, Marker, Status};
use crate::model::campaign::shared::LandingNote;
use crate::model::campaign::{Bead, Campaign, Change, NewCampaign, Text};
use crate::model::digest::Digest;
use crate::model::id::BeadId;
use crate::model::problem::Problem;
use crate::model::pull_request::PullRequest;
use crate::model::session::SessionId;
use crate::text::some_of;

#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Plan {
    /// The bead to update, as it was read. Absent if a step creates it, or none needs it.
    pub bead: Option<Bead>,
    pub steps: Vec<Step>,
    /// Undoes the early steps if the plan fails before any step commits.
    pub rollback: Vec<Step>,
    pub warnings: Vec<Problem>,
}

impl Plan {
    pub fn on(campaign: &Campaign, warnings: Vec<Problem>) -> Self {
        Self { bead: Some(campaign.bead.clone()), warnings, ..Self::default() }
    }

    pub fn then(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    /// Appends `steps` and, if there are any, a read-back, since later steps rely on them.
    pub fn confirmed(mut self, steps: impl IntoIterator<Item = Step>) -> Self {
        let planned = self.steps.len();
        self.steps.extend(steps);
        if self.steps.len() > planned { self.then(Step::ReadBead) } else { self }
    }

    /// Writes what the bead lacks of `change`, if anything, and reads it back.
    pub fn update(self, change: Change) -> Self {
        let missing = self.bead.as_ref().and_then(|bead| change.missing_from(bead));
        self.confirmed(missing.map(Step::Update))
    }

    pub fn share(self, share: Share) -> Self {
        self.then(Step::Share(Box::new(share)))
    }

    /// Shares `snapshot`, which first takes the place of the branch's `tip`.
    pub fn share_work(mut self, id: &BeadId, tip: &Commit, snapshot: Commit) -> Self {
        let step = |from: &Commit, to: &Commit| Step::MoveBranch {
            campaign: id.clone(),
            from: from.clone(),
            to: to.clone(),
        };
        if *tip != snapshot {
            self.rollback.insert(0, step(&snapshot, tip));
            self.steps.push(step(tip, &snapshot));
        }
        self.share(Share { work: Some(Work::Snapshot(snapshot)), ..Share::default() })
    }

    pub fn keep(self, digest: &Digest, text: &str) -> Self {
        self.then(Step::KeepCopy(digest.clone(), text.to_owned().into()))
    }

    /// Keeps a copy of the brief, as the steps so far leave it.
    pub fn keep_brief(self, brief: &Brief) -> Self {
        let text = self.expected_text(brief);
        self.then(Step::KeepCopy(brief.digest().clone(), text))
    }

    pub fn keep_artifact(self, artifact: &Artifact) -> Self {
        match artifact.digest.as_ref().zip(artifact.content()) {
            Some((digest, text)) => self.keep(digest, text),
            None => self,
        }
    }

    /// Does nothing for a text that is short enough to be in the record.
    pub fn keep_text(self, text: Option<&str>) -> Self {
        match text.map(|text| (Text::new(text), text)) {
            Some((Text::Kept { digest }, text)) => self.then(Step::KeepText(digest, text.to_owned().into())),
            _ => self,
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

    /// Checks that the brief is as the steps so far leave it.
    pub fn read_brief(self, brief: &Brief) -> Self {
        let text = self.expected_text(brief);
        self.then(Step::ReadBrief(brief.path.clone(), text))
    }

    fn expected_text(&self, brief: &Brief) -> Arc<String> {
        let written = self.steps.iter().rev().find_map(|step| match step {
            Step::SetStatus { after, .. } => Some(after),
            _ => None,
        });
        Arc::clone(written.unwrap_or(&brief.text))
    }

    /// Clears the marker that an interrupted `init` left, if there is one.
    pub fn unmark(self, brief: &Brief) -> Self {
        if brief.marker.is_some() { self.then(Step::Unmark(brief.path.clone())) } else { self }
    }
}

/// The step that gives the brief `status`, and the one that undoes it.
fn status_change(brief: &Brief, status: Status) -> Option<(Step, Step)> {
    let old = brief.status().filter(|old| **old != status)?.clone();
    let (before, after) = (Arc::clone(&brief.text), Arc::new(brief.text_with(&status)));
    let step = |status, before, after| Step::SetStatus { brief: brief.path.clone(), status, before, after };
    Some((step(status, before.clone(), after.clone()), step(old, after, before)))
}

/// A delivery's push. It runs in the campaign's worktree.
#[derive(Clone, Debug)]
pub struct Push {
    pub campaign: BeadId,
    pub remote: String,
    pub branch: String,
    pub commit: Commit,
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
    /// A text that never leaves this clone, such as one that quotes a test or an agent.
    KeepOutput(Digest, String),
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
    /// Puts the branch at a snapshot that has the same files.
    MoveBranch {
        campaign: BeadId,
        from: Commit,
        to: Commit,
    },
    /// Puts the branch and any worktree at the shared work. What else they hold is set aside.
    TakeWork(BeadId, Commit),
    /// One push of the campaign's ref.
    Share(Box<Share>),
    /// Reads the ref and the bead back, and corrects the bead.
    Reconcile,
    /// Notes the commit that is about to land, so that a retry lands the same one.
    NoteLanding(BeadId, LandingNote),
    FastForward {
        branch: String,
        commit: Commit,
    },

    Push(Push),
    OpenPullRequest(PullRequest),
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
            | Self::KeepOutput(..)
            | Self::MoveBranch { .. }
            | Self::NoteProducers(..)
            | Self::Save(..)
            | Self::Discard(_)
            | Self::AddWorktree(..)
            | Self::NoteLanding(..)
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
            | Self::Push(_)
            | Self::OpenPullRequest(_)
            | Self::Install(..)
            | Self::TakeWork(..)
            | Self::Share(_)
            | Self::Reconcile
            | Self::Register { .. } => true,
        }
    }

    /// The others can be slow, and concern one campaign, whose own lock is enough.
    pub fn needs_repository_lock(&self) -> bool {
        !matches!(
            self,
            Self::RebuildWorktree(..)
                | Self::NoteLanding(..)
                | Self::Share(_)
                | Self::FastForward { .. }
                | Self::Push(_)
                | Self::OpenPullRequest(_)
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
                write!(f, "create the epic \"{}\"", campaign.title)?;
                campaign.parent.iter().try_for_each(|parent| write!(f, " under {parent}"))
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
            Self::KeepText(digest, _) | Self::KeepOutput(digest, _) => {
                write!(f, "keep the text, as {}", digest.short())
            }
            Self::NoteProducers(..) => f.write_str("note who saw the interview"),
            Self::MakeLock => f.write_str("create the lock file"),
            Self::Register { key, command } => write!(f, "set {key} to `{command}` in git config"),
            Self::Discard(path) => write!(f, "remove {path}"),
            Self::AddWorktree(id, commit) | Self::RebuildWorktree(id, commit) => {
                write!(f, "check {} out in {}, at {}", id.branch(), id.worktree(), commit.short())
            }
            Self::RemoveWorktree(id) => write!(f, "remove the worktree {}", id.worktree()),
            Self::DeleteBranch(id, _) => write!(f, "delete the merged branch {}", id.branch()),
            Self::NoteLanding(_, note) => write!(f, "note the commit {}", note.commit.short()),
            Self::FastForward { branch, commit } => write!(f, "fast-forward {branch} to {}", commit.short()),
            Self::Push(push) => push.fmt(f),
            Self::MoveBranch { campaign, to, .. } => {
                write!(f, "make {} the snapshot {}", campaign.branch(), to.short())
            }
            Self::TakeWork(id, commit) => {
                write!(f, "put {} at the shared work, {}", id.branch(), commit.short())
            }
            Self::Share(share) => {
                f.write_str("push the campaign's ref")?;
                share.push.iter().try_for_each(|push| write!(f, ", and with it {push}"))
            }
            Self::Reconcile => f.write_str("read the campaign back, and make it agree with its ref"),
            Self::OpenPullRequest(pull_request) => {
                write!(
                    f,
                    "open or update the request \"{}\" against {}",
                    pull_request.wording.title, pull_request.base
                )
            }
            Self::ReadBead => f.write_str("read the campaign back"),
            Self::ReadLinks(brief) => write!(f, "read back every bead that points at {brief}"),
            Self::ReadBrief(brief, _) => write!(f, "read {brief} back"),
        }
    }
}

impl fmt::Display for Push {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "push {} to {} on {}", self.commit.short(), self.branch, self.remote)
    }
}
