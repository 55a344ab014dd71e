//! The paths in a commit, and removing all others from a folder.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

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
    pub links: Vec<PathBuf>,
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
                [mode, ..] => {
                    tree.links.extend((mode == "120000").then(|| path.to_owned()));
                    tree.files.push(path.into());
                }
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

    /// The caches that are directly in the tree's folders, below `top`.
    pub fn caches(&self, top: &Utf8Path) -> Vec<PathBuf> {
        let folders = self.folders.iter().map(Path::new).chain([Path::new("")]);
        let in_folder = |folder: &'_ Path| {
            let entries = top.as_std_path().join(folder).read_dir().into_iter().flatten().flatten();
            let inner = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            let others = inner.filter(|entry| !self.has(&folder.join(entry.file_name())));
            others.map(|entry| entry.path()).filter(|path| Cache::at(path).is_some()).collect::<Vec<_>>()
        };
        folders.flat_map(in_folder).collect()
    }

    /// Deletes all but the tree's paths, `included`, `submodules` and [its caches](Self::caches), and gives those.
    pub fn remove_others(
        &self,
        top: &Utf8Path,
        included: &[String],
        submodules: &[&Path],
    ) -> io::Result<Vec<PathBuf>> {
        let included_files: HashSet<&Path> = included.iter().map(Path::new).collect();
        let included_folders: HashSet<&Path> =
            included_files.iter().flat_map(|file| file.ancestors().skip(1)).collect();

        let (mut caches, mut folders) = (Vec::new(), vec![PathBuf::new()]);
        while let Some(folder) = folders.pop() {
            let is_committed = folder.as_os_str().is_empty() || self.folders.contains(folder.as_os_str());
            for entry in top.as_std_path().join(&folder).read_dir()? {
                let entry = entry?;
                let path = folder.join(entry.file_name());
                if !entry.file_type()?.is_dir() {
                    if !self.has_file(&path) && !included_files.contains(&*path) {
                        fs::remove_file(entry.path())?;
                    }
                } else if submodules.contains(&&*path) {
                    continue;
                } else if self.folders.contains(path.as_os_str()) || included_folders.contains(&*path) {
                    folders.push(path);
                } else if is_committed && !self.has(&path) && Cache::at(&entry.path()).is_some() {
                    caches.push(entry.path());
                } else {
                    fs::remove_dir_all(entry.path())?;
                }
            }
        }
        Ok(caches)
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
