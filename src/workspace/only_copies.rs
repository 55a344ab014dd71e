//! What removing a campaign's worktree would lose, although `git status` shows nothing.

use std::path::Path;

use camino::{Utf8Path, Utf8PathBuf};
use walkdir::WalkDir;

use super::caches::Cache;
use super::included::Included;
use super::repo::Repo;
use super::worktree::campaign_worktree;
use super::{plain_git, tree};
use crate::git::Checkout;
use crate::git::layout::git_folder;
use crate::model::id::BeadId;
use crate::model::problem::Problem;
use crate::sys::files::{self, lossy};
use crate::text::json;

/// What `bd` leaves in any checkout that it is run in. A database is not among them.
const BD_LEFTOVERS: [&str; 8] = [
    ".beads.gate.lock",
    ".beads/*.lock",
    ".beads/.beads-credential-key",
    ".beads/.local_version",
    ".beads/dolt-server.*",
    ".beads/interactions.jsonl",
    ".beads/last-touched",
    ".beads/redirect",
];

/// Lists what git does not track, ignored or not, and a folder of such files as one.
pub const LIST_UNTRACKED: [&str; 5] = ["ls-files", "-z", "--others", "--directory", "--no-empty-directory"];

/// Some tests leave a file of a new name on every run.
const MAX_DISPOSABLE: usize = 1000;

/// Notes paths that `prepare` or a verifier has made. If the note is lost, a worktree is only kept for nothing.
pub fn note_disposable(repo: &Repo, made: impl IntoIterator<Item = String>) {
    let known = disposable(repo);
    let mut paths: Vec<_> = made.into_iter().filter(|path| !known.contains(path)).collect();
    if !paths.is_empty() {
        paths.extend(known);
        paths.truncate(MAX_DISPOSABLE);
        files::replace_unsynced(&repo.state_folder().join("disposable"), &json(&paths), None).ok();
    }
}

fn disposable(repo: &Repo) -> Vec<String> {
    files::read_note(&repo.state_folder().join("disposable")).unwrap_or_default()
}

/// The ignored files and hidden edits in the campaign's worktree that could not be had again, sorted
/// and relative to it. A submodule with commits that no remote has is named as `PATH/.git`.
pub fn find(repo: &Repo, id: &BeadId, checkout: &Checkout) -> Result<Vec<String>, Problem> {
    let Some((folder, own)) = campaign_worktree(repo, id) else { return Ok(Vec::new()) };
    let mut found = only_copies_in(checkout, &repo.common)?;
    let leftovers: Vec<_> = BD_LEFTOVERS.into_iter().flat_map(glob::Pattern::new).collect();
    found.retain(|path| !leftovers.iter().any(|pattern| pattern.matches(path.as_str())));
    if !found.is_empty() {
        let included = Included::list(repo)?;
        found.retain(|path| !included.is_copied(path.as_str(), &folder));
        let disposable = disposable(repo);
        found.retain(|path| {
            included.has(path.as_str()) || !disposable.iter().any(|made| path.starts_with(made))
        });
    }
    // A submodule that was removed from the worktree has left its commits behind.
    if found.is_empty() {
        let modules = module_folders(&own.join("modules"));
        found.extend(modules.filter(|module| has_unpushed_commits(module).unwrap_or(true)));
    }
    let mut found: Vec<String> = found.into_iter().map(Into::into).collect();
    found.sort();
    found.dedup();
    Ok(found)
}

fn only_copies_in(checkout: &Checkout, common: &Utf8Path) -> Result<Vec<Utf8PathBuf>, Problem> {
    let (Checkout { folder: checkout, ignored, .. }, mut found) = (checkout, Vec::new());
    for ignored in ignored.iter().map(|path| Utf8Path::new(path.trim_end_matches('/'))) {
        if Cache::around(checkout.as_std_path(), ignored.as_std_path()).is_none() {
            found.extend(files_outside_caches(checkout, ignored));
        }
    }

    let index = plain_git::at(checkout).bytes(&["ls-files", "-z", "-v", "--stage"])?;
    for (fields, path) in tree::entries(&index) {
        match fields {
            [_, "160000", ..] => found.extend(in_gitlink(checkout, &lossy(path), common)?),
            // Any other tag marks skip-worktree or assume-unchanged.
            [tag, _, blob, _] if tag != "H" && is_edited(checkout, &lossy(path), blob)? => {
                found.push(lossy(path))
            }
            _ => {}
        }
    }
    Ok(found)
}

fn in_gitlink(checkout: &Utf8Path, path: &Utf8Path, common: &Utf8Path) -> Result<Vec<Utf8PathBuf>, Problem> {
    let folder = checkout.join(path);
    if !git_folder(&folder).is_some_and(|own| own.starts_with(common)) {
        // Git never looks into a submodule that is not checked out, and must not obey a git folder of an agent's making.
        return Ok(if folder.exists() { files_outside_caches(checkout, path) } else { Vec::new() });
    }
    let mut found = only_copies_in(&plain_git::at(&folder).checkout_without_entering_submodules()?, common)?;
    if has_unpushed_commits(&folder)? {
        found.push(".git".into());
    }
    Ok(found.into_iter().map(|inner| path.join(inner)).collect())
}

fn has_unpushed_commits(repository: &Utf8Path) -> Result<bool, Problem> {
    let args = ["rev-list", "--max-count=1", "--exclude=refs/tags/*", "--all", "--not", "--remotes"];
    Ok(!plain_git::at(repository).run(&args)?.is_empty())
}

/// The git folders of submodules, at any depth.
fn module_folders(modules: &Utf8Path) -> impl Iterator<Item = Utf8PathBuf> + use<> {
    let walk = WalkDir::new(modules).into_iter().filter_entry(|entry| entry.file_type().is_dir());
    let folders = walk.flatten().map(|entry| lossy(entry.path()));
    folders.filter(|folder| folder.join("HEAD").is_file() && folder.join("objects").is_dir())
}

/// An unreadable path is listed too, since it may hold anything.
fn files_outside_caches(checkout: &Utf8Path, start: &Utf8Path) -> Vec<Utf8PathBuf> {
    let walk = WalkDir::new(checkout.join(start)).follow_root_links(false).into_iter();
    let paths =
        walk.filter_entry(|entry| Cache::at(entry.path()).is_none()).filter_map(|entry| match entry {
            Ok(entry) if entry.file_type().is_dir() => None,
            Ok(entry) => Some(entry.into_path()),
            Err(error) => Some(error.path().map_or(checkout.join(start).into(), Path::to_owned)),
        });
    paths.map(|path| lossy(path.strip_prefix(checkout).unwrap_or(&path))).collect()
}

fn is_edited(checkout: &Utf8Path, path: &Utf8Path, blob: &str) -> Result<bool, Problem> {
    match checkout.join(path).symlink_metadata() {
        // A sparse checkout hides the files that it leaves out.
        Err(_) => Ok(false),
        Ok(found) if !found.is_file() => Ok(true),
        Ok(_) => Ok(plain_git::at(checkout).run(&["hash-object", "--", path.as_str()])? != blob),
    }
}
