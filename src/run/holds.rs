//! The agents that no campaign may start for now.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;

use crate::model::problem::Problem;

const FIRST_BACKOFF: Duration = Duration::from_secs(10);
const MAX_BACKOFF: Duration = Duration::from_secs(15 * 60);
/// Retry after this long even if the limit ends later, in case the person has raised it.
const MAX_WAIT: Duration = Duration::from_secs(6 * 3600);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hold {
    /// A rate limit or an overload.
    Until(Timestamp),
    /// It is missing or not signed in, for the rest of this run.
    Unavailable(Problem),
}

#[derive(Default)]
pub struct Holds(Mutex<HashMap<String, Entry>>);

struct Entry {
    hold: Hold,
    backoff: Duration,
}

impl Holds {
    pub fn on(&self, agent: &str, now: Timestamp) -> Option<Hold> {
        match &self.entries().get(agent)?.hold {
            Hold::Until(end) if *end <= now => None,
            hold => Some(hold.clone()),
        }
    }

    /// Holds `agent` until `reset`, or else for twice as long as the last time.
    pub fn limit(&self, agent: &str, reset: Option<Timestamp>, now: Timestamp) {
        let mut entries = self.entries();
        let backoff = match entries.get(agent) {
            None => FIRST_BACKOFF,
            Some(Entry { hold: Hold::Until(end), backoff }) if *end <= now => (*backoff * 2).min(MAX_BACKOFF),
            // Agents that were already at work meet the same limit.
            Some(_) => return,
        };
        let after = |wait| now.saturating_add(wait).unwrap_or(now);
        let end =
            reset.filter(|reset| *reset > now).map_or(after(backoff), |reset| reset.min(after(MAX_WAIT)));
        entries.insert(agent.to_owned(), Entry { hold: Hold::Until(end), backoff });
    }

    pub fn give_up(&self, agent: &str, problem: Problem) {
        self.entries()
            .insert(agent.to_owned(), Entry { hold: Hold::Unavailable(problem), backoff: MAX_BACKOFF });
    }

    /// `agent` has worked again, so its next backoff starts short.
    pub fn recover(&self, agent: &str, now: Timestamp) {
        self.entries()
            .retain(|name, entry| name != agent || !matches!(entry.hold, Hold::Until(end) if end <= now));
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<String, Entry>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hold_lasts_until_the_reset_or_doubles_until_the_agent_recovers() {
        let (holds, at) = (Holds::default(), |second| Timestamp::from_second(second).unwrap());
        // When the limit is met, the reset that it names, and the hold's end.
        let limits = [(0, None, 10), (5, None, 10), (10, None, 30), (30, Some(20), 70), (70, Some(500), 500)];
        for (now, reset, end) in limits {
            holds.limit("a", reset.map(at), at(now));
            assert_eq!(holds.on("a", at(now)), Some(Hold::Until(at(end))), "at {now}");
        }
        assert_eq!((holds.on("a", at(500)), holds.on("b", at(0))), (None, None));
        holds.recover("a", at(500));
        holds.limit("a", None, at(600));
        assert_eq!(holds.on("a", at(600)), Some(Hold::Until(at(610))));
    }
}
