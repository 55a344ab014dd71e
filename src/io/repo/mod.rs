//! The repository: where it is, its files, and git.

mod agent_work;
mod authorship;
mod branches;
mod briefs;
mod copies;
mod fast_forward;
pub mod files;
mod forge;
mod git;
pub mod layout;
mod merged;
mod paths;
mod projects;
mod runs;
mod sessions;
mod setup;

pub use agent_work::AgentWorktree;
pub use authorship::OtherBranches;
pub use git::{Git, Unpublished, Version};
pub use paths::real;
pub use runs::{RunFolder, RunLock};

use std::fs;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};

use crate::io::lease::Lease;
use crate::model::campaign::WORKTREES;
use crate::model::id::BeadId;
use crate::model::manifest::{self, Manifest};
use crate::model::problem::{Code, Next, PROGRAM, Problem};
use git::Memo;

#[derive(Clone, Debug)]
pub struct Repo {
    /// The checkout that holds the briefs. Inside a campaign's worktree, that is the one around it.
    pub root: Utf8PathBuf,
    /// Where the command was started.
    pub cwd: Utf8PathBuf,
    /// The checkout that holds `cwd`.
    checkout: Utf8PathBuf,
    /// Git's common directory, which all worktrees share.
    pub common: Utf8PathBuf,
    pub lease: Lease,
    memo: Arc<Memo>,
    checked_bases: merged::CheckedBases,
}

impl Repo {
    /// Finds the repository from git's files, since starting git would take most of a short command's time.
    pub fn discover(folder: &Utf8Path) -> Result<Self, Problem> {
        let missing = |why: String| {
            let fix = Next::advice(
                "Run it inside the project's git work tree, or pass -C DIR; `git init` starts a new one",
            );
            Problem::new(Code::NoRepository, format!("expected a git work tree, but {why}"), fix)
        };
        let cwd = folder.canonicalize_utf8().map_err(|error| {
            missing(format!("cannot enter {folder}: {error}"))
                .fixed_by(Next::advice("Change to a folder of the project that exists"))
        })?;
        let found =
            cwd.ancestors().find_map(|checkout| Some((checkout.to_owned(), common_directory(checkout)?)));
        let (checkout, common) = found.ok_or_else(|| missing(format!("{cwd} is not in one")))?;
        let mut repo = Self {
            root: checkout.clone(),
            cwd,
            checkout,
            common,
            lease: Lease::default(),
            memo: Arc::default(),
            checked_bases: Arc::default(),
        };
        if let Some(home) = repo.home_of_campaign_worktree() {
            repo.root = home;
        }
        Ok(repo)
    }

    /// The same repository, with nothing remembered of it.
    #[must_use]
    pub fn afresh(self) -> Self {
        Self { memo: Arc::default(), checked_bases: Arc::default(), ..self }
    }

    /// For one pass of reading over many campaigns. It does not see a change to what it has read once.
    #[must_use]
    pub fn snapshot(&self) -> Self {
        Self { memo: Arc::new(Memo::snapshot()), ..self.clone() }
    }

    /// Where the lock and the notes on sessions are kept.
    pub fn state_folder(&self) -> Utf8PathBuf {
        self.common.join(PROGRAM)
    }

    /// Where to run `bd`: the root, unless only a folder on the way down to `cwd` has a `.beads`.
    pub fn tracker_folder(&self) -> Utf8PathBuf {
        let has_tracker = |folder: &Utf8PathBuf| folder.join(".beads").is_dir();
        let below = self.cwd.strip_prefix(&self.checkout).into_iter().flat_map(Utf8Path::ancestors);
        let mut folders = [self.root.clone()].into_iter().chain(below.map(|path| self.root.join(path)));
        folders.find(has_tracker).unwrap_or_else(|| self.root.clone())
    }

    /// The checkout that the others are worktrees of, unless git keeps its folder elsewhere.
    pub fn main_checkout(&self) -> Option<&Utf8Path> {
        self.common.parent().filter(|_| self.common.file_name() == Some(".git"))
    }

    pub fn git(&self) -> Git<'_> {
        Git::at(&self.root).with_memo(&self.memo)
    }

    /// The defaults, if there is no manifest.
    pub fn manifest(&self) -> Result<Manifest, Vec<Problem>> {
        match self.read(manifest::PATH.into(), manifest::MAX_BYTES).map_err(|problem| vec![problem])? {
            Some(text) => Manifest::parse(manifest::PATH, &text),
            None => Ok(Manifest::absent()),
        }
    }

    /// The text at a root-relative path, which may not lead out of the repository.
    pub fn read(&self, path: &Utf8Path, max_bytes: u64) -> Result<Option<String>, Problem> {
        files::read(&self.confine(path)?, path.as_str(), max_bytes)
    }

    /// People keep worktrees of their own under `.worktrees` too. Ours have a campaign's branch.
    fn home_of_campaign_worktree(&self) -> Option<Utf8PathBuf> {
        let home = self.checkout.parent().filter(|parent| parent.file_name() == Some(WORKTREES))?.parent()?;
        let id: BeadId = self.checkout.file_name()?.parse().ok()?;
        let is_ours =
            common_directory(home)? == self.common && self.git().branch_tip(&id.branch()).ok()?.is_some();
        is_ours.then(|| home.to_owned())
    }
}

/// A linked worktree's git folder names the common one.
fn common_directory(checkout: &Utf8Path) -> Option<Utf8PathBuf> {
    let folder = layout::git_folder(checkout)?;
    let common = fs::read_to_string(folder.join("commondir")).unwrap_or_default();
    folder.join(common.trim()).canonicalize_utf8().ok()
}
