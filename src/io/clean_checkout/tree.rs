//! The paths in a commit, and removing all others from a folder.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use camino::Utf8Path;
use walkdir::WalkDir;

use super::caches::Cache;
use super::git;
use crate::model::id::Commit;
use crate::model::problem::Problem;

#[derive(Default)]
pub struct Tree {
    /// Includes symbolic links.
    files: HashSet<PathBuf>,
    folders: HashSet<PathBuf>,
    pub links: Vec<PathBuf>,
    pub gitlinks: HashMap<PathBuf, Commit>,
}

impl Tree {
    pub fn read(git_folder: &Utf8Path, commit: &Commit) -> Result<Self, Problem> {
        let listed =
            git::on(git_folder).bytes(&["ls-tree", "-r", "-t", "-z", "--full-tree", commit.as_str()])?;
        let mut tree = Self::default();
        for (fields, path) in entries(&listed) {
            let path = path.to_owned();
            match fields[..] {
                [_, "tree", _] => drop(tree.folders.insert(path)),
                [_, "commit", id] => tree.gitlinks.extend(id.to_owned().try_into().ok().map(|id| (path, id))),
                ["120000", ..] => {
                    tree.links.push(path.clone());
                    tree.files.insert(path);
                }
                _ => drop(tree.files.insert(path)),
            }
        }
        Ok(tree)
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(PathBuf::as_path)
    }

    pub fn has(&self, path: &Path) -> bool {
        self.files.contains(path) || self.folders.contains(path) || self.gitlinks.contains_key(path)
    }

    /// The caches that are directly in the tree's folders, below `top`.
    pub fn caches(&self, top: &Utf8Path) -> impl Iterator<Item = (PathBuf, Cache)> {
        let folders = self.folders.iter().map(PathBuf::as_path).chain([Path::new("")]);
        folders.flat_map(move |folder| {
            let entries = top.as_std_path().join(folder).read_dir().into_iter().flatten().flatten();
            entries
                .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
                .filter(|entry| !self.has(&folder.join(entry.file_name())))
                .filter_map(|entry| Some((entry.path(), Cache::at(&entry.path())?)))
        })
    }

    /// Deletes all but the tree's paths, `included`, `submodules`, and [its caches](Self::caches).
    pub fn remove_others(&self, top: &Utf8Path, included: &[String], submodules: &[&Path]) -> io::Result<()> {
        let included_files: HashSet<&Path> = included.iter().map(Path::new).collect();
        let included_folders: HashSet<&Path> =
            included_files.iter().flat_map(|file| file.ancestors().skip(1)).collect();
        let caches: HashSet<PathBuf> = self.caches(top).map(|(folder, _)| folder).collect();

        let mut walk = WalkDir::new(top).min_depth(1).into_iter();
        while let Some(entry) = walk.next() {
            let entry = entry?;
            let path = entry.path().strip_prefix(top).map_err(io::Error::other)?;
            if !entry.file_type().is_dir() {
                if !self.files.contains(path) && !included_files.contains(path) {
                    fs::remove_file(entry.path())?;
                }
            } else if submodules.contains(&path) {
                walk.skip_current_dir();
            } else if self.folders.contains(path) || included_folders.contains(path) {
                continue;
            } else if caches.contains(entry.path()) {
                walk.skip_current_dir();
            } else {
                walk.skip_current_dir();
                fs::remove_dir_all(entry.path())?;
            }
        }
        Ok(())
    }
}

/// The fields and the path of each "FIELD FIELD…\tPATH\0" that git has listed.
pub fn entries(listed: &[u8]) -> impl Iterator<Item = (Vec<&str>, &Path)> {
    listed.split(|byte| *byte == 0).filter_map(|entry| {
        let tab = entry.iter().position(|byte| *byte == b'\t')?;
        let fields = str::from_utf8(&entry[..tab]).ok()?.split(' ').collect();
        Some((fields, Path::new(OsStr::from_bytes(&entry[tab + 1..]))))
    })
}
