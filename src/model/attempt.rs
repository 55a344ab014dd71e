//! One start of an agent by `run`, as the trail stores it.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Add;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::session::SessionId;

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
    /// Absent before format 3.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Workplace>,
}

/// Where an attempt runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Workplace {
    /// A random id, which stays the same when the clone is moved or its host is renamed.
    pub clone: String,
    pub host: String,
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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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
    /// It left work undone, but ticked more of the plan's tasks, so it uses up none of `max-attempts`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub progressed: bool,
}

/// How an attempt ended. None of these means success: only the gates decide that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Ending {
    /// The agent ended by itself.
    Finished,
    /// The harness reported an error, or the process did not exit with 0.
    Failed,
    TimedOut,
    Idle,
    /// The runner was ended while the agent worked.
    #[default]
    Interrupted,
    /// The agent left a question.
    Asked,
    /// A person paused, rejected or moved the campaign meanwhile.
    #[serde(rename = "overtaken")]
    #[strum(serialize = "overtaken")]
    Superseded,
    /// The harness reported a rate limit or an overload.
    Limited,
    /// The agent failed having done nothing, or lost its model's service.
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
            Self::Superseded => ("was ended, because a person acted", false),
            Self::Limited => ("met a rate limit or an overload", true),
            Self::Unavailable => ("could not work", true),
        };
        if has_error && !error.is_empty() { format!("{what}: {error}") } else { what.to_owned() }
    }

    /// Whether it uses up one of `max-attempts`.
    pub fn counts(self) -> bool {
        match self {
            Self::Finished | Self::Failed | Self::TimedOut | Self::Idle | Self::Interrupted => true,
            Self::Asked | Self::Superseded | Self::Limited | Self::Unavailable => false,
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Usage {
    /// Includes cached tokens.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input_tokens: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}

impl Usage {
    pub fn is_unknown(&self) -> bool {
        *self == Self::default()
    }

    /// The increase in a session's running total since `earlier`. A total that fell has restarted from zero.
    #[must_use]
    pub fn since(self, earlier: Self) -> Self {
        let tokens = |now: Option<u64>, then: Option<u64>| {
            now.map(|now| now.checked_sub(then.unwrap_or(0)).unwrap_or(now))
        };
        let spent = earlier.cost_usd.unwrap_or(0.0);
        Self {
            input_tokens: tokens(self.input_tokens, earlier.input_tokens),
            output_tokens: tokens(self.output_tokens, earlier.output_tokens),
            cost_usd: self
                .cost_usd
                .map(round_dollars)
                .map(|now| if now < spent { now } else { round_dollars(now - spent) }),
        }
    }
}

/// The sum of what is known.
impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let tokens = |a: Option<u64>, b: Option<u64>| a.into_iter().chain(b).reduce(u64::saturating_add);
        Self {
            input_tokens: tokens(self.input_tokens, other.input_tokens),
            output_tokens: tokens(self.output_tokens, other.output_tokens),
            cost_usd: self.cost_usd.into_iter().chain(other.cost_usd).reduce(|a, b| round_dollars(a + b)),
        }
    }
}

/// To a millionth of a dollar, which keeps records short.
pub fn round_dollars(dollars: f64) -> f64 {
    (dollars * 1e6).round() / 1e6
}

/// What some attempts took together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Total {
    pub seconds: u64,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    /// Of the attempts whose cost is known.
    pub cost_usd: Option<f64>,
    pub attempts_of_unknown_cost: usize,
}

impl Total {
    pub fn of<'a>(attempts: impl IntoIterator<Item = Attempt<'a>>) -> Self {
        attempts.into_iter().filter_map(|attempt| attempt.end).map(Self::from).fold(Self::default(), Add::add)
    }

    fn new(seconds: u64, usage: Usage, attempts_of_unknown_cost: usize) -> Self {
        let Usage { input_tokens, output_tokens, cost_usd } = usage;
        Self { seconds, input_tokens, output_tokens, cost_usd, attempts_of_unknown_cost }
    }

    pub fn usage(self) -> Usage {
        Usage { input_tokens: self.input_tokens, output_tokens: self.output_tokens, cost_usd: self.cost_usd }
    }

    /// `$1.20`, or `$1.20+` if some attempts gave no cost. `None` if none did.
    pub fn cost_label(self) -> Option<String> {
        let more = if self.attempts_of_unknown_cost > 0 { "+" } else { "" };
        self.cost_usd.map(|dollars| format!("${dollars:.2}{more}"))
    }
}

impl From<&End> for Total {
    fn from(end: &End) -> Self {
        // An attempt that was dropped before its agent began has no time, and cost nothing.
        let is_unknown = end.usage.cost_usd.is_none() && (end.seconds.is_some() || end.ending.counts());
        Self::new(end.seconds.unwrap_or(0), end.usage, usize::from(is_unknown))
    }
}

