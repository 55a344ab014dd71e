//! What a scratch repository needs from its tracker.

use std::fs;

use anyhow::Result;
use camino::Utf8Path;

use crate::process::{Run, copy_into};
use crate::sandbox::Sandbox;

pub trait Tracker: Send + Sync {
    /// Gives the repository at `root` its `.beads` folder.
    fn install(&self, root: &Utf8Path) -> Result<()>;

    /// Makes `clone` use the same beads as `root`. A store that lives inside `.beads` cannot
    /// be reached from elsewhere, except by sending `bd` to that very folder.
    fn share(&self, root: &Utf8Path, clone: &Utf8Path) -> Result<()> {
        Ok(fs::write(clone.join(".beads/redirect"), root.join(".beads").as_str())?)
    }
}

/// The result of one `bd init`, kept because copying it is far quicker than making it.
pub struct Template(Sandbox);

impl Template {
    pub fn init(bd: &Utf8Path, flags: &[String]) -> Result<Self> {
        let sandbox = Sandbox::new(Some(bd))?;
        sandbox.command("bd").args(["init", "--quiet", "--skip-hooks", "--prefix=app"]).args(flags).run()?;
        Ok(Self(sandbox))
    }
}

impl Tracker for Template {
    fn install(&self, root: &Utf8Path) -> Result<()> {
        copy_into(&self.0.root.join(".beads"), root)
    }
}
