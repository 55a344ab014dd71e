//! What a campaign's commits hold that must not ship. A review reads their sum, but each one is published.

use std::collections::{BTreeSet, HashMap, HashSet};

use camino::Utf8Path;

use super::included::{self, Included};
use super::submodules;
use crate::io::isolation::FileNames;
use crate::io::repo::{OtherBranches, Repo, Unpublished, Version};
use crate::model::campaign::{Base, Campaign};
use crate::model::checkout::Unshippable;
use crate::model::id::{BeadId, Commit};
use crate::model::problem::Problem;

const SECRETS: &str = ".env .env.* *.env .envrc .netrc .npmrc .pypirc id_rsa id_ecdsa id_ed25519 \
    *.pem *.key *.p12 *.pfx *.keystore *.tfvars *.tfstate credentials credentials.json \
    secret secret.txt secrets secrets.json secrets.toml secrets.txt secrets.yaml secrets.yml";

impl Repo {
    /// Looks at the campaign's own commits in `tip` that neither the base nor any remote has.
    pub fn unshippable(&self, campaign: &Campaign, tip: &Commit) -> Result<Unshippable, Problem> {
        let (git, id) = (self.git(), campaign.id());
        let Some(base) = campaign.trail.base() else { return Ok(Unshippable::default()) };
        let settled = [&base.commit].into_iter().chain(campaign.trail.last_published()).cloned().collect();
        let mut range = Unpublished { tip, base: &base.branch, settled };
        let mut found = self.unshippable_in(id, base, &range)?;
        if !found.has_private_files() {
            return Ok(found);
        }

        // A squash must not pass foreign commits off as the campaign's.
        let commits = git.commits_of(&range)?;
        let own = self.own_commits(campaign, tip, &base.branch, OtherBranches::All, &commits)?;
        let foreign = Vec::from_iter(commits.into_iter().map(|it| it.commit).filter(|it| !own.contains(it)));
        if !foreign.is_empty() {
            range.settled.extend(foreign);
            found = self.unshippable_in(id, base, &range)?;
        }
        if found.has_private_files() {
            found.squash_onto = git.parents_of(&range)?;
        }
        Ok(found)
    }

    fn unshippable_in(
        &self,
        id: &BeadId,
        base: &Base,
        range: &Unpublished<'_>,
    ) -> Result<Unshippable, Problem> {
        let written = self.git().versions_written_in(range)?;
        let added: BTreeSet<&str> =
            written.iter().filter(|it| it.is_new).map(|it| it.path.as_str()).collect();
        if added.is_empty() {
            return Ok(Unshippable::default());
        }
        let last = match self.git().versions_since(&base.commit, range.tip) {
            // History may have been rewritten, and the first commit lost.
            Err(lost) => {
                self.git().versions_since(self.git().parents_of(range)?.first().ok_or(lost)?, range.tip)
            }
            found => found,
        }?;
        let kept_blobs: HashSet<&str> = last.iter().map(|it| it.blob.as_str()).collect();
        let last: HashMap<&str, &Version> = last.iter().map(|it| (it.path.as_str(), it)).collect();
        let present = || added.iter().copied().filter(|path| last.contains_key(path));
        // What was only renamed is still there for the review to see.
        let is_hidden = |it: &&Version| !last.contains_key(&*it.path) && !kept_blobs.contains(&*it.blob);
        let hidden = &written.iter().filter(is_hidden).map(|it| it.path.as_str()).collect() & &added;

        let (included, secrets) = (Included::list(self)?, FileNames::new(SECRETS));
        let is_secret = |path: &str| secrets.matches(Utf8Path::new(path));
        let ignored =
            self.ignored_for(id, present().filter(|it| is_secret(it)).chain(hidden.iter().copied()))?;
        let is_private = |path: &str| included.has(path) || ignored.contains(path);

        let mut nested: Vec<String> =
            present().filter(|path| last[path].is_gitlink).map(str::to_owned).collect();
        if !nested.is_empty() {
            let declared = submodules::declared_paths(&self.common, range.tip)?;
            nested.retain(|path| !declared.contains(path));
        }
        Ok(Unshippable {
            committed: present().filter(|path| is_private(path)).map(str::to_owned).collect(),
            removed: hidden
                .into_iter()
                .filter(|it| is_private(it) || is_secret(it))
                .map(str::to_owned)
                .collect(),
            squash_onto: Vec::new(),
            nested,
        })
    }

    /// Those of `paths` that match the campaign's ignore rules, even if they are tracked.
    fn ignored_for<'p>(
        &self,
        id: &BeadId,
        paths: impl Iterator<Item = &'p str>,
    ) -> Result<HashSet<String>, Problem> {
        let worktree = self.root.join(id.worktree());
        let checkout = if worktree.exists() { &worktree } else { &self.root };
        let paths = paths.filter(|path| included::has_room(checkout, path));
        Ok(included::check_ignore(checkout, "--no-index", paths)?.into_iter().collect())
    }
}
