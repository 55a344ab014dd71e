//! Shell commands for people and agents to run.

use std::borrow::Cow;
use std::fmt;

/// A shell command, quoted as it is built.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
#[must_use]
pub struct CommandLine(String);

impl CommandLine {
    /// `words` are ours and need no quoting.
    pub fn new(words: &str) -> Self {
        Self(words.to_owned())
    }

    pub fn arg(mut self, value: impl fmt::Display) -> Self {
        self.0.push(' ');
        self.0.push_str(&quote(&value.to_string()));
        self
    }

    pub fn args(self, values: impl IntoIterator<Item = impl fmt::Display>) -> Self {
        values.into_iter().fold(self, Self::arg)
    }

    pub fn flag(self, name: &str, value: impl fmt::Display) -> Self {
        let value = value.to_string();
        let joint = if value.starts_with('-') { '=' } else { ' ' };
        Self(format!("{} --{name}{joint}{}", self.0, quote(&value)))
    }

    /// The flag once for each of `values`, which may be an `Option`.
    pub fn flag_if(self, name: &str, values: impl IntoIterator<Item = impl fmt::Display>) -> Self {
        values.into_iter().fold(self, |line, value| line.flag(name, value))
    }

    pub fn switch(self, name: &str, is_set: bool) -> Self {
        if is_set { Self(format!("{} --{name}", self.0)) } else { self }
    }

    pub fn then(self, next: &Self) -> Self {
        Self(format!("{} && {next}", self.0))
    }
}

pub fn quote(word: &str) -> Cow<'_, str> {
    // With NUL allowed there is nothing left that cannot be quoted.
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default()
}
