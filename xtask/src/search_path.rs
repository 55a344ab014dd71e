//! The caller's `PATH`.

use std::os::unix::fs::symlink;
use std::path::{self, Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use anyhow::Result;
use camino::Utf8PathBuf;

use crate::cached;
use crate::janitor::run_folder;

/// The absolute path of `program`, which is a name on `PATH` or a path already.
pub fn find(program: &str) -> Option<Utf8PathBuf> {
    let found = if program.contains('/') {
        path::absolute(program).ok().filter(|path| path.is_file())
    } else {
        folders().iter().map(|folder| folder.join(program)).find(|path| path.is_file())
    };
    found?.try_into().ok()
}

/// Folders that offer every program on `PATH` but `bd`.
pub fn without_bd() -> Result<&'static [PathBuf]> {
    static FOLDERS: LazyLock<Result<Vec<PathBuf>>> =
        LazyLock::new(|| folders().into_iter().map(hide_bd).collect());
    cached(&FOLDERS).map(Vec::as_slice)
}

/// Mirrors a folder that holds `bd` rather than dropping it, since `git` may live there too.
fn hide_bd(folder: PathBuf) -> Result<PathBuf> {
    if !folder.join("bd").exists() {
        return Ok(folder);
    }
    let mirror = tempfile::tempdir_in(run_folder()?)?.keep();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name() != "bd" {
            symlink(entry.path(), mirror.join(entry.file_name()))?;
        }
    }
    Ok(mirror)
}

fn folders() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).filter(|folder| Path::is_absolute(folder)).collect()
}
