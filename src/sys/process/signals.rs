//! Children run in process groups of their own, which Ctrl-C does not reach. This passes it on.
//!
//! SIGHUP is left alone, so that `nohup` works. If it ends us, each keeper notices.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{Mutex, Once, OnceLock};
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use rustix::process::Pid;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::GRACE;
use super::descendants::{group_exists, terminate_group};
use crate::sys::waiting::wait_until;
use crate::sys::{descriptors, locked};

struct Group {
    leader: Pid,
    /// It holds the writers' lock, and so gets time to finish before it is told to stop.
    is_writing: bool,
}

static GROUPS: Mutex<Vec<Group>> = Mutex::new(Vec::new());

/// The folder and the arguments with which we start again after a signal.
static SUCCESSOR: OnceLock<(Utf8PathBuf, &[&str])> = OnceLock::new();
/// Tells the successor which signal came.
const SIGNAL_VARIABLE: &str = "PIPELINE_TRANSITION_SIGNAL";

/// After SIGINT or SIGTERM has ended every child, this program starts again with `args`, to clear up.
/// That finds things as a crash leaves them, and so needs no code of its own.
pub fn restart_on_signal(folder: &Utf8Path, args: &'static [&'static str]) {
    SUCCESSOR.get_or_init(|| (folder.to_owned(), args));
}

/// The signal, if this process is such a successor. It should end by [`die_of`].
pub fn received() -> Option<i32> {
    std::env::var(SIGNAL_VARIABLE).ok()?.parse().ok()
}

pub fn die_of(signal: i32) -> io::Result<()> {
    signal_hook::low_level::emulate_default_handler(signal)
}

/// While this lives, a signal that ends us ends the child's group too.
pub struct Forwarding(Pid);

impl Forwarding {
    /// Consumes `command` to close its copies of the child's ends of the pipes.
    pub fn spawn(mut command: Command, is_writing: bool) -> io::Result<(Child, Self)> {
        static WATCHER: Once = Once::new();
        // Without the watcher a signal still ends us, a keeper still notices, and a writer still holds the lock.
        WATCHER.call_once(|| drop(std::thread::Builder::new().spawn(watch)));
        // Once a signal has come this blocks, so that nothing more is started.
        drop(locked(&GROUPS));
        let child = command.spawn()?;
        let leader = Pid::from_child(&child);
        locked(&GROUPS).push(Group { leader, is_writing });
        Ok((child, Self(leader)))
    }
}

impl Drop for Forwarding {
    fn drop(&mut self) {
        locked(&GROUPS).retain(|group| group.leader != self.0);
    }
}

fn watch() -> io::Result<()> {
    let lock = descriptors::lock();
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    drop(lock);
    let Some(number) = signals.forever().next() else { return Ok(()) };
    // Hold the mutex until we exit, so that no thread acts on its child's death.
    let groups = locked(&GROUPS);
    let terminate = |is_writing: bool| {
        let chosen = groups.iter().filter(|group| group.is_writing == is_writing);
        chosen.for_each(|group| terminate_group(group.leader));
    };

    terminate(false);
    // A second signal cuts the wait short.
    wait_until(GRACE + Duration::from_secs(1), || {
        signals.pending().next().is_some() || !groups.iter().any(|group| group_exists(group.leader))
    });
    terminate(true);
    if let (Some((folder, args)), Ok(program)) = (SUCCESSOR.get(), std::env::current_exe()) {
        let mut successor = super::command(program);
        _ = successor.args(*args).current_dir(folder).env(SIGNAL_VARIABLE, number.to_string()).exec();
    }
    die_of(number)
}
