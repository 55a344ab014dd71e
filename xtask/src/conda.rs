//! Installing programs from conda-forge.

use std::process::Command;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

use crate::{search_path, tools};

const INSTALLERS: [&str; 3] = ["micromamba", "mamba", "conda"];

const NO_INSTALLER: &str = "found no way to install from conda-forge. Put micromamba (https://mamba.readthedocs.io), \
                            mamba or conda on PATH, and the next run will install what it needs under target/";

/// Installs `packages` as the environment `name`, unless that is done, and returns its `bin`.
pub fn install(name: &str, packages: &[&str]) -> Result<Utf8PathBuf> {
    let prefix = tools::install(name, |prefix| {
        let mut conda =
            Command::new(INSTALLERS.into_iter().find_map(search_path::find).context(NO_INSTALLER)?);
        conda.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]);
        conda.args(["--prefix", prefix.as_str()]).args(packages);
        Ok(conda)
    })?;
    Ok(prefix.join("bin"))
}
