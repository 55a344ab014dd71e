//! Installing programs from conda-forge.

use std::fs::{self, File};
use std::io::{self, Write};
use std::process::Command;

use anyhow::{Context, Result};
use camino::{Utf8PathBuf, absolute_utf8};

use super::setting;
use crate::process::Run;
use crate::{search_path, workspace};

const INSTALLERS: [&str; 3] = ["micromamba", "mamba", "conda"];

const NO_INSTALLER: &str = "\
found neither a bd that can make a store by itself, nor a way to install one. Do either:
  - install bd 1.0 or later (https://github.com/gastownhall/beads), on PATH or named by BD=...
  - put micromamba (https://mamba.readthedocs.io), mamba or conda on PATH, and this run will
    install bd and a database for it under target/";

/// Installs `packages` as the environment `name`, unless that is done, and returns its `bin`.
pub fn install(name: &str, packages: &[&str]) -> Result<Utf8PathBuf> {
    let tools = tools_folder()?;
    fs::create_dir_all(&tools).with_context(|| format!("cannot make {tools}"))?;
    let lock = File::create(tools.join(format!("{name}.lock")))?;
    lock.lock()?;

    // An environment cannot be built aside and renamed, as its files hold its path. So a marker
    // written last tells a whole one from one that was interrupted.
    let prefix = tools.join(name);
    let marker = prefix.join(".complete");
    if !marker.exists() {
        let installer = INSTALLERS.into_iter().find_map(search_path::find).context(NO_INSTALLER)?;
        // Not `eprintln!`, which the test harness would hold back during the wait.
        writeln!(io::stderr(), "Installing {} in {prefix}", packages.join(" and "))?;
        if prefix.exists() {
            fs::remove_dir_all(&prefix).with_context(|| format!("cannot remove {prefix}"))?;
        }
        Command::new(installer)
            .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"])
            .args(["--prefix", prefix.as_str()])
            .args(packages)
            // An installer that outlives us goes on holding the lock.
            .stdin(lock.try_clone()?)
            .run()?;
        File::create(marker)?;
    }
    Ok(prefix.join("bin"))
}

fn tools_folder() -> Result<Utf8PathBuf> {
    match setting("RIG_TOOLS") {
        Some(folder) => Ok(absolute_utf8(folder)?),
        None => Ok(workspace().join("target/rig")),
    }
}
