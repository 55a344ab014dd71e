//! Where the repository's checkouts and their git folders are. None of this starts git.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};

use super::{Repo, real};

/// Folders in which git may keep the repository's data, and the checkouts that go with them.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The common one comes first.
    pub git_folders: Vec<Utf8PathBuf>,
    pub checkouts: Vec<Utf8PathBuf>,
}

impl Repo {
    pub fn common_folder(&self) -> &Utf8Path {
        &self.common
    }

    /// The main checkout and every linked worktree, the user's own included.
    pub fn layout(&self) -> Layout {
        let entries = self.common.join("worktrees").read_dir_utf8().into_iter().flatten().flatten();
        let linked: Vec<_> = entries.map(|entry| entry.into_path()).collect();
        let dot_gits = linked
            .iter()
            .filter_map(|own| Some(real(&own.join(fs::read_to_string(own.join("gitdir")).ok()?.trim_end()))));
        let others = dot_gits.chain([self.common.clone()]).filter(|path| path.ends_with(".git"));
        let checkouts = others.filter_map(|dot_git| Some(dot_git.parent()?.to_owned()));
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
    super::git_folder(checkout)?.canonicalize_utf8().ok()
}
