//! The state built from a harness's events. It decides the idle timeout and how the attempt ended.

use std::collections::HashSet;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use crate::harness::{AgentEvent, Denial, Failure, FailureKind};
use crate::model::attempt::{Ending, Usage};
use crate::model::session::SessionId;

/// How long a harness may take to exit once its turn is over. Some hang there.
const EXIT_TIMEOUT: Duration = Duration::from_secs(10);

const MAX_OPEN_CALLS: usize = 256;
const MAX_DENIALS: usize = 5;

#[derive(Debug, Default)]
pub struct Observation {
    pub session: Option<SessionId>,
    pub model: Option<String>,
    pub denials: Vec<Denial>,
    pub failure: Option<Failure>,
    pub limit_ends: Option<i64>,
    /// What the agent is doing, if that has changed since it was last taken.
    pub activity: Option<String>,
    pub has_begun: bool,
    session_total: Usage,
    open_calls: HashSet<String>,
    background_tasks: usize,
    is_turn_over: bool,
}

/// How the agent's process came to an end.
#[derive(Clone, Copy, Debug)]
pub enum ProcessEnd {
    Own(ExitStatus),
    /// We ended it, for this reason.
    Stopped(Ending),
}

impl Observation {
    pub fn take(&mut self, event: AgentEvent) {
        match event {
            AgentEvent::Began { session, model } => {
                self.session = session.or(self.session.take());
                self.model = model.or(self.model.take());
                (self.has_begun, self.is_turn_over, self.failure) = (true, false, None);
            }
            AgentEvent::ToolStarted { id, summary } => {
                if self.open_calls.len() < MAX_OPEN_CALLS {
                    self.open_calls.insert(id);
                }
                (self.activity, self.failure) = (Some(summary), None);
            }
            AgentEvent::ToolEnded { id } => drop(self.open_calls.remove(&id)),
            AgentEvent::Background(count) => self.background_tasks = count,
            AgentEvent::Activity(text) => self.activity = Some(text),
            AgentEvent::Denied(denial) => {
                if self.denials.len() < MAX_DENIALS && !self.denials.contains(&denial) {
                    self.denials.push(denial);
                }
            }
            AgentEvent::SessionTotal(usage) => self.session_total = usage,
            AgentEvent::LimitEnds(time) => self.limit_ends = Some(time),
            // One error may be reported twice, and the second report is vaguer.
            AgentEvent::Failed(failure) => {
                if self.failure.is_none() || failure.kind != FailureKind::Other {
                    self.failure = Some(failure);
                }
            }
            AgentEvent::TurnEnded => {
                self.is_turn_over = true;
                self.open_calls.clear();
            }
        }
    }

    /// How long the agent may now be silent. An open tool call is not idleness.
    pub fn silence_limit(&self, idle_timeout: Option<Duration>) -> Option<Duration> {
        match (self.is_turn_over, self.background_tasks) {
            (true, 0) => Some(idle_timeout.map_or(EXIT_TIMEOUT, |idle| idle.min(EXIT_TIMEOUT))),
            // A background task may be a server that never ends, so the idle timeout still applies.
            (true, _) => idle_timeout,
            (false, 0) if self.open_calls.is_empty() => idle_timeout,
            (false, _) => None,
        }
    }

    pub fn is_account_at_fault(&self) -> bool {
        self.failure.as_ref().is_some_and(|failure| failure.kind == FailureKind::Account)
    }

    /// `earlier` is what the session had used before this launch.
    pub fn usage(&self, earlier: Usage) -> Usage {
        self.session_total.since(earlier)
    }

