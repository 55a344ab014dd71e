//! The agents that no campaign may start for now.
//!
//! An agent that fails having done nothing is at fault itself, or its service is. So it is held for every
//! campaign, unless it goes on working for the others.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use jiff::Timestamp;

use super::halt::{Halt, passing};
use crate::model::id::BeadId;
use crate::model::problem::{Code, Problem};
use crate::sys::locked;

const MAX_BACKOFF: Duration = Duration::from_secs(15 * 60);
/// Retry after this long even if the limit ends later, in case the person has raised it.
const MAX_WAIT: Duration = Duration::from_secs(6 * 3600);
/// The campaigns that it has not failed go first, to show whose fault it is.
const HEAD_START: Duration = Duration::from_secs(1);
const FAILURES_BEFORE_TELLING: u32 = 3;

/// One launch that got nowhere.
pub struct Outage {
    /// What to tell the person if it goes on.
    pub problem: Problem,
    /// Whether the harness itself calls it a limit or an overload.
    pub is_limit: bool,
    pub reset: Option<Timestamp>,
}

pub struct Holds {
    agents: Mutex<HashMap<String, Health>>,
    /// A watch gives up no agent.
    is_watching: bool,
    first_backoff: Duration,
}

#[derive(Default)]
struct Health {
    down: Option<Down>,
    at_work: usize,
    /// When it last did nothing, for each campaign that it has not worked for since.
    failed: HashMap<BeadId, Timestamp>,
    /// When the latest launch that worked began.
    last_worked: Option<Timestamp>,
}

struct Down {
    outage: Outage,
    until: Timestamp,
    failures: u32,
}

impl Holds {
    pub fn new(is_watching: bool, first_backoff: Duration) -> Self {
        Self { agents: Mutex::default(), is_watching, first_backoff }
    }

    /// `Unavailable` if this run has given the agent up.
    pub fn on(&self, agent: &str, id: &BeadId, now: Timestamp) -> Option<Halt> {
        let agents = locked(&self.agents);
        let health = agents.get(agent)?;
        let Down { outage, until, failures } = health.down.as_ref()?;
        let must_tell = *failures >= FAILURES_BEFORE_TELLING && outage.reset.is_none();
        if must_tell && !outage.is_limit && !self.is_watching && health.at_work == 0 {
            return Some(Halt::Unavailable(outage.problem.clone()));
        }
        let until = if health.failed.contains_key(id) { after(*until, HEAD_START) } else { *until };
        let problem = if must_tell { outage.problem.clone() } else { limited(agent, until) };
        (until > now).then_some(Halt::Held(problem, until))
    }

    /// Calls `launch`, during which the agent is not given up: it may yet prove to work.
    pub fn while_at_work<T>(&self, agent: &str, launch: impl FnOnce() -> T) -> T {
        self.change(agent, |health| health.at_work += 1);
        let ended = launch();
        self.change(agent, |health| health.at_work -= 1);
        ended
    }

    /// Whether `agent` has begun and done work for another campaign since it last did nothing for `id`.
    pub fn fails_only(&self, agent: &str, id: &BeadId) -> bool {
        self.change(agent, |health| health.failed.get(id).is_some_and(|at| Some(*at) < health.last_worked))
    }

    /// Holds `agent` until the reset, or else for twice as long as the last time.
    pub fn hold(&self, agent: &str, id: &BeadId, mut outage: Outage, now: Timestamp) {
        self.change(agent, |health| {
            if !outage.is_limit {
                health.failed.insert(id.clone(), now);
            }
            let earlier = match &health.down {
                // Agents that were already at work meet the same outage.
                Some(down) if down.until > now => return,
                Some(down) => down.failures,
                None => 0,
            };
            let backoff = self.first_backoff.saturating_mul(2_u32.saturating_pow(earlier)).min(MAX_BACKOFF);
            outage.reset = outage.reset.filter(|reset| *reset > now);
            let until = outage.reset.map_or(after(now, backoff), |reset| reset.min(after(now, MAX_WAIT)));
            health.down = Some(Down { outage, until, failures: earlier.saturating_add(1) });
        });
    }

