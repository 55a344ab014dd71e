//! Questions about commits, branches and working folders.

use std::collections::{BTreeSet, HashSet};

use camino::Utf8PathBuf;

use super::Git;
use crate::model::brief::BriefPath;
use crate::model::campaign::{BRANCH_PREFIX, BeadId, Commit};
use crate::model::checkout::{Ancestry, Checkout};
use crate::model::problem::Problem;

impl Git<'_> {
    pub fn checkout(self) -> Result<Checkout, Problem> {
        let args = [
            "status",
            "--porcelain=v2",
            "-z",
            "--branch",
            "--no-ahead-behind",
            "--no-renames",
            "--untracked-files=all",
            "--ignore-submodules=none",
        ];
        let listed = self.run(&args)?;
        let mut checkout = Checkout {
            folder: self.folder().to_owned(),
            commit: None,
            branch: None,
            edited: Vec::new(),
            untracked: Vec::new(),
        };
        for entry in listed.split('\0') {
            let field = |index: usize| entry.splitn(index + 1, ' ').last().unwrap_or_default().to_owned();
            match entry.split(' ').take(2).collect::<Vec<_>>()[..] {
                ["#", "branch.oid"] => checkout.commit = field(2).try_into().ok(),
                ["#", "branch.head"] => checkout.branch = Some(field(2)).filter(|name| name != "(detached)"),
                ["1", _] => checkout.edited.push(field(8)),
                ["u", _] => checkout.edited.push(field(10)),
                ["?", _] => checkout.untracked.push(field(1)),
                _ => {}
            }
        }
        Ok(checkout)
    }

    /// `None` when HEAD is detached.
    pub fn current_branch(self) -> Result<Option<String>, Problem> {
        let head = self.ask(&["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(head.and_then(|head| Some(head.strip_prefix("refs/heads/")?.to_owned())))
    }

    /// The paths that differ. `filter` picks kinds of change, as `--diff-filter` does.
    pub fn changed(self, old: &Commit, new: &Commit, filter: &str) -> Result<Vec<String>, Problem> {
        if old == new {
            return Ok(Vec::new());
        }
        let filter = format!("--diff-filter={filter}");
        let listed = self.run(&[
            "diff-tree",
            "-r",
            "-z",
            "--name-only",
            "--no-renames",
            "--ignore-submodules=none",
            &filter,
            old.as_str(),
            new.as_str(),
        ])?;
        Ok(listed.split_terminator('\0').map(str::to_owned).collect())
    }

    /// The paths that `branch` has changed since `other` left it.
    pub fn changed_on(self, branch: &str, other: &Commit) -> Result<Vec<String>, Problem> {
        let Some(tip) = self.branch_tip(branch)? else { return Ok(Vec::new()) };
        self.changed(self.merge_base(&tip, other)?.as_ref().unwrap_or(other), &tip, "")
    }

    pub fn merge_base(self, first: &Commit, second: &Commit) -> Result<Option<Commit>, Problem> {
        Ok(self.ask(&["merge-base", first.as_str(), second.as_str()])?.and_then(|id| id.try_into().ok()))
    }

    /// `tip` may be a remote's, and a commit that we do not have.
    pub fn ancestry(self, tip: Option<&Commit>, commit: &Commit) -> Result<Ancestry, Problem> {
        let Some(tip) = tip else { return Ok(Ancestry::Behind) };
        let shared = if self.commit(tip.as_str())?.is_some() { self.merge_base(tip, commit)? } else { None };
        Ok(match shared {
            Some(shared) if shared == *commit => Ancestry::HasIt,
            Some(shared) if shared == *tip => Ancestry::Behind,
            _ => Ancestry::Diverged,
        })
    }

    pub fn local_ancestry(self, branch: &str, commit: &Commit) -> Result<Ancestry, Problem> {
        self.ancestry(self.branch_tip(branch)?.as_ref(), commit)
    }

    /// Asks the remote itself.
    pub fn remote_ancestry(self, remote: &str, branch: &str, commit: &Commit) -> Result<Ancestry, Problem> {
        let name = format!("refs/heads/{branch}");
        let listed = self.run(&["ls-remote", "--", remote, &name])?;
        let tip = listed
            .lines()
            .find_map(|line| line.strip_suffix(&name)?.strip_suffix('\t')?.to_owned().try_into().ok());
        self.ancestry(tip.as_ref(), commit)
    }

    /// The address as the user wrote it, or `None` if there is no such remote.
    pub fn remote_url(self, remote: &str) -> Result<Option<String>, Problem> {
        self.ask(&["config", "--get", &format!("remote.{remote}.url")])
    }

    /// The folder that has `branch` checked out, if it still exists.
    pub fn holder_of(self, branch: &str) -> Result<Option<Utf8PathBuf>, Problem> {
        let listed = self.run(&["worktree", "list", "--porcelain", "-z"])?;
        let wanted = format!("branch refs/heads/{branch}");
        let holders = listed.split("\0\0").filter(|entry| entry.split('\0').any(|field| field == wanted));
        for folder in holders
            .filter_map(|entry| entry.split('\0').next()?.strip_prefix("worktree "))
            .map(Utf8PathBuf::from)
        {
            if folder.join(".git").exists() {
                return Ok(Some(folder));
            }
            // For a submodule, or with a separate git folder, git lists that folder and not the checkout.
            if folder.join("HEAD").exists() && self.current_branch()?.as_deref() == Some(branch) {
                return Ok(Some(self.folder().to_owned()));
            }
        }
        Ok(None)
    }

    /// The campaigns that have a branch in this clone.
    pub fn campaign_branches(self) -> Result<HashSet<BeadId>, Problem> {
        let listed = self.run(&[
            "for-each-ref",
            "--format=%(refname:lstrip=3)",
            &format!("refs/heads/{BRANCH_PREFIX}"),
        ])?;
        Ok(listed.lines().filter_map(|id| id.parse().ok()).collect())
    }

    /// Those of `briefs` that some commit on this branch has held.
    pub fn ever_committed(self, briefs: &HashSet<BriefPath>) -> Result<HashSet<BriefPath>, Problem> {
        if briefs.is_empty() || self.commit("HEAD")?.is_none() {
            return Ok(HashSet::new());
        }
        // Git compares each path with each pattern, so ask about the few folders.
        let folders: BTreeSet<String> = briefs
            .iter()
            .map(|brief| format!(":(literal){}", super::files::folder_of(brief.as_path())))
            .collect();
        let args = [
            "log",
            "-z",
            "--format=",
            "--name-only",
            "--no-renames",
            "--no-show-signature",
            "--full-history",
            "HEAD",
            "--",
        ];
        let listed =
            self.run(&args.into_iter().chain(folders.iter().map(String::as_str)).collect::<Vec<_>>())?;
        let seen: HashSet<&str> = listed.split('\0').collect();
        Ok(briefs.iter().filter(|brief| seen.contains(brief.as_str())).cloned().collect())
    }
}
