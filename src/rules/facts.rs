//! All that was observed of one campaign.

use camino::Utf8PathBuf;

use super::linked_brief::LinkedBrief;
use super::stages::Position;
use super::stages::branch::Branch;
use crate::model::campaign::Campaign;
use crate::model::digest::Digest;
use crate::model::id::{BeadId, Commit};
use crate::model::manifest::Walk;
use crate::model::problem::{Diagnostics, Problem};
use crate::text::markdown;

pub struct CampaignFacts {
    /// The checkout that holds the brief.
    pub root: Utf8PathBuf,
    pub campaign: Campaign,
    pub linked_brief: LinkedBrief,
    pub walk: Result<Walk, Diagnostics>,
    /// What only the manifest or the other campaigns show to be wrong with this one.
    pub outside_problems: Vec<Problem>,
    /// Accepted artifacts that are gone, and of which there is a copy.
    pub restorable: Vec<Utf8PathBuf>,
    /// Those of the present stage and the earlier ones.
    pub artifacts: Vec<Artifact>,
    /// Absent until the walk cares about code.
    pub branch: Option<Result<Branch, Problem>>,
    /// The closed campaigns that it depends on, whose work its worktree would lack.
    pub unmerged_dependencies: Vec<BeadId>,
    /// For a campaign that is done, and whose work is not in the base.
    pub unmerged: Option<Unmerged>,
    /// For a campaign that is over, and whose worktree is still there.
    pub kept_worktree: Option<Problem>,
}

pub struct Unmerged {
    pub base: String,
    pub commit: Commit,
    /// The folder in which the base is, or can be, checked out.
    pub checkout: Utf8PathBuf,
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
}

impl CampaignFacts {
    /// Enough to tell whether the campaign is damaged. The engine adds the rest.
    pub fn new(
        root: Utf8PathBuf,
        campaign: Campaign,
        linked_brief: LinkedBrief,
        walk: Result<Walk, Diagnostics>,
    ) -> Self {
        Self {
            root,
            campaign,
            linked_brief,
            walk,
            outside_problems: Vec::new(),
            restorable: Vec::new(),
            artifacts: Vec::new(),
            branch: None,
            unmerged_dependencies: Vec::new(),
            unmerged: None,
            kept_worktree: None,
        }
    }

    pub fn id(&self) -> &BeadId {
        self.campaign.id()
    }

    /// Absent for a campaign that is at no stage.
    pub fn position(&self) -> Option<Position<'_>> {
        self.campaign.stage()?;
        Position::of(&self.campaign, self.walk.as_ref().ok()?).ok()?
    }

    pub fn artifact(&self, stage: &str) -> Option<&Artifact> {
        self.artifacts.iter().find(|artifact| artifact.stage == stage)
    }

    pub fn artifact_digest(&self, stage: &str) -> Option<&Digest> {
        self.artifact(stage)?.digest.as_ref()
    }

    /// The branch, if it could be read.
    pub fn readable_branch(&self) -> Option<&Branch> {
        self.branch.as_ref()?.as_ref().ok()
    }
}
