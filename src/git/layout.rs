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

/// What git is in the middle of on `branch`, in the checkout whose git folder this is.
pub fn operation_on(git_folder: &Utf8Path, branch: &str) -> Option<&'static str> {
    let names_it = |file: &str| {
        let text = fs::read_to_string(git_folder.join(file)).unwrap_or_default();
        text.trim().trim_start_matches("ref: ").trim_start_matches("refs/heads/") == branch
    };
    if names_it("rebase-merge/head-name") || names_it("rebase-apply/head-name") {
        return Some("rebase");
    }
    if names_it("BISECT_START") {
        return Some("bisect");
    }
    let marks = [
        ("MERGE_HEAD", "merge"),
        ("CHERRY_PICK_HEAD", "cherry-pick"),
        ("REVERT_HEAD", "revert"),
        ("sequencer", "cherry-pick or revert"),
        ("rebase-apply", "`git am` session"),
    ];
    let found = marks.into_iter().find(|(file, _)| git_folder.join(file).exists());
    found.filter(|_| names_it("HEAD")).map(|(_, operation)| operation)
}
