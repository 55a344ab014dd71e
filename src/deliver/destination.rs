//! Reads the state of each place that a delivery writes to. Without a grant, no remote is contacted.

use std::collections::BTreeMap;

use super::landing::{self, Landing};
use super::rules::{self, CheckedDelivery, Destination};
use crate::git::{Ancestry, Commit, Entry, Git, Merge, layout};
use crate::model::campaign::shared::LandingNote;
use crate::model::campaign::{Concern, Description, Evidence};
use crate::model::digest::Digest;
use crate::model::policy::{self, CommandKind, Forge, Mode, Policy};
use crate::model::problem::{Code, Next, Problem};
use crate::model::pull_request::{PullRequest, Wording};
use crate::rules::concerns::Concerns;
use crate::rules::plan::Step;
use crate::rules::sharing;
use crate::rules::worktree::base_unknown;
use crate::text::json;
use crate::workspace::{Repo, Workspace, forge, merged, plain_git};

type RemoteHeads = BTreeMap<String, Commit>;
/// The evidence that this run has gathered, by tree.
type Tested = BTreeMap<String, Vec<Evidence>>;

pub fn look(
    workspace: &Workspace,
    policy: &Policy,
    checked: &mut CheckedDelivery<'_>,
    tested: &Tested,
) -> Result<Destination, Problem> {
    let (repo, mode, tip) = (&workspace.repo, checked.delivery.mode, checked.tip);
    let git = repo.git();
    if checked.delivery.pending {
        // An agent can deal with a conflict before any person is asked.
        if mode.merges()
            && let Some(base) = git.branch_tip(checked.base)?
        {
            landing::on_base(repo, checked, &base)?;
        }
        return as_it_is(git, tip);
    }
    // Repeating a recorded publication needs no grant, so it must not contact the remote.
    if let Some(recorded) = checked.recorded
        && mode.publishes()
    {
        let mut destination = as_it_is(git, recorded.commit)?;
        // A shared landing is recorded by its push, before the base here has followed.
        if mode.merges()
            && checked.position.campaign.shared().is_some()
            && let Some(local) = git.branch_tip(checked.base)?
            && git.ancestry(Some(&local), recorded.commit)? == Ancestry::Behind
        {
            destination.base = Some(Ancestry::Behind);
            destination.obstacles.extend(in_the_way(repo, checked, recorded.commit)?);
        }
        return Ok(destination);
    }
    if !mode.merges() {
        let moved = moved_base(git, checked)?;
        checked.warnings.extend(moved);
    }
    if mode == Mode::None {
        let destination = as_it_is(git, tip)?;
        return Ok(Destination {
            untested_by: untested_by(git, policy, checked, &destination.tree, tested),
            ..destination
        });
    }

    let heads = if mode.publishes() { remote_heads(git, checked)? } else { RemoteHeads::new() };
    let local = git.branch_tip(checked.base)?;
    let (landing, head) = if mode.merges() {
        let local =
            local.as_ref().ok_or_else(|| base_unknown(&format!("{} no longer exists", checked.base)))?;
        let onto = match heads.get(checked.base) {
            Some(remote) if git.has(remote, local)? => remote,
            // The push of an interrupted run has landed.
            Some(remote) if merged::holds(repo, checked.position.campaign, remote, tip)? => remote,
            _ => local,
        };
        (landing::on_base(repo, checked, onto)?, Some(onto))
    } else {
        let tips = git.base_tips(checked.base, checked.remote)?;
        let fork = git.merge_base(tip, tips.all().chain(heads.get(checked.base)))?;
        let fork =
            fork.ok_or_else(|| base_unknown(&format!("the branch shares no commit with {}", checked.base)))?;
        let pushed = heads.get(&checked.position.id().branch());
        (landing::on_branch(repo, checked, pushed, &fork)?, pushed)
    };
    let mut destination = match landing {
        Landing::Made(commit) => as_it_is(git, &commit)?,
        Landing::New { tree, parents } => {
            let mut destination = new_commit(workspace, policy, checked, tree, &parents, tested)?;
            if let Some(head) = head
                && !git.has(tip, head)?
                && !checked.position.trail().deliveries().any(|it| it.commit == head)
            {
                destination.onto = Some(head.clone());
            }
            if mode.publishes() {
                destination.obstacles.extend(unpushed(git, checked, &parents, &heads)?);
            }
            destination.obstacles.extend(unpushed_submodules(repo, checked, &parents, &destination.tree)?);
            destination
        }
    };

    if mode.merges() {
        destination.base = Some(git.ancestry(local.as_ref(), &destination.commit)?);
        if destination.base == Some(Ancestry::Behind) {
            destination.obstacles.extend(in_the_way(repo, checked, &destination.commit)?);
        }
    }
    if let Some(pushed) = checked.pushed_branch() {
        let places = git.pushed_ancestry(checked.remote, &pushed, &destination.commit)?;
        let worst = [Ancestry::Diverged, Ancestry::Behind].into_iter().find(|it| places.contains(it));
        // The commit was made for `heads`, and another clone may have pushed since.
        if worst == Some(Ancestry::Diverged)
            && git.remote_heads(checked.remote)?.get(&pushed) != heads.get(&pushed)
        {
            return Err(sharing::branch_has_moved(checked.remote, &pushed));
        }
        destination.remote = Some(worst.unwrap_or(Ancestry::HasIt));
    }
    if let Some((forge, words)) = mode.forge().zip(checked.delivery.description.as_ref()) {
        let pull_request = pull_request(checked, forge, words, &destination.commit)?;
        checked.delivery.url = forge::find(repo, &pull_request)?;
        destination.pull_request =
            checked.delivery.url.is_none().then_some(Step::OpenPullRequest(pull_request));
    }
    Ok(destination)
}

