//! Who is calling: an agent's session, or a person.

use serde::{Deserialize, Serialize};

use super::problem::{Code, Next, Problem, Who};
use crate::PROGRAM;

const MAX_ID_BYTES: usize = 256;

/// Compared without regard to case.
#[derive(Clone, Debug, Eq, Serialize, Deserialize, derive_more::Display)]
#[serde(transparent)]
pub struct SessionId(String);

impl SessionId {
    /// Reads a stored id. `None` if it is blank.
    pub fn stored(text: &str) -> Option<Self> {
        let id = text.trim();
        (!id.is_empty()).then(|| Self(id.to_owned()))
    }

    /// For a session that this program starts. Claude Code takes only a UUID.
    pub fn random() -> Self {
        Self(uuid::Uuid::new_v4().to_string())
    }

    /// For a producer that is no agent's session.
    pub fn generated(name: impl Into<String>) -> Self {
        Self(name.into())
    }

    fn given(text: &str) -> Result<Self, String> {
        let id = Self::stored(text).ok_or("is blank")?;
        let enclosed = |(open, close)| id.0.starts_with(open) && id.0.ends_with(close);
        if id.0.starts_with('$')
            || id.0.contains("${")
            || [('<', '>'), ('{', '}'), ('%', '%')].into_iter().any(enclosed)
        {
            Err(format!("is the unexpanded placeholder {id}"))
        } else if id.0.len() > MAX_ID_BYTES || id.0.contains(char::is_control) {
            Err(format!("is not one line of at most {MAX_ID_BYTES} bytes"))
        } else {
            Ok(id)
        }
    }
}

impl PartialEq for SessionId {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_lowercase() == other.0.to_lowercase()
    }
}

/// What the environment says of whoever runs a command.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    /// The harnesses' session variables that are set, with their values.
    pub harness_sessions: Vec<(&'static str, String)>,
    /// The id of a session that this program started.
    pub started_session: Option<String>,
    /// A variable that is set, and marks an agent's shell.
    pub marker: Option<&'static str>,
    pub has_terminal: bool,
}

impl Caller {
    /// The id given with `--session-id`, or else the environment's.
    pub fn session(&self, flag: Option<&str>) -> Result<SessionId, Problem> {
        let set: Vec<_> =
            self.harness_sessions.iter().filter(|(_, value)| !value.trim().is_empty()).collect();
        let id = match (flag, set.as_slice(), &self.started_session) {
            (Some(flag), ..) => SessionId::given(flag).map_err(|why| format!("--session-id {why}")),
            (None, [], Some(id)) => SessionId::given(id).map_err(|why| format!("the session's id {why}")),
            (None, [], None) => Err("there is no --session-id, and no harness has set one".to_owned()),
            (None, [(first, a), (second, b)], _) if SessionId::stored(a) != SessionId::stored(b) => {
                Err(format!("{first} is {a} and {second} is {b}, as when one harness starts another"))
            }
            (None, [(name, value), ..], _) => SessionId::given(value).map_err(|why| format!("{name} {why}")),
        };
        id.map_err(|found| {
            let fix = Next::advice(
                "Run the same command with --session-id. An agent gives its own session's id, and a person any name",
            );
            Problem::new(Code::SessionMissing, format!("expected a session id, but {found}"), fix)
        })
    }

    pub fn who(&self) -> Who {
        if self.marker.is_some() { Who::Agent } else { Who::Person }
    }

    /// `is_scripted` reads the policy that lets a script stand in for a person.
    pub fn require_person(
        &self,
        what: &str,
        is_scripted: impl FnOnce() -> Result<bool, Problem>,
    ) -> Result<(), Problem> {
        let found = match self.marker {
            Some(marker) => format!("{marker} is set, so this is an agent's shell; {ASK_THE_USER}"),
            None if self.has_terminal || is_scripted()? => return Ok(()),
            None => format!(
                "there is no terminal. For a script that stands in for a person, that person sets: \
                 git config {PROGRAM}.scripted-person true"
            ),
        };
        let message = format!("{what} is for a person, but {found}");
        Err(Problem::new(Code::PersonRequired, message, Next::REPEAT.by(Who::Person)))
    }
}

pub const ASK_THE_USER: &str =
    "ask the user to run it in their own terminal (`!` in the agent's prompt will not do)";
