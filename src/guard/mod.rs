//! The guard: reads a tool call before it runs, and denies one that goes around this program.
//!
//! [`judge`] finds each command of the call, and denies what its words and the files rule out. It then asks
//! the tracker about the beads that were named, and searches what could not be read for [`mentions`].
//!
//! Nothing here runs the call. The engine enforces the rules; the guard only tells an agent early.

mod bd;
mod beads;
mod call;
mod files;
mod git;
mod lookup;
mod mentions;
mod options;
mod ours;
mod patch;
mod payload;
mod protected;
mod shell;

use std::collections::BTreeSet;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;

use self::lookup::Lookup;
pub use self::mentions::RESTRICTED;
pub use self::payload::Payload;
pub use self::shell::stack_bytes;
use crate::model::problem::Problem;
use crate::text::shorten;
use crate::workspace::Repo;

/// Stands for text that is only known at run time. Unicode assigns it no character.
const UNKNOWN: char = '\u{ffff}';

/// A longer payload is cut short, and so does not parse.
pub const MAX_PAYLOAD_BYTES: u64 = 32 << 20;

const READING_TIME: Duration = Duration::from_secs(3);
/// An embedded tracker can take seconds to answer.
const LOOKUP_TIME: Duration = Duration::from_secs(20);
const LOOKUP_STACK_BYTES: usize = 8 << 20;

/// What is left to decide about a call, once its text and the files have given no reason to deny it.
pub struct Reading {
    payload: Arc<Payload>,
    lookups: Vec<Lookup>,
    /// The files that the call itself writes, whose content is therefore unknown.
    written: BTreeSet<Utf8PathBuf>,
    /// Whether a part that could matter could not be read.
    is_unclear: bool,
}

pub fn session_start(json: &str) -> Result<(), Problem> {
    let Some(payload) = Payload::parse(json).filter(Payload::starts_empty) else { return Ok(()) };
    match (payload.session(), Repo::discover(&payload.folder())) {
        (Some(session), Ok(repo)) => repo.sessions().note_empty_start(&session),
        _ => Ok(()),
    }
}

/// Reads the call, with no safety net. It needs [`stack_bytes`] of stack, and may take long on a hostile script.
pub fn read_tool(payload: Arc<Payload>) -> Result<Reading, Problem> {
    let mut reading = Reading {
        payload: Arc::clone(&payload),
        lookups: Vec::new(),
        written: BTreeSet::new(),
        is_unclear: false,
    };
    match payload.check_tool(&mut reading) {
        Some(checked) => checked?,
        None => reading.is_unclear = true,
    }
    Ok(reading)
}

/// The error is the denial.
pub fn judge(json: &str) -> Result<(), Problem> {
    let Some(payload) = Payload::parse(json).map(Arc::new) else { return mentions::check(json) };
    let shared = Arc::clone(&payload);
    let Some(reading) = within(READING_TIME, stack_bytes(), move || read_tool(shared)) else {
        return mentions::check(payload.input());
    };
    let Reading { lookups, is_unclear, .. } = reading?;
    if !lookups.is_empty() {
        let payload = Arc::clone(&payload);
        // The last second is for stopping a `bd` that has not answered.
        let deadline = Instant::now() + LOOKUP_TIME - Duration::from_secs(1);
        within(LOOKUP_TIME, LOOKUP_STACK_BYTES, move || lookup::check(&payload, lookups, deadline))
            .unwrap_or_else(|| Err(lookup::unchecked("the tracker did not answer")))?;
    }
    if is_unclear { mentions::check(payload.input()) } else { Ok(()) }
}

/// A harness lets a call run if its hook crashes or hangs, so the guard works on threads that it can give up on.
/// `None` if `work` cannot start, panics, or is still running after `limit`.
fn within<T: Send + 'static>(
    limit: Duration,
    stack_bytes: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().stack_size(stack_bytes).spawn(move || sender.send(work()).ok()).ok()?;
    receiver.recv_timeout(limit).ok()
}

/// An agent's text, fit for a message.
fn shown(text: &str) -> String {
    shorten(text, 100).replace(UNKNOWN, "…")
}
