//! Setting up the stand-in: a `bd` that keeps beads in a file and speaks any [`Dialect`].
//!
//! It exists for the releases that the tests cannot install. The program itself is
//! `src/bin/stand-in-bd`; what it shares with this module is the layout of `.beads`.

use std::fs;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::dialect::Dialect;
use crate::sandbox::Sandbox;
use crate::tracker::Tracker;
use crate::{build, cached};

pub const METADATA_FILE: &str = "metadata.json";
pub const STORE_FILE: &str = "store/beads.json";
pub const LOCK_FILE: &str = "store/lock";
/// How many milliseconds each query takes. Without this file, none is slowed or logged.
pub const PACE_FILE: &str = "store/pace";
/// One [`StoreCall`] to a line.
pub const CALLS_FILE: &str = "store/calls.jsonl";

/// About what an embedded store takes to start its engine, which it does for every query.
pub const EMBEDDED_QUERY: Duration = Duration::from_millis(300);

const GIT_HOOKS: [&str; 4] = ["pre-commit", "post-checkout", "post-merge", "pre-push"];

const PROGRAM: &str = "stand-in-bd";

/// The contents of [`METADATA_FILE`].
#[derive(Serialize, Deserialize)]
pub struct Metadata {
    pub dialect: Dialect,
    /// Where the real `bd` records whether its store is embedded.
    dolt_mode: String,
}

/// One process's turn at a slowed store.
#[derive(Debug, Serialize, Deserialize)]
pub struct StoreCall {
    /// The subcommand.
    pub verb: String,
    pub queries: u32,
    /// How long it kept every other process out.
    pub busy: Duration,
}

impl Tracker for Dialect {
    fn install(&self, root: &Utf8Path) -> Result<()> {
        let metadata = serde_json::to_string_pretty(&Metadata {
            dialect: *self,
            dolt_mode: if self.is_embedded() { "embedded" } else { "server" }.to_owned(),
        })?;
        let folder = root.join(".beads");
        fs::create_dir_all(folder.join("store"))?;
        for (name, contents) in [
            (".gitignore", "store/\nlast-touched\nredirect\n"),
            ("config.yaml", "issue-prefix: app\n"),
            (METADATA_FILE, &metadata),
            (STORE_FILE, "{}"),
            (LOCK_FILE, ""),
        ] {
            fs::write(folder.join(name), contents)?;
        }
        Ok(())
    }

    fn install_extras(&self, sandbox: &Sandbox) -> Result<()> {
        let hooks = sandbox.root.join(".beads/hooks");
        fs::create_dir(&hooks)?;
        for name in GIT_HOOKS {
            sandbox.write_script(&hooks.join(name), &format!("exec bd hooks run {name}"))?;
        }
        fs::write(sandbox.root.join("AGENTS.md"), "# Agent instructions\n\nTrack all work with `bd`.\n")?;
        fs::write(sandbox.root.join(".gitignore"), ".dolt/\n*.db\n")?;
        sandbox.git(&["config", "core.hooksPath", hooks.as_str()]).map(drop)
    }
}

/// The program, built on first use: cargo builds no dependency's programs for a test.
pub(crate) fn executable() -> Result<&'static Utf8Path> {
    // The whole workspace's features, so that the libraries built for the tests serve.
    static EXECUTABLE: LazyLock<Result<Utf8PathBuf>> = LazyLock::new(|| build(PROGRAM, &["--workspace"]));
    cached(&EXECUTABLE).map(Utf8PathBuf::as_path)
}
