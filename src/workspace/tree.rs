//! The paths in a commit.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use camino::Utf8Path;

use super::plain_git;
use crate::git::Commit;
use crate::model::problem::Problem;
use crate::workspace::caches::Cache;

#[derive(Default)]
pub struct Tree {
    /// Includes symbolic links. Sorted.
    files: Vec<OsString>,
    folders: HashSet<OsString>,
    pub gitlinks: HashMap<PathBuf, Commit>,
}

impl Tree {
    pub fn read(git_folder: &Utf8Path, commit: &Commit) -> Result<Self, Problem> {
        let listed = plain_git::on(git_folder).bytes(&[
            "ls-tree",
            "-r",
            "-t",
            "-z",
            "--full-tree",
            commit.as_str(),
        ])?;
        let mut tree = Self::default();
        for (fields, path) in entries(&listed) {
            match fields {
                [_, "tree", ..] => drop(tree.folders.insert(path.into())),
                [_, "commit", id, _] => tree.gitlinks.extend(id.parse().ok().map(|id| (path.to_owned(), id))),
                _ => tree.files.push(path.into()),
            }
        }
        tree.files.sort();
        Ok(tree)
    }

    /// A name that is not UTF-8 is left out.
    pub fn files(&self) -> impl Iterator<Item = &Utf8Path> {
        self.files.iter().filter_map(|file| file.to_str().map(Utf8Path::new))
    }

    pub fn has(&self, path: &Path) -> bool {
        self.has_file(path) || self.folders.contains(path.as_os_str()) || self.gitlinks.contains_key(path)
    }

    fn has_file(&self, path: &Path) -> bool {
        self.files.binary_search_by(|file| file.as_os_str().cmp(path.as_os_str())).is_ok()
    }

    /// The top is among them.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.folders.iter().map(Path::new).chain([Path::new("")])
    }

    /// The caches that are directly in the tree's folders, below `top`.
    pub fn caches(&self, top: &Utf8Path) -> Vec<(PathBuf, Cache)> {
        let mut caches = Vec::new();
        // A link in a folder's place could lead to the user's own caches.
        let is_real = |path: &Path| path.canonicalize().is_ok_and(|real| real == path);
        for folder in self.folders() {
            for entry in top.as_std_path().join(folder).read_dir().into_iter().flatten().flatten() {
                if entry.file_type().is_ok_and(|kind| kind.is_dir())
                    && !self.has(&folder.join(entry.file_name()))
                    && let Some(cache) = Cache::at(&entry.path()).filter(|_| is_real(&entry.path()))
                {
                    caches.push((entry.path(), cache));
                }
            }
        }
        caches
    }
}

/// The fields and the path of each "FIELD FIELD…\tPATH\0" that git has listed. A missing field is empty.
pub fn entries(listed: &[u8]) -> impl Iterator<Item = ([&str; 4], &Path)> {
    listed.split(|byte| *byte == 0).filter_map(|entry| {
        let tab = memchr::memchr(b'\t', entry)?;
        let mut fields = str::from_utf8(&entry[..tab]).ok()?.split_ascii_whitespace();
        let fields = std::array::from_fn(|_| fields.next().unwrap_or_default());
        Some((fields, Path::new(OsStr::from_bytes(&entry[tab + 1..]))))
    })
}
