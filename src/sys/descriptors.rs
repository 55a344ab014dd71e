//! Open files: how many we may have, and keeping them from children.

use std::sync::{Mutex, MutexGuard};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Enough for the most agents that `run` takes. macOS starts a program with 256.
const WANTED: u64 = 4096;

/// Raises the limit as far as we need and may.
pub fn raise_limit() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.unwrap_or(WANTED).min(WANTED);
    if current.is_some_and(|current| current < wanted) {
        setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).ok();
    }
}

/// Hold it to make a pipe or a socket, and to start a child. Only Linux makes one close-on-exec in a
/// single step. Elsewhere, another thread's child could inherit it and keep it open.
pub fn lock() -> Option<MutexGuard<'static, ()>> {
    static LOCK: Mutex<()> = Mutex::new(());
    (!cfg!(target_os = "linux")).then(|| super::locked(&LOCK))
}
