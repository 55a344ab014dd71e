//! The file lock that a writer holds on the repository, a campaign or a base branch.

use std::fs::{self, File, TryLockError};
use std::io;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use crate::io::waiting::Wait;
use crate::model::problem::{Code, Next, Problem, quote};

/// Holding one is the proof that a write may be made.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Never delete this file: a waiter would lock the orphaned inode, and there would be two holders.
    pub fn path(state_folder: &Utf8Path) -> Utf8PathBuf {
        state_folder.join("lock")
    }

    pub fn acquire(state_folder: &Utf8Path, timeout: Duration) -> Result<Self, Problem> {
        let path = Self::path(state_folder);
        let failed = |error: io::Error| Problem::io("lock", &path, &error);
        // NFS locks only a file that is open for writing. Elsewhere reading is enough, and is all
        // that some sandboxes allow under `.git`.
        let file = fs::create_dir_all(state_folder)
            .and_then(|()| File::options().read(true).append(true).create(true).open(&path))
            .or_else(|unwritable| File::open(&path).map_err(|_| unwritable))
            .map_err(failed)?;
        let taken = || match file.try_lock() {
            Ok(()) => Ok(true),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(error)) => Err(failed(error)),
        };

        if !taken()? {
            let what = format!("another writer to release the lock (up to {timeout:?})");
            let mut wait = Wait::new(&what, timeout);
            if !timeout.is_zero() {
                wait.announce();
            }
            while !taken()? {
                if !wait.pause() {
                    let message = format!(
                        "the lock is still held after {timeout:?}; `lsof {}` shows by whom",
                        quote(path.as_str())
                    );
                    return Err(Problem::new(Code::LockBusy, message, Next::REPEAT));
                }
            }
        }
        Ok(Self(file))
    }

    /// For a file that is locked already.
    pub(super) fn held_by(file: File) -> Self {
        Self(file)
    }

    pub fn file(&self) -> &File {
        &self.0
    }

    /// A second handle on the same lock. A child that has it keeps the lock even if we are killed.
    pub fn share(&self) -> io::Result<File> {
        self.0.try_clone()
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: something that a child left running may still have a shared handle.
        self.0.unlock().ok();
    }
}
