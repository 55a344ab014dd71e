//! The ignored files that the user's `.worktreeinclude` lists, such as `.env`.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::Path;
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};

use super::caches::Cache;
use super::git;
use crate::io::isolation;
use crate::io::repo::{Repo, files, real};
use crate::model::campaign::WORKTREES;
use crate::model::problem::Problem;
use crate::text;

pub const LIST: &str = ".worktreeinclude";
const MAX_LIST_BYTES: u64 = 64 << 10;
/// A longer file is data, and not settings.
const MAX_REDIRECTED_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub struct Included {
    root: Utf8PathBuf,
    /// Relative to `root`, and sorted.
    paths: Vec<String>,
}

impl Repo {
    pub fn included_paths(&self) -> Result<HashSet<String>, Problem> {
        Ok(Included::list(self)?.paths.into_iter().collect())
    }
}

impl Included {
    pub fn list(repo: &Repo) -> Result<Self, Problem> {
        let (root, mut paths) = (repo.root.clone(), Vec::new());
        let list = files::read_as_typed(&root.join(LIST), LIST, MAX_LIST_BYTES)?.unwrap_or_default();
        let patterns: Vec<_> = patterns(&list).flat_map(|pattern| ["--exclude", pattern]).collect();
        if !patterns.is_empty() {
            let args = [&["ls-files", "-z", "--others", "--ignored"], &patterns[..]].concat();
            let listed = git::at(&root).run(&args)?;
            paths = ignored_in(
                &root,
                listed.split_terminator('\0').filter(|path| is_worth_copying(&root, path)),
            )?;
            paths.sort();
        }
        Ok(Self { root, paths })
    }

    pub fn has(&self, path: &str) -> bool {
        self.paths.binary_search_by(|other| other.as_str().cmp(path)).is_ok()
    }

    /// Whether any of the files is in `folder`, which is relative.
    pub fn has_any_in(&self, folder: &Path) -> bool {
        self.paths.iter().any(|path| Path::new(path).starts_with(folder))
    }

    pub fn paths(&self) -> &[String] {
        &self.paths
    }

    /// Whether `path` in `folder` is an up-to-date copy of an included file.
    pub fn is_copied(&self, path: &str, folder: &Utf8Path) -> bool {
        if !self.has(path) {
            return false;
        }
        let copy = folder.join(path);
        match (self.link_target(path, folder), copy.symlink_metadata()) {
            (Some(target), _) => copy.read_link_utf8().is_ok_and(|found| found == target),
            (None, Ok(found)) => match self.redirected(path, folder) {
                _ if !found.is_file() => false,
                Some(text) => fs::read(&copy).is_ok_and(|found| found == text.as_bytes()),
                None => have_same_content(&self.root.join(path), &copy).unwrap_or(false),
            },
            (None, Err(_)) => false,
        }
    }

    /// Makes `path` in `folder` a copy, in one step. One that is already a copy is not touched.
    pub fn copy(&self, path: &str, folder: &Utf8Path) -> Result<(), Problem> {
        if !has_room(folder, path) || self.is_copied(path, folder) {
            return Ok(());
        }
        let copy = folder.join(path);
        let draft = Utf8PathBuf::from(format!("{copy}.copying"));
        let write = || -> io::Result<()> {
            fs::create_dir_all(files::folder_of(&copy))?;
            files::unlink(&draft)?;
            if let Some(target) = self.link_target(path, folder) {
                symlink(target, &draft)?;
            } else if let Some(text) = self.redirected(path, folder) {
                let mode = self.root.join(path).metadata()?.mode();
                File::options()
                    .write(true)
                    .create_new(true)
                    .mode(mode)
                    .open(&draft)?
                    .write_all(text.as_bytes())?;
            } else {
                fs::copy(self.root.join(path), &draft)?;
                // Some systems copy the time too, and a build would then miss the change.
                File::open(&draft)?.set_modified(SystemTime::now())?;
            }
            fs::rename(&draft, &copy)
        };
        write().map_err(|error| Problem::io("copy", path, &error))
    }

    /// The text for the copy of a file that names the user's checkout, as `APP_ROOT` in a `.env` may.
    fn redirected(&self, path: &str, folder: &Utf8Path) -> Option<String> {
        let text = files::read_as_typed(&self.root.join(path), path, MAX_REDIRECTED_BYTES).ok()??;
        isolation::redirect(&text, &self.root, folder)
    }

    /// The target for the copy of a link. One into the user's checkout is redirected into `folder`.
    fn link_target(&self, path: &str, folder: &Utf8Path) -> Option<Utf8PathBuf> {
        let link = self.root.join(path);
        let target = link.read_link_utf8().ok()?;
        let reached = real(&link);
        Some(match reached.strip_prefix(&self.root) {
            Ok(_) if target.is_relative() => target,
            Ok(inside) => folder.join(inside),
            Err(_) => reached,
        })
    }
}

/// The patterns of a list in the syntax of `.gitignore`, whatever its line ends are.
fn patterns(list: &str) -> impl Iterator<Item = &str> {
    let lines = text::lines(list.trim_start_matches(text::BOM)).map(|(_, line)| line);
    let trimmed = lines.map(|line| if line.ends_with("\\ ") { line } else { line.trim_end() });
    trimmed.filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// Those of `paths` that git ignores, and does not track, in `checkout`.
pub fn ignored_in<'a>(
    checkout: &Utf8Path,
    paths: impl Iterator<Item = &'a str>,
) -> Result<Vec<String>, Problem> {
    check_ignore(checkout, "--index", paths)
}

pub fn check_ignore<'a>(
    checkout: &Utf8Path,
    index_flag: &str,
    paths: impl Iterator<Item = &'a str>,
) -> Result<Vec<String>, Problem> {
    // The prefix keeps git from reading a leading colon as pathspec magic.
    let input: String = paths.map(|path| format!("./{path}\0")).collect();
    if input.is_empty() {
        return Ok(Vec::new());
    }
    let ignored = git::at(checkout)
        .with_input(&input)
        .ask(&["check-ignore", index_flag, "-z", "--stdin"])?
        .unwrap_or_default();
    Ok(ignored.split_terminator('\0').filter_map(|path| path.strip_prefix("./")).map(str::to_owned).collect())
}

/// Whether no parent of `path` is a link or a file. A link could send a secret anywhere.
pub fn has_room(folder: &Utf8Path, path: &str) -> bool {
    let mut above = Utf8Path::new(path).ancestors().skip(1);
    above.all(|parent| folder.join(parent).symlink_metadata().ok().is_none_or(|found| found.is_dir()))
}

/// Skips build output and virtual environments, which would run the user's code and not the commit's.
fn is_worth_copying(root: &Utf8Path, path: &str) -> bool {
    !Utf8Path::new(path).starts_with(WORKTREES)
        && root.join(path).symlink_metadata().is_ok_and(|found| found.is_file() || found.is_symlink())
        && matches!(Cache::around(root.as_std_path(), path.as_ref()), None | Some((Cache::NodeModules, _)))
}

fn have_same_content(first: &Utf8Path, second: &Utf8Path) -> io::Result<bool> {
    let (mut first, mut second) = (BufReader::new(File::open(first)?), BufReader::new(File::open(second)?));
    loop {
        let (left, right) = (first.fill_buf()?, second.fill_buf()?);
        let count = left.len().min(right.len());
        if count == 0 || left[..count] != right[..count] {
            return Ok(left.is_empty() && right.is_empty());
        }
        first.consume(count);
        second.consume(count);
    }
}