fn as_it_is(git: Git<'_>, commit: &Commit) -> Result<Destination, Problem> {
    Ok(destination(commit.clone(), git.tree(commit)?))
}

fn destination(commit: Commit, tree: String) -> Destination {
    Destination {
        commit,
        tree,
        untested_by: Vec::new(),
        note: None,
        message: None,
        onto: None,
        base: None,
        remote: None,
        obstacles: Vec::new(),
        pull_request: None,
    }
}

/// The commit is signed only when it is about to land, and then only once.
fn new_commit(
    workspace: &Workspace,
    policy: &Policy,
    checked: &CheckedDelivery<'_>,
    tree: String,
    parents: &[Commit],
    tested: &Tested,
) -> Result<Destination, Problem> {
    let (repo, git) = (&workspace.repo, workspace.repo.git());
    let untested_by = untested_by(git, policy, checked, &tree, tested);
    let message = checked.words.commit_message(repo, policy, &checked.position)?;
    let contents = Digest::of(&json(&(&tree, parents, &message)));
    let commit = match merged::landing_note(repo, checked.position.campaign) {
        Some(note) if note.contents == contents && git.has_commit(&note.commit)? => note.commit,
        _ => {
            let may_sign = untested_by.is_empty() && !workspace.dry_run;
            git.user_commit(&tree, &Vec::from_iter(parents), checked.tip, &message, may_sign)?
        }
    };
    let evidence = tested.get(&tree).cloned().unwrap_or_default();
    let note = LandingNote { tip: checked.tip.clone(), commit: commit.clone(), contents, evidence };
    Ok(Destination { untested_by, note: Some(note), message: Some(message), ..destination(commit, tree) })
}

/// Evidence is of a tree, and of the verifier's command as it was then.
fn untested_by(
    git: Git<'_>,
    policy: &Policy,
    checked: &CheckedDelivery<'_>,
    tree: &str,
    tested: &Tested,
) -> Vec<String> {
    let events = checked.position.trail().latest_first().map(|record| &record.event);
    let is_of_the_tree = |commit: &Commit| git.tree(commit).is_ok_and(|found| found == tree);
    let recorded = events.filter(|it| !it.evidence().is_empty() && it.commit().is_some_and(is_of_the_tree));
    let evidence = tested.get(tree).into_iter().flatten().chain(recorded.flat_map(|it| it.evidence()));
    let has_passed = |name: &str| {
        let command = policy.command(CommandKind::Verifier, name).map(Digest::of).ok();
        evidence.clone().any(|it| it.verifier == name && Some(&it.command) == command.as_ref())
    };
    checked
        .position
        .verifiers_passed()
        .into_iter()
        .filter(|name| !has_passed(name))
        .map(str::to_owned)
        .collect()
}

/// The warning of a delivery that leaves the merge to a person.
fn moved_base(git: Git<'_>, checked: &CheckedDelivery<'_>) -> Result<Option<Problem>, Problem> {
    let Some(base) = git.branch_tip(checked.base)? else { return Ok(None) };
    if git.ancestry(Some(&base), checked.tip)? != Ancestry::Diverged {
        return Ok(None);
    }
    // It is only a warning, so a merge that git will not try stops nothing.
    let conflicts =
        if let Ok(Merge::Conflicts(paths)) = git.merge(&base, checked.tip) { paths } else { Vec::new() };
    Ok(Some(rules::base_has_moved(checked.position.id(), checked.base, &conflicts)))
}

