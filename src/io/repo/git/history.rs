//! Questions about commits, branches and working folders.

use std::collections::{BTreeSet, HashMap, HashSet};

use camino::Utf8PathBuf;

use super::Git;
use crate::io::repo::files::folder_of;
use crate::model::brief::BriefPath;
use crate::model::checkout::{Ancestry, ChangedFile, Checkout, CommitInfo};
use crate::model::id::Commit;
use crate::model::problem::Problem;

/// `git log`, for the names of files and nothing that the user's settings add.
const FILE_LOG: [&str; 5] = ["log", "-z", "--name-only", "--no-renames", "--no-show-signature"];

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

    pub fn diffstat(self, old: &Commit, new: &Commit) -> Result<Vec<ChangedFile>, Problem> {
        let listed =
            self.run(&["diff-tree", "-r", "-z", "--numstat", "--no-renames", old.as_str(), new.as_str()])?;
        let file = |entry: &str| {
            let (added, rest) = entry.split_once('\t')?;
            let (removed, path) = rest.split_once('\t')?;
            Some(ChangedFile {
                path: path.to_owned(),
                added: added.parse().ok(),
                removed: removed.parse().ok(),
            })
        };
        Ok(listed.split_terminator('\0').filter_map(file).collect())
    }

    /// The paths that commits on `branch` have written since `time`, leaving out those that `other` has.
    pub fn written_since(self, branch: &str, other: &Commit, time: &str) -> Result<Vec<String>, Problem> {
        let (since, branch) = (format!("--since={time}"), format!("refs/heads/{branch}"));
        let listed = self
            .run(&[&FILE_LOG[..], &["--format=", &since, &branch, "--not", other.as_str(), "--"]].concat())?;
        let paths: BTreeSet<&str> = listed.split('\0').filter(|path| !path.is_empty()).collect();
        Ok(paths.into_iter().map(str::to_owned).collect())
    }

    /// The latest commit that `commit` shares with any of `others`.
    pub fn merge_base<'c>(
        self,
        commit: &'c Commit,
        others: impl IntoIterator<Item = &'c Commit>,
    ) -> Result<Option<Commit>, Problem> {
        let commits = std::iter::once(commit).chain(others).map(Commit::as_str);
        let found = self.ask(&Vec::from_iter(std::iter::once("merge-base").chain(commits)))?;
        Ok(found.and_then(|id| id.parse().ok()))
    }

    /// What `tip` has and none of `others` does, the latest first. Some of those may not be in this clone.
    pub fn commits_in<'c>(
        self,
        tip: &Commit,
        others: impl IntoIterator<Item = &'c Commit>,
    ) -> Result<Vec<CommitInfo>, Problem> {
        let excluded: String = others.into_iter().map(|commit| format!("^{}\n", commit.as_str())).collect();
        self.with_input(&excluded).log(&["--topo-order", tip.as_str(), "--ignore-missing", "--stdin"])
    }

    /// The commits of this clone that one of `tips` has and none of `others` does.
    pub fn outside<'c>(
        self,
        tips: impl IntoIterator<Item = &'c Commit>,
        others: impl IntoIterator<Item = &'c Commit>,
    ) -> Result<HashSet<Commit>, Problem> {
        let wanted = tips.into_iter().map(|commit| format!("{}\n", commit.as_str()));
        let excluded = others.into_iter().map(|commit| format!("^{}\n", commit.as_str()));
        let input: String = wanted.chain(excluded).collect();
        let listed = self.with_input(&input).run(&["rev-list", "--ignore-missing", "--stdin"])?;
        Ok(listed.lines().filter_map(|id| id.parse().ok()).collect())
    }

    pub(super) fn log(self, revisions: &[&str]) -> Result<Vec<CommitInfo>, Problem> {
        let listed =
            self.run(&[&["rev-list", "--no-commit-header", "--format=%H %P%x09%s"], revisions].concat())?;
        let entry = |line: &str| {
            let (ids, subject) = line.split_once('\t')?;
            let mut ids = ids.split_whitespace().filter_map(|id| id.parse().ok());
            Some(CommitInfo { commit: ids.next()?, parents: ids.collect(), subject: subject.to_owned() })
        };
        Ok(listed.split('\n').filter_map(entry).collect())
    }

    /// Where `branch` is, and wherever its reflog says that it has been.
    pub fn past_tips(self, branch: &str) -> Result<Vec<Commit>, Problem> {
        let Some(tip) = self.branch_tip(branch)? else { return Ok(Vec::new()) };
        let listed = self.run(&["rev-list", "--walk-reflogs", &format!("refs/heads/{branch}"), "--"])?;
        Ok(listed.lines().filter_map(|id| id.parse().ok()).chain([tip]).collect())
    }

    /// Whether its reflog shows a commit that was made on `branch`, other than a merge.
    pub fn was_committed_on(self, branch: &str) -> Result<bool, Problem> {
        let name = format!("refs/heads/{branch}");
        Ok(!self
            .run(&["rev-list", "--walk-reflogs", "--grep-reflog=^commit:", "-1", &name, "--"])?
            .is_empty())
    }

    /// The commits that the reflog of `name` shows to have been made there, and not merely reached.
    pub fn made_on(self, name: &str) -> Result<HashSet<Commit>, Problem> {
        let made = r"--grep-reflog=^(commit|cherry-pick|revert|am|[^:]*\((pick|reword|edit|squash|fixup|continue)\))[: ]|: Merge made by ";
        let listed = self.run(&["rev-list", "--walk-reflogs", "-E", made, name, "--"])?;
        Ok(listed.lines().filter_map(|id| id.parse().ok()).collect())
    }

    pub fn parents(self, commit: &Commit) -> Result<Vec<Commit>, Problem> {
        Ok(self.log(&["-1", commit.as_str()])?.into_iter().flat_map(|entry| entry.parents).collect())
    }

    /// The branch that `git branch -m` made of `branch`.
    pub fn renamed_to(self, branch: &str) -> Result<Option<String>, Problem> {
        let renamed = format!("--grep-reflog=renamed refs/heads/{branch} to ");
        let args = [
            "log",
            "--walk-reflogs",
            "--branches",
            "--no-show-signature",
            "-F",
            &renamed,
            "-1",
            "--format=%gD",
        ];
        let entry = self.run(&args)?;
        Ok(entry.rsplit_once("@{").map(|(name, _)| name.trim_start_matches("refs/heads/").to_owned()))
    }

    /// `tip` may be a remote's, and a commit that we do not have.
    pub fn ancestry(self, tip: Option<&Commit>, commit: &Commit) -> Result<Ancestry, Problem> {
        let Some(tip) = tip else { return Ok(Ancestry::Behind) };
        if tip == commit {
            return Ok(Ancestry::HasIt);
        }
        let shared = match self.merge_base(tip, [commit]) {
            Err(_) if self.commit(tip.as_str())?.is_none() => None,
            shared => shared?,
        };
        Ok(match shared {
            Some(shared) if shared == *commit => Ancestry::HasIt,
            Some(shared) if shared == *tip => Ancestry::Behind,
            _ => Ancestry::Diverged,
        })
    }

    pub fn local_ancestry(self, branch: &str, commit: &Commit) -> Result<Ancestry, Problem> {
        self.ancestry(self.branch_tip(branch)?.as_ref(), commit)
    }

    /// The address as the user wrote it, or `None` if there is no such remote.
    pub fn remote_url(self, remote: &str) -> Result<Option<String>, Problem> {
        self.ask(&["config", "--get", &format!("remote.{remote}.url")])
    }

    /// Every worktree's folder.
    pub fn checkouts(self) -> Result<Vec<Utf8PathBuf>, Problem> {
        let listed = self.run(&["worktree", "list", "--porcelain", "-z"])?;
        Ok(listed
            .split('\0')
            .filter_map(|field| field.strip_prefix("worktree "))
            .map(Utf8PathBuf::from)
            .collect())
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

    /// For each of `briefs` that `revisions` ever held, the latest commit that wrote it.
    pub fn last_written(
        self,
        revisions: &[&str],
        briefs: &HashSet<BriefPath>,
    ) -> Result<HashMap<BriefPath, Commit>, Problem> {
        let mut found = HashMap::new();
        if briefs.is_empty() || self.commit("HEAD")?.is_none() {
            return Ok(found);
        }
        // Git compares each path with each pattern, so ask about the few folders.
        let folders: BTreeSet<String> =
            briefs.iter().map(|it| format!(":(literal){}", folder_of(it.as_path()))).collect();
        let folders: Vec<&str> = folders.iter().map(String::as_str).collect();
        let options = ["--format=%H", "--full-history", "--root", "--diff-filter=AM"];
        let listed = self.run(&[&FILE_LOG[..], &options, revisions, &["--"], &folders].concat())?;

        let mut commit = None;
        for field in listed.split('\0').map(|field| field.trim_start_matches('\n')) {
            if let Ok(next) = field.parse::<Commit>() {
                commit = Some(next);
            } else if let Some((path, commit)) =
                BriefPath::new(field).filter(|it| briefs.contains(it)).zip(commit.clone())
            {
                found.entry(path).or_insert(commit);
            }
        }
        Ok(found)
    }

    /// Whether a commit on this branch has added or removed the line that approves `brief`.
    pub fn was_ever_approved(self, brief: &BriefPath) -> Result<bool, Problem> {
        let line = r#"-G^["']?status["']? *: *["']?approved"#;
        let args = [
            "--literal-pathspecs",
            "log",
            "-1",
            "--format=%H",
            "--no-show-signature",
            "-i",
            line,
            "HEAD",
            "--",
        ];
        Ok(!self.run(&[&args[..], &[brief.as_str()]].concat())?.is_empty())
    }
}
