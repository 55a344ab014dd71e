//! Where the repository's checkouts and their git folders are. None of this starts git.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};

use crate::sys::files::real;

/// Folders in which git may keep the repository's data, and the checkouts that go with them.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The common one comes first.
    pub git_folders: Vec<Utf8PathBuf>,
    pub checkouts: Vec<Utf8PathBuf>,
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
pub fn named_git_folder(checkout: &Utf8Path) -> Option<Utf8PathBuf> {
    let file = checkout.join(".git");
    if !file.is_file() {
        return None;
    }
    Some(checkout.join(fs::read_to_string(file).ok()?.strip_prefix("gitdir:")?.trim()))
}

/// Where a linked worktree's git folder says that its checkout is. It may not exist.
pub fn checkout_of(git_folder: &Utf8Path) -> Option<Utf8PathBuf> {
    let dot_git = git_folder.join(fs::read_to_string(git_folder.join("gitdir")).ok()?.trim_end());
    Some(real(dot_git.parent()?))
}
