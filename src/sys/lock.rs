//! A lock on a file, which the system releases when its holder dies.

use std::fs::{self, File, TryLockError};
use std::io;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::waiting::Wait;

#[derive(Debug)]
pub enum Error {
    Busy { path: Utf8PathBuf, timeout: Duration },
    Io { path: Utf8PathBuf, error: io::Error },
}

/// Never delete a lock's file: a waiter would lock the orphaned inode, and there would be two holders.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Waits up to `timeout`. `what` follows "Waiting for" meanwhile.
    pub fn acquire(path: &Utf8Path, what: &str, timeout: Duration) -> Result<Self, Error> {
        let what = format!("{what} (up to {timeout:?})");
        let mut wait = Wait::new(&what, timeout);
        loop {
            if let Some(lock) = Self::try_acquire(path)? {
                return Ok(lock);
            }
            if !timeout.is_zero() {
                wait.announce();
            }
            if !wait.pause() {
                return Err(Error::Busy { path: path.to_owned(), timeout });
            }
        }
    }

    /// `None` if someone else holds it.
    pub fn try_acquire(path: &Utf8Path) -> Result<Option<Self>, Error> {
        let failed = |error| Error::Io { path: path.to_owned(), error };
        // NFS locks only a file that is open for writing. Elsewhere reading is enough, and is all
        // that some sandboxes allow under `.git`.
        let file = fs::create_dir_all(super::files::folder_of(path))
            .and_then(|()| File::options().read(true).append(true).create(true).open(path))
            .or_else(|unwritable| File::open(path).map_err(|_| unwritable))
            .map_err(failed)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(failed(error)),
        }
    }

    /// Creates nothing, but takes a free lock for an instant.
    pub fn is_held(path: &Utf8Path) -> bool {
        File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// A child that has a clone of it keeps the lock even if we are killed.
    pub fn file(&self) -> &File {
        &self.0
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: something that a child left running may still have a shared handle.
        self.0.unlock().ok();
    }
}
