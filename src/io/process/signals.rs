//! Children run in process groups of their own, which Ctrl-C does not reach. This passes it on.

use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use rustix::process::{Pid, Signal, kill_process_group};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

static GROUPS: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

/// While this lives, a signal that ends us ends the group too.
pub struct Forwarding(Pid);

impl Forwarding {
    pub fn to(group: Pid) -> Self {
        static WATCHER: Once = Once::new();
        groups().push(group);
        // Without the watcher a signal still ends us, and the child still holds the lock.
        WATCHER.call_once(|| drop(std::thread::Builder::new().spawn(watch)));
        Self(group)
    }
}

impl Drop for Forwarding {
    fn drop(&mut self) {
        groups().retain(|group| *group != self.0);
    }
}

fn watch() -> std::io::Result<()> {
    let Some(number) = Signals::new([SIGINT, SIGTERM])?.forever().next() else { return Ok(()) };
    // Held until we are gone, so that no thread goes on to act on its child's death.
    let groups = groups();
    for &group in groups.iter() {
        kill_process_group(group, Signal::TERM).ok();
    }
    signal_hook::low_level::emulate_default_handler(number)
}

fn groups() -> MutexGuard<'static, Vec<Pid>> {
    GROUPS.lock().unwrap_or_else(PoisonError::into_inner)
}
