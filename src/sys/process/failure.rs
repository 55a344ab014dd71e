//! How a command failed, for a message.

use std::fmt;

/// A run that did not exit 0 in time.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Failure {
    /// Such as "failed (exit status: 1)".
    pub how: String,
    pub status: Option<i32>,
    /// What it logged. A message has only the end.
    pub log: String,
}

impl Failure {
    /// The shell could not find a command, or could not run it.
    pub fn is_missing_command(&self) -> bool {
        matches!(self.status, Some(126 | 127))
    }

    pub fn message(&self, subject: impl fmt::Display, place: &str) -> String {
        let end = super::tail(&self.log);
        let log = if end.is_empty() { String::new() } else { format!("; its output ended:\n{end}") };
        format!("{subject} {}{place}{log}", self.how)
    }
}
