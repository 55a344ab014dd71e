//! A file to which each writer adds the campaign that it changed, so that `run` can wait for a
//! person without asking the tracker. It is only a hint: `run` also asks, now and then.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};

use camino::{Utf8Path, Utf8PathBuf};

use crate::model::id::BeadId;

/// The file is emptied when it grows past this.
const MAX_BYTES: u64 = 256 << 10;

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
}

impl Changes {
    pub fn listen(state_folder: &Utf8Path) -> Self {
        let path = path(state_folder);
        let file = fs::create_dir_all(state_folder)
            .and_then(|()| File::options().append(true).create(true).open(&path));
        Self { offset: file.and_then(|file| file.metadata()).map_or(0, |metadata| metadata.len()), path }
    }

    /// The campaigns changed since the last call. With none, this costs one `stat`.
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
