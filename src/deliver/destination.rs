//! Reads the state of each place that a delivery writes to. Without a grant, no remote is contacted.

use std::collections::BTreeMap;

use super::rules::{CheckedDelivery, Destination, Superseded};
use super::{foreign, rules};
use crate::git::{Ancestry, Commit, Git, Merge};
use crate::model::campaign::{Description, Text};
use crate::model::policy;
use crate::model::policy::Forge;
use crate::model::problem::{Code, Next, Problem};
use crate::model::pull_request::{PullRequest, Wording};
use crate::rules::plan::Step;
use crate::rules::worktree::base_unknown;
use crate::text::one_line;
use crate::workspace::{Repo, forge};

type RemoteHeads = BTreeMap<String, Commit>;

/// `tested` has the commits that this run has tested.
pub fn look(
    repo: &Repo,
    checked: &mut CheckedDelivery<'_>,
    tested: &[&Commit],
) -> Result<Destination, Problem> {
    let (git, mode, tip) = (repo.git(), checked.delivery.mode, checked.tip);
    if checked.delivery.pending {
        // An agent can deal with a conflict before any person is asked.
        if mode.merges()
            && let Some(base) = git.branch_tip(checked.base)?
            && let Merge::Conflicts(paths) = git.merge(&base, tip)?
        {
            return Err(checked.conflicts_with(&base, &paths));
        }
        return Ok(Destination::of(tip));
    }
    // Repeating a recorded publication needs no grant, so it must not contact the remote.
    if let Some(recorded) = checked.recorded
        && mode.publishes()
    {
        return Ok(Destination::of(recorded.commit));
    }

    if !mode.publishes()
        && let Some(dropped) = foreign::dropped(repo, checked)?
    {
        return Ok(Destination { foreign: Some(dropped), ..Destination::of(tip) });
    }

    let heads = if mode.publishes() { remote_heads(git, checked)? } else { RemoteHeads::new() };
    let mut destination = if mode.merges() {
        landing(repo, checked, heads.get(checked.base), tested)?
    } else {
        Destination::of(tip)
    };
    let Some(pushed) = checked.pushed_branch() else {
        if !mode.merges()
            && let Some(base) = git.branch_tip(checked.base)?
            && git.ancestry(Some(&base), tip)? == Ancestry::Diverged
        {
            // It is only a warning, so a merge that git will not try stops nothing.
            let conflicts =
                if let Ok(Merge::Conflicts(paths)) = git.merge(&base, tip) { paths } else { Vec::new() };
            checked.warnings.push(rules::base_has_moved(checked.position.id(), checked.base, &conflicts));
        }
        return Ok(destination);
    };

    let places = git.pushed_ancestry(checked.remote, &pushed, &destination.commit)?;
    let worst = [Ancestry::Diverged, Ancestry::Behind].into_iter().find(|it| places.contains(it));
    destination.remote = Some(worst.unwrap_or(Ancestry::HasIt));
    if worst == Some(Ancestry::Diverged) {
        destination.superseded = superseded(git, checked, heads.get(checked.base))?;
    }
    if worst.is_some() {
        destination.foreign = foreign::unpublished(repo, checked, &destination.commit, &heads)?;
    }
    if let Some((forge, words)) = mode.forge().zip(checked.delivery.description.as_ref()) {
        let pull_request = pull_request(repo, checked, forge, words)?;
        checked.delivery.url = forge::find(repo, &pull_request)?;
        destination.pull_request =
            checked.delivery.url.is_none().then_some(Step::OpenPullRequest(pull_request));
    }
    Ok(destination)
}

/// The full summary, from this request or from the kept copy.
pub fn summary(repo: &Repo, checked: &CheckedDelivery<'_>, words: &Description) -> Text {
    match checked.summary {
        Some(given) if Text::new(given) == words.summary => Text::Inline(given.to_owned()),
        _ => repo.documents().resolve(&words.summary),
    }
}

/// `published` is the base on the remote.
fn superseded(
    git: Git<'_>,
    checked: &CheckedDelivery<'_>,
    published: Option<&Commit>,
) -> Result<Option<Superseded>, Problem> {
    let Some(old) = checked.position.trail().last_published() else { return Ok(None) };
    if git.commit(old.as_str())?.is_none() || git.ancestry(Some(checked.tip), old)? == Ancestry::HasIt {
        return Ok(None);
    }
    let tips = git.base_tips(checked.base, checked.remote)?;
    let upstream = tips.upstream.iter().map(|(_, commit)| commit);
    let start = checked.position.base().map(|start| &start.commit);
    let fork = git.merge_base(old, upstream.chain(published).chain(start))?;
    Ok(fork.map(|fork| Superseded { tip: old.clone(), fork }))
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
    tested: &[&Commit],
) -> Result<Destination, Problem> {
    let (git, base) = (repo.git(), checked.base);
    let local = git.branch_tip(base)?.ok_or_else(|| base_unknown(&format!("{base} no longer exists")))?;
    let onto = match published {
        Some(remote) if git.ancestry(Some(&local), remote)? == Ancestry::Behind => remote,
        Some(remote) if git.ancestry(Some(remote), checked.tip)? == Ancestry::HasIt => remote,
        _ => &local,
    };
    let commit = commit_to_ship(git, checked, onto, tested)?;
    let ancestry = git.ancestry(Some(&local), &commit)?;
    Ok(Destination {
        onto: (commit != *checked.tip).then(|| onto.clone()),
        base: Some(ancestry),
        in_the_way: if ancestry == Ancestry::Behind {
            repo.fast_forward(base, &commit).in_the_way()?
        } else {
            None
        },
        ..Destination::of(&commit)
    })
}

/// The branch's tip or, if the base has moved, a merge of the two.
fn commit_to_ship(
    git: Git<'_>,
    checked: &CheckedDelivery<'_>,
    onto: &Commit,
    tested: &[&Commit],
) -> Result<Commit, Problem> {
    let tip = checked.tip;
    // Reuse a merge that was tested: signing it again would give a different commit.
    for &commit in tested {
        if git.parents(commit)?.iter().eq([onto, tip]) {
            return Ok(commit.clone());
        }
    }
    match git.ancestry(Some(onto), tip)? {
        Ancestry::Behind => Ok(tip.clone()),
        Ancestry::HasIt => Ok(git.landing(onto, tip)?),
        Ancestry::Diverged => match git.merge(onto, tip)? {
            Merge::Conflicts(paths) => Err(checked.conflicts_with(onto, &paths)),
            Merge::Clean { tree } => {
                let campaign = checked.position.campaign;
                let message = format!("Merge {}: {}", campaign.id().branch(), one_line(&campaign.bead.title));
                Ok(git.commit_merge(&tree, [onto, tip], &message)?)
            }
        },
    }
}

fn pull_request(
    repo: &Repo,
    checked: &CheckedDelivery<'_>,
    forge: Forge,
    words: &Description,
) -> Result<PullRequest, Problem> {
    let Text::Inline(summary) = summary(repo, checked, words) else {
        let message = "the summary was given in another clone, and is too long to be in the audit trail";
        return Err(Problem::new(
            Code::RequestInvalid,
            message,
            Next::advice("Run `deliver` here with --summary"),
        ));
    };
    Ok(PullRequest {
        forge,
        remote: checked.remote.to_owned(),
        branch: checked.position.id().branch(),
        base: checked.base.to_owned(),
        commit: checked.tip.clone(),
        wording: Wording { title: words.title.clone(), summary },
        draft: checked.draft,
    })
}