fn remote_heads(git: Git<'_>, checked: &CheckedDelivery<'_>) -> Result<RemoteHeads, Problem> {
    let remote = checked.remote;
    if git.push_urls(remote)?.is_empty() {
        return Err(policy::invalid("remote", "the name of one of this repository's remotes", remote));
    }
    let heads = git.remote_heads(remote)?;
    for branch in [checked.base, &checked.position.id().branch()] {
        if let Some(tip) = heads.get(branch) {
            git.fetch_commit(remote, branch, tip)?;
        }
    }
    Ok(heads)
}

/// A push must carry no commit but the new one.
fn unpushed(
    git: Git<'_>,
    checked: &CheckedDelivery<'_>,
    parents: &[Commit],
    heads: &RemoteHeads,
) -> Result<Option<Problem>, Problem> {
    let mut public: Vec<Commit> = heads.values().cloned().collect();
    // With a fork, the request targets the base's upstream, whose commits are public too.
    if checked.delivery.mode.forge().is_some()
        && let Some((name, upstream)) = git.base_tips(checked.base, checked.remote)?.upstream
        && !name.starts_with(&format!("{}/", checked.remote))
    {
        public.push(upstream);
    }
    let mut commits = Vec::new();
    for parent in parents {
        commits.extend(git.commits_in(parent, &public)?);
    }
    Ok((!commits.is_empty()).then(|| checked.carries_unpushed(&commits)))
}

/// A submodule's commit that the worktree has, and none of that submodule's remotes, would go with the worktree.
fn unpushed_submodules(
    repo: &Repo,
    checked: &CheckedDelivery<'_>,
    parents: &[Commit],
    tree: &str,
) -> Result<Vec<Problem>, Problem> {
    let (workdir, mut problems) = (checked.position.workdir(&repo.root), Vec::new());
    let Some(parent) = parents.last() else { return Ok(problems) };
    for file in repo.git().changed(parent, tree)? {
        let Some(Entry { id, .. }) = file.new.filter(Entry::is_gitlink) else { continue };
        let Some(git_folder) = layout::git_folder(&workdir.join(&file.path)) else { continue };
        let only_here = ["rev-list", "-1", "--ignore-missing", &id, "--not", "--remotes"];
        // An agent may have written its config, so a missing object must start no fetch.
        let git = plain_git::on(&git_folder).with_env(&[("GIT_ALLOW_PROTOCOL", "none")]);
        if !git.run(&only_here)?.is_empty() {
            problems.push(checked.submodule_is_unpushed(&file.path, &id));
        }
    }
    Ok(problems)
}

/// What of the user's own work keeps the base from moving to `commit`.
fn in_the_way(
    repo: &Repo,
    checked: &CheckedDelivery<'_>,
    commit: &Commit,
) -> Result<Option<Problem>, Problem> {
    if let Some(operation) =
        repo.layout().git_folders.iter().find_map(|it| layout::operation_on(it, checked.base))
    {
        return Ok(Some(checked.base_is_in_use(operation)));
    }
    let found = repo.fast_forward(checked.base, commit).in_the_way()?;
    Ok(found.map(|(folder, paths)| checked.would_overwrite(&folder, &paths)))
}

fn pull_request(
    checked: &CheckedDelivery<'_>,
    forge: Forge,
    words: &Description,
    commit: &Commit,
) -> Result<PullRequest, Problem> {
    let Some(summary) = checked.summary_of(words) else {
        let message = "the summary was given in another clone, and is too long to be in the audit trail";
        return Err(Problem::new(
            Code::RequestInvalid,
            message,
            Next::advice("Run `deliver` here with --summary"),
        ));
    };
    let (mut summary, concerns) = (summary.to_owned(), Concerns::at(&checked.position));
    if !concerns.is_empty() {
        summary += &format!(
            "\n\nConcerns that a person has approved:\n\n{}",
            Concern::list(concerns.all()).trim_end()
        );
    }
    Ok(PullRequest {
        forge,
        remote: checked.remote.to_owned(),
        branch: checked.position.id().branch(),
        base: checked.base.to_owned(),
        commit: commit.clone(),
        wording: Wording { title: words.title.clone(), summary },
        draft: checked.draft,
    })
}
