//! A throwaway repository.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use crate::dialect::Dialect;
use crate::process::Run;
use crate::sandbox::Sandbox;
use crate::stand_in::{self, StoreCall};
use crate::tracker::Tracker;

/// A git repository on branch `main` with one commit and a clean work tree, removed on drop.
///
/// Its tracker, if it has one, starts empty and has the prefix `app`.
pub struct Scratch {
    // Dropped first, so that no stray `bd` finds its way to a database that is handed back.
    sandbox: Sandbox,
    tracker: Option<Arc<dyn Tracker>>,
}

impl Scratch {
    /// A repository with no tracker, and no `bd` on its `PATH`.
    pub fn without_tracker() -> Result<Self> {
        Self { sandbox: Sandbox::new(None)?, tracker: None }.commit()
    }

    /// A repository whose `bd` is the [stand-in](crate::stand_in), speaking `dialect`.
    pub fn with_stand_in(dialect: Dialect) -> Result<Self> {
        Self::with_tracker(stand_in::executable()?, Arc::new(dialect))
    }

    pub(crate) fn with_tracker(bd: &Utf8Path, tracker: Arc<dyn Tracker>) -> Result<Self> {
        let sandbox = Sandbox::new(Some(bd))?;
        tracker.install(&sandbox.root)?;
        Self { sandbox, tracker: Some(tracker) }.commit()
    }

    /// As a plain `bd init` leaves a repository, git hooks included.
    pub(crate) fn with_git_hooks(bd: &Utf8Path, tracker: Arc<dyn Tracker>) -> Result<Self> {
        let sandbox = Sandbox::new(Some(bd))?;
        tracker.install(&sandbox.root)?;
        tracker.install_extras(&sandbox)?;
        Self { sandbox, tracker: Some(tracker) }.commit()
    }

    pub(crate) fn with_env(mut self, variables: &[(&str, &str)]) -> Self {
        self.sandbox.env.extend(variables.iter().map(|(name, value)| (name.into(), value.into())));
        self
    }

    fn commit(self) -> Result<Self> {
        fs::write(self.root().join("README.md"), "# App\n")?;
        self.sandbox.git(&["add", "--all"])?;
        let quickly = ["-c", "maintenance.auto=false", "-c", "core.hooksPath=/dev/null"];
        self.command("git").args(quickly).args(["commit", "--message=Start"]).run()?;
        Ok(self)
    }

    /// The canonical path of the work tree.
    pub fn root(&self) -> &Utf8Path {
        &self.sandbox.root
    }

    /// An empty folder beside the work tree, in no repository.
    pub fn outside(&self) -> &Utf8Path {
        &self.sandbox.outside
    }

    /// The `HOME` of every command, empty at first.
    pub fn home(&self) -> &Utf8Path {
        &self.sandbox.home
    }

    pub(crate) fn tmp(&self) -> &Utf8Path {
        &self.sandbox.tmp
    }

    /// The loopback port of the tracker's server, if it has one.
    pub fn tracker_port(&self) -> Option<u16> {
        self.tracker.as_ref()?.port()
    }

    /// The absolute path of the `bd` in use.
    ///
    /// # Panics
    ///
    /// If this repository has no tracker.
    pub fn bd(&self) -> &Utf8Path {
        self.sandbox.bd.as_deref().expect("this scratch repository has no tracker")
    }

    /// Every bead, as text that changes only when a bead does. It is empty if there is no tracker.
    pub fn dump_beads(&self) -> Result<String> {
        self.tracker.as_ref().map_or(Ok(String::new()), |tracker| tracker.dump(&self.sandbox))
    }

    /// An empty folder that is first on `PATH`.
    pub fn bin(&self) -> &Utf8Path {
        &self.sandbox.bin
    }

    /// Puts a shell script in [`bin`](Self::bin), where it hides any other program of that name.
    pub fn shim(&self, name: &str, script: &str) -> Result<()> {
        self.sandbox.write_script(&self.bin().join(name), script)
    }

    /// A command that starts in [`root`](Self::root) with [`env`](Self::env) and nothing else.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.sandbox.command(program)
    }

    /// A whole environment. Of the caller's, only the programs on `PATH` remain.
    pub fn env(&self) -> Vec<(OsString, OsString)> {
        self.sandbox.env.clone()
    }

    /// Another clone of what is committed, with its own `.git` and the same tracker.
    ///
    /// With a server, the two clones are independent clients of one database. An embedded store
    /// cannot be shared like that, so the clone gets a `.beads/redirect` to this one's.
    pub fn second_clone(&self) -> Result<Utf8PathBuf> {
        self.clone_of(self.root(), "clone")
    }

    /// The same, of a remote.
    pub fn clone_of(&self, source: &Utf8Path, name: &str) -> Result<Utf8PathBuf> {
        let tracker = self.tracker.as_ref().context("there is no tracker to share")?;
        let clone = self.sandbox.clone_repository(source, name)?;
        tracker.share(self.root(), &clone)?;
        Ok(clone)
    }

    /// Makes each query of the stand-in's store take this long, and starts a new log of its calls.
    pub fn slow_store(&self, per_query: Duration) -> Result<()> {
        let beads = self.root().join(".beads");
        fs::write(beads.join(stand_in::CALLS_FILE), "").context("only the stand-in can be slowed")?;
        Ok(fs::write(beads.join(stand_in::PACE_FILE), per_query.as_millis().to_string())?)
    }

    /// The calls that have ended since [`slow_store`](Self::slow_store).
    pub fn store_calls(&self) -> Result<Vec<StoreCall>> {
        let log = fs::read_to_string(self.root().join(".beads").join(stand_in::CALLS_FILE))?;
        Ok(log.lines().map(serde_json::from_str).collect::<Result<_, _>>()?)
    }

    /// Keeps the stand-in's store busy, as another `bd` would, until the file is dropped.
    pub fn hold_store_lock(&self) -> Result<File> {
        let lock = File::open(self.root().join(".beads").join(stand_in::LOCK_FILE))
            .context("only the stand-in has a lock to hold")?;
        lock.lock()?;
        Ok(lock)
    }
}
