//! Who is calling: an agent's session, or a person.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::problem::{Code, Next, Problem, Who};

/// The variables in which harnesses give their shell the session's id.
pub const SESSION_VARIABLES: [&str; 2] = ["CLAUDE_CODE_SESSION_ID", "CODEX_SESSION_ID"];

const MAX_ID_BYTES: usize = 256;

/// Compared without regard to case.
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SessionId(String);

impl SessionId {
    /// An id as it was stored. Only a blank one is no id.
    pub fn stored(text: &str) -> Option<Self> {
        Some(text.trim()).filter(|id| !id.is_empty()).map(|id| Self(id.to_owned()))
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

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The session variables that are set, with their values.
#[derive(Clone, Debug, Default)]
pub struct Caller(Vec<(&'static str, String)>);

impl Caller {
    pub fn from_variables(value_of: impl Fn(&str) -> Option<String>) -> Self {
        Self(SESSION_VARIABLES.into_iter().filter_map(|name| Some((name, value_of(name)?))).collect())
    }

    /// The id given with `--session-id`, or else the harness's.
    pub fn session(&self, flag: Option<&str>) -> Result<SessionId, Problem> {
        let set: Vec<_> = self.0.iter().filter(|(_, value)| !value.trim().is_empty()).collect();
        let id = match (flag, set.as_slice()) {
            (Some(flag), _) => SessionId::given(flag).map_err(|why| format!("--session-id {why}")),
            (None, []) => Err(format!("neither --session-id nor {} is set", SESSION_VARIABLES.join(" nor "))),
            (None, [(first, a), (second, b)]) if SessionId::stored(a) != SessionId::stored(b) => {
                Err(format!("{first} is {a} and {second} is {b}"))
            }
            (None, [(name, value), ..]) => SessionId::given(value).map_err(|why| format!("{name} {why}")),
        };
        id.map_err(|found| {
            let fix = Next::advice(
                "Have an agent run it, since its session has an id, or add --session-id. \
                 An agent gives its session's real id; a person at a terminal may give any name",
            );
            Problem::new(Code::SessionMissing, format!("expected a session id, but {found}"), fix)
        })
    }

    pub fn who(&self) -> Who {
        if self.0.is_empty() { Who::Person } else { Who::Agent }
    }

    pub fn require_person(&self, what: &str) -> Result<(), Problem> {
        let Some((variable, _)) = self.0.first() else { return Ok(()) };
        let message = format!(
            "{what} is for a person, but {variable} is set, so this is an agent's session; \
             ask the user to run it in their own terminal"
        );
        Err(Problem::new(Code::PersonRequired, message, Next::REPEAT.by(Who::Person)))
    }
}
