//! Processes, sandboxes, locks and files. Nothing here knows of campaigns.

pub mod descriptors;
pub mod files;
pub mod lock;
pub mod log;
pub mod process;
pub mod sandbox;
pub mod trash;
pub mod waiting;
pub mod waker;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Another thread's panic must not end this one's work, so a poisoned mutex is used as it is.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
