//! The files that `prepare` has made in a worktree, and that git does not ignore. They are no one's work.

use std::collections::BTreeMap;
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};

use crate::PROGRAM;
use crate::model::digest::Digest;
use crate::sys::files;
use crate::text::json;

/// Adds `paths` to the note, as they are now.
pub fn note(git_folder: &Utf8Path, folder: &Utf8Path, paths: &[String]) -> io::Result<()> {
    let mut noted = read(git_folder);
    noted.extend(paths.iter().filter_map(|path| Some((path.clone(), digest(&folder.join(path))?))));
    if noted.is_empty() { Ok(()) } else { files::write_unsynced(&file(git_folder), &json(&noted)) }
}

/// Those that are still as `prepare` left them.
pub fn unchanged(git_folder: &Utf8Path, folder: &Utf8Path) -> Vec<String> {
    let noted = read(git_folder).into_iter();
    noted
        .filter(|(path, then)| digest(&folder.join(path)).as_ref() == Some(then))
        .map(|(path, _)| path)
        .collect()
}

/// Holds the recipe of the last preparation that succeeded.
pub fn recipe_file(git_folder: &Utf8Path) -> Utf8PathBuf {
    git_folder.join(format!("{PROGRAM}-prepared"))
}

/// It is in the worktree's git folder, so it is removed with that.
fn file(git_folder: &Utf8Path) -> Utf8PathBuf {
    git_folder.join(format!("{PROGRAM}-made"))
}

fn read(git_folder: &Utf8Path) -> BTreeMap<String, Digest> {
    files::read_note(&file(git_folder)).unwrap_or_default()
}

fn digest(file: &Utf8Path) -> Option<Digest> {
    if let Ok(target) = file.read_link() {
        return Some(Digest::of(&target.to_string_lossy()));
    }
    // Reading a pipe would wait for ever.
    let bytes = if file.is_file() { fs::read(file).ok()? } else { return None };
    Some(Digest::of(&String::from_utf8_lossy(&bytes)))
}
