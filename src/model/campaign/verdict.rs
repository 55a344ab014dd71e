//! A reviewer's verdict. It is JSON, so that no free text decides where a campaign goes.

use jsonc_parser::{JsonValue, ParseOptions, parse_to_value};
use pulldown_cmark::{Event, Parser, Tag};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::text::BOM;

pub const MAX_BYTES: u64 = 64 * 1024;

/// What `advance --verdict FILE` reads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "pipeline-transition verdict")]
pub struct Verdict {
    /// The `visit` that `context` reported. Under `run` it may be left out.
    pub visit: usize,
    pub verdict: Ruling,
    #[serde(default)]
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    /// Allows no critical finding.
    #[serde(alias = "approve")]
    #[strum(to_string = "approved")]
    Approved,
    /// Needs a finding.
    #[serde(alias = "request_changes")]
    #[strum(to_string = "changes requested")]
    ChangesRequested,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub severity: Severity,
    /// What is wrong.
    pub claim: String,
    /// How the reviewer knows.
    pub evidence: String,
    /// Whether the reviewer made it happen. A critical finding must have been.
    #[serde(default)]
    pub reproduced: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Critical,
    High,
    Medium,
    Low,
}

impl Finding {
    /// `FILE:LINE`, or as much of that as it has.
    pub fn place(&self) -> Option<String> {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        self.file.as_ref().map(|file| format!("{file}{line}"))
    }
}

impl Verdict {
    /// The text in which an accepted verdict is kept.
    pub fn as_kept(&self) -> String {
        format!("{:#}\n", serde_json::json!(self))
    }

    /// The text of a verdict that is known to be of `visit`, whatever it says. `None` if it is no JSON.
    pub fn dated(text: &str, visit: usize) -> Option<String> {
        let mut object = object_in(text).ok()?;
        object.insert("visit".to_owned(), visit.into());
        Some(Value::from(object).to_string())
    }

    /// The verdict, or all that is wrong with it.
    pub fn parse(text: &str) -> Result<Self, Vec<String>> {
        let object = object_in(text).map_err(|fault| vec![fault])?;
        let verdict: Self = serde_json::from_value(object.into()).map_err(|error| vec![error.to_string()])?;
        let any = |test: fn(&Finding) -> bool| verdict.findings.iter().any(test);
        let mut faults = Vec::new();
        if any(|it| it.claim.trim().is_empty() || it.evidence.trim().is_empty()) {
            faults.push("a finding has a blank claim or evidence".to_owned());
        }
        if any(|it| it.severity == Severity::Critical && !it.reproduced) {
            faults.push("a critical finding must be reproduced".to_owned());
        }
        if verdict.verdict == Ruling::Approved && any(|it| it.severity == Severity::Critical) {
            faults.push("`approved` allows no critical finding".to_owned());
        }
        if verdict.verdict == Ruling::ChangesRequested && verdict.findings.is_empty() {
            faults.push("`changes_requested` needs a finding".to_owned());
        }
        if faults.is_empty() { Ok(verdict) } else { Err(faults) }
    }
}

/// The object that is all of `text`, or else the one with a verdict that stands in its prose.
fn object_in(text: &str) -> Result<Map<String, Value>, String> {
    let text = text.trim_start_matches(BOM);
    if let Ok(whole) = object(text) {
        return Ok(whole);
    }
    let events = Parser::new(text).into_offset_iter();
    let blocks = events.filter(|(event, _)| matches!(event, Event::Start(Tag::CodeBlock(_))));
    let mut fenced: Vec<_> = blocks.filter_map(|(_, span)| object(braced(text.get(span)?)).ok()).collect();
    fenced.retain(|object| object.contains_key("verdict"));
    match fenced.pop() {
        Some(only) if fenced.is_empty() => Ok(only),
        Some(_) => Err("it holds more than one verdict".to_owned()),
        None => object(braced(text)),
    }
}

fn braced(text: &str) -> &str {
    text.find('{').zip(text.rfind('}')).and_then(|(start, end)| text.get(start..=end)).unwrap_or_default()
}

