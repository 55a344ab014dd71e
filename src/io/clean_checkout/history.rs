//! What a campaign's commits hold that must not ship. A review reads their sum, but each one is published.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;

use super::included::{self, Included};
use super::submodules;
use crate::io::isolation::FileNames;
use crate::io::repo::{Git, Repo};
use crate::model::campaign::Base;
use crate::model::checkout::Unshippable;
use crate::model::id::{BeadId, Commit};
use crate::model::problem::Problem;

const SECRETS: &str = ".env .env.* *.env .envrc .netrc .npmrc .pypirc id_rsa id_ecdsa id_ed25519 \
    *.pem *.key *.p12 *.pfx *.keystore *.tfvars *.tfstate credentials credentials.json \
    secret secret.txt secrets secrets.json secrets.toml secrets.txt secrets.yaml secrets.yml";

const GITLINK_MODE: &str = "160000";

/// A path that one of the commits added.
#[derive(Default)]
struct Added {
    is_gone: bool,
    is_gitlink: bool,
}

impl Repo {
    /// Looks at the commits of `tip` that neither the base nor any remote has.
    pub fn unshippable(&self, id: &BeadId, tip: &Commit, base: &Base) -> Result<Unshippable, Problem> {
        let branch = format!("refs/heads/{}", base.branch);
        let range =
            [tip.as_str(), "--ignore-missing", "--not", base.commit.as_str(), &branch, "--remotes", "--"];
        let added = added_in(self.git(), &range)?;
        if added.is_empty() {
            return Ok(Unshippable::default());
        }
        let paths = |is_wanted: fn(&Added) -> bool| {
            added.iter().filter(move |(_, added)| is_wanted(added)).map(|(path, _)| path.as_str())
        };

        let included = Included::list(self)?;
        let worktree = self.root.join(id.worktree());
        let checkout = if worktree.exists() { &worktree } else { &self.root };
        let (secrets, gone) = (FileNames::new(SECRETS), paths(|it| it.is_gone));
        let (mut removed, others): (Vec<_>, Vec<_>) =
            gone.partition(|path| included.has(path) || secrets.matches(Utf8Path::new(path)));
        let others = others.into_iter().filter(|path| included::has_room(checkout, path));
        // Git fails on a path that is now inside a submodule.
        let ignored = included::ignored_in(checkout, others).unwrap_or_default();
        removed.extend(ignored.iter().map(String::as_str));

        let mut nested: Vec<String> = paths(|it| it.is_gitlink).map(str::to_owned).collect();
        if !nested.is_empty() {
            let declared = submodules::declared_paths(&self.common, tip)?;
            nested.retain(|path| !declared.contains(path));
        }
        Ok(Unshippable {
            included: paths(|it| !it.is_gone).filter(|path| included.has(path)).map(str::to_owned).collect(),
            squash_onto: if removed.is_empty() { Vec::new() } else { self.git().parents_of_range(&range)? },
            removed: removed.into_iter().map(str::to_owned).collect(),
            nested,
        })
    }
}

fn added_in(git: Git<'_>, range: &[&str]) -> Result<BTreeMap<String, Added>, Problem> {
    let log =
        ["log", "-z", "--raw", "-c", "--format=", "--topo-order", "--no-renames", "--no-show-signature"];
    let listed = git.run(&[&log[..], &["--ignore-submodules=none", "--no-relative"], range].concat())?;
    let mut fields = listed.split('\0').map(|field| field.trim_start_matches('\n'));
    let (mut latest, mut added) = (BTreeMap::new(), BTreeSet::new());
    // Each change has a colon and a mode for each parent, the new mode, the ids, and a status for each parent.
    while let Some((change, path)) = fields.find(|field| field.starts_with(':')).zip(fields.next()) {
        let parents = change.matches(':').count();
        let is = |status| change.ends_with(&format!(" {}", str::repeat(status, parents)));
        let is_gitlink = change.split(' ').nth(parents) == Some(GITLINK_MODE);
        latest.entry(path).or_insert(Added { is_gone: is("D"), is_gitlink });
        added.extend(is("A").then_some(path));
    }
    Ok(latest
        .into_iter()
        .filter(|(path, _)| added.contains(path))
        .map(|(path, it)| (path.into(), it))
        .collect())
}
