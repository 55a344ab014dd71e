//! What `run` asks of a harness, and what it hears back, in terms that suit them all.

use camino::Utf8Path;
use serde_json::Value;

use crate::model::attempt::{ModelChoice, Usage};
use crate::model::session::SessionId;
use crate::text::{one_line, shorten};

/// An agent's text is cut to this length.
const MAX_TEXT_BYTES: usize = 300;

/// One start of a harness.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// The user's checkout, which the agent may only read.
    pub checkout: &'a Utf8Path,
    /// Git's common directory, which it may only read too.
    pub git_folder: &'a Utf8Path,
    /// Where `run` keeps every attempt's transcript.
    pub transcripts: &'a Utf8Path,
    pub campaign_folder: &'a Utf8Path,
    /// A folder that its shell may write, for the caches of build tools.
    pub cache: Option<&'a Utf8Path>,
    pub worktree: Option<&'a Utf8Path>,
    pub session: &'a SessionId,
    /// Whether `session` is an earlier one, to be carried on.
    pub resumes: bool,
    pub choice: &'a ModelChoice,
    /// The commands behind the walk's `evidence` gates.
    pub verifiers: &'a [&'a str],
    pub dollars_left: Option<f64>,
    /// Whether the programs that its sandbox needs are installed.
    pub has_sandbox: bool,
    /// From policy's `arguments.NAME`.
    pub extra_arguments: &'a [String],
}

impl Launch<'_> {
    /// The folder that it works in.
    pub fn folder(&self) -> &Utf8Path {
        self.worktree.unwrap_or(self.campaign_folder)
    }
}

/// What a line of a harness's output says.
#[derive(Clone, Debug, PartialEq)]
pub enum AgentEvent {
    /// A turn begins, in this session.
    Began {
        session: Option<SessionId>,
        model: Option<String>,
    },
    ToolStarted {
        id: String,
        summary: String,
    },
    ToolEnded {
        id: String,
    },
    /// How many tasks now run in the background.
    Background(usize),
    /// Something to show, which decides nothing.
    Activity(String),
    /// A message of the model's. The last is its closing words.
    Said(String),
    Denied(Denial),
    /// What the whole session has used, earlier attempts included.
    SessionTotal(Usage),
    /// When a usage limit that has been hit ends, in Unix seconds.
    LimitEnds(i64),
    /// The harness's own report of an error. The model's text never becomes one.
    Failed(Failure),
    /// The turn is over, so the process should end soon.
    TurnEnded,
}

impl AgentEvent {
    /// For the lines that only a harness writes: a retry, or an error.
    pub(super) fn into_failure(self) -> Option<Passage> {
        match self {
            Self::Activity(message) | Self::Failed(Failure { message, .. }) => Some(Passage::Failed(message)),
            _ => None,
        }
    }
}

/// A part of a transcript, for a person to read.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(tag = "kind", content = "text", rename_all = "lowercase")]
pub enum Passage {
    Said(String),
    /// A shell command, or another tool with its subject.
    Ran(String),
    Output(String),
    Failed(String),
    /// A line that is no event.
    Printed(String),
}

/// A tool call that the harness refused.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Denial {
    pub call: String,
    /// The permission rule that would allow it.
    pub rule: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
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

/// One short line of an agent's text.
pub fn excerpt(text: &str) -> String {
    shorten(&one_line(&text[..text.floor_char_boundary(4 * MAX_TEXT_BYTES)]), MAX_TEXT_BYTES)
}

/// The id goes into a later command line, so only a plain one is accepted.
pub(super) fn reported_session(id: &Value) -> Option<SessionId> {
    let id = id.as_str()?;
    let is_plain = id.len() <= 64 && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    if is_plain && !id.starts_with('-') { SessionId::stored(id) } else { None }
}

/// `[name, value]`, if there is a value.
pub(super) fn option(name: &str, value: Option<impl ToString>) -> Vec<String> {
    value.map(|value| vec![name.to_owned(), value.to_string()]).unwrap_or_default()
}

pub(super) fn words(line: &str) -> Vec<String> {
    line.split(' ').map(str::to_owned).collect()
}

/// A JSON string, or else the empty string.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A JSON list, or else the empty list.
pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
pub(super) mod samples {
    use super::*;

    /// Calls `check` with a new session in a worktree.
    pub fn with_launch(check: impl FnOnce(Launch<'_>)) {
        check(Launch {
            checkout: "/app".into(),
            git_folder: "/app/.git".into(),
            transcripts: "/app/.git/runs".into(),
            cache: None,
            campaign_folder: "/app/working/campaigns/a-1".into(),
            worktree: Some("/app/.worktrees/a-1".into()),
            session: &SessionId::stored("s-1").unwrap(),
            resumes: false,
            choice: &"large:high".parse().unwrap(),
            verifiers: &["make lint && make test"],
            dollars_left: None,
            has_sandbox: true,
            extra_arguments: &[],
        });
    }

    pub fn failure_in(events: &[AgentEvent]) -> Option<FailureKind> {
        events.iter().find_map(|event| if let AgentEvent::Failed(it) = event { Some(it.kind) } else { None })
    }
}
