//! The next move: a request, a shell command or, where it takes judgment, advice.

use std::borrow::Cow;
use std::fmt;

use serde::Serialize;

use crate::model::request::Request;

pub const PROGRAM: &str = "pipeline-transition";

/// Whether a file of this name is this program, or its link for callers of the shell script.
pub fn is_our_name(name: &str) -> bool {
    name.strip_suffix(".sh").unwrap_or(name) == PROGRAM
}

/// Whose move it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Who {
    Agent,
    Person,
    FreshSession,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Run(Box<Request>),
    /// A command for another program.
    Shell(CommandLine),
    ShellThenRun(CommandLine, Box<Request>),
    /// A sentence. It starts with a capital letter, which no command does.
    Advice(String),
    AdviceThenRun(String, Box<Request>),
    /// The command that is running now.
    Repeat,
    RepeatWithoutDryRun,
    /// The command that is running now, with this `--session-id`.
    RepeatAsSession(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Next {
    pub action: Action,
    pub who: Who,
}

impl Next {
    pub const REPEAT: Self = Self { action: Action::Repeat, who: Who::Agent };

    pub fn advice(text: impl Into<String>) -> Self {
        Self { action: Action::Advice(text.into()), who: Who::Agent }
    }

    /// Follows advice or a shell command with `request`.
    #[must_use]
    pub fn then(self, request: Request) -> Self {
        let action = match self.action {
            Action::Advice(advice) => Action::AdviceThenRun(advice, request.into()),
            Action::Shell(line) => Action::ShellThenRun(line, request.into()),
            other => other,
        };
        Self { action, ..self }
    }

    #[must_use]
    pub fn by(self, who: Who) -> Self {
        Self { who, ..self }
    }
}

impl Request {
    pub fn by(self, who: Who) -> Next {
        Next { action: Action::Run(self.into()), who }
    }
}

/// A shell command, quoted as it is built.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommandLine(String);

impl CommandLine {
    /// `words` are ours and need no quoting.
    pub fn new(words: &str) -> Self {
        Self(words.to_owned())
    }

    #[must_use]
    pub fn arg(mut self, value: impl fmt::Display) -> Self {
        self.0.push(' ');
        self.0.push_str(&quote(&value.to_string()));
        self
    }

    #[must_use]
    pub fn args(self, values: impl IntoIterator<Item = impl fmt::Display>) -> Self {
        values.into_iter().fold(self, Self::arg)
    }

    /// What `command` prints, as one argument.
    #[must_use]
    pub fn output_of(self, command: &Self) -> Self {
        Self(format!("{} \"$({command})\"", self.0))
    }

    #[must_use]
    pub fn flag(self, name: &str, value: impl fmt::Display) -> Self {
        let value = value.to_string();
        let joint = if value.starts_with('-') { '=' } else { ' ' };
        Self(format!("{} --{name}{joint}{}", self.0, quote(&value)))
    }

    /// The flag once for each of `values`, which may be an `Option`.
    #[must_use]
    pub fn flag_if(self, name: &str, values: impl IntoIterator<Item = impl fmt::Display>) -> Self {
        values.into_iter().fold(self, |line, value| line.flag(name, value))
    }

    #[must_use]
    pub fn switch(self, name: &str, is_set: bool) -> Self {
        if is_set { Self(format!("{} --{name}", self.0)) } else { self }
    }

    #[must_use]
    pub fn then(self, next: &Self) -> Self {
        Self(format!("{} && {next}", self.0))
    }

    pub fn by(self, who: Who) -> Next {
        Next { action: Action::Shell(self), who }
    }
}

impl fmt::Display for CommandLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub fn quote(word: &str) -> Cow<'_, str> {
    // With NUL allowed there is nothing left that cannot be quoted.
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default()
}
