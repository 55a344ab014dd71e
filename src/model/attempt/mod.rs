//! One start of an agent by `run`, as the trail stores it.

mod choice;
mod usage;

pub use choice::{EFFORTS, ModelChoice};
pub use usage::{Total, Usage, round_dollars};

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::session::SessionId;

/// Recorded before the agent starts, so that no crash can lose the count.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Start {
    /// A harness, or the name of a `command`.
    pub agent: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effort: Option<String>,
    /// What `--model` has changed since the last attempt, by stage. An empty choice lifts a pin.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub pins: BTreeMap<String, ModelChoice>,
}

impl Start {
    pub fn choice(&self) -> ModelChoice {
        ModelChoice { model: self.model.clone(), effort: self.effort.clone() }
    }

    /// For people: `claude sonnet high`.
    pub fn label(&self) -> String {
        let words = std::iter::once(&self.agent).chain(&self.model).chain(&self.effort);
        words.map(String::as_str).collect::<Vec<_>>().join(" ")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct End {
    pub ending: Ending,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seconds: Option<u64>,
    #[serde(default, skip_serializing_if = "Usage::is_unknown")]
    pub usage: Usage,
    /// The model that answered, by its full name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Identifies the commit, artifact and blockers that it left. Two alike in a row mean no progress.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
}

impl End {
    pub fn new(ending: Ending) -> Self {
        Self { ending, seconds: None, usage: Usage::default(), model: None, fingerprint: None }
    }
}

/// How an attempt ended. None of these means success: only the gates decide that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Ending {
    /// The agent ended by itself.
    Finished,
    /// The harness reported an error, or a signal ended it.
    Failed,
    TimedOut,
    Idle,
    /// The runner was ended while the agent worked.
    Interrupted,
    /// The agent left a question.
    Asked,
    /// A person paused, rejected or moved the campaign meanwhile.
    Overtaken,
    /// The harness reported a rate limit or an overload.
    Limited,
    /// The harness could not start, or is not signed in.
    Unavailable,
}

impl Ending {
    /// The ending, as words that follow "the agent". `error` is the agent's error, and may be empty.
    pub fn describe(self, error: &str) -> String {
        let (what, has_error) = match self {
            Self::Finished => ("finished", false),
            Self::Failed => ("failed", true),
            Self::TimedOut => ("ran out of time", false),
            Self::Idle => ("was silent for too long", false),
            Self::Interrupted => ("was interrupted", false),
            Self::Asked => ("asked a question", false),
            Self::Overtaken => ("was ended, because a person acted", false),
            Self::Limited => ("met a rate limit or an overload", true),
            Self::Unavailable => ("could not work", true),
        };
        if has_error && !error.is_empty() { format!("{what}: {error}") } else { what.to_owned() }
    }

    /// Whether it uses up one of `max-attempts`.
    pub fn counts(self) -> bool {
        match self {
            Self::Finished | Self::Failed | Self::TimedOut | Self::Idle | Self::Interrupted => true,
            Self::Asked | Self::Overtaken | Self::Limited | Self::Unavailable => false,
        }
    }
}

/// Why `run` starts no more agents for a campaign until a person has acted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum StopCause {
    NoProgress,
    AttemptsExhausted,
    CostExceeded,
    ConflictsExhausted,
}

/// An attempt's two records, read together.
#[derive(Clone, Copy, Debug)]
pub struct Attempt<'a> {
    /// The number of the record that started it.
    pub number: usize,
    pub stage: &'a str,
    pub time: &'a str,
    pub session: Option<&'a SessionId>,
    pub start: &'a Start,
    /// `None` while it runs, and after a crash until the next `run`.
    pub end: Option<&'a End>,
}

impl Attempt<'_> {
    pub fn ending(&self) -> Option<Ending> {
        self.end.map(|end| end.ending)
    }

    pub fn counts(&self) -> bool {
        self.ending().is_none_or(Ending::counts)
    }
}
