//! All that was observed of one campaign. Every field has been looked at, so `None` means that there is none.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;

use super::damage::Damage;
use super::linked_brief::LinkedBrief;
use super::position::{Approval, Position};
use super::tasks::Tasks;
use crate::git::Commit;
use crate::model::attempt::StopCause;
use crate::model::campaign::{Campaign, Event, Text};
use crate::model::digest::Digest;
use crate::model::id::BeadId;
use crate::model::problem::{Diagnostics, Problem};
use crate::model::walk::{Gate, Stage, Walk};
use crate::text::markdown;

pub struct CampaignFacts {
    /// The checkout that holds the brief.
    pub root: Utf8PathBuf,
    pub campaign: Campaign,
    pub linked_brief: LinkedBrief,
    pub walk: Result<Walk, Diagnostics>,
    pub damage: Damage,
    /// The questions that have no answer, in full if this clone has them.
    pub open_questions: Vec<Text>,
    /// Why `run` has stopped, in full if this clone has the text.
    pub stop: Option<(StopCause, Text)>,

    /// The artifacts of the present stage and the earlier ones.
    pub artifacts: Vec<Artifact>,
    /// Absent until the campaign reaches a stage with a worktree or a verifier.
    pub branch: Option<Result<Branch, Problem>>,
    /// The closed campaigns that it depends on, whose work its worktree would lack.
    pub unmerged_dependencies: Vec<BeadId>,
    /// The cancelled campaigns that it depends on, until it has a branch.
    pub cancelled_dependencies: Vec<BeadId>,
    /// For a campaign that is done, and whose work is not in the base.
    pub unmerged: Option<Unmerged>,
    /// For a campaign that is over, and whose worktree is still there.
    pub kept_worktree: Option<Problem>,
    /// Why `run` last left the campaign to a person, unless the campaign has changed since.
    pub last_halt: Option<Problem>,
    pub other_clone: Option<OtherClone>,
}

pub struct Unmerged {
    pub base: String,
    pub commit: Commit,
}

/// The clone that has claimed a campaign or made its last attempt, where that is not this one.
pub struct OtherClone {
    pub host: Option<String>,
    /// Whether the attempt is still open.
    pub is_at_work: bool,
    /// Whether a person has since said, with a plain `resume`, that any clone may go on.
    pub is_released: bool,
}

pub struct Artifact {
    pub stage: String,
    /// Absolute, because the work may be in another folder.
    pub path: Utf8PathBuf,
    pub text: Result<Option<String>, Problem>,
    pub digest: Option<Digest>,
}

impl Artifact {
    pub fn new(stage: &str, path: Utf8PathBuf, text: Result<Option<String>, Problem>) -> Self {
        let digest = text.as_ref().ok().and_then(Option::as_deref).map(Self::digest_of);
        Self { stage: stage.to_owned(), path, text, digest }
    }

    /// Ticking a task box is progress, not a change of plan.
    pub fn digest_of(text: &str) -> Digest {
        Digest::ignoring(text, markdown::task_marks(text))
    }

    pub fn content(&self) -> Option<&str> {
        self.text.as_ref().ok()?.as_deref()
    }

    /// The text of the first of these sections that has any.
    pub fn first_section(&self, names: &[impl ToString]) -> Option<String> {
        markdown::first_section(self.content()?, names).map(str::to_owned)
    }
}

/// The code in `workdir`. Every list holds only paths that are code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Branch {
    pub workdir: Utf8PathBuf,
    /// The branch that it started from, by its present name.
    pub base: Option<String>,
    pub commit: Commit,
    pub edited: Vec<String>,
    pub untracked: Vec<String>,
    /// What has changed since each of the [compared_commits](branch::compared_commits) that git still has.
    pub since: BTreeMap<Commit, Since>,
    /// Whether the branch changes any code. Always true outside a `worktree` stage.
    pub has_own_changes: bool,
    /// Whether the code is as it was sent back, apart from the base's changes. Always false outside a
    /// `worktree` stage.
    pub is_as_sent_back: bool,
    /// The implementer's answer to the last review, until the work has been reviewed again.
    pub reply: Option<String>,
    pub required_merge: Option<RequiredMerge>,
    /// The worktree is missing, so these facts come from the branch alone.
    pub needs_worktree: bool,
    /// Empty outside a stage that writes code.
    pub unshippable: Unshippable,
}

