//! What an agent's output has shown so far. It decides the idle timeout and how the attempt ended.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::Value;

use super::Cli;
use super::session::{Passage, excerpt, text};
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
    /// The harness's own report of an error. The model's text never becomes one.
    pub failure: Option<(FailureKind, String)>,
    /// When a usage limit that has been hit ends, in Unix seconds.
    pub limit_ends: Option<i64>,
    /// What the agent is doing, if that has changed since it was last taken.
    pub activity: Option<String>,
    pub has_called_a_tool: bool,
    pub closing_words: String,
    /// What the whole session has used, earlier attempts included.
    pub session_total: Usage,
    pub(super) background_tasks: usize,
    open_calls: HashSet<String>,
    is_turn_over: bool,
}

/// A tool call that the harness refused.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Denial {
    pub call: String,
    /// The permission rule that would allow it.
    pub rule: String,
}

/// From the vaguest to the most telling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FailureKind {
    /// Such as a limit on turns or money, which the user has set.
    Other,
    /// A call to the model failed.
    Service,
    /// The same, for a rate limit, a usage limit or an overload: time should fix it.
    Limit,
}

impl FailureKind {
    pub(super) fn of_http_status(status: u64) -> Self {
        if matches!(status, 429 | 500..=599) { Self::Limit } else { Self::Service }
    }
}

impl Observation {
    /// What one line shows by itself.
    pub(super) fn of(cli: &dyn Cli, line: &Value) -> Self {
        let mut seen = Self::default();
        cli.observe(line, &mut seen);
        seen
    }

    pub(super) fn begin_turn(&mut self, session: &Value, model: &Value) {
        self.session = reported_session(session).or(self.session.take());
        self.model = model.as_str().map(excerpt).or(self.model.take());
        (self.is_turn_over, self.failure) = (false, None);
    }

    /// The process should end soon after.
    pub(super) fn end_turn(&mut self) {
        self.is_turn_over = true;
        self.open_calls.clear();
    }

    pub(super) fn begin_call(&mut self, id: &Value, summary: String) {
        if self.open_calls.len() < MAX_OPEN_CALLS {
            self.open_calls.insert(excerpt(text(id)));
        }
        (self.activity, self.failure, self.has_called_a_tool) = (Some(summary), None, true);
    }

    pub(super) fn end_call(&mut self, id: &Value) {
        self.open_calls.remove(&excerpt(text(id)));
        self.has_called_a_tool = true;
    }

    /// A message of the model's. The last is its closing words.
    pub(super) fn say(&mut self, message: &str) {
        self.activity = Some(excerpt(message));
        self.closing_words = shorten(message.trim(), MAX_CLOSING_BYTES);
    }

    pub(super) fn deny(&mut self, denial: Denial) {
        if self.denials.len() < MAX_DENIALS && !self.denials.contains(&denial) {
            self.denials.push(denial);
        }
    }

    /// One error may be reported twice, and the second report is vaguer.
    pub(super) fn fail(&mut self, kind: FailureKind, message: String) {
        if self.failure_kind() < Some(kind) {
            self.failure = Some((kind, message));
        }
    }

    /// For a line that only a harness writes: a retry, or an error.
    pub(super) fn into_trouble(self) -> Vec<Passage> {
        Vec::from_iter(self.activity.or(self.failure.map(|(_, message)| message)).map(Passage::Failed))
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
        self.failure.as_ref().map(|(kind, _)| *kind)
    }

    /// How the attempt ended, given how its `process` did. Only the gates say whether it did the work.
    pub fn ending(&self, process: Ending) -> Ending {
        let is_finished = self.is_turn_over || process == Ending::Finished;
        match self.failure_kind() {
            _ if process == Ending::Superseded => process,
            Some(FailureKind::Limit) => Ending::Limited,
            Some(_) if is_finished => Ending::Failed,
            None if is_finished => Ending::Finished,
            _ => process,
        }
    }
}

/// The id goes into a later command line, so only a plain one is accepted.
fn reported_session(id: &Value) -> Option<SessionId> {
    let id = id.as_str()?;
    let is_plain = id.len() <= 64 && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    if is_plain && !id.starts_with('-') { SessionId::stored(id) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(events: &str) -> Observation {
        let mut seen = Observation::default();
        for event in events.split_whitespace() {
            match event {
                "began" => seen.begin_turn(&Value::Null, &Value::Null),
                "ended" => seen.end_turn(),
                "call" => seen.begin_call(&"a".into(), String::new()),
                "result" => seen.end_call(&"a".into()),
                "task" => seen.background_tasks += 1,
                "limit" => seen.fail(FailureKind::Limit, String::new()),
                "error" => seen.fail(FailureKind::Other, String::new()),
                other => panic!("{other}"),
            }
        }
        seen
    }

    #[test]
    fn an_agent_ends_as_its_events_say_or_else_its_status() {
        let cases = [
            ("began ended", Ending::Finished, Ending::Finished),
            ("began ended", Ending::Idle, Ending::Finished),
            ("began ended began", Ending::Idle, Ending::Idle),
            ("began ended", Ending::Superseded, Ending::Superseded),
            ("began error ended", Ending::Finished, Ending::Failed),
            ("began limit", Ending::Failed, Ending::Limited),
            ("began limit error", Ending::Failed, Ending::Limited),
            ("began", Ending::Failed, Ending::Failed),
            ("", Ending::Failed, Ending::Failed),
            ("", Ending::Finished, Ending::Finished),
        ];
        for (events, process, expected) in cases {
            assert_eq!(after(events).ending(process), expected, "{events}, {process}");
        }
    }

    #[test]
    fn silence_is_limited_unless_a_call_or_a_task_is_open() {
        let cases = [
            ("", Some(600)),
            ("call", None),
            ("call result", Some(600)),
            ("task", None),
            ("task ended", Some(600)),
            ("call ended", Some(10)),
        ];
        for (events, seconds) in cases {
            let limit = after(events).silence_limit(Some(Duration::from_secs(600)));
            assert_eq!(limit, seconds.map(Duration::from_secs), "{events}");
        }
    }
}
