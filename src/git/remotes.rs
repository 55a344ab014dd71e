//! What a remote has, and what we last knew it to have.

use std::collections::BTreeMap;
use std::time::Duration;

use super::commit::Commit;
use super::history::Ancestry;
use super::{Error, Git};

pub const FETCH: [&str; 6] =
    ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"];

/// A reader waits for this too.
const MIRROR_TIMEOUT: Duration = Duration::from_secs(60);

/// A move of a remote's ref that is made only if the ref is still at `expected`.
pub struct Lease<'a> {
    pub reference: &'a str,
    pub expected: Option<&'a Commit>,
    pub commit: &'a Commit,
}

impl Lease<'_> {
    pub fn option(&self) -> String {
        format!("--force-with-lease={}:{}", self.reference, self.expected.map_or("", Commit::as_str))
    }

    pub fn refspec(&self) -> String {
        format!("{}:{}", self.commit.as_str(), self.reference)
    }
}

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
        let mut tips = BaseTips::default();
        let (mut upstream, mut upstream_tip) = (namesake.as_str(), None);
        for line in listed.lines() {
            let [name, commit, tracked] = line.split(' ').collect::<Vec<_>>()[..] else { continue };
            if name == namesake {
                upstream_tip = commit.parse().ok();
            } else if name == local {
                tips.local = commit.parse().ok();
                if tracked.starts_with("refs/remotes/") {
                    upstream = tracked;
                }
            }
        }
        if upstream != namesake {
            upstream_tip = self.commit(upstream)?;
        }
        tips.upstream =
            upstream_tip.map(|tip| (upstream.trim_start_matches("refs/remotes/").to_owned(), tip));
        Ok(tips)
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

    /// Makes the refs here the same as the remote's. Each of `refspecs` is a pattern, so none need match.
    pub fn mirror(self, remote: &str, refspecs: &[String]) -> Result<(), Error> {
        let mut args = [&FETCH[..], &["--prune", "--refmap=", "--", remote]].concat();
        args.extend(refspecs.iter().map(String::as_str));
        Self { timeout: MIRROR_TIMEOUT, ..self.without_hooks() }.run(&args).map(drop)
    }

    /// The latest commit that one of `tips` has, and neither `public` nor any fetched branch of `remote` does.
    pub fn unpushed(
        self,
        tips: &[&Commit],
        remote: &str,
        public: Option<&Commit>,
    ) -> Result<Option<Commit>, Error> {
        let (remotes, mut args) = (format!("--remotes={remote}"), vec!["rev-list", "-1"]);
        args.extend(
            tips.iter().map(|tip| tip.as_str()).chain(["--not", &remotes]).chain(public.map(Commit::as_str)),
        );
        Ok(self.run(&args)?.parse().ok())
    }

    /// Runs none of the user's hooks.
    pub fn push_leased(self, remote: &str, lease: &Lease<'_>) -> Result<(), Error> {
        let options =
            ["--quiet", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"];
        self.run(&[&["push"], &options[..], &[&lease.option(), "--", remote, &lease.refspec()]].concat())
            .map(drop)
    }

    /// Gets `tip`, which is that of `branch` on `remote`, and moves no ref.
    pub fn fetch_commit(self, remote: &str, branch: &str, tip: &Commit) -> Result<(), Error> {
        if !self.has_commit(tip)? {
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
