//! Building the workspace's programs.

use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use serde_json::Value;

use crate::janitor::run_folder;
use crate::process::{Run, copy_into};
use crate::workspace;

/// Builds `program`, and returns a copy of it that lasts as long as this process.
pub fn build(program: &str, flags: &[&str]) -> Result<Utf8PathBuf> {
    let messages = Command::new(env!("CARGO"))
        .current_dir(workspace())
        .args(["build", "--quiet", "--bin", program, "--message-format=json-render-diagnostics"])
        .args(flags)
        .stderr(Stdio::inherit())
        .run()?;
    let built = messages
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .find_map(|message| message["executable"].as_str().map(Utf8PathBuf::from))
        .with_context(|| format!("cargo did not say where it put {program}"))?;

    // Another build may replace the original while we are running it.
    let folder = run_folder()?;
    copy_into(&[built], folder)?;
    Ok(folder.join(program))
}
