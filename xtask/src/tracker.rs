//! What a scratch repository needs from its tracker.

use std::fs;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use crate::process::{Run, copy_into};
use crate::sandbox::Sandbox;

pub trait Tracker: Send + Sync {
    /// Gives the repository at `root` its `.beads` folder, without git hooks.
    fn install(&self, root: &Utf8Path) -> Result<()>;

    /// Adds the rest of what a plain `bd init` leaves: git hooks, `AGENTS.md` and so on.
    fn install_extras(&self, sandbox: &Sandbox) -> Result<()>;

    /// Every bead, as text that changes only when a bead does.
    fn dump(&self, sandbox: &Sandbox) -> Result<String> {
        sandbox.command(sandbox.bd.as_ref().context("there is no bd")?).arg("export").run()
    }

    /// The loopback port of its server, if it has one.
    fn port(&self) -> Option<u16> {
        None
    }

    /// Makes `clone` use the same beads as `root`. A store that lives inside `.beads` cannot
    /// be reached from elsewhere, except by sending `bd` to that very folder.
    fn share(&self, root: &Utf8Path, clone: &Utf8Path) -> Result<()> {
        Ok(fs::write(clone.join(".beads/redirect"), root.join(".beads").as_str())?)
    }
}

/// The result of one plain `bd init`, kept because copying it is far quicker than making it.
pub struct Template(Sandbox);

impl Template {
    pub fn init(bd: &Utf8Path, flags: &[String]) -> Result<Self> {
        let sandbox = Sandbox::new(Some(bd))?;
        sandbox.command("bd").args(["init", "--quiet", "--prefix=app"]).args(flags).run()?;
        Ok(Self(sandbox))
    }
}

impl Tracker for Template {
    fn install(&self, root: &Utf8Path) -> Result<()> {
        let beads = root.join(".beads");
        fs::create_dir_all(&beads)?;
        copy_into(&entries_except(&self.0.root.join(".beads"), &["hooks"])?, &beads)
    }

    fn install_extras(&self, sandbox: &Sandbox) -> Result<()> {
        let (from, to) = (&self.0.root, &sandbox.root);
        copy_into(&entries_except(from, &[".beads", ".git"])?, to)?;
        copy_into(&[from.join(".beads/hooks")], &to.join(".beads"))?;
        let hooks = self.0.git(&["config", "core.hooksPath"])?.replace(from.as_str(), to.as_str());
        sandbox.git(&["config", "core.hooksPath", hooks.trim_end()]).map(drop)
    }
}

fn entries_except(folder: &Utf8Path, names: &[&str]) -> Result<Vec<Utf8PathBuf>> {
    let mut paths = Vec::new();
    for entry in folder.read_dir_utf8()? {
        let entry = entry?;
        if !names.contains(&entry.file_name()) {
            paths.push(entry.into_path());
        }
    }
    Ok(paths)
}
