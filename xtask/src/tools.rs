//! The folder of installed programs.

use std::fs::{self, File};
use std::io::{self, Write};
use std::process::Command;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf, absolute_utf8};

use crate::process::Run;
use crate::{conda, search_path, setting, workspace};

/// Returns the folder `name`, after filling it with the command from `installer` unless that is done.
pub fn install(name: &str, installer: impl FnOnce(&Utf8Path) -> Result<Command>) -> Result<Utf8PathBuf> {
    let tools = match setting("RIG_TOOLS") {
        Some(folder) => absolute_utf8(folder)?,
        None => workspace().join("target/rig"),
    };
    fs::create_dir_all(&tools).with_context(|| format!("cannot make {tools}"))?;
    let lock = File::create(tools.join(format!("{name}.lock")))?;
    lock.lock()?;

    // A conda environment cannot be built aside and renamed, as its files hold its path. So a
    // marker written last tells a whole folder from one that was interrupted.
    let prefix = tools.join(name);
    let marker = prefix.join(".complete");
    if !marker.exists() {
        let mut installer = installer(&prefix)?;
        // Not `eprintln!`, which the test harness would hold back during the wait.
        writeln!(io::stderr(), "Installing {name} in {tools}")?;
        if prefix.exists() {
            fs::remove_dir_all(&prefix).with_context(|| format!("cannot remove {prefix}"))?;
        }
        // An installer that outlives us goes on holding the lock.
        installer.stdin(lock.try_clone()?).run()?;
        File::create(marker)?;
    }
    Ok(prefix)
}

/// The `hyperfine` on `PATH`, or conda-forge's if that is missing or too old to have `--input`.
pub fn hyperfine() -> Result<Utf8PathBuf> {
    if let Some(found) = search_path::find("hyperfine")
        && Command::new(&found).arg("--help").run()?.contains("--input")
    {
        return Ok(found);
    }
    let bin =
        conda::install("hyperfine-1.20.0", &["hyperfine=1.20.0"]).context("cannot install hyperfine")?;
    Ok(bin.join("hyperfine"))
}

/// A folder of the wheels that a small Python project needs, for pip to install from with no network.
pub fn wheels() -> Result<Utf8PathBuf> {
    install("wheels-pytest-8.4.2", |folder| {
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "download", "--dest", folder.as_str(), "setuptools==80.9.0", "pytest==8.4.2"]);
        // uv locks for Windows too.
        pip.arg("colorama==0.4.6");
        Ok(pip)
    })
}

/// The folder that has the programs of a package of conda-forge, such as `uv`.
pub fn tool(package: &str) -> Result<Utf8PathBuf> {
    conda::install(package, &[package]).with_context(|| format!("cannot install {package}"))
}

/// The archive of a small package of npm's registry.
pub fn npm_package(name: &str, version: &str) -> Result<Utf8PathBuf> {
    let folder = install(&format!("npm-{name}-{version}"), |folder| {
        let mut pack = Command::new("sh");
        pack.args([
            "-ec",
            r#"mkdir "$0"; cd "$0"; npm pack "$1""#,
            folder.as_str(),
            &format!("{name}@{version}"),
        ]);
        Ok(pack)
    })?;
    Ok(folder.join(format!("{name}-{version}.tgz")))
}

/// The archive of a small crate of crates.io.
pub fn crate_archive(name: &str, version: &str) -> Result<Utf8PathBuf> {
    let folder = install(&format!("crate-{name}-{version}"), |folder| {
        let script = r#"mkdir "$0"; cd /; "$1" info "$2@$3"; cp "${CARGO_HOME:-$HOME/.cargo}"/registry/cache/*/"$2-$3.crate" "$0""#;
        let mut fetch = Command::new("sh");
        fetch.args(["-ec", script, folder.as_str(), env!("CARGO"), name, version]);
        Ok(fetch)
    })?;
    Ok(folder.join(format!("{name}-{version}.crate")))
}
