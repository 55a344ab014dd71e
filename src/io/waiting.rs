//! Waiting with a time limit, and reporting long waits to a listener.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

type Listener = fn(what: &str, elapsed: Duration);

static LISTENER: OnceLock<Listener> = OnceLock::new();

/// Only the first call counts.
pub fn listen(listener: Listener) {
    LISTENER.get_or_init(|| listener);
}

/// One wait with a time limit. It reports to the listener once a second.
pub struct Wait<'a> {
    what: &'a str,
    limit: Duration,
    start: Instant,
    told_seconds: u64,
    backoff: Backoff,
}

impl<'a> Wait<'a> {
    pub fn new(what: &'a str, limit: Duration) -> Self {
        Self { what, limit, start: Instant::now(), told_seconds: 0, backoff: Backoff::default() }
    }

    pub fn announce(&self) {
        LISTENER.get().inspect(|tell| tell(self.what, self.start.elapsed()));
    }

    pub fn announce_each_second(&mut self) {
        let seconds = self.start.elapsed().as_secs();
        if seconds > self.told_seconds {
            self.told_seconds = seconds;
            self.announce();
        }
    }

    /// Sleeps a little longer each time. False once the time is up.
    pub fn pause(&mut self) -> bool {
        let Some(left) = self.limit.checked_sub(self.start.elapsed()) else { return false };
        self.announce_each_second();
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
    let (start, mut backoff) = (Instant::now(), Backoff::default());
    while !condition() {
        if start.elapsed() > limit {
            return false;
        }
        std::thread::sleep(backoff.next_pause());
    }
    true
}
