//! `hook session-start` and `hook guard`. A harness lets a call run if its hook crashes or hangs, so
//! the guard works on threads that it can give up on.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use super::rules::{self, mentions};
use super::{Host, Payload, Reading, lookup, read, stack_bytes};
use crate::harness::EMPTY_STARTS;
use crate::io::repo::Repo;
use crate::model::problem::Problem;

/// A longer payload is cut short, and so does not parse.
pub const MAX_PAYLOAD_BYTES: u64 = 32 << 20;

const READING_TIME: Duration = Duration::from_secs(3);
/// An embedded tracker can take seconds to answer.
const LOOKUP_TIME: Duration = Duration::from_secs(20);
const LOOKUP_STACK_BYTES: usize = 8 << 20;

pub fn session_start(json: &str) -> Result<(), Problem> {
    let payload = Payload::parse(json).unwrap_or_default();
    if !EMPTY_STARTS.contains(&payload.source()) || payload.is_subagent() {
        return Ok(());
    }
    match (payload.session(), Repo::discover(&payload.folder())) {
        (Some(session), Ok(repo)) => repo.note_empty_start(&session),
        _ => Ok(()),
    }
}

/// The error is the denial.
pub fn guard(json: &str, host: Host) -> Result<(), Problem> {
    let Some(payload) = Payload::parse(json).map(Arc::new) else {
        return mentions::check(json, host.grammar);
    };

    let call = Arc::clone(&payload);
    let reading = within(READING_TIME, stack_bytes(), move || read(&call, host));
    let Reading { lookups, is_unclear } = reading.unwrap_or_else(|| Ok(Reading::unclear()))?;
    if !lookups.is_empty() {
        let call = Arc::clone(&payload);
        // The last second is for stopping a `bd` that has not answered.
        let deadline = Instant::now() + LOOKUP_TIME - Duration::from_secs(1);
        within(LOOKUP_TIME, LOOKUP_STACK_BYTES, move || lookup::check(&call, lookups, deadline))
            .unwrap_or_else(|| Err(rules::unchecked("the tracker did not answer")))?;
    }
    if is_unclear { mentions::check(payload.input(), host.grammar) } else { Ok(()) }
}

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
