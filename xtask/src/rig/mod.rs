//! A real `bd`, with whatever it needs to keep beads.

mod mysql;
mod pool;
mod relay;

use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use self::pool::Pool;
use crate::dialect::Dialect;
use crate::process::Run;
use crate::sandbox::Sandbox;
use crate::scratch::Scratch;
use crate::tracker::{Template, Tracker};
use crate::{conda, search_path, setting, stand_in};

const NO_BD: &str = "cannot install bd. With bd 1.0 or later (https://github.com/gastownhall/beads) on PATH, \
                     or named by BD=..., nothing needs installing";

/// The newest release that conda-forge offers.
const DEFAULT_RELEASE: &str = "0.62.0";

/// The first major and minor version with a database built in.
const FIRST_EMBEDDED: (u32, u32) = (0, 63);

/// These take a third off the processor time of a run of `bd`, and change none of its answers.
const QUICK_BD: [(&str, &str); 4] =
    [("GOGC", "off"), ("GOMAXPROCS", "1"), ("BEADS_ACTOR", "Test"), ("BD_BACKUP_ENABLED", "false")];

/// Makes repositories that have a real tracker.
pub struct Rig {
    bd: Utf8PathBuf,
    store: Store,
    /// Added to each repository's environment.
    env: &'static [(&'static str, &'static str)],
}

enum Store {
    Embedded(Arc<Template>),
    Server(Arc<Pool>),
    StandIn(Dialect),
}

impl Rig {
    /// The rig that all tests in this process share, started on first use.
    ///
    /// # Panics
    ///
    /// If it cannot be started.
    pub fn shared() -> &'static Self {
        static RIG: LazyLock<Result<Rig>> = LazyLock::new(|| Ok(Rig { env: &QUICK_BD, ..Rig::start()? }));
        RIG.as_ref().unwrap_or_else(|error| panic!("{error:#}"))
    }

    /// Finds or installs a `bd`, and starts a server if it needs one. The server stops once the
    /// rig and its repositories are dropped, or when this process ends.
    pub fn start() -> Result<Self> {
        if let Some(version) = setting("BD_STAND_IN") {
            let known = || format!("BD_STAND_IN must be one of {:?}", Dialect::ALL.map(Dialect::version));
            let dialect = Dialect::of_version(&version).with_context(known)?;
            return Ok(Self {
                bd: stand_in::executable()?.to_owned(),
                store: Store::StandIn(dialect),
                env: &[],
            });
        }
        if let Some(release) = setting("BD_VERSION") {
            return Self::with_release(&release);
        }
        if let Some(name) = setting("BD") {
            let bd = search_path::find(&name).with_context(|| format!("BD={name} is no program"))?;
            return if has_embedded_store(&bd)? { Self::embedded(bd) } else { Self::served(bd) };
        }
        if let Some(bd) = search_path::find("bd")
            && has_embedded_store(&bd).unwrap_or(false)
        {
            match Self::embedded(bd) {
                Ok(rig) => return Ok(rig),
                Err(error) => eprintln!("Passing over the bd on PATH: {error:#}"),
            }
        }
        Self::with_release(DEFAULT_RELEASE)
    }

    /// A new repository with an empty tracker that no other repository sees. It has no git hooks.
    pub fn scratch(&self) -> Result<Scratch> {
        Ok(Scratch::with_tracker(&self.bd, self.tracker()?)?.with_env(self.env))
    }

    /// The same, with all that a plain `bd init` writes. Its git hooks start `bd` at every commit,
    /// checkout, merge and push, which makes those slower.
    pub fn scratch_with_git_hooks(&self) -> Result<Scratch> {
        Ok(Scratch::with_git_hooks(&self.bd, self.tracker()?)?.with_env(self.env))
    }

    /// A rig for one release of conda-forge's `beads`, whatever else is installed.
    pub fn with_release(release: &str) -> Result<Self> {
        let bin =
            conda::install(&format!("beads-{release}"), &[&format!("beads={release}")]).context(NO_BD)?;
        Self::served(bin.join("bd"))
    }

    /// What keeps the beads, in words. It decides how quick `bd` is.
    pub fn store(&self) -> &'static str {
        match self.store {
            Store::Embedded(_) => "its embedded database",
            Store::Server(_) => "a local MySQL server in place of Dolt",
            Store::StandIn(_) => "a file, as it is only a stand-in",
        }
    }

    fn tracker(&self) -> Result<Arc<dyn Tracker>> {
        Ok(match &self.store {
            Store::Embedded(template) => template.clone(),
            Store::Server(pool) => Arc::new(pool.lease(&self.bd)?),
            Store::StandIn(dialect) => Arc::new(*dialect),
        })
    }

    fn embedded(bd: Utf8PathBuf) -> Result<Self> {
        let template = Template::init(&bd, &[])?;
        Ok(Self { bd, store: Store::Embedded(Arc::new(template)), env: &[] })
    }

    fn served(bd: Utf8PathBuf) -> Result<Self> {
        Ok(Self { bd, store: Store::Server(Arc::new(Pool::start()?)), env: &[] })
    }
}

/// Goes by the version, because trying is not harmless: an older `bd init` makes its database
/// on any server that it finds on the usual ports.
fn has_embedded_store(bd: &Utf8Path) -> Result<bool> {
    let banner = Sandbox::new(Some(bd))?.command("bd").arg("version").run()?;
    let version = banner.split_whitespace().find_map(|word| {
        let mut numbers = word.split('.').map(str::parse::<u32>);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    });
    Ok(version.with_context(|| format!("{bd} gave no version: {banner}"))? >= FIRST_EMBEDDED)
}
