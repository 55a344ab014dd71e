//! What `run` keeps for a campaign under git's common directory: its locks, its transcripts, and
//! notes that can be lost without harm. The trail alone says what happened.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::{Repo, files};
use crate::io::lock::Lock;
use crate::io::process::GRACE;
use crate::io::waiting::wait_until;
use crate::model::id::BeadId;
use crate::model::problem::{Code, Next, Problem};

/// Held by the runner alone, so it is free the moment that the runner dies.
const RUNNER_LOCK: &str = "runner.lock";
/// Held by the runner and by its agent's keeper, so it is free only once no agent is left.
const AGENT_LOCK: &str = "agent.lock";

/// There from the start of a runner's turn at the campaign until its end.
const TURN_FILE: &str = "turn";

/// How long to retry the runner's lock, which `is_in_use` takes for an instant.
const LOCK_RETRY: Duration = Duration::from_millis(200);

const PRIVATE: u32 = 0o600;

#[derive(Clone, Debug)]
pub struct RunFolder(Utf8PathBuf);

/// The right to run a campaign. No writer ever waits for it.
#[derive(Debug)]
pub struct RunLock {
    _runner: File,
    pub agent: Lock,
}

impl Repo {
    pub fn run_folder(&self, id: &BeadId) -> RunFolder {
        RunFolder(self.state_folder().join("runs").join(id.to_string()))
    }
}

impl RunFolder {
    pub fn path(&self, name: &str) -> Utf8PathBuf {
        self.0.join(name)
    }

    /// The transcript of the attempt that record `number` started.
    pub fn transcript(&self, number: usize) -> Utf8PathBuf {
        self.path(&format!("attempt-{number:04}.log"))
    }

    /// Whether a `run` is working on the campaign now.
    pub fn is_in_use(&self) -> bool {
        File::open(self.path(RUNNER_LOCK))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// `None` if another runner has the campaign. Waits for the keeper of one that has died.
    pub fn lock(&self) -> Result<Option<RunLock>, Problem> {
        let Some(runner) = self.lock_file(RUNNER_LOCK, LOCK_RETRY)? else { return Ok(None) };
        let agent = self.lock_file(AGENT_LOCK, 6 * GRACE)?.ok_or_else(|| {
            let path = self.path(AGENT_LOCK);
            let message = format!("an earlier run's agent has not ended yet; `lsof {path}` shows its keeper");
            Problem::new(Code::LockBusy, message, Next::REPEAT)
        })?;
        Ok(Some(RunLock { _runner: runner, agent: Lock::held_by(agent) }))
    }

    fn lock_file(&self, name: &str, patience: Duration) -> Result<Option<File>, Problem> {
        let path = self.path(name);
        let file = self.append_to(&path)?;
        wait_until(patience, || !matches!(file.try_lock(), Err(TryLockError::WouldBlock)));
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(Problem::io("lock", &path, &error)),
        }
    }

    /// Whether a turn began and never ended, so that it may have left something to clear up.
    pub fn has_open_turn(&self) -> bool {
        self.path(TURN_FILE).exists()
    }

    /// True if the last turn never ended.
    pub fn begin_turn(&self) -> Result<bool, Problem> {
        let was_open = self.has_open_turn();
        self.append_to(&self.path(TURN_FILE)).map(|_| was_open)
    }

    pub fn end_turn(&self) {
        self.remove(TURN_FILE);
    }

    pub fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).ok();
    }

    /// Opens a file here that only the user can read.
    pub fn append_to(&self, path: &Utf8Path) -> Result<File, Problem> {
        self.create()
            .and_then(|()| File::options().append(true).create(true).mode(PRIVATE).open(path))
            .map_err(|error| Problem::io("write", path, &error))
    }

    pub fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.path(name)).ok()
    }

    /// Replaces the file atomically.
    pub fn write(&self, name: &str, text: &str) -> Result<Utf8PathBuf, Problem> {
        let path = self.path(name);
        self.create()
            .and_then(|()| files::replace_unsynced(&path, text, Some(Permissions::from_mode(PRIVATE))))
            .map_err(|error| Problem::io("write", &path, &error))?;
        Ok(path)
    }

    fn create(&self) -> io::Result<()> {
        if self.0.is_dir() {
            return Ok(());
        }
        // The folders above are for everyone who shares the repository.
        self.0.parent().map_or(Ok(()), fs::create_dir_all)?;
        DirBuilder::new().recursive(true).mode(0o700).create(&self.0)
    }
}
