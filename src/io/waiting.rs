//! Long waits, told to whoever shows them.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

type Listener = fn(what: &str, elapsed: Duration);

static LISTENER: OnceLock<Listener> = OnceLock::new();

/// The first listener stays.
pub fn listen(listener: Listener) {
    LISTENER.get_or_init(|| listener);
}

/// One wait with a time limit. It speaks up once a second.
pub struct Wait<'a> {
    what: &'a str,
    limit: Duration,
    start: Instant,
    told_seconds: u64,
    pause: Duration,
}

impl<'a> Wait<'a> {
    pub fn new(what: &'a str, limit: Duration) -> Self {
        Self { what, limit, start: Instant::now(), told_seconds: 0, pause: Duration::from_micros(50) }
    }

    pub fn limit(&self) -> Duration {
        self.limit
    }

    pub fn announce(&self) {
        LISTENER.get().inspect(|tell| tell(self.what, self.start.elapsed()));
    }

    /// The time left, if there is any.
    pub fn left(&mut self) -> Option<Duration> {
        let elapsed = self.start.elapsed();
        let left = self.limit.checked_sub(elapsed)?;
        if elapsed.as_secs() > self.told_seconds {
            self.told_seconds = elapsed.as_secs();
            self.announce();
        }
        Some(left)
    }

    /// Sleeps a little longer each time. False once the time is up.
    pub fn pause(&mut self) -> bool {
        let Some(left) = self.left() else { return false };
        std::thread::sleep(self.pause.min(left));
        self.pause = (self.pause * 2).min(Duration::from_millis(20));
        true
    }
}
