//! Looking at each place that the work is to reach. Without a grant, nothing off this machine.

use std::collections::{BTreeMap, HashSet};

use crate::io::repo::{Git, Repo};
use crate::model::campaign::{Description, Text};
use crate::model::checkout::{Ancestry, LogEntry, Merge};
use crate::model::id::Commit;
use crate::model::policy::{self, Forge};
use crate::model::problem::{Code, Next, Problem};
use crate::model::proposal::{Proposal, Wording};
use crate::rules::plan::Step;
use crate::rules::stages::deliver::{self, CheckedDelivery, Destination};
use crate::rules::stages::worktree::base_is_unknown;
use crate::text::one_line;

type RemoteHeads = BTreeMap<String, Commit>;

pub fn look(repo: &Repo, checked: &mut CheckedDelivery<'_>) -> Result<Destination, Problem> {
    let (git, mode, tip) = (repo.git(), checked.delivery.mode, &checked.branch.commit);
    if checked.delivery.pending {
        // An agent can deal with a conflict before any person is asked.
        if mode.merges()
            && let Some(base) = git.branch_tip(checked.base)?
        {
            commit_to_ship(git, checked, &base)?;
        }
        return Ok(Destination::of(tip));
    }
    // What is recorded as published may be asked about again with no grant.
    if let Some(recorded) = checked.recorded.filter(|_| mode.publishes()) {
        return Ok(Destination::of(recorded.commit));
    }

    let heads = if mode.publishes() { remote_heads(git, checked)? } else { RemoteHeads::new() };
    let mut destination =
        if mode.merges() { landing(repo, checked, heads.get(checked.base))? } else { Destination::of(tip) };
    let Some(pushed) = checked.pushed_branch() else {
        if !mode.merges() {
            checked
                .warnings
                .extend(deliver::base_has_moved_on(checked.base, git.local_ancestry(checked.base, tip)?));
        }
        return Ok(destination);
    };

    let places = git.pushed_ancestry(checked.remote, &pushed, &destination.commit)?;
    let worst = [Ancestry::Diverged, Ancestry::Behind].into_iter().find(|it| places.contains(it));
    destination.remote = Some(worst.unwrap_or(Ancestry::HasIt));
    if worst.is_some() {
        destination.foreign = foreign_commits(git, checked, &destination.commit, &heads)?;
    }
    if let Some((forge, words)) = mode.forge().zip(checked.delivery.request.as_ref()) {
        let proposal = proposal(repo, checked, forge, words)?;
        checked.delivery.url = repo.find_request(&proposal)?;
        destination.request = checked.delivery.url.is_none().then_some(Step::OpenRequest(proposal));
    }
    Ok(destination)
}

/// The words of the summary, which may be given now or kept in a file.
pub fn summary(repo: &Repo, checked: &CheckedDelivery<'_>, words: &Description) -> Text {
    match checked.summary {
        Some(given) if Text::new(given) == words.summary => Text::Inline(given.to_owned()),
        _ => repo.resolve_text(&words.summary),
    }
}

fn remote_heads(git: Git<'_>, checked: &CheckedDelivery<'_>) -> Result<RemoteHeads, Problem> {
    let (remote, base) = (checked.remote, checked.base);
    if git.push_urls(remote)?.is_empty() {
        return Err(policy::invalid("remote", "the name of one of this repository's remotes", remote));
    }
    let heads = git.remote_heads(remote)?;
    if let Some(tip) = heads.get(base) {
        git.fetch_commit(remote, base, tip)?;
    }
    Ok(heads)
}

/// For the modes that move the base. `published` is the base on the remote, if the mode pushes it.
fn landing(
    repo: &Repo,
    checked: &CheckedDelivery<'_>,
    published: Option<&Commit>,
) -> Result<Destination, Problem> {
    let (git, base) = (repo.git(), checked.base);
    let local = git.branch_tip(base)?.ok_or_else(|| base_is_unknown(&format!("{base} no longer exists")))?;
    let onto = match published {
        Some(remote) if git.ancestry(Some(&local), remote)? == Ancestry::Behind => remote,
        Some(remote) if git.ancestry(Some(remote), &checked.branch.commit)? == Ancestry::HasIt => remote,
        _ => &local,
    };
    let commit = commit_to_ship(git, checked, onto)?;
    let ancestry = git.ancestry(Some(&local), &commit)?;
    Ok(Destination {
        onto: (commit != checked.branch.commit).then(|| onto.clone()),
        base: Some(ancestry),
        in_the_way: if ancestry == Ancestry::Behind { repo.in_the_way(base, &commit)? } else { None },
        ..Destination::of(&commit)
    })
}

/// The branch's tip or, if the base has moved, a merge of the two.
fn commit_to_ship(git: Git<'_>, checked: &CheckedDelivery<'_>, onto: &Commit) -> Result<Commit, Problem> {
    let tip = &checked.branch.commit;
    match git.ancestry(Some(onto), tip)? {
        Ancestry::Behind => Ok(tip.clone()),
        Ancestry::HasIt => git.landing(onto, tip),
        Ancestry::Diverged => match git.merge(onto, tip)? {
            Merge::Conflicts(paths) => Err(checked.conflicts_with(onto, &paths)),
            Merge::Clean { tree } => {
                let campaign = checked.position.campaign;
                let message = format!("Merge {}: {}", campaign.id().branch(), one_line(&campaign.bead.title));
                git.commit_merge(&tree, [onto, tip], &message)
            }
        },
    }
}

/// What a push of `commit` would publish that the campaign did not make.
fn foreign_commits(
    git: Git<'_>,
    checked: &CheckedDelivery<'_>,
    commit: &Commit,
    heads: &RemoteHeads,
) -> Result<Vec<LogEntry>, Problem> {
    let (base, tip) = (checked.base, &checked.branch.commit);
    // In a fork, the base's commits are public on the remote that it tracks.
    let upstream = git.base_tips(base, checked.remote)?.upstream;
    let elsewhere =
        upstream.filter(|(name, _)| *name != format!("{}/{base}", checked.remote)).map(|(_, it)| it);
    let mut unpublished = git.commits_in(commit, heads.values().chain(&elsewhere))?;

    // Whatever the base has ever held is not the campaign's, even if it has been rewritten since.
    let mut not_own: Vec<Commit> =
        checked.position.base().map(|start| start.commit.clone()).into_iter().collect();
    if git.local_ancestry(base, tip)? != Ancestry::HasIt {
        not_own.extend(git.past_tips(base)?);
    }
    let own: HashSet<Commit> = git.commits_in(tip, &not_own)?.into_iter().map(|entry| entry.commit).collect();
    let is_our_merge = |entry: &LogEntry| entry.commit == *commit && entry.parents.get(1) == Some(tip);
    unpublished.retain(|entry| !own.contains(&entry.commit) && !is_our_merge(entry));
    Ok(unpublished)
}

fn proposal(
    repo: &Repo,
    checked: &CheckedDelivery<'_>,
    forge: Forge,
    words: &Description,
) -> Result<Proposal, Problem> {
    let Text::Inline(summary) = summary(repo, checked, words) else {
        let message = "the summary was given in another clone, and is too long to be in the audit trail";
        return Err(Problem::new(
            Code::RequestInvalid,
            message,
            Next::advice("Run `deliver` here with --summary"),
        ));
    };
    Ok(Proposal {
        forge,
        remote: checked.remote.to_owned(),
        branch: checked.position.id().branch(),
        base: checked.base.to_owned(),
        commit: checked.branch.commit.clone(),
        request: Wording { title: words.title.clone(), summary },
        draft: checked.draft,
    })
}
