//! What is checked out, and where.

use camino::Utf8PathBuf;

use super::commit::Commit;
use super::{Error, Git};

impl Git<'_> {
    pub fn checkout(self) -> Result<Checkout, Error> {
        self.status("--ignore-submodules=none")
    }

    /// A submodule's config, which an agent can write, could name a program to run.
    pub fn checkout_without_entering_submodules(self) -> Result<Checkout, Error> {
        self.status("--ignore-submodules=dirty")
    }

    fn status(self, submodules: &str) -> Result<Checkout, Error> {
        let args = [
            "status",
            "--porcelain=v2",
            "-z",
            "--branch",
            "--no-ahead-behind",
            "--no-renames",
            "--untracked-files=all",
            "--ignored=matching",
            submodules,
        ];
        let listed = self.run(&args)?;
        let mut checkout = Checkout { folder: self.folder().to_owned(), ..Checkout::default() };
        for entry in listed.split('\0') {
            let field = |index: usize| entry.splitn(index + 1, ' ').last().unwrap_or_default().to_owned();
            match entry.split(' ').take(2).collect::<Vec<_>>()[..] {
                ["#", "branch.oid"] => checkout.commit = field(2).try_into().ok(),
                ["#", "branch.head"] => checkout.branch = Some(field(2)).filter(|name| name != "(detached)"),
                ["1", _] => checkout.edited.push(field(8)),
                ["u", _] => checkout.conflicted.push(field(10)),
                ["?", _] => checkout.untracked.push(field(1)),
                ["!", _] => checkout.ignored.push(field(1)),
                _ => {}
            }
        }
        checkout.edited.extend_from_slice(&checkout.conflicted);
        Ok(checkout)
    }

    /// `None` when HEAD is detached.
    pub fn current_branch(self) -> Result<Option<String>, Error> {
        let head = self.ask(&["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(head.and_then(|head| Some(head.strip_prefix("refs/heads/")?.to_owned())))
    }

    /// The branches, local or remote-tracking, that have `commit`. Each is a full name.
    pub fn branches_with(self, commit: &Commit) -> Result<Vec<String>, Error> {
        let list = [
            "for-each-ref",
            "--format=%(refname)",
            "--contains",
            commit.as_str(),
            "refs/heads",
            "refs/remotes",
        ];
        Ok(self.run(&list)?.lines().map(str::to_owned).collect())
    }

    /// Whether `commit` was made on `branch`, and not merely reached by it.
    pub fn was_committed_on(self, branch: &str, commit: &Commit) -> Result<bool, Error> {
        let made =
            ["rev-list", "--walk-reflogs", "--grep-reflog=^commit", &format!("refs/heads/{branch}"), "--"];
        Ok(self.run(&made)?.lines().any(|id| id == commit.as_str()))
    }

    /// The branch that `git branch -m` made of `branch`.
    pub fn renamed_to(self, branch: &str) -> Result<Option<String>, Error> {
        let log = ["log", "--walk-reflogs", "--branches", "--no-show-signature", "--format=%gD %gs"];
        let renames = self.run(&[&log[..], &["--grep-reflog=renamed refs/heads/"]].concat())?;
        let wanted = format!("renamed refs/heads/{branch} to ");
        let entry = renames.lines().find(|entry| entry.contains(&wanted));
        Ok(entry
            .and_then(|entry| Some(entry.split_once("@{")?.0.trim_start_matches("refs/heads/").to_owned())))
    }

    /// The folder that has `branch` checked out, if it still exists.
    pub fn holder_of(self, branch: &str) -> Result<Option<Utf8PathBuf>, Error> {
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
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Checkout {
    pub folder: Utf8PathBuf,
    /// Absent before the first commit.
    pub commit: Option<Commit>,
    /// Absent when HEAD is detached.
    pub branch: Option<String>,
    /// Tracked paths that differ from the commit.
    pub edited: Vec<String>,
    /// Those of `edited` that a merge has left in conflict.
    pub conflicted: Vec<String>,
    /// A repository inside it is one entry, which ends in `/`.
    pub untracked: Vec<String>,
    /// A folder that is ignored whole is one entry, which ends in `/`.
    pub ignored: Vec<String>,
}
