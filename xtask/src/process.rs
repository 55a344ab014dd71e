//! Running helper programs.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};

pub trait Run {
    /// Runs to the end and returns stdout. A failure carries all that the program printed.
    fn run(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<String> {
        let program = self.get_program().display().to_string();
        let output = self.output().with_context(|| format!("cannot start {program}"))?;
        let stdout = String::from_utf8_lossy(&output.stdout);
        ensure!(
            output.status.success(),
            "{program} {:?} failed ({}):\n{stdout}{}",
            self.get_args().collect::<Vec<_>>(),
            output.status,
            String::from_utf8_lossy(&output.stderr),
        );
        Ok(stdout.into_owned())
    }
}

/// Copies files and folders, modes included, into `folder`.
pub fn copy_into(sources: &[Utf8PathBuf], folder: &Utf8Path) -> Result<()> {
    Command::new("cp").arg("-Rp").args(sources).arg(folder).run()?;
    Ok(())
}
