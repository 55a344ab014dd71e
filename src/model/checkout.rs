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
    /// Those of `edited` that a merge has left in conflict.
    pub conflicted: Vec<String>,
    /// A repository inside it is one entry, which ends in `/`.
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

/// Paths that a campaign's unpublished commits have added, and must not.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unshippable {
    /// Included files and ignored secrets that the last commit has.
    pub committed: Vec<String>,
    /// Secrets and ignored files that only earlier commits have.
    pub removed: Vec<String>,
    /// The parents of one commit that would replace them all. Empty if there are no private files.
    pub squash_onto: Vec<Commit>,
    /// Repositories that are no submodule.
    pub nested: Vec<String>,
}

impl Unshippable {
    pub fn has_private_files(&self) -> bool {
        !self.committed.is_empty() || !self.removed.is_empty()
    }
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
