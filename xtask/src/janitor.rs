//! Cleaning up after a process that may never run its destructors.
//!
//! A janitor is a shell that blocks on a pipe from this process. The kernel closes that pipe
//! however we end, `kill -9` included, and the shell then removes its folder.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use crate::cached;

/// A temporary folder that outlives neither this value nor this process.
pub struct Janitor {
    folder: Utf8PathBuf,
    shell: Child,
}

impl Janitor {
    /// Makes a folder in `parent`, and runs `script` there. The folder goes when the script
    /// ends, so the script must wait for the end of its standard input.
    pub fn start(
        parent: &Utf8Path,
        script: &str,
        configure: impl FnOnce(&mut Command, &Utf8Path),
    ) -> Result<Self> {
        let temporary = tempfile::Builder::new()
            .prefix("rig-")
            .tempdir_in(parent)
            .with_context(|| format!("cannot make a folder in {parent}"))?;
        let folder = Utf8PathBuf::try_from(temporary.path().canonicalize()?)?;

        let mut shell = Command::new("sh");
        shell
            .arg("-c")
            // Tests leave read-only folders behind.
            .arg(format!("{script}\nchmod -R u+rwx \"$0\"; rm -rf \"$0\""))
            .arg(&folder)
            .current_dir(&folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Out of reach of the Ctrl-C that ends us.
            .process_group(0);
        configure(&mut shell, &folder);
        let shell = shell.spawn().context("cannot start sh")?;
        let _ = temporary.keep();
        Ok(Self { folder, shell })
    }

    pub fn folder(&self) -> &Utf8Path {
        &self.folder
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        // `wait` closes the pipe first.
        let _ = self.shell.wait();
    }
}

/// The folder for this process's temporary files, by its canonical path.
pub fn run_folder() -> Result<&'static Utf8Path> {
    static JANITOR: LazyLock<Result<Janitor>> = LazyLock::new(|| {
        let parent = Utf8PathBuf::try_from(std::env::temp_dir())?;
        Janitor::start(&parent, "read -r _", |_, _| {})
    });
    cached(&JANITOR).map(Janitor::folder)
}