impl Add for Total {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(
            self.seconds.saturating_add(other.seconds),
            self.usage() + other.usage(),
            self.attempts_of_unknown_cost + other.attempts_of_unknown_cost,
        )
    }
}

pub const EFFORTS: [&str; 6] = ["minimal", "low", "medium", "high", "xhigh", "max"];

const MAX_BYTES: usize = 200;

/// A part that is `None` is left to the harness.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct ModelChoice {
    pub model: Option<String>,
    pub effort: Option<String>,
}

impl ModelChoice {
    /// This choice, with what it leaves open taken from `other`.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self { model: self.model.or(other.model), effort: self.effort.or(other.effort) }
    }
}

impl FromStr for ModelChoice {
    type Err = String;

    /// A model's own name may hold colons. One that ends in a word, as `llama3:latest` does, is
    /// written with a further colon, so that a mistyped effort is never taken for a name.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (model, effort) = match text.rsplit_once(':') {
            Some((model, last)) if last.chars().all(char::is_alphabetic) => (model, last),
            _ => (text, ""),
        };
        let is_word =
            !model.starts_with('-') && !model.contains(|c: char| c.is_whitespace() || c.is_control());
        if !is_word || text.len() > MAX_BYTES || !(effort.is_empty() || EFFORTS.contains(&effort)) {
            return Err(format!(
                "MODEL, MODEL:EFFORT or :EFFORT, with an effort among {}",
                EFFORTS.join(", ")
            ));
        }
        let given = |part: &str| (!part.is_empty()).then(|| part.to_owned());
        Ok(Self { model: given(model), effort: given(effort) })
    }
}

impl fmt::Display for ModelChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [model, effort] = [&self.model, &self.effort].map(|part| part.as_deref().unwrap_or_default());
        if effort.is_empty() && !model.contains(':') {
            f.write_str(model)
        } else {
            write!(f, "{model}:{effort}")
        }
    }
}

impl From<ModelChoice> for String {
    fn from(choice: ModelChoice) -> Self {
        choice.to_string()
    }
}

impl TryFrom<String> for ModelChoice {
    type Error = String;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Budget {
    Eco,
    #[default]
    Balanced,
    Quality,
    Max,
}

/// `--model STAGE=MODEL[:EFFORT]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pin {
    pub stage: String,
    pub choice: ModelChoice,
}

impl FromStr for Pin {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (stage, choice) = text.split_once('=').ok_or("expected STAGE=MODEL[:EFFORT]")?;
        let choice = choice.parse().map_err(|expected| format!("after `=`, expected {expected}"))?;
        Ok(Self { stage: stage.to_owned(), choice })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cost(cost_usd: Option<f64>) -> Usage {
        Usage { cost_usd, ..Usage::default() }
    }

    #[test]
    fn a_resumed_session_is_charged_only_what_it_gained() {
        let cases = [
            (Some(0.3), Some(0.1), Some(0.2)),
            (Some(0.3), None, Some(0.3)),
            (Some(0.1), Some(0.3), Some(0.1)),
            (None, Some(0.3), None),
        ];
        for (total, earlier, gained) in cases {
            assert_eq!(cost(total).since(cost(earlier)), cost(gained), "{total:?} since {earlier:?}");
        }
    }

    #[test]
    fn an_unknown_cost_is_never_shown_as_a_known_one() {
        let (known, unknown) = (Total::new(1, cost(Some(1.2)), 0), Total::new(1, cost(None), 1));
        let labels = [known, known + unknown, unknown + unknown].map(Total::cost_label);
        assert_eq!(labels, [Some("$1.20".to_owned()), Some("$1.20+".to_owned()), None]);
    }

    #[test]
    fn a_choice_is_read_and_written_back() {
        let cases = [
            ("opus", Some("opus"), None),
            ("opus:max", Some("opus"), Some("max")),
            (":low", None, Some("low")),
            ("", None, None),
            ("llama3:8b", Some("llama3:8b"), None),
            ("llama3:latest:", Some("llama3:latest"), None),
            ("vendor.model-v1:0:high", Some("vendor.model-v1:0"), Some("high")),
        ];
        for (text, model, effort) in cases {
            let choice: ModelChoice = text.parse().unwrap();
            assert_eq!((choice.model.as_deref(), choice.effort.as_deref()), (model, effort), "{text}");
            assert_eq!(choice.to_string().parse(), Ok(choice), "{text}");
        }
    }

    #[test]
    fn a_mistyped_effort_or_an_option_is_refused() {
        for text in ["opus:hgih", "opus high", "--bare", "a\nb", &"x".repeat(201)] {
            assert!(text.parse::<ModelChoice>().is_err(), "{text}");
        }
    }
}
