//! Waiting with a time limit, and reporting long waits to a listener.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// Answers whether it wants to hear of this wait again.
type Listener = fn(what: &str, elapsed: Duration) -> bool;

static LISTENER: OnceLock<Listener> = OnceLock::new();

/// Only the first call counts.
pub fn listen(listener: Listener) {
    LISTENER.get_or_init(|| listener);
}

/// One wait with a time limit. It reports to the listener once a second, for as long as that is wanted.
pub struct Wait<'a> {
    what: &'a str,
    limit: Duration,
    start: Instant,
    /// In time since `start`.
    next_announcement: Duration,
    backoff: Backoff,
}

impl<'a> Wait<'a> {
    pub fn new(what: &'a str, limit: Duration) -> Self {
        Self {
            what,
            limit,
            start: Instant::now(),
            next_announcement: Duration::from_secs(1),
            backoff: Backoff::default(),
        }
    }

    pub fn announce(&mut self) {
        let elapsed = self.start.elapsed();
        let is_wanted = LISTENER.get().is_some_and(|tell| tell(self.what, elapsed));
        self.next_announcement =
            if is_wanted { Duration::from_secs(elapsed.as_secs() + 1) } else { Duration::MAX };
    }

    pub fn announce_each_second(&mut self) {
        if self.until_next_announcement().is_zero() {
            self.announce();
        }
    }

    pub fn until_next_announcement(&self) -> Duration {
        self.next_announcement.saturating_sub(self.start.elapsed())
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
