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

    /// Whether `commit` has exactly what merging the two gives.
    pub fn is_merge_of(self, commit: &Commit, first: &Commit, second: &Commit) -> Result<bool, Error> {
        Ok(self.merge(first, second)? == Merge::Clean { tree: self.tree(commit)? })
    }

    /// Makes a merge commit with the date of its later parent, so that a retry makes the same commit.
    pub fn commit_merge(self, tree: &str, parents: [&Commit; 2], message: &str) -> Result<Commit, Error> {
        let [first, second] = parents.map(Commit::as_str);
        let date =
            self.run(&["rev-list", "--no-walk", "--no-commit-header", "--format=@%ct +0000", first, second])?;
        let date = date.lines().next().unwrap_or_default();
        let is_signed =
            self.ask(&["config", "--type=bool", "commit.gpgSign"])?.is_some_and(|value| value == "true");
        let signing = if is_signed { "--gpg-sign" } else { "--no-gpg-sign" };
        self.with_env(&[("GIT_AUTHOR_DATE", date), ("GIT_COMMITTER_DATE", date)]).new_commit(&[
            "commit-tree",
            signing,
            "-p",
            first,
            "-p",
            second,
            "-m",
            message,
            tree,
        ])
    }

    /// The commit that brought `tip` into `base`, which must contain it.
    pub fn landing(self, base: &Commit, tip: &Commit) -> Result<Commit, Error> {
        let later = self.log(&["--first-parent", base.as_str(), "--not", tip.as_str()])?;
        if let Some(merge) =
            later.iter().find(|entry| entry.parents.iter().skip(1).any(|parent| parent == tip))
        {
            return Ok(merge.commit.clone());
        }
        let was_fast_forward = later.last().is_none_or(|earliest| earliest.parents.first() == Some(tip));
        Ok(if was_fast_forward { tip } else { base }.clone())
    }

    /// Whether `base` has the work of `commit`: merged, rebased or squashed.
    pub fn holds_work(self, base: &Commit, commit: &Commit) -> Result<bool, Error> {
        let Some(fork) = self.merge_base(commit, [base])? else { return Ok(false) };
        if fork == *commit || self.is_merge_of(base, base, commit)? {
            return Ok(true);
        }
        // The base may have changed those lines again since, so look for the same patches in its history.
        if fork == *base {
            return Ok(false);
        }
        Ok(self.has_every_patch(base, commit)?
            || self.has_every_patch(base, &self.squashed(commit, &fork)?)?)
    }

    /// Those of `paths` that have a line that opens or closes a conflict, in `commit` or else on disk.
    pub fn with_conflict_markers(
        self,
        commit: Option<&Commit>,
        paths: &[String],
    ) -> Result<Vec<String>, Error> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let mut grep = vec!["--literal-pathspecs", "grep", "--no-color", "-lIzE", "^(<{7}|>{7})( |$)"];
        grep.extend(
            commit.map(Commit::as_str).into_iter().chain(["--"]).chain(paths.iter().map(String::as_str)),
        );
        let prefix = commit.map(|commit| format!("{}:", commit.as_str())).unwrap_or_default();
        let (_, listed) = self.answer(&grep)?;
        Ok(listed
            .split_terminator('\0')
            .filter_map(|found| Some(found.strip_prefix(&prefix)?.to_owned()))
            .collect())
    }

    /// Whether each commit of `commit` that `base` lacks has an equivalent patch in `base`.
    pub fn has_every_patch(self, base: &Commit, commit: &Commit) -> Result<bool, Error> {
        let marked = self.run(&["cherry", base.as_str(), commit.as_str()])?;
        Ok(!marked.is_empty() && marked.lines().all(|line| line.starts_with('-')))
    }

    fn squashed(self, commit: &Commit, fork: &Commit) -> Result<Commit, Error> {
        // A fixed author and date give the same object each time, and need no git identity.
        let fixed = [
            ("GIT_AUTHOR_NAME", "squash"),
            ("GIT_AUTHOR_EMAIL", "squash"),
            ("GIT_AUTHOR_DATE", "@0 +0000"),
            ("GIT_COMMITTER_NAME", "squash"),
            ("GIT_COMMITTER_EMAIL", "squash"),
            ("GIT_COMMITTER_DATE", "@0 +0000"),
        ];
        self.with_env(&fixed).new_commit(&[
            "commit-tree",
            "-p",
            fork.as_str(),
            "-m",
            "squash",
            &self.tree(commit)?,
        ])
    }

    fn tree(self, commit: &Commit) -> Result<String, Error> {
        self.remembered().run(&["rev-parse", &format!("{}^{{tree}}", commit.as_str())])
    }

    fn new_commit(self, args: &[&str]) -> Result<Commit, Error> {
        self.run(args)?.parse().map_err(|error| super::failure(args, error))
    }
}

/// What merging two commits would give.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Merge {
    Clean { tree: String },
    Conflicts(Vec<String>),
}