    /// How the attempt ended. Only the gates say whether it did the work.
    pub fn ending(&self, exit: ProcessEnd, is_harness: bool) -> Ending {
        match (exit, self.failure.as_ref().map(|failure| failure.kind)) {
            (ProcessEnd::Stopped(Ending::Superseded), _) => Ending::Superseded,
            (_, Some(FailureKind::Limit)) => Ending::Limited,
            (_, Some(FailureKind::Account)) => Ending::Unavailable,
            (_, None) if self.is_turn_over => Ending::Finished,
            (ProcessEnd::Stopped(why), _) => why,
            (ProcessEnd::Own(status), None) if status.success() => Ending::Finished,
            (ProcessEnd::Own(status), _) if was_signalled(status) => Ending::Failed,
            (ProcessEnd::Own(_), _) if is_harness && !self.has_begun => Ending::Unavailable,
            (ProcessEnd::Own(_), _) if is_harness => Ending::Failed,
            // The shell's statuses for a command that it could not run.
            (ProcessEnd::Own(status), _) if matches!(status.code(), Some(126 | 127)) => Ending::Unavailable,
            (ProcessEnd::Own(_), _) => Ending::Finished,
        }
    }
}

/// A shell reports its child's signal as 128 and the signal's number.
fn was_signalled(status: ExitStatus) -> bool {
    status.signal().is_some() || matches!(status.code(), Some(129..=143))
}

#[cfg(test)]
mod tests {
    use super::*;

    const BEGAN: AgentEvent = AgentEvent::Began { session: None, model: None };

    fn after(events: &[AgentEvent]) -> Observation {
        let mut observation = Observation::default();
        events.iter().for_each(|event| observation.take(event.clone()));
        observation
    }

    fn failed(kind: FailureKind) -> AgentEvent {
        AgentEvent::Failed(Failure { kind, message: String::new() })
    }

    fn status(code: i32) -> ProcessEnd {
        ProcessEnd::Own(ExitStatus::from_raw(code << 8))
    }

    #[test]
    fn a_harness_ends_as_its_events_say() {
        let cases = [
            (vec![BEGAN, AgentEvent::TurnEnded], status(0), Ending::Finished),
            (vec![BEGAN, AgentEvent::TurnEnded], ProcessEnd::Stopped(Ending::Idle), Ending::Finished),
            (vec![BEGAN, AgentEvent::TurnEnded, BEGAN], ProcessEnd::Stopped(Ending::Idle), Ending::Idle),
            (vec![BEGAN, AgentEvent::TurnEnded], ProcessEnd::Stopped(Ending::Superseded), Ending::Superseded),
            (vec![BEGAN, failed(FailureKind::Other), AgentEvent::TurnEnded], status(0), Ending::Failed),
            (vec![BEGAN, failed(FailureKind::Limit)], status(1), Ending::Limited),
            (
                vec![BEGAN, failed(FailureKind::Account), failed(FailureKind::Other)],
                status(1),
                Ending::Unavailable,
            ),
            (vec![BEGAN], status(1), Ending::Failed),
            (vec![], status(2), Ending::Unavailable),
        ];
        for (events, exit, expected) in cases {
            assert_eq!(after(&events).ending(exit, true), expected, "{events:?}, {exit:?}");
        }
    }

    #[test]
    fn a_command_that_exits_by_itself_has_finished_whatever_its_status() {
        let endings = [0, 1, 127, 137].map(|code| after(&[]).ending(status(code), false));
        assert_eq!(endings, [Ending::Finished, Ending::Finished, Ending::Unavailable, Ending::Failed]);
    }

    #[test]
    fn silence_is_limited_unless_a_call_or_a_task_is_open() {
        let call = || AgentEvent::ToolStarted { id: "a".to_owned(), summary: String::new() };
        let cases = [
            (vec![], Some(600)),
            (vec![call()], None),
            (vec![call(), AgentEvent::ToolEnded { id: "a".to_owned() }], Some(600)),
            (vec![AgentEvent::Background(1)], None),
            (vec![AgentEvent::Background(1), AgentEvent::TurnEnded], Some(600)),
            (vec![call(), AgentEvent::TurnEnded], Some(10)),
        ];
        for (events, seconds) in cases {
            let limit = after(&events).silence_limit(Some(Duration::from_secs(600)));
            assert_eq!(limit, seconds.map(Duration::from_secs), "{events:?}");
        }
    }
}
