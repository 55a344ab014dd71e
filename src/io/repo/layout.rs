//! Where the repository's checkouts and their git folders are. None of this starts git.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};

use super::{Repo, real};
use crate::model::id::BeadId;

/// Folders in which git may keep the repository's data, and the checkouts that go with them.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The common one comes first.
    pub git_folders: Vec<Utf8PathBuf>,
    pub checkouts: Vec<Utf8PathBuf>,
}

impl Repo {
    /// Git's own folder for the campaign's worktree, if that is a worktree of this repository.
    pub fn git_folder_of_worktree(&self, id: &BeadId) -> Option<Utf8PathBuf> {
        let own = git_folder(&self.root.join(id.worktree()))?;
        (own.parent()? == self.worktree_entries()).then_some(own)
    }

    /// Holds the git folder of each linked worktree.
    pub(super) fn worktree_entries(&self) -> Utf8PathBuf {
        self.common.join("worktrees")
    }

    /// The main checkout and every linked worktree, the user's own included.
    pub fn layout(&self) -> Layout {
        let entries = self.worktree_entries().read_dir_utf8().into_iter().flatten().flatten();
        let linked: Vec<_> = entries.map(|entry| entry.into_path()).collect();
        let others = linked.iter().filter_map(|own| checkout_of(own));
        let checkouts = others.chain(self.main_checkout().map(Utf8Path::to_owned));
        Layout {
            checkouts: [self.root.clone()].into_iter().chain(checkouts).collect(),
            git_folders: [self.common.clone()].into_iter().chain(linked).collect(),
        }
    }
}

impl Layout {
    /// Where the submodule with this name and path may be.
    pub fn of_submodule(&self, name: &str, path: &Utf8Path) -> Self {
        let checkouts: Vec<_> = self.checkouts.iter().map(|checkout| checkout.join(path)).collect();
        let absorbed = self.git_folders.iter().map(|folder| folder.join("modules").join(name));
        let in_place = checkouts.iter().filter_map(|checkout| git_folder(checkout));
        let git_folders = absorbed.chain(in_place).filter(|folder| folder.join("objects").is_dir()).collect();
        Self { git_folders, checkouts }
    }
}

/// The git folder of the checkout whose top is `checkout`.
pub fn git_folder(checkout: &Utf8Path) -> Option<Utf8PathBuf> {
    let folder = named_git_folder(checkout).unwrap_or_else(|| checkout.join(".git"));
    folder.join("HEAD").symlink_metadata().ok()?;
    folder.canonicalize_utf8().ok()
}

/// What the checkout's `.git` names, if that is a file. It may not exist.
pub(super) fn named_git_folder(checkout: &Utf8Path) -> Option<Utf8PathBuf> {
    let file = checkout.join(".git");
    if !file.is_file() {
        return None;
    }
    Some(checkout.join(fs::read_to_string(file).ok()?.strip_prefix("gitdir:")?.trim()))
}

/// Where a linked worktree's git folder says that its checkout is. It may not exist.
pub(super) fn checkout_of(git_folder: &Utf8Path) -> Option<Utf8PathBuf> {
    let dot_git = git_folder.join(fs::read_to_string(git_folder.join("gitdir")).ok()?.trim_end());
    Some(real(dot_git.parent()?))
}
