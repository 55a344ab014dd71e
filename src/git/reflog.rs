//! What the reflogs say of a branch's past.

use std::collections::HashSet;

use super::commit::Commit;
use super::{Error, Git};

/// The entries for a commit that was made on the branch, and not merely reached.
const MADE_HERE: &str = r"--grep-reflog=^(commit|cherry-pick|revert|am|[^:]*\((pick|reword|edit|squash|fixup|continue)\))[: ]|: Merge made by ";

impl Git<'_> {
    /// Where `branch` is, and wherever it has been.
    pub fn past_tips(self, branch: &str) -> Result<Vec<Commit>, Error> {
        let Some(tip) = self.branch_tip(branch)? else { return Ok(Vec::new()) };
        let mut tips = self.reflog(&[&format!("refs/heads/{branch}")])?;
        tips.push(tip);
        Ok(tips)
    }

    /// Whether a commit other than a merge was made on `branch`.
    pub fn was_committed_on(self, branch: &str) -> Result<bool, Error> {
        Ok(!self.reflog(&["--grep-reflog=^commit:", "-1", &format!("refs/heads/{branch}")])?.is_empty())
    }

    /// The commits that were made on any of `refs`.
    pub fn made_on(self, refs: &[&str]) -> Result<HashSet<Commit>, Error> {
        self.reflog(&[&["-E", MADE_HERE], refs].concat()).map(HashSet::from_iter)
    }

    /// The branch that `git branch -m` made of `branch`.
    pub fn renamed_to(self, branch: &str) -> Result<Option<String>, Error> {
        let renames = self.run(&[
            "log",
            "--walk-reflogs",
            "--branches",
            "--no-show-signature",
            "--grep-reflog=renamed refs/heads/",
            "--format=%gD %gs",
        ])?;
        let wanted = format!("renamed refs/heads/{branch} to ");
        let entry = renames.lines().find(|entry| entry.contains(&wanted));
        Ok(entry
            .and_then(|entry| Some(entry.split_once("@{")?.0.trim_start_matches("refs/heads/").to_owned())))
    }

    fn reflog(self, args: &[&str]) -> Result<Vec<Commit>, Error> {
        let listed = self.run(&[&["rev-list", "--walk-reflogs"], args, &["--"]].concat())?;
        Ok(listed.lines().filter_map(|id| id.parse().ok()).collect())
    }
}
