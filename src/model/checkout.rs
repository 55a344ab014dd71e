//! What git says of a working folder, as plain values.

use camino::Utf8PathBuf;

use crate::model::campaign::Commit;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkout {
    pub folder: Utf8PathBuf,
    /// Absent before the first commit.
    pub commit: Option<Commit>,
    /// Absent when HEAD is detached.
    pub branch: Option<String>,
    /// Tracked paths that differ from the commit.
    pub edited: Vec<String>,
    pub untracked: Vec<String>,
}

/// What is at the place of a campaign's worktree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Worktree {
    /// `is_disposable` if git can remove it and lose nothing.
    Present { checkout: Checkout, is_disposable: bool },
    /// Nothing, or a checkout that git never finished.
    Missing,
    /// Nothing, and it is known that there is no branch to make it from.
    Branchless,
    /// Something else of the user's.
    Occupied,
}

/// How a branch stands to the commit that is being delivered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ancestry {
    /// It can be fast-forwarded to the commit, or does not exist yet.
    Behind,
    HasIt,
    Diverged,
}
