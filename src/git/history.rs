//! How commits relate to each other.

use std::collections::{BTreeSet, HashSet};

use super::commit::Commit;
use super::{Error, Git};
use crate::text::shorten;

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

    /// What `tip` has and none of `others` does, the latest first, each as its id and subject for a message.
    /// Some of `others` may not be in this clone.
    pub fn commits_in<'c>(
        self,
        tip: &Commit,
        others: impl IntoIterator<Item = &'c Commit>,
    ) -> Result<Vec<String>, Error> {
        let listed = self.rev_list(&["--format=%H %s", "--topo-order", tip.as_str()], [], others)?;
        let entry = |line: &str| {
            let (id, subject) = line.split_once(' ')?;
            Some(format!("{} \"{}\"", id.parse::<Commit>().ok()?.short(), shorten(subject, 80)))
        };
        Ok(listed.split('\n').filter_map(entry).collect())
    }

    /// The commits of this clone that one of `tips` has and none of `others` does.
    pub fn only_in<'c>(
        self,
        tips: impl IntoIterator<Item = &'c Commit>,
        others: impl IntoIterator<Item = &'c Commit>,
    ) -> Result<HashSet<Commit>, Error> {
        Ok(self.rev_list(&[], tips, others)?.lines().filter_map(|id| id.parse().ok()).collect())
    }

    /// The parents of each merge that `tip` has and `other` lacks.
    pub fn merges_in(self, tip: &Commit, other: &Commit) -> Result<Vec<(Commit, Commit)>, Error> {
        let merges = self.rev_list(&["--merges", "--format=%P", tip.as_str()], [], [other])?;
        let parents = |line: &str| {
            let (first, second) = line.split_once(' ')?;
            first.parse().ok().zip(second.parse().ok())
        };
        Ok(merges.lines().filter_map(parents).collect())
    }

    /// Whether `commit`, which this clone may lack, is `tip` or one of its ancestors.
    pub fn has(self, tip: &Commit, commit: &Commit) -> Result<bool, Error> {
        Ok(tip == commit || self.ancestry(Some(commit), tip)? == Ancestry::Behind)
    }

    /// Whether `tip` has `commit` through a merge, as opposed to on its own line since `start`.
    pub fn has_merged(self, tip: &Commit, commit: &Commit, start: &Commit) -> Result<bool, Error> {
        let own = self.remembered().rev_list(&["--first-parent"], [tip], [start])?;
        Ok(!own.lines().any(|id| id == commit.as_str()))
    }

    /// `tip` may be a remote's, and a commit that we do not have.
    pub fn ancestry(self, tip: Option<&Commit>, commit: &Commit) -> Result<Ancestry, Error> {
        let Some(tip) = tip else { return Ok(Ancestry::Behind) };
        if tip == commit {
            return Ok(Ancestry::HasIt);
        }
        let shared = match self.merge_base(commit, [tip]) {
            Err(_) if !self.has_commit(tip)? => None,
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

    /// A line for each commit that one of `tips` has and none of `others` does. This clone may lack any of them.
    fn rev_list<'t, 'o>(
        self,
        options: &[&str],
        tips: impl IntoIterator<Item = &'t Commit>,
        others: impl IntoIterator<Item = &'o Commit>,
    ) -> Result<String, Error> {
        let mut input: String = tips.into_iter().map(|commit| format!("{commit}\n")).collect();
        input.extend(others.into_iter().map(|commit| format!("^{commit}\n")));
        let args = [&["rev-list", "--no-commit-header"], options, &["--ignore-missing", "--stdin"]].concat();
        self.with_input(&input).run(&args)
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
