//! Tokens and money. What a harness did not report stays unknown.

use std::ops::Add;

use serde::{Deserialize, Serialize};

use super::{Attempt, End};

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
}
