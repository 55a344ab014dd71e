//! What `run` keeps for a campaign under git's common directory: its locks, its transcripts, and
//! notes that can be lost without harm. The trail alone says what happened.

use std::fs::{DirBuilder, File, Permissions};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::time::Duration;
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::repo::Repo;
use crate::model::campaign::Campaign;
use crate::model::campaign::shared::HaltNote;
use crate::model::id::BeadId;
use crate::model::problem::Problem;
use crate::sys::lock::Lock;
use crate::sys::process::GRACE;
use crate::sys::{files, lock};
use crate::text::json;

/// Held by the runner alone, so it is free the moment that the runner dies.
const RUNNER_LOCK: &str = "runner.lock";
/// Held by the runner and by its agent's keeper, so it is free only once no agent is left.
const AGENT_LOCK: &str = "agent.lock";

/// There from the start of a runner's turn at the campaign until its end.
const TURN_FILE: &str = "turn";
const HALT_FILE: &str = "halt.json";

/// How long to retry the runner's lock, which `is_in_use` takes for an instant.
const LOCK_RETRY: Duration = Duration::from_millis(200);

const PRIVATE: u32 = 0o600;

#[derive(Clone, Debug)]
pub struct RunFolder(Utf8PathBuf);

/// The right to run a campaign. No writer ever waits for it.
#[derive(Debug)]
pub struct RunLock {
    _runner: Lock,
    pub agent: Lock,
}

/// What a person may want to know of an attempt, and the trail has no room for. Either may be empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AttemptAccount {
    /// The agent's last message, or the end of what a command printed.
    pub closing_words: String,
    /// Why it left the stage's work undone: how it was ended, or what the gates refused.
    pub failure: String,
}

impl RunFolder {
    pub fn of(repo: &Repo, id: &BeadId) -> Self {
        Self(Self::parent(repo).join(id.as_str()))
    }

    /// Holds every campaign's.
    pub fn parent(repo: &Repo) -> Utf8PathBuf {
        repo.state_folder().join("runs")
    }

    pub fn path(&self, name: &str) -> Utf8PathBuf {
        self.0.join(name)
    }

    /// Whether a `run` in this clone has ever had the campaign.
    pub fn exists(&self) -> bool {
        self.0.join(AGENT_LOCK).exists()
    }

    /// The transcript of the attempt that record `number` started.
    pub fn transcript(&self, number: usize) -> Utf8PathBuf {
        self.path(&format!("attempt-{number:04}.log"))
    }

    /// The file that holds `run`'s note of the same attempt.
    pub fn note_name(number: usize) -> String {
        format!("attempt-{number:04}.json")
    }

    /// Empty in any other clone than the one where the attempt ran.
    pub fn account(&self, number: usize) -> AttemptAccount {
        files::read_note(&self.path(&Self::note_name(number))).unwrap_or_default()
    }

    /// Whether a `run` is working on the campaign now.
    pub fn is_in_use(&self) -> bool {
        Lock::is_held(&self.path(RUNNER_LOCK))
    }

    /// `None` if another runner has the campaign. Waits for the keeper of one that has died.
    pub fn lock(&self) -> Result<Option<RunLock>, Problem> {
        self.create().map_err(|error| Problem::io("create", &self.0, &error))?;
        let runner = match Lock::acquire(&self.path(RUNNER_LOCK), "another `run`", LOCK_RETRY) {
            Err(lock::Error::Busy { .. }) => return Ok(None),
            runner => runner?,
        };
        let agent = Lock::acquire(&self.path(AGENT_LOCK), "an earlier run's agent to end", 6 * GRACE)?;
        Ok(Some(RunLock { _runner: runner, agent }))
    }

    /// Whether a turn began and never ended, so that it may have left something to clear up.
    pub fn has_open_turn(&self) -> bool {
        self.path(TURN_FILE).exists()
    }

    /// Forgets the last halt. True if the last turn never ended.
    pub fn begin_turn(&self) -> Result<bool, Problem> {
        self.remove(HALT_FILE);
        let was_open = self.has_open_turn();
        self.append_to(&self.path(TURN_FILE)).map(|_| was_open)
    }

    pub fn end_turn(&self) {
        self.remove(TURN_FILE);
    }

    pub fn note_halt(&self, note: &HaltNote) -> Result<(), Problem> {
        self.write(HALT_FILE, &json(note)).map(drop)
    }

    /// This clone's note says more than a shared one.
    pub fn last_halt(&self, campaign: &Campaign) -> Option<Problem> {
        let own: Option<HaltNote> = files::read_note(&self.path(HALT_FILE));
        let shared = campaign.shared().and_then(|state| state.halt.as_ref());
        own.iter().chain(shared).find_map(|note| note.problem(campaign))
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
