//! The next move: a command that is ready to run or, where it takes judgment, advice.

use std::borrow::Cow;
use std::fmt;

use serde::Serialize;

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
    Run(CommandLine),
    /// A sentence. It starts with a capital letter, which no command does.
    Advice(String),
    /// The command that is running now, which only the caller of the rules knows.
    Repeat,
    /// The same, without `--dry-run`.
    RepeatInEarnest,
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

    /// A person can run most of an agent's commands as they are, but not this kind.
    pub fn needs_a_session(&self) -> bool {
        matches!(&self.action, Action::Run(CommandLine(line)) if line.contains(" advance --campaign ") && !line.contains("--session-id"))
    }

    #[must_use]
    pub fn by(self, who: Who) -> Self {
        Self { who, ..self }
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

    pub fn ours(subcommand: &str) -> Self {
        Self(format!("{PROGRAM} {subcommand}"))
    }

    #[must_use]
    pub fn arg(mut self, value: impl fmt::Display) -> Self {
        self.0.push(' ');
        self.0.push_str(&quote(&value.to_string()));
        self
    }

    #[must_use]
    pub fn flag(self, name: &str, value: impl fmt::Display) -> Self {
        let value = value.to_string();
        let joint = if value.starts_with('-') { '=' } else { ' ' };
        Self(format!("{} --{name}{joint}{}", self.0, quote(&value)))
    }

    #[must_use]
    pub fn flag_if(self, name: &str, value: Option<impl fmt::Display>) -> Self {
        value.into_iter().fold(self, |line, value| line.flag(name, value))
    }

    #[must_use]
    pub fn then(self, next: &Self) -> Self {
        Self(format!("{} && {next}", self.0))
    }

    /// The same command, for a caller that is outside `folder`.
    #[must_use]
    pub fn inside(&self, folder: &str) -> Self {
        match self.0.strip_prefix(PROGRAM) {
            Some(rest) => Self(format!("{PROGRAM} -C {}{rest}", quote(folder))),
            None => Self(format!("(cd {} && {self})", quote(folder))),
        }
    }

    pub fn by(self, who: Who) -> Next {
        Next { action: Action::Run(self), who }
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
