//! What a campaign's commits hold that must not ship. A review reads their sum, but each one is published.

use std::collections::{BTreeSet, HashMap, HashSet};

use camino::Utf8Path;

use super::authorship::OtherBranches;
use super::included::Included;
use super::repo::Repo;
use super::{authorship, included, submodules};
use crate::git::{Commit, Unpublished, Version};
use crate::model::campaign::{Base, Campaign};
use crate::model::id::BeadId;
use crate::model::problem::Problem;
use crate::rules::facts::Unshippable;
use crate::text::file_names::FileNames;

const SECRETS: &str = ".env .env.* *.env .envrc .netrc .npmrc .pypirc id_rsa id_ecdsa id_ed25519 \
    *.pem *.key *.p12 *.pfx *.keystore *.tfvars *.tfstate credentials credentials.json \
    secret secret.txt secrets secrets.json secrets.toml secrets.txt secrets.yaml secrets.yml";

/// Looks at the campaign's own commits in `tip` that neither the base nor any remote has.
pub fn find(repo: &Repo, campaign: &Campaign, tip: &Commit) -> Result<Unshippable, Problem> {
    let (git, id) = (repo.git(), campaign.id());
    let Some(base) = campaign.trail.base() else { return Ok(Unshippable::default()) };
    let settled = [&base.commit].into_iter().chain(campaign.trail.last_published()).cloned().collect();
    let mut range = Unpublished { tip, base: &base.branch, settled };
    let mut found = unshippable_in(repo, id, base, &range)?;
    if !found.has_private_files() {
        return Ok(found);
    }

    // A squash must not pass foreign commits off as the campaign's.
    let commits = git.commits_of(&range)?;
    let own = authorship::own_commits(repo, campaign, tip, &base.branch, OtherBranches::All, &commits)?;
    let foreign = Vec::from_iter(commits.into_iter().map(|it| it.commit).filter(|it| !own.contains(it)));
    if !foreign.is_empty() {
        range.settled.extend(foreign);
        found = unshippable_in(repo, id, base, &range)?;
    }
    if found.has_private_files() {
        found.squash_onto = git.parents_of(&range)?;
    }
    Ok(found)
}

fn unshippable_in(
    repo: &Repo,
    id: &BeadId,
    base: &Base,
    range: &Unpublished<'_>,
) -> Result<Unshippable, Problem> {
    let written = repo.git().versions_written_in(range)?;
    let added: BTreeSet<&str> = written.iter().filter(|it| it.is_new).map(|it| it.path.as_str()).collect();
    if added.is_empty() {
        return Ok(Unshippable::default());
    }
    let last = match repo.git().versions_since(&base.commit, range.tip) {
        // History may have been rewritten, and the first commit lost.
        Err(lost) => repo.git().versions_since(repo.git().parents_of(range)?.first().ok_or(lost)?, range.tip),
        found => found,
    }?;
    let kept_blobs: HashSet<&str> = last.iter().map(|it| it.blob.as_str()).collect();
    let last: HashMap<&str, &Version> = last.iter().map(|it| (it.path.as_str(), it)).collect();
    let present = || added.iter().copied().filter(|path| last.contains_key(path));
    // What was only renamed is still there for the review to see.
    let is_hidden = |it: &&Version| !last.contains_key(&*it.path) && !kept_blobs.contains(&*it.blob);
    let hidden = &written.iter().filter(is_hidden).map(|it| it.path.as_str()).collect() & &added;

    let (included, secrets) = (Included::list(repo)?, FileNames::new(SECRETS));
    let is_secret = |path: &str| secrets.matches(Utf8Path::new(path));
    let ignored = ignored_for(repo, id, present().filter(|it| is_secret(it)).chain(hidden.iter().copied()))?;
    let is_private = |path: &str| included.has(path) || ignored.contains(path);

    let mut nested: Vec<String> = present().filter(|path| last[path].is_gitlink).map(str::to_owned).collect();
    if !nested.is_empty() {
        let declared = submodules::declared_paths(&repo.common, range.tip)?;
        nested.retain(|path| !declared.contains(path));
    }
    Ok(Unshippable {
        committed: present().filter(|path| is_private(path)).map(str::to_owned).collect(),
        removed: hidden.into_iter().filter(|it| is_private(it) || is_secret(it)).map(str::to_owned).collect(),
        squash_onto: Vec::new(),
        nested,
    })
}

/// Those of `paths` that match the campaign's ignore rules, even if they are tracked.
fn ignored_for<'p>(
    repo: &Repo,
    id: &BeadId,
    paths: impl Iterator<Item = &'p str>,
) -> Result<HashSet<String>, Problem> {
    let worktree = repo.root.join(id.worktree());
    let checkout = if worktree.exists() { &worktree } else { &repo.root };
    let paths = paths.filter(|path| included::can_hold(checkout, path));
    Ok(included::check_ignore(checkout, "--no-index", paths)?.into_iter().collect())
}
