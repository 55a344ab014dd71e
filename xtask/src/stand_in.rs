//! Setting up the stand-in: a `bd` that keeps beads in a file and speaks any [`Dialect`].
//!
//! It exists for the releases that the tests cannot install. The program itself is
//! `src/bin/stand-in-bd`; what it shares with this module is the layout of `.beads`.

use std::fs;
use std::sync::LazyLock;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::dialect::Dialect;
use crate::tracker::Tracker;
use crate::{build, cached};

pub const METADATA_FILE: &str = "metadata.json";
pub const STORE_FILE: &str = "store/beads.json";
pub const LOCK_FILE: &str = "store/lock";

const PROGRAM: &str = "stand-in-bd";

/// The contents of [`METADATA_FILE`].
#[derive(Serialize, Deserialize)]
pub struct Metadata {
    pub dialect: Dialect,
    /// Where the real `bd` records whether its store is embedded.
    dolt_mode: String,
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
}

/// The program, built on first use: cargo builds no dependency's programs for a test.
pub(crate) fn executable() -> Result<&'static Utf8Path> {
    // The whole workspace's features, so that the libraries built for the tests serve.
    static EXECUTABLE: LazyLock<Result<Utf8PathBuf>> = LazyLock::new(|| build(PROGRAM, &["--workspace"]));
    cached(&EXECUTABLE).map(Utf8PathBuf::as_path)
}
