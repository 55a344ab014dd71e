//! The caller's `PATH`.

use std::os::unix::fs::symlink;
use std::path::{self, Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use anyhow::Result;
use camino::Utf8PathBuf;

use crate::cached;
use crate::janitor::run_folder;

/// Programs that the rig supplies itself. The user's own may hold their data or their account.
const HIDDEN: [&str; 6] = ["bd", "claude", "codex", "copilot", "gemini", "opencode"];

/// The absolute path of `program`, which is a name on `PATH` or a path already.
pub fn find(program: &str) -> Option<Utf8PathBuf> {
    let found = if program.contains('/') {
        path::absolute(program).ok().filter(|path| path.is_file())
    } else {
        folders().iter().map(|folder| folder.join(program)).find(|path| path.is_file())
    };
    found?.try_into().ok()
}

/// Folders that offer every program on `PATH` but the [`HIDDEN`] ones.
pub fn without_hidden() -> Result<&'static [PathBuf]> {
    static FOLDERS: LazyLock<Result<Vec<PathBuf>>> =
        LazyLock::new(|| folders().into_iter().map(hide).collect());
    cached(&FOLDERS).map(Vec::as_slice)
}

/// Mirrors a folder that holds a hidden program rather than dropping it, since `git` may live there too.
fn hide(folder: PathBuf) -> Result<PathBuf> {
    if !HIDDEN.iter().any(|name| folder.join(name).exists()) {
        return Ok(folder);
    }
    let mirror = tempfile::tempdir_in(run_folder()?)?.keep();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if !HIDDEN.iter().any(|name| entry.file_name() == *name) {
            symlink(entry.path(), mirror.join(entry.file_name()))?;
        }
    }
    Ok(mirror)
}

fn folders() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).filter(|folder| Path::is_absolute(folder)).collect()
}
