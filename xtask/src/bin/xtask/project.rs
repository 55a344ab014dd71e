//! A user's repository, as the demo and the benchmark find it.

use std::fs;
use std::ops::Deref;
use std::os::unix::fs::symlink;
use std::process::Command;

use anyhow::{Context, Result};
use camino::Utf8Path;
use xtask::{Rig, Run, Scratch};

pub const PRODUCT: &str = "pipeline-transition";

/// How a harness tells the product which session is calling.
pub const SESSION_VARIABLE: &str = "CLAUDE_CODE_SESSION_ID";

pub const MANIFEST_PATH: &str = "manifests/pipeline.yaml";
pub const MANIFEST: &str = include_str!("../../../../manifests/pipeline.yaml");

/// A throwaway repository with a real `bd`, the default manifest, and the product on its `PATH`.
pub struct Project(Scratch);

impl Project {
    pub fn new(rig: &Rig, product: &Utf8Path) -> Result<Self> {
        let project = Self(rig.scratch()?);
        symlink(product, project.bin().join(PRODUCT))?;
        project.write(MANIFEST_PATH, MANIFEST)?;
        project.commit("Add the manifest")?;
        Ok(project)
    }

    pub fn shell(&self, script: &str) -> Command {
        let mut shell = self.command("sh");
        shell.args(["-ec", script]);
        shell
    }

    /// Runs a script that must succeed, and returns what it printed.
    pub fn sh(&self, script: &str) -> Result<String> {
        self.shell(script).run()
    }

    pub fn commit(&self, message: &str) -> Result<()> {
        // Housekeeping would go on in the background, and compete with what is being timed.
        let commit = "git add --all; git -c maintenance.auto=false commit --quiet --message \"$0\"";
        self.shell(commit).arg(message).run().map(drop)
    }

    pub fn read(&self, path: &str) -> Result<String> {
        fs::read_to_string(self.root().join(path)).with_context(|| format!("cannot read {path}"))
    }

    /// Writes a file, and the folders that lead to it.
    pub fn write(&self, path: &str, text: &str) -> Result<()> {
        let file = self.root().join(path);
        file.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(&file, text))
            .with_context(|| format!("cannot write {path}"))
    }
}

impl Deref for Project {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.0
    }
}
