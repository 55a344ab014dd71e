//! A campaign's worktree: whether it can be used, where it would start, and whether it can go.

use camino::Utf8PathBuf;

use super::{FoundWorktree, base_branch};
use crate::io::repo::Repo;
use crate::model::campaign::{Base, Campaign, Record};
use crate::model::checkout::{Ancestry, Checkout, Worktree};
use crate::model::id::BeadId;
use crate::model::policy::Policy;
use crate::model::problem::Problem;
use crate::rules::stages::advance::BranchSetup;
use crate::rules::stages::worktree::{self, BranchSource, Leftovers};

/// The campaign's worktree, or `None` if there is none and one could be made.
pub fn usable(repo: &Repo, campaign: &Campaign, found: &FoundWorktree) -> Result<Option<Checkout>, Problem> {
    let (git, id) = (repo.git(), campaign.id());
    let folder = repo.confine(&id.worktree())?;
    match found.clone()? {
        Worktree::Present(checkout) if checkout.branch == Some(id.branch()) => Ok(Some(checkout)),
        Worktree::Present(_) if git.branch_tip(&id.branch())?.is_none() => {
            Err(missing_branch(repo, campaign))
        }
        Worktree::Present(checkout) => Err(off_branch(repo, id, &checkout)?),
        Worktree::Moved => Err(worktree::moved(&repo.root, id)),
        Worktree::Occupied => Err(worktree::occupied(&folder)),
        Worktree::Missing => match git.holder_of(&id.branch())? {
            Some(holder) if holder != folder => Err(worktree::branch_held(&holder, id)),
            _ => Ok(None),
        },
    }
}

fn off_branch(repo: &Repo, id: &BeadId, checkout: &Checkout) -> Result<Problem, Problem> {
    if repo.is_rebasing(id) {
        return Ok(worktree::rebasing(&checkout.folder));
    }
    let mut stray = None;
    if let Some(head) = &checkout.commit
        && repo.git().local_ancestry(&id.branch(), head)? != Ancestry::HasIt
        && repo.commits_made_for(id)?.contains(head)
    {
        stray = Some(head);
    }
    Ok(worktree::off_branch(id, checkout, stray))
}

/// The problem for a missing branch. Its fix restores the branch from the latest work that is found.
pub fn missing_branch(repo: &Repo, campaign: &Campaign) -> Problem {
    let (git, branch, trail) = (repo.git(), campaign.id().branch(), &campaign.trail);
    let renamed = || git.renamed_to(&branch).ok()?.map(BranchSource::Renamed);
    let start = |record: &Record| Some(record.event.departure()?.base.clone()?.commit);
    let recorded =
        trail.latest_first().find_map(|record| start(record).or_else(|| record.event.commit().cloned()));
    let recorded = recorded.and_then(|commit| git.commit(commit.as_str()).ok()?);
    // What was pushed may be an earlier round.
    let tracking = || {
        let name = git.tracking_branch(&branch).ok()??;
        let tip = git.commit(&name).ok()?;
        let is_latest =
            recorded.as_ref().is_none_or(|it| git.ancestry(tip.as_ref(), it) == Ok(Ancestry::HasIt));
        is_latest.then_some(BranchSource::RemoteTracking(name))
    };
    let source =
        renamed().or_else(tracking).or(recorded.map(BranchSource::Recorded)).unwrap_or(BranchSource::Nowhere);
    worktree::branch_missing(&repo.root, campaign, &source)
}

/// Where a new campaign's branch starts, and a warning if that is behind the base's upstream.
pub fn starting_point(repo: &Repo, policy: &Policy) -> Result<(Base, Option<Problem>), Problem> {
    let git = repo.git();
    let branch = match policy.base() {
        Some(branch) => branch.to_owned(),
        None => git.current_branch()?.ok_or_else(|| worktree::base_unknown("HEAD is detached"))?,
    };
    let tips = git.base_tips(&branch, policy.remote())?;
    // A branch that will be pushed must not take the user's unpushed commits along.
    let pushes_its_branch = policy.mode().is_ok_and(|mode| mode.publishes() && !mode.merges());
    let (commit, warning) = match (tips.local, tips.upstream) {
        (_, Some((_, upstream))) if pushes_its_branch => (upstream, None),
        (Some(local), Some((name, upstream)))
            if git.ancestry(Some(&local), &upstream)? != Ancestry::HasIt =>
        {
            (local, Some(worktree::base_behind(&repo.root, &branch, &name)))
        }
        (Some(local), _) => (local, None),
        (None, _) => {
            return Err(worktree::base_unknown(&format!("there is no commit on a local branch {branch}")));
        }
    };
    Ok((Base { branch, commit }, warning))
}

pub fn branch_setup(
    repo: &Repo,
    policy: &Policy,
    campaign: &Campaign,
    found: &FoundWorktree,
) -> Result<(BranchSetup, Option<Problem>), Problem> {
    let git = repo.git();
    let has_worktree = usable(repo, campaign, found)?.is_some();
    let (mut base, warning) = starting_point(repo, policy)?;
    // An interrupted run may have made the branch, and the base may have moved since.
    let existing = git.branch_tip(&campaign.id().branch())?;
    if let Some(existing) = &existing {
        base.commit = git.merge_base(existing, [&base.commit])?.unwrap_or(base.commit);
    }
    Ok((BranchSetup { base, has_branch: existing.is_some(), has_worktree }, warning))
}

pub fn leftovers(
    repo: &Repo,
    policy: &Policy,
    campaign: &Campaign,
    found: &FoundWorktree,
) -> Result<Leftovers, Problem> {
    let Some(base) = base_branch(repo, campaign, policy) else { return Ok(Leftovers::default()) };
    let (git, id, branch) = (repo.git(), campaign.id(), campaign.id().branch());
    let kept = match found {
        Ok(Worktree::Present(checkout)) => reason_to_keep(repo, id, checkout)?,
        _ => None,
    };
    let worktree = kept.is_none()
        && (matches!(found, Ok(Worktree::Present(_)))
            || repo.is_removing_worktree(id)
            || repo.is_worktree_deleted(id));
    let is_free = |holder: Utf8PathBuf| worktree && holder == repo.root.join(id.worktree());
    let merged_branch = match git.branch_tip(&branch)? {
        Some(tip)
            if git.local_ancestry(base, &tip)? == Ancestry::HasIt
                && git.holder_of(&branch)?.is_none_or(is_free) =>
        {
            Some(tip)
        }
        _ => None,
    };
    Ok(Leftovers { worktree, merged_branch, kept })
}

/// The warning about a worktree that a finished or withdrawn campaign still has.
pub fn kept(repo: &Repo, id: &BeadId, found: &FoundWorktree) -> Option<Problem> {
    let Ok(Worktree::Present(checkout)) = found else { return None };
    let unneeded = || worktree::kept(&repo.root, id, &[], false);
    Some(reason_to_keep(repo, id, checkout).unwrap_or_else(Some).unwrap_or_else(unneeded))
}

fn reason_to_keep(repo: &Repo, id: &BeadId, checkout: &Checkout) -> Result<Option<Problem>, Problem> {
    let only_here = [checkout.edited.clone(), checkout.untracked.clone(), repo.only_copies(id)?].concat();
    let is_locked = repo.is_worktree_locked(id);
    let is_kept = !only_here.is_empty() || checkout.branch != Some(id.branch()) || is_locked;
    Ok(is_kept.then(|| worktree::kept(&repo.root, id, &only_here, is_locked)))
}
