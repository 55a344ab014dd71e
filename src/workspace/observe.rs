//! Gathering the facts about one campaign: its files, its branch and its worktree.

use super::repo::Repo;
use super::runs::RunFolder;
use super::worktree::WorktreeState;
use super::writer::Writer;
use super::{WorkingFile, Workspace, branch, clones, merged, worktree};
use crate::model::campaign::{Bead, Campaign};
use crate::model::id::BeadId;
use crate::model::manifest::Manifest;
use crate::model::policy::Policy;
use crate::model::problem::Problem;
use crate::model::walk::Stage;
use crate::rules::assessment::{Assessment, assess};
use crate::rules::damage::{Damage, Stored};
use crate::rules::facts::{Artifact, Branch, CampaignFacts};
use crate::rules::linked_brief::LinkedBrief;
use crate::rules::plan::Plan;
use crate::rules::position::Position;
use crate::rules::{audit, briefs, dependencies, tasks};
use crate::sys::process::alongside;

pub type FoundWorktree = Result<WorktreeState, Problem>;

pub struct Observed<'a> {
    pub facts: CampaignFacts,
    pub worktree: FoundWorktree,
    pub policy: &'a Policy,
}

impl Observed<'_> {
    pub fn assess(&self) -> Assessment {
        assess(&self.facts, self.policy)
    }

    /// Whether the campaign is shared and done, and this clone still has a worktree of it that holds nothing unique.
    pub fn has_spare_worktree(&self, repo: &Repo) -> bool {
        let CampaignFacts { campaign, kept_worktree, .. } = &self.facts;
        campaign.is_done()
            && campaign.shared().is_some()
            && kept_worktree.is_some()
            && worktree::leftovers(repo, self.policy, campaign, &self.worktree).is_ok_and(|it| it.worktree)
    }

    /// Removes what a finished campaign no longer needs of its worktree and its branch.
    pub fn clean_up(&self, repo: &Repo) -> Result<Plan, Problem> {
        let campaign = &self.facts.campaign;
        let plan = Plan::on(campaign, Vec::new());
        if !campaign.is_done() {
            return Ok(plan);
        }
        Ok(worktree::leftovers(repo, self.policy, campaign, &self.worktree)?.remove(campaign.id(), plan))
    }
}

impl Workspace {
    /// Takes a writer's locks, and then reads.
    pub fn lock_and_observe(&self, id: &BeadId) -> Result<(Writer<'_>, Observed<'_>), Problem> {
        Ok((self.campaign_writer(id)?, self.observe_to_write(id)?))
    }

    /// Refuses before any work is done, if the write could not be shared.
    pub fn observe_to_write(&self, id: &BeadId) -> Result<Observed<'_>, Problem> {
        let observed = self.observe(id)?;
        self.is_shared(&observed.facts.campaign.bead).map(|_| observed)
    }

    /// Reads the campaign and its worktree in parallel: in a large repository git is as slow as `bd`.
    pub fn observe(&self, id: &BeadId) -> Result<Observed<'_>, Problem> {
        self.observe_with_duplicates(id, &[])
    }

    /// `duplicates` are the problems of other campaigns that point at the same brief.
    pub fn observe_with_duplicates(
        &self,
        id: &BeadId,
        duplicates: &[Problem],
    ) -> Result<Observed<'_>, Problem> {
        let (read, state) = (|| self.with_policy(|| self.campaign(id)), || self.repo.worktree(id).state());
        let (worktree, read) = if self.repo.root.join(id.worktree()).exists() {
            alongside(state, read)
        } else {
            (state(), read())
        };
        self.gather_facts(read?.0, worktree, duplicates)
    }

    /// For a campaign that the caller has just read or written.
    pub fn observe_campaign(&self, campaign: Campaign) -> Result<Observed<'_>, Problem> {
        let worktree = self.repo.worktree(campaign.id()).state();
        self.gather_facts(campaign, worktree, &[])
    }

    /// After a decision, which leaves `worktree` as it was unless it brings in another clone's work.
    pub fn observe_decided(
        &self,
        campaign: Campaign,
        worktree: FoundWorktree,
    ) -> Result<Observed<'_>, Problem> {
        if campaign.bead.revision().is_some() {
            return self.observe_campaign(campaign);
        }
        self.gather_facts(campaign, worktree, &[])
    }

    fn gather_facts(
        &self,
        campaign: Campaign,
        worktree: FoundWorktree,
        duplicates: &[Problem],
    ) -> Result<Observed<'_>, Problem> {
        let (policy, linked_brief) = (self.policy()?, self.linked_brief(&campaign));
        let stored = self.stored(campaign, linked_brief, duplicates);
        let closed: Vec<&BeadId> =
            stored.campaign.bead.blockers.iter().filter(|it| it.closed).map(|it| &it.id).collect();
        let position = Position::present(&stored.campaign, &stored.walk);
        let is_needed =
            !closed.is_empty() && position.is_some_and(|it| dependencies::is_about_to_branch(&it));
        let blockers = if is_needed { self.tracker.show(&closed)? } else { Vec::new() };
        let facts = facts(&self.repo, policy, stored, &worktree, &blockers, false);
        Ok(Observed { facts, worktree, policy })
    }

    pub fn stored(&self, campaign: Campaign, linked_brief: LinkedBrief, duplicates: &[Problem]) -> Stored {
        stored(campaign, linked_brief, &|| self.repo.manifest(), duplicates)
    }
}

