//! What git says of a working folder and its history, as plain values.

use camino::Utf8PathBuf;

use crate::model::id::Commit;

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
    Present(Checkout),
    /// Nothing, or a checkout that git never finished.
    Missing,
    /// Our worktree, which git has lost because the repository's folder was moved.
    Moved,
    /// The path holds something other than our worktree.
    Occupied,
}

/// How a branch relates to a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ancestry {
    /// It can be fast-forwarded to the commit, or does not exist yet.
    Behind,
    HasIt,
    Diverged,
}

/// One commit of a branch's history.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommitInfo {
    pub commit: Commit,
    pub parents: Vec<Commit>,
    pub subject: String,
}

impl std::fmt::Display for CommitInfo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} \"{}\"", self.commit.short(), crate::text::shorten(&self.subject, 80))
    }
}

/// A path at which two commits differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedPath {
    pub path: String,
    /// Whether only the later commit has it.
    pub is_new: bool,
}

/// One line of a diffstat. A binary file has no counts.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct ChangedFile {
    pub path: String,
    pub added: Option<u64>,
    pub removed: Option<u64>,
}

/// What merging two commits would give.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Merge {
    Clean { tree: String },
    Conflicts(Vec<String>),
}
