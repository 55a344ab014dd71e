//! Merges that touch no folder and no branch.

use super::commit::Commit;
use super::{Error, Git};

impl Git<'_> {
    pub fn merge(self, first: &Commit, second: &Commit) -> Result<Merge, Error> {
        let args = [
            "merge-tree",
            "--write-tree",
            "-z",
            "--name-only",
            "--no-messages",
            first.as_str(),
            second.as_str(),
        ];
        let (is_clean, printed) = self.remembered().answer(&args)?;
        let mut fields = printed.split_terminator('\0').map(str::to_owned);
        let tree = fields.next().unwrap_or_default();
        Ok(if is_clean { Merge::Clean { tree } } else { Merge::Conflicts(fields.collect()) })
    }

    /// Merges as if `onto` had had each of `known`, so that only what `tip` has changed since is added.
    pub fn merge_since(self, onto: &Commit, tip: &Commit, known: &[&Commit]) -> Result<Merge, Error> {
        if known.is_empty() {
            return self.merge(onto, tip);
        }
        // Before 2.40, `merge-tree` cannot be given a merge base.
        self.merge(&self.scratch_commit(&self.tree(onto)?, &[&[onto], known].concat())?, tip)
    }

    /// Whether `base` has the work of `commit`: merged, rebased or squashed.
    pub fn holds_work(self, base: &Commit, commit: &Commit) -> Result<bool, Error> {
        let Some(fork) = self.merge_base(commit, [base])? else { return Ok(false) };
        if fork == *commit || self.merge(base, commit)? == (Merge::Clean { tree: self.tree(base)? }) {
            return Ok(true);
        }
        // The base may have changed those lines again since, so look for the same patches in its history.
        if fork == *base {
            return Ok(false);
        }
        Ok(self.has_every_patch(base, commit)?
            || self.has_every_patch(base, &self.scratch_commit(&self.tree(commit)?, &[&fork])?)?)
    }

    /// Whether each commit of `commit` that `base` lacks has an equivalent patch in `base`.
    fn has_every_patch(self, base: &Commit, commit: &Commit) -> Result<bool, Error> {
        let marked = self.remembered().run(&["cherry", base.as_str(), commit.as_str()])?;
        Ok(!marked.is_empty() && marked.lines().all(|line| line.starts_with('-')))
    }
}

/// What merging two commits would give.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Merge {
    Clean { tree: String },
    Conflicts(Vec<String>),
}
