//! Which files commits have changed.

use std::collections::{BTreeSet, HashSet};

use super::commit::Commit;
use super::{Error, Git};
use crate::sys::files::folder_of;

/// `git log`, for the names of files and nothing that the user's settings add.
const FILE_LOG: [&str; 5] = ["log", "-z", "--name-only", "--no-renames", "--no-show-signature"];

impl Git<'_> {
    /// Each side is a commit or a tree.
    pub fn changed(self, old: impl AsRef<str>, new: impl AsRef<str>) -> Result<Vec<ChangedPath>, Error> {
        let (old, new) = (old.as_ref(), new.as_ref());
        if old == new {
            return Ok(Vec::new());
        }
        let fields = self.remembered().diff(old, new, &["--raw", "--ignore-submodules=none"])?;
        let entry = |mode: &str, id: &str| {
            (mode != "000000").then(|| Entry { mode: mode.to_owned(), id: id.to_owned() })
        };
        let changed = |[change, path]: &[String; 2]| {
            let words: Vec<&str> = change.trim_start_matches(':').split(' ').collect();
            let [old_mode, new_mode, old_id, new_id, _] = words[..] else { return None };
            Some(ChangedPath {
                path: path.clone(),
                old: entry(old_mode, old_id),
                new: entry(new_mode, new_id),
            })
        };
        Ok(fields.as_chunks().0.iter().filter_map(changed).collect())
    }

    /// The lines that `new` has gained, in any file, binary or not.
    pub fn added_text(self, old: &Commit, new: &Commit) -> Result<String, Error> {
        let patch = self.diff(old.as_str(), new.as_str(), &["--patch", "--text", "--unified=0"])?.join("\0");
        Ok(patch.split_inclusive('\n').filter_map(|line| line.strip_prefix('+')).collect())
    }

    /// The old and the new path of each file that has moved.
    pub fn renames(self, old: &Commit, new: &Commit) -> Result<Vec<(String, String)>, Error> {
        let fields = self.diff(old.as_str(), new.as_str(), &["--name-status", "-M", "--diff-filter=R"])?;
        Ok(fields.as_chunks().0.iter().map(|[_, from, to]| (from.clone(), to.clone())).collect())
    }

    pub fn diffstat(self, old: &Commit, new: &Commit) -> Result<Vec<ChangedFile>, Error> {
        let listed = self.diff(old.as_str(), new.as_str(), &["--numstat"])?;
        let file = |entry: &String| {
            let (added, rest) = entry.split_once('\t')?;
            let (removed, path) = rest.split_once('\t')?;
            Some(ChangedFile {
                path: path.to_owned(),
                added: added.parse().ok(),
                removed: removed.parse().ok(),
            })
        };
        Ok(listed.iter().filter_map(file).collect())
    }

    fn diff(self, old: &str, new: &str, options: &[&str]) -> Result<Vec<String>, Error> {
        self.list(&[&["diff-tree", "-r", "-z", "--no-renames"], options, &[old, new]].concat())
    }

    /// The paths that commits on `branch` have written since `time`, leaving out those that `other` has.
    pub fn written_since(self, branch: &str, other: &Commit, time: &str) -> Result<Vec<String>, Error> {
        let (since, branch) = (format!("--since={time}"), format!("refs/heads/{branch}"));
        let listed = self
            .run(&[&FILE_LOG[..], &["--format=", &since, &branch, "--not", other.as_str(), "--"]].concat())?;
        let paths: BTreeSet<&str> = listed.split('\0').filter(|path| !path.is_empty()).collect();
        Ok(paths.into_iter().map(str::to_owned).collect())
    }

    /// Those of `paths` that this branch has ever held.
    pub fn ever_committed(self, paths: &HashSet<String>) -> Result<HashSet<String>, Error> {
        if paths.is_empty() || self.commit("HEAD")?.is_none() {
            return Ok(HashSet::new());
        }
        // Git compares each path with each pattern, so ask about the few folders.
        let folders: BTreeSet<String> =
            paths.iter().map(|it| format!(":(literal){}", folder_of(it.as_ref()))).collect();
        let folders: Vec<&str> = folders.iter().map(String::as_str).collect();
        let options = ["--format=", "--full-history", "--root", "--diff-filter=A", "HEAD", "--"];
        let listed = self.run(&[&FILE_LOG[..], &options, &folders].concat())?;
        Ok(listed.split('\0').filter(|path| paths.contains(*path)).map(str::to_owned).collect())
    }

    /// Whether a commit on this branch has added or removed a line of `path` that matches `pattern`, in any case.
    pub fn ever_had_line(self, path: &str, pattern: &str) -> Result<bool, Error> {
        let log = ["--literal-pathspecs", "log", "-1", "--format=%H", "--no-show-signature", "-i"];
        Ok(!self.run(&[&log[..], &["-G", pattern, "HEAD", "--", path]].concat())?.is_empty())
    }
}

/// A path at which two commits differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedPath {
    pub path: String,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl ChangedPath {
    pub fn is_new(&self) -> bool {
        self.old.is_none()
    }
}

/// What a tree has at a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub mode: String,
    pub id: String,
}

impl Entry {
    pub fn is_file(&self) -> bool {
        self.mode.starts_with("100")
    }

    /// Whether it names a commit of another repository.
    pub fn is_gitlink(&self) -> bool {
        self.mode == "160000"
    }
}

/// One line of a diffstat. A binary file has no counts.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct ChangedFile {
    pub path: String,
    pub added: Option<u64>,
    pub removed: Option<u64>,
}