fn object(text: &str) -> Result<Map<String, Value>, String> {
    let parsed = parse_to_value(text, &ParseOptions::default()).map_err(|error| error.to_string())?;
    match parsed.map(|value| plain("", value)) {
        Some(Value::Object(object)) => Ok(object),
        _ => Err("expected a JSON object".to_owned()),
    }
}

/// The `value` of `key` as the schema spells it. A null is as good as absent.
fn plain(key: &str, value: JsonValue<'_>) -> Value {
    match (key, value) {
        ("verdict" | "severity", JsonValue::String(word)) => {
            word.trim().to_lowercase().replace([' ', '-'], "_").into()
        }
        // The first of a range of lines.
        ("line" | "visit", JsonValue::String(text)) => {
            text.split(|c: char| !c.is_ascii_digit()).find_map(|number| number.parse::<u64>().ok()).into()
        }
        (_, JsonValue::Number(number)) => number.parse::<u64>().ok().into(),
        (_, JsonValue::String(text)) => text.into(),
        (_, JsonValue::Boolean(is_so)) => is_so.into(),
        ("line", JsonValue::Array(_) | JsonValue::Object(_)) | (_, JsonValue::Null) => Value::Null,
        (_, JsonValue::Array(items)) => items.into_iter().map(|item| plain("", item)).collect(),
        (_, JsonValue::Object(object)) => {
            let entries = object.into_iter().map(|(key, value)| {
                let key = key.to_lowercase();
                let value = plain(&key, value);
                (key, value)
            });
            entries.filter(|(_, value)| !value.is_null()).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = r#"{"visit":4,"verdict":"changes_requested","findings":[{"severity":"high","claim":"C {x}","evidence":"E","file":"a.rs","line":7}]}"#;

    #[test]
    fn a_verdict_is_read_as_it_is_meant() {
        let clean = Verdict::parse(CLEAN).unwrap();
        assert_eq!(clean.findings[0].place().unwrap(), "a.rs:7");
        for text in [
            CLEAN.replace(r#""visit""#, r#""summary":"No good","score":0.5,"visit""#),
            CLEAN
                .replace("changes_requested", "Changes Requested")
                .replace("high", "HIGH")
                .replace("claim", "Claim"),
            CLEAN.replace("changes_requested", "REQUEST_CHANGES"),
            CLEAN.replace("}]}", ",},],}"),
            CLEAN.replace(":7", r#":"7-9","reproduced":null"#),
            format!("My verdict: {CLEAN} Thanks."),
            format!("In `f() {{}}`:\n\n```rust\nfn f() {{}}\n```\n\n```json\n{CLEAN}\n```\n\nSee {{this}}."),
        ] {
            assert_eq!(Verdict::parse(&text).as_ref(), Ok(&clean), "{text}");
        }
        for text in [CLEAN.replace(r#""visit":4,"#, ""), CLEAN.replace(":4", ":9")] {
            assert_eq!(Verdict::parse(&Verdict::dated(&text, 4).unwrap()).as_ref(), Ok(&clean), "{text}");
        }
        let bare = Verdict::dated(r#"{"verdict":"changes_requested"}"#, 4).unwrap();
        assert_eq!(Verdict::parse(&bare).unwrap_err(), ["`changes_requested` needs a finding"]);
        let many = Verdict { findings: vec![clean.findings[0].clone(); 9], ..clean };
        assert_eq!(Verdict::parse(&many.as_kept()), Ok(many));
    }

    #[test]
    fn nothing_is_guessed() {
        let approval = r#"{"visit":4,"verdict":"approved"}"#;
        for text in [
            "Approved.".to_owned(),
            format!("```\n{CLEAN}\n```\n```\n{approval}\n```"),
            format!("{approval}\n{CLEAN}"),
            approval.replace("approved", "not approved"),
            approval.replace(r#""visit":4,"#, ""),
            "{\"a\":".repeat(10_000) + "}",
        ] {
            assert!(Verdict::parse(&text).is_err(), "{text}");
        }
    }
}
