//! A pull or merge request that a delivery wants.

use super::policy::Forge;
use crate::git::Commit;

/// A request, and where to open it. Only its words are stored.
#[derive(Clone, Debug)]
pub struct PullRequest {
    pub forge: Forge,
    /// The name of the remote that has the branch.
    pub remote: String,
    pub branch: String,
    pub base: String,
    pub commit: Commit,
    pub wording: Wording,
    pub draft: bool,
}

#[derive(Clone, Debug)]
pub struct Wording {
    pub title: String,
    pub summary: String,
}