    /// A launch that `began` then has worked. That does not end a limit which another has met.
    pub fn release(&self, agent: &str, id: &BeadId, began: Timestamp, now: Timestamp) {
        self.change(agent, |health| {
            health.failed.remove(id);
            health.last_worked = health.last_worked.max(Some(began));
            health.down.take_if(|down| !down.outage.is_limit || down.until <= now);
        });
    }

    fn change<T>(&self, agent: &str, change: impl FnOnce(&mut Health) -> T) -> T {
        change(locked(&self.agents).entry(agent.to_owned()).or_default())
    }
}

fn limited(agent: &str, until: Timestamp) -> Problem {
    passing(Code::AgentLimited, format!("{agent} cannot work for now, and is tried again at {until:.0}"))
}

pub fn after(time: Timestamp, wait: Duration) -> Timestamp {
    time.saturating_add(wait).unwrap_or(time)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::problem::Next;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn holds(is_watching: bool) -> Holds {
        Holds::new(is_watching, Duration::from_secs(10))
    }

    fn problem() -> Problem {
        Problem::new(Code::AgentUnavailable, "no credit", Next::REPEAT)
    }

    fn outage(is_limit: bool, reset: Option<i64>) -> Outage {
        Outage { problem: problem(), is_limit, reset: reset.map(at) }
    }

    fn ids() -> [BeadId; 2] {
        ["a-1", "a-2"].map(|id| id.parse().unwrap())
    }

    #[test]
    fn a_limit_lasts_until_the_reset_or_doubles_and_the_third_is_told() {
        let (holds, [id, _]) = (holds(false), ids());
        // When the limit is met, the reset that it names, the hold's end, and whether the person is told.
        for (now, reset, end, is_told) in [
            (0, None, 10, false),
            (5, None, 10, false),
            (10, None, 30, false),
            (30, Some(20), 70, true),
            (70, Some(500), 500, false),
        ] {
            holds.hold("a", &id, outage(true, reset), at(now));
            let expected = Halt::Held(if is_told { problem() } else { limited("a", at(end)) }, at(end));
            assert_eq!(holds.on("a", &id, at(now)), Some(expected), "at {now}");
        }
        assert_eq!((holds.on("a", &id, at(500)), holds.on("b", &id, at(0))), (None, None));
        holds.release("a", &id, at(500), at(550));
        holds.hold("a", &id, outage(true, None), at(600));
        assert_eq!(holds.on("a", &id, at(600)), Some(Halt::Held(limited("a", at(610)), at(610))));
    }

    #[test]
    fn the_third_failure_gives_an_agent_up_unless_it_is_watched_or_still_at_work() {
        let [id, other] = ids();
        let still_tried = Some(Halt::Held(problem(), at(80)));
        for (is_watching, expected) in
            [(false, Some(Halt::Unavailable(problem()))), (true, still_tried.clone())]
        {
            let holds = holds(is_watching);
            [0, 15, 40].iter().for_each(|now| holds.hold("a", &id, outage(false, None), at(*now)));
            assert_eq!(holds.on("a", &other, at(40)), expected);
            assert_eq!(holds.while_at_work("a", || holds.on("a", &other, at(40))), still_tried);
        }
    }

    #[test]
    fn a_campaign_is_at_fault_only_if_work_for_another_began_after_its_failure() {
        let (holds, [id, other]) = (holds(false), ids());
        holds.hold("a", &id, outage(false, None), at(5));
        assert!(holds.on("a", &id, at(15)).is_some() && holds.on("a", &other, at(15)).is_none());
        holds.release("a", &other, at(0), at(6));
        assert!(!holds.fails_only("a", &id));
        holds.release("a", &other, at(7), at(8));
        assert!(holds.fails_only("a", &id) && !holds.fails_only("a", &other));
    }
}
