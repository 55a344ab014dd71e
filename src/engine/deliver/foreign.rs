//! Finds foreign commits: those that a delivery would include but the campaign did not make.

use std::collections::BTreeMap;

use crate::io::repo::{Git, OtherBranches, Repo};
use crate::model::checkout::CommitInfo;
use crate::model::id::Commit;
use crate::model::problem::Problem;
use crate::rules::stages::deliver::CheckedDelivery;
use crate::rules::stages::deliver::foreign::{Foreign, Replay};

/// The foreign commits that a push of `commit` would publish. `heads` has the remote's branches.
pub fn unpublished(
    repo: &Repo,
    checked: &CheckedDelivery<'_>,
    commit: &Commit,
    heads: &BTreeMap<String, Commit>,
) -> Result<Option<Foreign>, Problem> {
    let (git, base, tip) = (repo.git(), checked.base, checked.tip);
    let mut public: Vec<Commit> = heads.values().cloned().collect();
    // With a fork, the request targets the base's upstream, whose commits are public too.
    if checked.delivery.mode.forge().is_some()
        && let Some((name, upstream)) = git.base_tips(base, checked.remote)?.upstream
        && !name.starts_with(&format!("{}/", checked.remote))
    {
        public.push(upstream);
    }
    let mut outgoing = git.commits_in(commit, &public)?;
    outgoing.retain(|entry| !(entry.commit == *commit && entry.parents.get(1) == Some(tip)));
    foreign_among(repo, checked, outgoing, heads.get(base))
}

/// The foreign commits that a merge would bring: those that were removed from the base, and other campaigns'.
pub fn dropped(repo: &Repo, checked: &CheckedDelivery<'_>) -> Result<Option<Foreign>, Problem> {
    let git = repo.git();
    let tips = git.base_tips(checked.base, checked.remote)?;
    let Some(local) = &tips.local else { return Ok(None) };
    let outgoing = git.commits_in(checked.tip, tips.all())?;
    let found = foreign_among(repo, checked, outgoing, Some(local))?;
    match found.as_ref().and_then(|foreign| foreign.commits.first()) {
        // A rebase keeps each patch, so nothing was removed. A squash may have been meant to hide one.
        Some(latest) if git.has_every_patch(local, &latest.commit)? => Ok(None),
        _ => Ok(found),
    }
}

/// Picks the foreign commits from `outgoing`, latest first. `base` is the destination's base tip.
fn foreign_among(
    repo: &Repo,
    checked: &CheckedDelivery<'_>,
    outgoing: Vec<CommitInfo>,
    base: Option<&Commit>,
) -> Result<Option<Foreign>, Problem> {
    // A merge from the user's own branch leaks nothing until it is published.
    let others =
        if checked.delivery.mode.publishes() { OtherBranches::All } else { OtherBranches::Campaigns };
    let own_commits =
        repo.own_commits(checked.position.campaign, checked.tip, checked.base, others, &outgoing)?;
    let (own, commits): (Vec<_>, Vec<_>) =
        outgoing.into_iter().partition(|entry| own_commits.contains(&entry.commit));
    let Some(earliest) = commits.last() else { return Ok(None) };
    let onto = base.or(earliest.parents.first());
    let replay = replay(repo.git(), checked.tip, &own, &commits, onto)?;
    Ok(Some(Foreign { commits, replay }))
}

/// A rebase is offered only if it keeps each of `own`, and none of `foreign`.
fn replay(
    git: Git<'_>,
    tip: &Commit,
    own: &[CommitInfo],
    foreign: &[CommitInfo],
    onto: Option<&Commit>,
) -> Result<Replay, Problem> {
    let off_the_branch = git.only_in(foreign.iter().map(|entry| &entry.commit), [tip])?;
    let Some(latest) = foreign.iter().find(|entry| !off_the_branch.contains(&entry.commit)) else {
        return Ok(Replay::Needless);
    };
    let kept = git.only_in([tip], [&latest.commit])?;
    let is_kept = |entry: &CommitInfo| kept.contains(&entry.commit);
    Ok(match onto {
        Some(onto) if own.iter().all(is_kept) && !foreign.iter().any(is_kept) => {
            Replay::Rebase { onto: onto.clone(), after: latest.commit.clone() }
        }
        _ => Replay::ByHand,
    })
}
