//! Whether the work of a finished campaign has reached its base.

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use super::{base_branch, worktree};
use crate::io::repo::Repo;
use crate::model::campaign::{Bead, Campaign};
use crate::model::id::{BeadId, Commit};
use crate::model::policy::Policy;
use crate::rules::facts::Unmerged;

/// The work of a campaign that is done, unless the base holds it.
pub fn unmerged(repo: &Repo, policy: &Policy, campaign: &Campaign) -> Option<Unmerged> {
    let (commit, base) = (finished_work(campaign)?, base_branch(repo, campaign, policy)?);
    let is_merged = repo.is_merged(commit, base, policy.remote()).unwrap_or(false);
    (!is_merged).then(|| Unmerged { base: base.to_owned(), commit: commit.clone() })
}

/// The finished campaigns whose commit the base holds, or that this clone lacks. It takes a few git
/// calls for each base, and leaves only a squash or a rebase for [`unmerged`] to look for.
pub fn plainly_merged(repo: &Repo, policy: &Policy, beads: &[Bead]) -> HashSet<BeadId> {
    let finished = beads.par_iter().filter(|bead| bead.is_closed()).filter_map(|bead| {
        let campaign = Campaign::from(bead.clone());
        Some((campaign.trail.base()?.branch.clone(), (bead, finished_work(&campaign)?.clone())))
    });
    let mut by_base = BTreeMap::<String, Vec<(&Bead, Commit)>>::new();
    for (base, work) in finished.collect::<Vec<_>>() {
        by_base.entry(base).or_default().push(work);
    }
    let merged = |works: &Vec<(&Bead, Commit)>| {
        let (git, any) = (repo.git(), Campaign::from(works.first()?.0.clone()));
        let tips = git.base_tips(base_branch(repo, &any, policy)?, policy.remote()).ok()?;
        let outside = git.only_in(works.iter().map(|(_, commit)| commit), tips.all()).ok()?;
        let inside = works.iter().filter(|(_, commit)| !outside.contains(commit));
        Some(inside.map(|(bead, _)| bead.id.clone()).collect::<Vec<_>>())
    };
    by_base.values().filter_map(merged).flatten().collect()
}

fn finished_work(campaign: &Campaign) -> Option<&Commit> {
    let has_work = campaign.is_done() && !campaign.is_withdrawn() && campaign.trail.base().is_some();
    if has_work { campaign.trail.last_commit() } else { None }
}

/// The finished dependencies whose work is not in the commit that the branch would start from.
pub(super) fn unmerged_dependencies(repo: &Repo, policy: &Policy, finished: &[Campaign]) -> Vec<BeadId> {
    if finished.is_empty() {
        return Vec::new();
    }
    // `advance` reports a missing base.
    let Ok((start, _)) = worktree::starting_point(repo, policy) else { return Vec::new() };
    let is_unmerged = |campaign: &&Campaign| {
        finished_work(campaign)
            .is_some_and(|work| !repo.git().holds_work(&start.commit, work).unwrap_or(false))
    };
    finished.iter().filter(is_unmerged).map(|campaign| campaign.id().clone()).collect()
}
