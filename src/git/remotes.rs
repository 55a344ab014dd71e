//! What a remote has, and what we last knew it to have.

use std::collections::BTreeMap;

use super::commit::Commit;
use super::history::Ancestry;
use super::{Error, Git};

pub const FETCH: [&str; 6] =
    ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"];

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
    pub fn base_tips(self, base: &str, remote: &str) -> Result<BaseTips, Error> {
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

    /// The address as the user wrote it, or `None` if there is no such remote.
    pub fn remote_url(self, remote: &str) -> Result<Option<String>, Error> {
        self.ask(&["config", "--get", &format!("remote.{remote}.url")])
    }

    /// Each address that a push goes to. Empty if there is no such remote.
    pub fn push_urls(self, remote: &str) -> Result<Vec<String>, Error> {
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
    pub fn remote_heads(self, remote: &str) -> Result<BTreeMap<String, Commit>, Error> {
        let listed = self.run(&["ls-remote", "--heads", "--", remote])?;
        let head = |line: &str| {
            let (commit, name) = line.split_once("\trefs/heads/")?;
            Some((name.to_owned(), commit.parse().ok()?))
        };
        Ok(listed.lines().filter_map(head).collect())
    }

    /// Updates the remote-tracking branches.
    pub fn fetch(self, remote: &str) -> Result<(), Error> {
        self.run(&[&FETCH[..], &["--", remote]].concat()).map(drop)
    }

    /// Gets `tip`, which is that of `branch` on `remote`, and moves no ref.
    pub fn fetch_commit(self, remote: &str, branch: &str, tip: &Commit) -> Result<(), Error> {
        if self.commit(tip.as_str())?.is_none() {
            let wanted = ["--refmap=", "--", remote, &format!("refs/heads/{branch}")];
            self.run(&[&FETCH[..], &wanted].concat())?;
        }
        Ok(())
    }

    /// How `branch` relates to `commit` at each address that a push goes to.
    pub fn pushed_ancestry(
        self,
        remote: &str,
        branch: &str,
        commit: &Commit,
    ) -> Result<Vec<Ancestry>, Error> {
        let mut places = self.push_urls(remote)?;
        // Use the remote's name if it means the same address, since a URL may hold a token.
        if places == [self.run(&["remote", "get-url", "--", remote])?] {
            places = vec![remote.to_owned()];
        }
        places.iter().map(|place| self.ancestry(self.remote_heads(place)?.get(branch), commit)).collect()
    }

    /// The latest remote-tracking branch of that name, from any remote.
    pub fn tracking_branch(self, branch: &str) -> Result<Option<String>, Error> {
        let pattern = format!("refs/remotes/*/{branch}");
        let listed = self.run(&["for-each-ref", "--sort=-committerdate", "--format=%(refname)", &pattern])?;
        Ok(listed.lines().next().map(str::to_owned))
    }
}

pub fn refspec(branch: &str, commit: &Commit) -> String {
    format!("{commit}:refs/heads/{branch}")
}
