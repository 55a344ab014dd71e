//! `--verbose`: one line when a program starts, and one when it ends.

use std::process::ExitStatus;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use super::{Error, Program};
use crate::text;
use crate::text::secrets::Secrets;
use crate::text::shell::quote;
use crate::text::terminal::escape_controls;

/// An argument may be a whole audit record.
const MAX_ARGUMENT_BYTES: usize = 500;

static SECRETS: OnceLock<Secrets> = OnceLock::new();

/// Only the first call counts.
pub fn mask_traces(secrets: Secrets) {
    SECRETS.get_or_init(|| secrets);
}

pub struct Trace {
    /// Pairs the two lines, since programs run side by side.
    number: usize,
    start: Instant,
}

impl Trace {
    pub fn start(program: &Program<'_>) -> Self {
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        let number = STARTED.fetch_add(1, Ordering::Relaxed) + 1;
        if tracing::enabled!(tracing::Level::DEBUG) {
            let mut line = quote(&program.name).into_owned();
            for arg in &program.args {
                let arg = text::redact_urls(&arg.to_string_lossy());
                let arg = SECRETS.get().map(|secrets| secrets.mask(&arg)).unwrap_or(arg);
                line = format!("{line} {}", quote(&text::shorten(&arg, MAX_ARGUMENT_BYTES)));
            }
            tracing::debug!("[{number}] {}", escape_controls(&format!("{line} (in {})", program.folder), ""));
        }
        Self { number, start: Instant::now() }
    }

    pub fn end(&self, ended: &Result<ExitStatus, Error>) {
        let how = ended.as_ref().map_or_else(Error::to_string, ExitStatus::to_string);
        tracing::debug!("[{}] {how}, after {} ms", self.number, self.start.elapsed().as_millis());
    }
}
