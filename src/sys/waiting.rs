//! Waiting with a time limit.

use std::time::{Duration, Instant};

use crate::text::terminal::escape_controls;

/// A shorter wait is not worth a line.
const PATIENCE: Duration = Duration::from_secs(1);

/// One wait with a time limit. If it is long, it is announced once.
pub struct Wait<'a> {
    /// `None` once it is announced.
    what: Option<&'a str>,
    limit: Duration,
    start: Instant,
    backoff: Backoff,
}

impl<'a> Wait<'a> {
    pub fn new(what: &'a str, limit: Duration) -> Self {
        Self { what: Some(what), limit, start: Instant::now(), backoff: Backoff::default() }
    }

    pub fn announce(&mut self) {
        if let Some(what) = self.what.take() {
            tracing::info!("Waiting for {}", escape_controls(what, ""));
        }
    }

    pub fn announce_if_long(&mut self) {
        if self.until_announcement().is_zero() {
            self.announce();
        }
    }

    pub fn until_announcement(&self) -> Duration {
        self.what.map_or(Duration::MAX, |_| PATIENCE.saturating_sub(self.start.elapsed()))
    }

    /// Sleeps a little longer each time. False once the time is up.
    pub fn pause(&mut self) -> bool {
        let Some(left) = self.limit.checked_sub(self.start.elapsed()) else { return false };
        self.announce_if_long();
        std::thread::sleep(self.backoff.next_pause().min(left));
        true
    }
}

/// Pauses that double from 50 µs to 20 ms.
#[derive(Default)]
pub struct Backoff(Duration);

impl Backoff {
    pub fn next_pause(&mut self) -> Duration {
        self.0 = (self.0 * 2).clamp(Duration::from_micros(50), Duration::from_millis(20));
        self.0
    }
}

/// Waits in silence. False if `condition` does not hold within `limit`.
pub fn wait_until(limit: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let mut wait = Wait { what: None, ..Wait::new("", limit) };
    while !condition() {
        if !wait.pause() {
            return false;
        }
    }
    true
}
