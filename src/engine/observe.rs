//! Observing a campaign that is in the pipeline: its artifacts, its code and its worktree.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;

use super::Workspace;
use crate::io::process::alongside;
use crate::io::repo::Repo;
use crate::model::brief;
use crate::model::campaign::{Base, BeadId, Campaign, Operation};
use crate::model::checkout::{Ancestry, Checkout, Worktree};
use crate::model::manifest::{Stage, Walk};
use crate::model::policy::{Mode, Policy};
use crate::model::problem::{CommandLine, Diagnostics, Problem};
use crate::rules::briefs::LinkedBrief;
use crate::rules::stages::advance::{BranchSetup, Leftovers};
use crate::rules::stages::code::{self, Snapshot};
use crate::rules::stages::{Artifact, CampaignFacts, Position};

pub type Found = Result<Worktree, Problem>;

impl Workspace {
    /// One `bd` call. Git looks at the worktree meanwhile, which in a large repository takes as long.
    pub(super) fn observe(&self, id: &BeadId) -> Result<(CampaignFacts, Found, &Policy), Problem> {
        let repo = &self.repo;
        let read = || self.with_policy(|| self.campaign(id));
        let (worktree, read) = if repo.root.join(id.worktree()).exists() {
            alongside(|| repo.worktree(id), read)
        } else {
            (repo.worktree(id), read())
        };
        let (campaign, policy) = read?;
        let (linked_brief, walk) = (self.linked_brief(&campaign), self.walk(&campaign));
        Ok((facts(repo, campaign, linked_brief, walk, &worktree), worktree, policy))
    }
}

pub fn facts(
    repo: &Repo,
    campaign: Campaign,
    linked_brief: LinkedBrief,
    walk: Result<Walk, Diagnostics>,
    worktree: &Found,
) -> CampaignFacts {
    let mut facts = CampaignFacts { campaign, linked_brief, walk, artifacts: Vec::new(), code: None };
    if let Some(position) = facts.position() {
        let artifacts =
            position.reached().iter().filter_map(|stage| artifact(repo, position.id(), stage)).collect();
        facts.code = position.cares_about_code().then(|| snapshot(repo, &position, worktree));
        facts.artifacts = artifacts;
    }
    facts
}

fn artifact(repo: &Repo, id: &BeadId, stage: &Stage) -> Option<Artifact> {
    let path = id.folder().join(stage.artifact.as_ref()?);
    Some(Artifact {
        stage: stage.name.clone(),
        text: repo.read(&path, brief::MAX_BYTES),
        path: repo.root.join(path),
    })
}

fn snapshot(repo: &Repo, position: &Position<'_>, worktree: &Found) -> Result<Snapshot, Problem> {
    let (git, id) = (repo.git(), position.id());
    let found = if position.in_worktree() { usable(repo, id, worktree)? } else { Some(git.checkout()?) };
    let needs_worktree = found.is_none();
    let (workdir, commit, mut edited, mut untracked) = match found {
        Some(Checkout { folder, commit, edited, untracked, .. }) => (
            folder,
            commit.ok_or_else(|| code::base_is_unknown("nothing is committed yet"))?,
            edited,
            untracked,
        ),
        None if *worktree == Ok(Worktree::Branchless) => return Err(code::branch_is_missing(position)),
        None => {
            let tip = git.branch_tip(&id.branch())?.ok_or_else(|| code::branch_is_missing(position))?;
            (repo.root.join(id.worktree()), tip, Vec::new(), Vec::new())
        }
    };

    let mut changed_since = BTreeMap::new();
    for old in code::landmarks(position).collect::<BTreeSet<_>>() {
        match git.changed(old, &commit, "") {
            Ok(paths) => drop(changed_since.insert(old.clone(), paths)),
            // A commit that git no longer has vouches for nothing, and is not the present code either.
            Err(_) if git.commit(old.as_str())?.is_none() => {}
            Err(problem) => return Err(problem),
        }
    }
    for paths in changed_since.values_mut().chain([&mut edited, &mut untracked]) {
        paths.retain(|path| code::is_code(position.campaign, path));
    }
    Ok(Snapshot { workdir, commit, edited, untracked, changed_since, needs_worktree })
}

