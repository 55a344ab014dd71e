//! What a remote has, and what we last knew it to have.

use std::collections::BTreeMap;

use super::Git;
use crate::model::checkout::Ancestry;
use crate::model::id::Commit;
use crate::model::problem::Problem;

/// A base branch, here and as it was last fetched.
#[derive(Clone, Debug, Default)]
pub struct BaseTips {
    pub local: Option<Commit>,
    /// With its short name, such as `origin/main`.
    pub upstream: Option<(String, Commit)>,
}

impl BaseTips {
    pub fn all(&self) -> impl Iterator<Item = &Commit> {
        self.local.iter().chain(self.upstream.iter().map(|(_, commit)| commit))
    }
}

impl Git<'_> {
    /// The upstream is the branch that `base` tracks, or else its namesake on `remote`.
    pub fn base_tips(self, base: &str, remote: &str) -> Result<BaseTips, Problem> {
        let (local, namesake) = (format!("refs/heads/{base}"), format!("refs/remotes/{remote}/{base}"));
        let listed =
            self.run(&["for-each-ref", "--format=%(refname) %(objectname) %(upstream)", &local, &namesake])?;
        let find = |name: &str| {
            let (commit, tracked) = listed
                .lines()
                .find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.split_once(' '))?;
            Some((commit.parse::<Commit>().ok()?, tracked))
        };
        let (local, tracked) = find(&local).unzip();
        let (name, tip) = match tracked.filter(|name| name.starts_with("refs/remotes/") && *name != namesake)
        {
            Some(name) => (name, self.commit(name)?),
            None => (namesake.as_str(), find(&namesake).map(|(commit, _)| commit)),
        };
        Ok(BaseTips {
            local,
            upstream: tip.map(|tip| (name.trim_start_matches("refs/remotes/").to_owned(), tip)),
        })
    }

    /// Each address that a push goes to. Empty if there is no such remote.
    pub fn push_urls(self, remote: &str) -> Result<Vec<String>, Problem> {
        if !self.run(&["remote"])?.lines().any(|name| name == remote) {
            return Ok(Vec::new());
        }
        Ok(self
            .run(&["remote", "get-url", "--push", "--all", "--", remote])?
            .lines()
            .map(str::to_owned)
            .collect())
    }

    /// Asks the remote itself for its branches.
    pub fn remote_heads(self, remote: &str) -> Result<BTreeMap<String, Commit>, Problem> {
        let listed = self.run(&["ls-remote", "--heads", "--", remote])?;
        let head = |line: &str| {
            let (commit, name) = line.split_once("\trefs/heads/")?;
            Some((name.to_owned(), commit.parse().ok()?))
        };
        Ok(listed.lines().filter_map(head).collect())
    }

    /// Gets `tip`, which is that of `branch` on `remote`, and moves no ref.
    pub fn fetch_commit(self, remote: &str, branch: &str, tip: &Commit) -> Result<(), Problem> {
        if self.commit(tip.as_str())?.is_none() {
            let options =
                ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"];
            self.run(
                &[&["fetch"], &options[..], &["--refmap=", "--", remote, &format!("refs/heads/{branch}")]]
                    .concat(),
            )?;
        }
        Ok(())
    }

    /// How `branch` relates to `commit` at each address that a push goes to.
    pub fn pushed_ancestry(
        self,
        remote: &str,
        branch: &str,
        commit: &Commit,
    ) -> Result<Vec<Ancestry>, Problem> {
        let mut places = self.push_urls(remote)?;
        // Use the remote's name if it means the same address, since a URL may hold a token.
        if places == [self.run(&["remote", "get-url", "--", remote])?] {
            places = vec![remote.to_owned()];
        }
        places.iter().map(|place| self.ancestry(self.remote_heads(place)?.get(branch), commit)).collect()
    }

    /// A remote-tracking branch of that name, from any remote.
    pub fn tracking_branch(self, branch: &str) -> Result<Option<String>, Problem> {
        let pattern = format!("refs/remotes/*/{branch}");
        let found = self.run(&[
            "for-each-ref",
            "--count=1",
            "--sort=-committerdate",
            "--format=%(refname)",
            &pattern,
        ])?;
        Ok((!found.is_empty()).then_some(found))
    }
}
