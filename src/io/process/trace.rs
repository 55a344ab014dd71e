//! `--verbose`: one line when a program starts, and one when it ends.

use std::process::ExitStatus;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use super::{Error, Program};
use crate::model::problem::quote;
use crate::text;

/// An argument may be a whole audit record.
const MAX_ARGUMENT_BYTES: usize = 500;

static LISTENER: OnceLock<fn(line: &str)> = OnceLock::new();

/// Only the first call counts. A line may hold control characters.
pub fn listen(listener: fn(line: &str)) {
    LISTENER.get_or_init(|| listener);
}

pub(super) struct Trace {
    /// Pairs the two lines, since programs run side by side.
    number: usize,
    start: Instant,
}

impl Trace {
    pub fn start(program: &Program<'_>) -> Self {
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        let number = STARTED.fetch_add(1, Ordering::Relaxed) + 1;
        if let Some(tell) = LISTENER.get() {
            let mut line = quote(&program.name).into_owned();
            for arg in &program.args {
                let arg = text::shorten(&text::redact_urls(&arg.to_string_lossy()), MAX_ARGUMENT_BYTES);
                line = format!("{line} {}", quote(&arg));
            }
            tell(&format!("[{number}] {line} (in {})", program.folder));
        }
        Self { number, start: Instant::now() }
    }

    pub fn end(&self, ended: &Result<ExitStatus, Error>) {
        if let Some(tell) = LISTENER.get() {
            let how = ended.as_ref().map_or_else(Error::to_string, ExitStatus::to_string);
            tell(&format!("[{}] {how}, after {} ms", self.number, self.start.elapsed().as_millis()));
        }
    }
}
