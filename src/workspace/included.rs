//! The ignored files that the user's `.worktreeinclude` lists, such as `.env`.

use std::path::Path;

use camino::{Utf8Path, Utf8PathBuf};

use super::caches::Cache;
use super::plain_git;
use super::repo::Repo;
use crate::model::campaign::WORKTREES;
use crate::model::problem::Problem;
use crate::sys::files;
use crate::text;

pub const LIST: &str = ".worktreeinclude";
const MAX_LIST_BYTES: u64 = 64 << 10;

#[derive(Default)]
pub struct Included {
    pub root: Utf8PathBuf,
    /// Relative to `root`, and sorted.
    paths: Vec<String>,
}

impl Included {
    pub fn list(repo: &Repo) -> Result<Self, Problem> {
        let (root, mut paths) = (repo.root.clone(), Vec::new());
        let list = files::read_as_typed(&root.join(LIST), LIST, MAX_LIST_BYTES)?.unwrap_or_default();
        let patterns: Vec<_> = patterns(&list).flat_map(|pattern| ["--exclude", pattern]).collect();
        if !patterns.is_empty() {
            let args = [&["ls-files", "-z", "--others", "--ignored"], &patterns[..]].concat();
            let listed = plain_git::at(&root).list(&args)?;
            paths = ignored_in(&root, listed.iter().filter(|path| is_worth_copying(&root, path)))?;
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
    paths: impl Iterator<Item = &'a String>,
) -> Result<Vec<String>, Problem> {
    // The prefix keeps git from reading a leading colon as pathspec magic.
    let input: String = paths.map(|path| format!("./{path}\0")).collect();
    if input.is_empty() {
        return Ok(Vec::new());
    }
    let found = plain_git::at(checkout).with_input(&input).ask(&["check-ignore", "-z", "--stdin"])?;
    let found = found.unwrap_or_default();
    Ok(found.split('\0').filter_map(|path| path.strip_prefix("./")).map(str::to_owned).collect())
}

/// Whether no parent of `path` is a link or a file. A link could send a secret anywhere.
pub fn can_hold(folder: &Utf8Path, path: &str) -> bool {
    let mut above = Utf8Path::new(path).ancestors().skip(1);
    above.all(|parent| folder.join(parent).symlink_metadata().ok().is_none_or(|found| found.is_dir()))
}

/// Skips build output and virtual environments, which would run the user's code and not the commit's.
fn is_worth_copying(root: &Utf8Path, path: &str) -> bool {
    !Utf8Path::new(path).starts_with(WORKTREES)
        && root.join(path).symlink_metadata().is_ok_and(|found| found.is_file() || found.is_symlink())
        && matches!(Cache::around(root.as_std_path(), path.as_ref()), None | Some((Cache::NodeModules, _)))
}
