//! The state built from a harness's events. It decides the idle timeout and how the attempt ended.

use std::collections::HashSet;
use std::process::ExitStatus;
use std::time::Duration;

use crate::harness::{AgentEvent, Denial, Failure, FailureKind, excerpt};
use crate::model::attempt::{Ending, Usage};
use crate::model::session::SessionId;
use crate::text::shorten;

/// How long a harness may take to exit once its turn is over. Some hang there.
const EXIT_TIMEOUT: Duration = Duration::from_secs(10);

const MAX_OPEN_CALLS: usize = 256;
const MAX_DENIALS: usize = 5;
const MAX_CLOSING_BYTES: usize = 2000;

#[derive(Debug, Default)]
pub struct Observation {
    pub session: Option<SessionId>,
    pub model: Option<String>,
    pub denials: Vec<Denial>,
    pub failure: Option<Failure>,
    pub limit_ends: Option<i64>,
    /// What the agent is doing, if that has changed since it was last taken.
    pub activity: Option<String>,
    pub has_called_a_tool: bool,
    pub closing_words: String,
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
                (self.is_turn_over, self.failure) = (false, None);
            }
            AgentEvent::ToolStarted { id, summary } => {
                if self.open_calls.len() < MAX_OPEN_CALLS {
                    self.open_calls.insert(id);
                }
                (self.activity, self.failure, self.has_called_a_tool) = (Some(summary), None, true);
            }
            AgentEvent::ToolEnded { id } => {
                self.open_calls.remove(&id);
                self.has_called_a_tool = true;
            }
            AgentEvent::Said(text) => {
                (self.activity, self.closing_words) =
                    (Some(excerpt(&text)), shorten(text.trim(), MAX_CLOSING_BYTES));
            }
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
                if self.failure_kind() < Some(failure.kind) {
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

    /// A command's closing words are the last three lines that it printed.
    pub fn take_output(&mut self, chunk: &[u8]) {
        self.closing_words +=
            &String::from_utf8_lossy(&chunk[chunk.len().saturating_sub(MAX_CLOSING_BYTES)..]);
        let excess = self.closing_words.len().saturating_sub(MAX_CLOSING_BYTES);
        let earlier = self.closing_words.trim_end().rmatch_indices('\n').nth(2).map_or(0, |(at, _)| at + 1);
        self.closing_words.drain(..self.closing_words.ceil_char_boundary(excess.max(earlier)));
    }

    pub fn failure_kind(&self) -> Option<FailureKind> {
        self.failure.as_ref().map(|failure| failure.kind)
    }

    /// `earlier` is what the session had used before this launch.
    pub fn usage(&self, earlier: Usage) -> Usage {
        self.session_total.since(earlier)
    }

    /// How the attempt ended. Only the gates say whether it did the work.
    pub fn ending(&self, exit: ProcessEnd) -> Ending {
        match (exit, self.failure_kind()) {
            (ProcessEnd::Stopped(Ending::Superseded), _) => Ending::Superseded,
            (_, Some(FailureKind::Limit)) => Ending::Limited,
            (_, Some(_)) if self.is_turn_over => Ending::Failed,
            (_, None) if self.is_turn_over => Ending::Finished,
            (ProcessEnd::Stopped(why), _) => why,
            (ProcessEnd::Own(status), None) if status.success() => Ending::Finished,
            (ProcessEnd::Own(_), _) => Ending::Failed,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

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
    fn an_agent_ends_as_its_events_say_or_else_its_status() {
        let cases = [
            (vec![BEGAN, AgentEvent::TurnEnded], status(0), Ending::Finished),
            (vec![BEGAN, AgentEvent::TurnEnded], ProcessEnd::Stopped(Ending::Idle), Ending::Finished),
            (vec![BEGAN, AgentEvent::TurnEnded, BEGAN], ProcessEnd::Stopped(Ending::Idle), Ending::Idle),
            (vec![BEGAN, AgentEvent::TurnEnded], ProcessEnd::Stopped(Ending::Superseded), Ending::Superseded),
            (vec![BEGAN, failed(FailureKind::Other), AgentEvent::TurnEnded], status(0), Ending::Failed),
            (vec![BEGAN, failed(FailureKind::Limit)], status(1), Ending::Limited),
            (vec![BEGAN, failed(FailureKind::Limit), failed(FailureKind::Other)], status(1), Ending::Limited),
            (vec![BEGAN], status(1), Ending::Failed),
            (vec![], status(1), Ending::Failed),
            (vec![], status(0), Ending::Finished),
        ];
        for (events, exit, expected) in cases {
            assert_eq!(after(&events).ending(exit), expected, "{events:?}, {exit:?}");
        }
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
