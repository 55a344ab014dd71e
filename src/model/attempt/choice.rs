//! A model and an effort, written `MODEL[:EFFORT]`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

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

#[cfg(test)]
mod tests {
    use super::*;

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
