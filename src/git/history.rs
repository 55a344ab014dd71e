//! How commits relate to each other.

use std::collections::{BTreeSet, HashSet};

use super::commit::{Commit, CommitInfo};
use super::{Error, Git};

impl Git<'_> {
    /// The latest commit that `commit` shares with any of `others`.
    pub fn merge_base<'c>(
        self,
        commit: &'c Commit,
        others: impl IntoIterator<Item = &'c Commit>,
    ) -> Result<Option<Commit>, Error> {
        let others: BTreeSet<&str> = others.into_iter().map(Commit::as_str).collect();
        if others.contains(commit.as_str()) {
            return Ok(Some(commit.clone()));
        }
        let args = Vec::from_iter(["merge-base", commit.as_str()].into_iter().chain(others));
        let found = self.remembered().ask(&args)?;
        Ok(found.and_then(|id| id.parse().ok()))
    }

    /// What `tip` has and none of `others` does, the latest first. Some of those may not be in this clone.
    pub fn commits_in<'c>(
        self,
        tip: &Commit,
        others: impl IntoIterator<Item = &'c Commit>,
    ) -> Result<Vec<CommitInfo>, Error> {
        let excluded: String = others.into_iter().map(|commit| format!("^{}\n", commit.as_str())).collect();
        self.with_input(&excluded).log(&["--topo-order", tip.as_str(), "--ignore-missing", "--stdin"])
    }

    /// The commits of this clone that one of `tips` has and none of `others` does.
    pub fn only_in<'c>(
        self,
        tips: impl IntoIterator<Item = &'c Commit>,
        others: impl IntoIterator<Item = &'c Commit>,
    ) -> Result<HashSet<Commit>, Error> {
        let wanted = tips.into_iter().map(|commit| format!("{}\n", commit.as_str()));
        let excluded = others.into_iter().map(|commit| format!("^{}\n", commit.as_str()));
        let input: String = wanted.chain(excluded).collect();
        let listed = self.with_input(&input).run(&["rev-list", "--ignore-missing", "--stdin"])?;
        Ok(listed.lines().filter_map(|id| id.parse().ok()).collect())
    }

    pub fn log(self, revisions: &[&str]) -> Result<Vec<CommitInfo>, Error> {
        let listed =
            self.run(&[&["rev-list", "--no-commit-header", "--format=%H %P%x09%s"], revisions].concat())?;
        let entry = |line: &str| {
            let (ids, subject) = line.split_once('\t')?;
            let mut ids = ids.split_whitespace().filter_map(|id| id.parse().ok());
            Some(CommitInfo { commit: ids.next()?, parents: ids.collect(), subject: subject.to_owned() })
        };
        Ok(listed.split('\n').filter_map(entry).collect())
    }

    /// The commits of `tip` that a rebase has made from what `old` has and `tip` lacks.
    pub fn copies_from(self, old: &Commit, tip: &Commit) -> Result<HashSet<Commit>, Error> {
        // A rebase keeps these, even where a conflict changes the patch.
        let list = |has: &Commit, lacks: &Commit| {
            let format = ["rev-list", "--no-commit-header", "--format=%H %at %ae %s", "--ignore-missing"];
            self.remembered().run(&[&format[..], &[has.as_str(), "--not", lacks.as_str()]].concat())
        };
        let originals = list(old, tip)?;
        let originals: HashSet<&str> =
            originals.lines().filter_map(|it| Some(it.split_once(' ')?.1)).collect();
        if originals.is_empty() {
            return Ok(HashSet::new());
        }
        let copy = |line: &str| line.split_once(' ').filter(|(_, it)| originals.contains(it))?.0.parse().ok();
        Ok(list(tip, old)?.lines().filter_map(copy).collect())
    }

    pub fn parents(self, commit: &Commit) -> Result<Vec<Commit>, Error> {
        Ok(self
            .remembered()
            .log(&["-1", commit.as_str()])?
            .into_iter()
            .flat_map(|entry| entry.parents)
            .collect())
    }

    /// `tip` may be a remote's, and a commit that we do not have.
    pub fn ancestry(self, tip: Option<&Commit>, commit: &Commit) -> Result<Ancestry, Error> {
        let Some(tip) = tip else { return Ok(Ancestry::Behind) };
        if tip == commit {
            return Ok(Ancestry::HasIt);
        }
        let shared = match self.merge_base(commit, [tip]) {
            Err(_) if self.commit(tip.as_str())?.is_none() => None,
            shared => shared?,
        };
        Ok(match shared {
            Some(shared) if shared == *commit => Ancestry::HasIt,
            Some(shared) if shared == *tip => Ancestry::Behind,
            _ => Ancestry::Diverged,
        })
    }

    pub fn local_ancestry(self, branch: &str, commit: &Commit) -> Result<Ancestry, Error> {
        self.ancestry(self.branch_tip(branch)?.as_ref(), commit)
    }
}

/// How a branch relates to a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ancestry {
    /// It can be fast-forwarded to the commit, or does not exist yet.
    Behind,
    HasIt,
    Diverged,
}