/// The campaign's worktree, or `None` if there is none and one could be made.
fn usable(repo: &Repo, id: &BeadId, worktree: &Found) -> Result<Option<Checkout>, Problem> {
    let folder = repo.confine(&id.worktree())?;
    match worktree.clone()? {
        Worktree::Present { checkout, .. } if checkout.branch == Some(id.branch()) => Ok(Some(checkout)),
        Worktree::Present { checkout, .. } => {
            Err(code::worktree_is_off_branch(&folder, id, checkout.branch.as_deref()))
        }
        Worktree::Occupied => Err(code::worktree_is_occupied(&folder)),
        Worktree::Branchless => Ok(None),
        Worktree::Missing => match repo.git().holder_of(&id.branch())? {
            Some(holder) if holder != folder => Err(code::branch_is_held(&holder, id)),
            _ => Ok(None),
        },
    }
}

pub fn branch_setup(
    repo: &Repo,
    id: &BeadId,
    worktree: &Found,
    policy: &Policy,
) -> Result<BranchSetup, Problem> {
    let git = repo.git();
    let has_worktree = usable(repo, id, worktree)?.is_some();
    let branch = match policy.base() {
        Some(branch) => branch.to_owned(),
        None => git.current_branch()?.ok_or_else(|| code::base_is_unknown("HEAD is detached"))?,
    };
    let tip = git
        .branch_tip(&branch)?
        .ok_or_else(|| code::base_is_unknown(&format!("there is no commit on a local branch {branch}")))?;
    // An interrupted run may have made the branch, and the base may have moved since.
    let existing = git.branch_tip(&id.branch())?;
    let fork = existing.as_ref().map(|existing| git.merge_base(existing, &tip)).transpose()?.flatten();
    Ok(BranchSetup {
        base: Base { branch, commit: fork.unwrap_or(tip) },
        has_branch: existing.is_some(),
        has_worktree,
    })
}

/// The branch that the campaign started from. Policy's takes its place only once it is renamed or deleted.
pub fn base_branch<'a>(repo: &Repo, campaign: &'a Campaign, policy: &'a Policy) -> Option<&'a str> {
    match (campaign.trail.base().map(|base| base.branch.as_str()), policy.base()) {
        (Some(recorded), Some(named)) if recorded != named && repo.git().branch_tip(recorded) == Ok(None) => {
            Some(named)
        }
        (recorded, named) => recorded.or(named),
    }
}

pub fn leftovers(
    repo: &Repo,
    campaign: &Campaign,
    worktree: &Found,
    policy: &Policy,
) -> Result<Leftovers, Problem> {
    let Some(base) = campaign.trail.base().and(base_branch(repo, campaign, policy)) else {
        return Ok(Leftovers::default());
    };
    let (git, branch) = (repo.git(), campaign.id().branch());
    let worktree = matches!(worktree, Ok(Worktree::Present { is_disposable: true, .. }))
        || repo.is_removing_worktree(campaign.id());
    let is_free = |holder: Utf8PathBuf| worktree && holder == repo.root.join(campaign.id().worktree());
    let merged_branch = match git.branch_tip(&branch)? {
        Some(tip)
            if git.local_ancestry(base, &tip)? == Ancestry::HasIt
                && git.holder_of(&branch)?.is_none_or(is_free) =>
        {
            Some(tip)
        }
        _ => None,
    };
    Ok(Leftovers { worktree, merged_branch })
}

/// For a campaign that is done: the command that merges its branch, unless that is merged or published.
pub fn merge_left_to_the_user(repo: &Repo, campaign: &Campaign, policy: &Policy) -> Option<CommandLine> {
    let delivery = campaign.trail.last_of(Operation::Deliver).and_then(|record| record.delivery.as_ref());
    if !campaign.is_done() || delivery.is_some_and(|it| it.mode != Mode::None) {
        return None;
    }
    let base = base_branch(repo, campaign, policy)?;
    let tip = repo.git().branch_tip(&campaign.id().branch()).ok()??;
    let is_merged = repo.git().local_ancestry(base, &tip).ok()? == Ancestry::HasIt;
    (!is_merged).then(|| code::merge_by_hand(&repo.root, base, campaign.id()))
}
