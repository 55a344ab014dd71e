//! Being as slow as an embedded store, and logging for how long that kept others out.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::Result;
use xtask::stand_in::{CALLS_FILE, PACE_FILE, StoreCall};

/// It lives for as long as the store's lock is held.
pub struct Pace {
    per_query: Duration,
    queries: Cell<u32>,
    opened: Instant,
    log: File,
}

impl Pace {
    /// `None` unless a test has slowed the store in this `.beads` folder.
    pub fn start(folder: &Path) -> Result<Option<Self>> {
        let Ok(milliseconds) = fs::read_to_string(folder.join(PACE_FILE)) else { return Ok(None) };
        Ok(Some(Self {
            per_query: Duration::from_millis(milliseconds.parse()?),
            queries: Cell::new(0),
            opened: Instant::now(),
            log: File::options().append(true).open(folder.join(CALLS_FILE))?,
        }))
    }

    pub fn query(&self) {
        self.queries.set(self.queries.get() + 1);
        thread::sleep(self.per_query);
    }
}

impl Drop for Pace {
    fn drop(&mut self) {
        let verb = env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
        let call = StoreCall { verb, queries: self.queries.get(), busy: self.opened.elapsed() };
        // One write, so that a reader never meets half a line.
        let line = format!("{}\n", serde_json::json!(call));
        self.log.write_all(line.as_bytes()).expect("the log of calls can be written");
    }
}