/// It starts no program.
pub(super) fn stored(
    campaign: Campaign,
    linked_brief: LinkedBrief,
    manifest: &dyn Fn() -> Result<Manifest, Vec<Problem>>,
    duplicates: &[Problem],
) -> Stored {
    let walk = audit::walk(&campaign, manifest);

    let mut outside_problems = duplicates.to_vec();
    // A brief's location matters only before `init`.
    if !campaign.is_initialized()
        && !campaign.bead.is_closed()
        && let Some(brief) = linked_brief.found()
        && let Ok(manifest) = manifest()
    {
        outside_problems.extend(briefs::check_location(&brief.path, &manifest));
    }
    Stored { campaign, linked_brief, walk, outside_problems }
}

/// `blockers` has the closed beads that the campaign depends on. `is_merged` if its work is known to be in the base.
pub(super) fn facts(
    repo: &Repo,
    policy: &Policy,
    stored: Stored,
    worktree: &FoundWorktree,
    blockers: &[Bead],
    is_merged: bool,
) -> CampaignFacts {
    let damage = Damage::of(&stored);
    let Stored { campaign, linked_brief, walk, .. } = stored;
    let (id, trail, documents) = (campaign.id(), &campaign.trail, repo.documents(&campaign));
    let position = Position::present(&campaign, &walk).filter(|_| !campaign.is_withdrawn());
    let is_over = campaign.is_done() || campaign.is_withdrawn();
    let (artifacts, branch) =
        position.map(|at| artifacts_and_branch(repo, policy, &at, worktree)).unwrap_or_default();
    let closed = position.iter().flat_map(|at| dependencies::closed(at, blockers));
    let (cancelled, finished): (Vec<_>, Vec<_>) = closed.partition(Campaign::is_withdrawn);
    CampaignFacts {
        root: repo.root.clone(),
        damage,
        open_questions: trail.open_questions().into_iter().map(|text| documents.resolve(text)).collect(),
        stop: trail.stop().map(|(cause, text)| (cause, documents.resolve(text))),
        other_clone: if is_over { None } else { clones::other_clone(repo, &campaign) },

        artifacts,
        branch,
        unmerged_dependencies: merged::unmerged_dependencies(repo, policy, &finished),
        cancelled_dependencies: cancelled.iter().map(|it| it.id().clone()).collect(),
        unmerged: if is_merged { None } else { merged::unmerged(repo, policy, &campaign) },
        kept_worktree: if is_over { worktree::kept(repo, id, worktree) } else { None },
        last_halt: if is_over { None } else { RunFolder::of(repo, id).last_halt(&campaign) },
        campaign,
        linked_brief,
        walk,
    }
}

/// The artifacts and the branch, as they are for a campaign at `position`.
pub fn artifacts_and_branch(
    repo: &Repo,
    policy: &Policy,
    position: &Position<'_>,
    worktree: &FoundWorktree,
) -> (Vec<Artifact>, Option<Result<Branch, Problem>>) {
    let artifacts: Vec<Artifact> =
        position.reached().iter().filter_map(|stage| artifact_at(repo, position, stage)).collect();
    let branch =
        position.cares_about_code().then(|| branch::read(repo, policy, position, worktree, &artifacts));
    (artifacts, branch)
}

/// An earlier stage's artifact is still the approved one if it has only gained notes on ticked tasks.
fn artifact_at(repo: &Repo, position: &Position<'_>, stage: &Stage) -> Option<Artifact> {
    let mut artifact = artifact(repo, position.campaign, stage)?;
    if let Some(accepted) = position.accepted(stage).filter(|it| Some(*it) != artifact.digest.as_ref())
        && stage != position.stage
        && let Some((copy, text)) = repo.documents(position.campaign).read(accepted).zip(artifact.content())
        && Artifact::digest_of(&copy) == *accepted
        && tasks::has_only_progress(&copy, text)
    {
        artifact.digest = Some(accepted.clone());
    }
    Some(artifact)
}

pub fn artifact(repo: &Repo, campaign: &Campaign, stage: &Stage) -> Option<Artifact> {
    let file = WorkingFile::artifact(campaign.id(), stage)?;
    Some(Artifact::new(&stage.name, repo.root.join(&file.path), repo.documents(campaign).present(&file)))
}

/// The branch that the campaign started from, or policy's base if that was renamed or deleted.
pub fn base_branch<'a>(repo: &Repo, campaign: &'a Campaign, policy: &'a Policy) -> Option<&'a str> {
    let recorded = campaign.trail.base()?.branch.as_str();
    match policy.base() {
        Some(named) if recorded != named && repo.git().branch_tip(recorded) == Ok(None) => Some(named),
        _ => Some(recorded),
    }
}
