//! Gathering the facts about a campaign: its artifacts, its branch and its worktree.

mod branch;
mod merges;
pub mod worktree;

pub use merges::{plainly_merged, unmerged};

use camino::Utf8PathBuf;

use super::Workspace;
use crate::io::process::alongside;
use crate::io::repo::Repo;
use crate::model::brief;
use crate::model::campaign::{Bead, Campaign};
use crate::model::checkout::Worktree;
use crate::model::digest::Digest;
use crate::model::id::BeadId;
use crate::model::policy::Policy;
use crate::model::problem::{Diagnostics, Problem};
use crate::model::walk::{Stage, Walk};
use crate::rules::facts::{Artifact, Branch, CampaignFacts};
use crate::rules::linked_brief::LinkedBrief;
use crate::rules::plan::Plan;
use crate::rules::position::Position;
use crate::rules::stages::dependencies;

pub type FoundWorktree = Result<Worktree, Problem>;

pub struct Observed<'a> {
    pub facts: CampaignFacts,
    pub worktree: FoundWorktree,
    pub policy: &'a Policy,
}

impl Observed<'_> {
    /// Removes what a finished campaign no longer needs of its worktree and its branch.
    pub fn clear_up(&self, repo: &Repo) -> Result<Plan, Problem> {
        let campaign = &self.facts.campaign;
        let plan = Plan::on(campaign, Vec::new());
        if !campaign.is_done() {
            return Ok(plan);
        }
        Ok(worktree::leftovers(repo, self.policy, campaign, &self.worktree)?.clear(campaign.id(), plan))
    }
}

impl Workspace {
    /// Reads the campaign and its worktree in parallel: in a large repository git is as slow as `bd`.
    pub(super) fn observe(&self, id: &BeadId) -> Result<Observed<'_>, Problem> {
        let read = || self.with_policy(|| self.campaign(id));
        let (worktree, read) = if !self.tracker.remembers(id) && self.repo.root.join(id.worktree()).exists() {
            alongside(|| self.repo.worktree(id), read)
        } else {
            (self.repo.worktree(id), read())
        };
        self.observe_around(read?.0, worktree)
    }

    /// As `observe`, for a campaign and worktree that the caller has already read.
    pub(super) fn observe_around(
        &self,
        campaign: Campaign,
        worktree: FoundWorktree,
    ) -> Result<Observed<'_>, Problem> {
        let (policy, linked_brief, walk) =
            (self.policy()?, self.linked_brief(&campaign), self.walk(&campaign));
        let mut facts = at_rest(&self.repo, campaign, linked_brief, walk);
        let closed: Vec<&BeadId> =
            facts.campaign.bead.blockers.iter().filter(|it| it.closed).map(|it| &it.id).collect();
        let is_needed =
            !closed.is_empty() && facts.position().is_some_and(|it| dependencies::is_about_to_branch(&it));
        let blockers = if is_needed { self.tracker.show(&closed)? } else { Vec::new() };
        work(&self.repo, policy, &mut facts, &worktree, &blockers);
        Ok(Observed { facts, worktree, policy })
    }
}

/// The facts that tell whether a campaign is damaged. It starts no program.
pub fn at_rest(
    repo: &Repo,
    campaign: Campaign,
    linked_brief: LinkedBrief,
    walk: Result<Walk, Diagnostics>,
) -> CampaignFacts {
    let mut facts = CampaignFacts::new(repo.root.clone(), campaign, linked_brief, walk);
    texts(repo, &mut facts);
    let accepted = facts.position().map(|position| accepted_artifacts(&position)).unwrap_or_default();
    let lost = accepted.into_iter().map(|(path, digest)| (repo.root.join(path), digest));
    facts.restorable =
        lost.filter(|(path, it)| !path.exists() && repo.has_copy(it)).map(|(path, _)| path).collect();
    facts
}

/// Reads the texts that the campaign waits on, which may be kept outside the trail.
pub fn texts(repo: &Repo, facts: &mut CampaignFacts) {
    facts.open_question = facts.campaign.trail.open_questions().last().map(|text| repo.resolve_text(text));
    facts.stop = facts.campaign.trail.stop().map(|(cause, text)| (cause, repo.resolve_text(text)));
}

/// The root-relative path and digest of each artifact that was approved or has passed its stage.
pub fn accepted_artifacts<'a>(position: &Position<'a>) -> Vec<(Utf8PathBuf, &'a Digest)> {
    let accepted = |stage: &'a Stage| {
        Some((position.id().folder().join(stage.artifact.as_ref()?), position.accepted(stage)?))
    };
    position.reached().iter().filter_map(accepted).collect()
}

/// Adds the facts about the work itself. `blockers` has the closed beads that the campaign depends on.
pub fn work(
    repo: &Repo,
    policy: &Policy,
    facts: &mut CampaignFacts,
    worktree: &FoundWorktree,
    blockers: &[Bead],
) {
    if let Some(position) = facts.position()
        && !facts.campaign.is_withdrawn()
    {
        let (cancelled, finished): (Vec<_>, Vec<_>) =
            dependencies::closed(&position, blockers).into_iter().partition(Campaign::is_withdrawn);
        (facts.artifacts, facts.branch) = at(repo, policy, &position, worktree);
        facts.unmerged_dependencies = merges::unmerged_dependencies(repo, policy, &finished);
        facts.cancelled_dependencies = cancelled.iter().map(|it| it.id().clone()).collect();
    } else if facts.campaign.is_done() || facts.campaign.is_withdrawn() {
        facts.unmerged = unmerged(repo, policy, &facts.campaign);
        facts.kept_worktree = worktree::kept(repo, facts.id(), worktree);
    }
}

/// The artifacts and the branch, as they are for a campaign at `position`.
pub fn at(
    repo: &Repo,
    policy: &Policy,
    position: &Position<'_>,
    worktree: &FoundWorktree,
) -> (Vec<Artifact>, Option<Result<Branch, Problem>>) {
    let artifacts: Vec<Artifact> =
        position.reached().iter().filter_map(|stage| artifact(repo, position.id(), stage)).collect();
    let branch =
        position.cares_about_code().then(|| branch::read(repo, policy, position, worktree, &artifacts));
    (artifacts, branch)
}

pub fn artifact(repo: &Repo, id: &BeadId, stage: &Stage) -> Option<Artifact> {
    let path = id.folder().join(stage.artifact.as_ref()?);
    Some(Artifact::new(&stage.name, repo.root.join(&path), repo.read(&path, brief::MAX_BYTES)))
}

/// The branch that the campaign started from, or policy's base if that was renamed or deleted.
pub fn base_branch<'a>(repo: &Repo, campaign: &'a Campaign, policy: &'a Policy) -> Option<&'a str> {
    let recorded = campaign.trail.base()?.branch.as_str();
    match policy.base() {
        Some(named) if recorded != named && repo.git().branch_tip(recorded) == Ok(None) => Some(named),
        _ => Some(recorded),
    }
}
