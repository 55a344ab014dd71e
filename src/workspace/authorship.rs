//! Which commits are a campaign's own. Git records that only in the reflogs.

use std::collections::HashSet;

use super::repo::Repo;
use crate::git::{Commit, CommitInfo, Git};
use crate::model::campaign::{BRANCH_PREFIX, Campaign};
use crate::model::id::BeadId;
use crate::model::problem::Problem;

/// The branches whose commits stay foreign when they are merged into a campaign's.
#[derive(Clone, Copy)]
pub enum OtherBranches {
    All,
    Campaigns,
}

/// The commits that were made on the campaign's branch or in its worktree, as far as the reflogs tell.
pub fn commits_made_for(repo: &Repo, id: &BeadId) -> Result<HashSet<Commit>, Problem> {
    let branch = format!("refs/heads/{}", id.branch());
    // The branch's reflog has only the last commit of a rebase. HEAD's has them all.
    Ok(match repo.worktree(id).git_folder() {
        Some(_) => Git::at(&repo.root.join(id.worktree())).made_on(&[&branch, "HEAD"])?,
        None => repo.git().made_on(&[&branch])?,
    })
}

/// The campaign's commits, as far as `asked` goes: those made for it, and any in `tip` that came from
/// neither `base` nor `others`.
pub fn own_commits(
    repo: &Repo,
    campaign: &Campaign,
    tip: &Commit,
    base: &str,
    others: OtherBranches,
    asked: &[CommitInfo],
) -> Result<HashSet<Commit>, Problem> {
    let (git, start) = (repo.git(), campaign.trail.base().map(|start| &start.commit));
    let mut own = commits_made_for(repo, campaign.id())?;
    if asked.iter().any(|entry| !own.contains(&entry.commit)) {
        let elsewhere = git.made_on(&[&match others {
            OtherBranches::All => "--branches".to_owned(),
            OtherBranches::Campaigns => format!("--branches={BRANCH_PREFIX}*"),
        }])?;
        let of_the_base = git.past_tips(base)?;
        own.extend(&git.only_in([tip], of_the_base.iter().chain(start))? - &elsewhere);
    }
    // A plain rebase replays what was taken out of the base.
    let copies = start.map(|start| git.copies_from(start, tip)).transpose()?.unwrap_or_default();
    Ok(&own - &copies)
}