/// What a branch has gained since an earlier commit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Since {
    pub changed: Vec<String>,
    /// The paths that neither a clean merge of the base nor an accepted file explains.
    pub new_work: Vec<String>,
}

/// The base commit that a campaign was sent back to merge.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct RequiredMerge {
    pub commit: Commit,
    pub conflicts: Vec<String>,
    pub is_merged: bool,
    /// Those of `conflicts` that still have conflict markers.
    #[serde(skip)]
    pub unresolved: Vec<String>,
}

impl CampaignFacts {
    pub fn id(&self) -> &BeadId {
        self.campaign.id()
    }

    /// Absent for a campaign that is at no stage.
    pub fn position(&self) -> Option<Position<'_>> {
        Position::present(&self.campaign, &self.walk)
    }

    /// The same, but a campaign that is done stands at the end of its walk.
    pub fn last_position(&self) -> Option<Position<'_>> {
        if self.campaign.is_done() {
            Position::at_the_end(&self.campaign, self.walk.as_ref().ok()?)
        } else {
            self.position()
        }
    }

    pub fn artifact(&self, stage: &str) -> Option<&Artifact> {
        self.artifacts.iter().find(|artifact| artifact.stage == stage)
    }

    pub fn artifact_digest(&self, stage: &str) -> Option<&Digest> {
        self.artifact(stage)?.digest.as_ref()
    }

    /// The earliest artifact that exists and is not approved as it stands.
    pub fn awaiting_approval<'a>(&self, position: &Position<'a>) -> Option<(&'a Stage, &Digest)> {
        position.reached().iter().filter(|stage| stage.has(&Gate::Approval)).find_map(|stage| {
            let digest = self.artifact_digest(&stage.name)?;
            (position.approval(stage) != Approval::Given(digest)).then_some((stage, digest))
        })
    }

    /// The plan and its tasks, while they are being carried out.
    pub fn plan(&self) -> Option<(&Artifact, Tasks)> {
        let stage = self.position()?.stage;
        let mut earlier = self.artifacts.iter().filter(|it| stage.worktree && it.stage != stage.name);
        earlier.find_map(|artifact| Some((artifact, Tasks::of(artifact.content()?)?)))
    }

    pub fn tasks(&self) -> Option<Tasks> {
        self.plan().map(|(_, tasks)| tasks)
    }

    /// The reply, if it is all the answer to a reviewer who has already read one, and no person has ruled.
    pub fn stand_off(&self) -> Option<&str> {
        let trail = &self.campaign.trail;
        let mut requests = trail.latest_first().filter(|it| matches!(it.event, Event::ChangesRequested(_)));
        let is_second = requests.next()?.event.commit() == requests.next()?.event.commit();
        let is_settled = trail.present_visit().any(|record| matches!(record.event, Event::Answer { .. }));
        self.reply().filter(|_| {
            is_second && !is_settled && self.readable_branch().is_some_and(|it| it.is_as_sent_back)
        })
    }

    pub fn reply(&self) -> Option<&str> {
        self.readable_branch()?.reply.as_deref()
    }

    /// The branch, if it could be read.
    pub fn readable_branch(&self) -> Option<&Branch> {
        self.branch.as_ref()?.as_ref().ok()
    }
}

/// Paths that a campaign's change adds, and must not.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unshippable {
    /// Files that `.worktreeinclude` lists.
    pub included: Vec<String>,
    /// Repositories that are no submodule.
    pub nested: Vec<String>,
}
