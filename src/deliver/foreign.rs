//! Finds foreign commits: those that a delivery would include but the campaign did not make.

use std::collections::BTreeMap;

use super::rules::CheckedDelivery;
use crate::git::{Commit, CommitInfo, Git};
use crate::model::problem::{Code, Next, Problem, Who};
use crate::model::request::{Reject, Request};
use crate::rules::branch;
use crate::rules::moves::git_in;
use crate::text::some_of;
use crate::workspace::authorship::OtherBranches;
use crate::workspace::{Repo, authorship};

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
    let own_commits = authorship::own_commits(
        repo,
        checked.position.campaign,
        checked.tip,
        checked.base,
        others,
        &outgoing,
    )?;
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

/// Commits that the destination lacks, and that the campaign did not make.
pub struct Foreign {
    pub commits: Vec<CommitInfo>,
    pub replay: Replay,
}

/// How to remove the foreign commits from the campaign's branch.
pub enum Replay {
    /// Only the base has them.
    Needless,
    Rebase {
        onto: Commit,
        after: Commit,
    },
    /// They are mixed with the campaign's own, so that a plain rebase would lose work.
    ByHand,
}

pub fn refusal(checked: &CheckedDelivery<'_>, Foreign { commits, replay }: &Foreign) -> Problem {
    let CheckedDelivery { base, remote, root, delivery, .. } = checked;
    let (found, if_wanted) = if delivery.mode.publishes() {
        let push = git_in(root).args(["push", remote, base]);
        (
            format!("publish commits that {remote} lacks and that are not the campaign's own"),
            format!("If they may be published, see that {base} has them, push it yourself with `{push}`"),
        )
    } else {
        (
            format!("bring in commits that were taken out of {base}, or are another campaign's"),
            format!("If they belong in {base}, merge them into it yourself"),
        )
    };

    let message = format!("this would {found}: {}", some_of(commits));
    let if_wanted = format!("{if_wanted}, and run the same command again");
    let workdir = &checked.position.workdir(root);
    let off_the_base =
        (delivery.mode.publishes() && delivery.mode.merges()).then(|| format!("take them off {base}"));
    let off_the_branch = match replay {
        Replay::Needless => None,
        Replay::Rebase { onto, after } => {
            let rebase = git_in(workdir).args(["rebase", "--onto", onto.as_str(), after.as_str()]);
            Some(format!("replay the campaign's commits without them with `{rebase}`"))
        }
        Replay::ByHand => Some(format!("drop them with an interactive rebase in {workdir}")),
    };
    if checked.is_merge {
        let how = off_the_branch.unwrap_or_default();
        let reason = format!("These must not reach {base}: {}. So {how}.", some_of(commits));
        let reject = Request::Reject(Reject::new(checked.position.id(), &reason));
        let fix = Next::advice(format!("{if_wanted}. If not, send the work back")).then(reject);
        return Problem::new(Code::ForeignCommits, message, fix.by(Who::Person));
    }
    let must_retest = off_the_branch.is_some();
    let if_not = Vec::from_iter(off_the_base.into_iter().chain(off_the_branch)).join(", ");
    let mut fix = Next::advice(format!("{if_wanted}. If not, {if_not}"));
    if must_retest {
        fix = fix.then(branch::retest(&checked.position, None));
    }
    Problem::new(Code::ForeignCommits, message, fix.by(Who::Person))
}
