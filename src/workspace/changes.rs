//! A file to which each writer adds the campaign that it changed, so that `run` can wait for a
//! person without asking the tracker. It is only a hint: `run` also asks, now and then.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::time::Duration;
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use rustix::event::{PollFd, PollFlags};

use crate::model::id::BeadId;
use crate::sys::waker;
use crate::sys::waker::Waker;

/// The file is emptied when it grows past this.
const MAX_BYTES: u64 = 256 << 10;

/// How often to look at the file where the system cannot say that it has changed.
const FALLBACK_INTERVAL: Duration = Duration::from_millis(250);

fn path(state_folder: &Utf8Path) -> Utf8PathBuf {
    state_folder.join("changes")
}

/// Does nothing until a `run` has listened here, or where a sandbox forbids it.
pub fn announce(state_folder: &Utf8Path, id: &BeadId) {
    let Ok(mut file) = File::options().append(true).open(path(state_folder)) else { return };
    if file.metadata().is_ok_and(|metadata| metadata.len() > MAX_BYTES) {
        file.set_len(0).ok();
    }
    file.write_all(format!("{} {id}\n", std::process::id()).as_bytes()).ok();
}

/// Reads the changes that other processes announce from now on.
#[derive(Debug)]
pub struct Changes {
    path: Utf8PathBuf,
    offset: u64,
    /// Readable once the file has been written to.
    events: Option<File>,
}

impl Changes {
    pub fn listen(state_folder: &Utf8Path) -> Self {
        let path = path(state_folder);
        let file = fs::create_dir_all(state_folder)
            .and_then(|()| File::options().append(true).create(true).open(&path));
        let offset = file.and_then(|file| file.metadata()).map_or(0, |metadata| metadata.len());
        Self { events: watch(&path), offset, path }
    }

    /// Returns once there may be something to take, `waker` is woken, or `patience` has passed.
    pub fn wait(&mut self, waker: &Waker, patience: Duration) {
        let files = self.events.iter().map(File::as_fd).chain([waker.as_fd()]);
        let mut polled: Vec<_> = files.map(|file| PollFd::from_borrowed_fd(file, PollFlags::IN)).collect();
        let patience = if self.events.is_some() { patience } else { patience.min(FALLBACK_INTERVAL) };
        if waker::poll(&mut polled, patience).is_err() {
            std::thread::sleep(FALLBACK_INTERVAL);
        }
        waker.clear();
        if let Some(events) = &mut self.events {
            io::copy(events, &mut io::sink()).ok();
        }
    }

    /// The campaigns changed since the last call.
    pub fn take(&mut self) -> Vec<BeadId> {
        let length = self.path.metadata().map_or(self.offset, |metadata| metadata.len());
        if length == self.offset {
            return Vec::new();
        }
        let start = if length < self.offset { 0 } else { self.offset };
        self.offset = length;
        let mut text = String::new();
        let read = File::open(&self.path).and_then(|mut file| {
            file.seek(SeekFrom::Start(start))?;
            file.take((length - start).min(2 * MAX_BYTES)).read_to_string(&mut text)
        });
        read.ok();
        let own = std::process::id().to_string();
        let others =
            text.lines().filter_map(|line| line.split_once(' ')).filter(|(process, _)| *process != own);
        others.filter_map(|(_, id)| id.parse().ok()).collect()
    }
}

#[cfg(target_os = "linux")]
fn watch(path: &Utf8Path) -> Option<File> {
    use rustix::fs::inotify;
    use rustix::fs::inotify::{CreateFlags, WatchFlags};

    let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
    inotify::add_watch(&events, path.as_std_path(), WatchFlags::MODIFY).ok()?;
    Some(events.into())
}

#[cfg(not(target_os = "linux"))]
fn watch(_: &Utf8Path) -> Option<File> {
    None
}
