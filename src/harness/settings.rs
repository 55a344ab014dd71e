//! A harness's settings file: whether our hooks are in it, and how to add them.

use jsonc_parser::common::Ranged;
use jsonc_parser::cst::CstRootNode;
use jsonc_parser::{CollectOptions, ParseOptions, ast, json, parse_to_ast};
use regex_lite::Regex;
use serde_json::Value;

use super::Harness;
use super::hook::HarnessHook;
use super::session::items;
use crate::model::problem::{Code, Next, Problem, is_our_name};
use crate::text::{BOM, Place, Source, one_line, shorten};

pub const DISABLE_HOOKS: &str = "disableAllHooks";

/// Longer than the guard's own limit, because a harness lets the call run if the hook times out.
const TIMEOUT_SECONDS: u32 = 30;

#[derive(Debug, Default)]
pub struct Settings {
    file: String,
    text: String,
    value: Value,
}

impl Settings {
    /// Strict, as the harnesses are. A blank file has no settings.
    pub fn parse(file: &str, text: &str) -> Result<Self, Problem> {
        let json = text.trim_start_matches(BOM);
        let value =
            serde_json::from_str(if json.trim().is_empty() { "{}" } else { json }).map_err(|error| {
                let place =
                    Place { line: error.line(), column: error.column().max(1), ..Place::start_of(file) };
                invalid(file, &format!("expected JSON, with no comments or trailing commas: {error}"))
                    .at(place)
            })?;
        Ok(Self { file: file.to_owned(), text: text.to_owned(), value })
    }

    pub fn disables_hooks(&self) -> bool {
        self.value[DISABLE_HOOKS] == true
    }

    /// The occasions on which `hook` should run, and would not.
    pub fn missed_by(&self, hook: HarnessHook, harness: Harness) -> Vec<&'static str> {
        let groups = items(&self.value["hooks"][hook.event()]).iter();
        let ours: Vec<&Value> =
            groups.filter(|group| items(&group["hooks"]).iter().any(|it| runs(it, hook))).collect();
        let is_missed = |occasion: &&str| !ours.iter().any(|group| matches(&group["matcher"], occasion));
        hook.occasions(harness).iter().copied().filter(is_missed).collect()
    }

    pub fn has_hooks(&self, harness: Harness) -> bool {
        HarnessHook::ALL.iter().all(|hook| self.missed_by(*hook, harness).is_empty())
    }

    /// The text with our missing hooks added, and all else as it was written.
    pub fn with_hooks(&self, harness: Harness) -> Result<String, Problem> {
        if self.has_hooks(harness) {
            return Ok(self.text.clone());
        }
        // A harness reads the last of two equal keys and we extend the first, so check the result.
        let merged = self.merge(harness).and_then(|text| Self::parse(&self.file, &text).ok());
        merged.filter(|merged| merged.has_hooks(harness)).map(|merged| merged.text).ok_or_else(|| {
            let source = Source { file: &self.file, text: self.text.trim_start_matches(BOM) };
            let (at, message) = misshapen_key(source.text)
                .unwrap_or((0, "expected an object that can hold `hooks`".to_owned()));
            invalid(&self.file, &message).at(source.place(at))
        })
    }

    fn merge(&self, harness: Harness) -> Option<String> {
        let json = self.text.trim_start_matches(BOM);
        let bom = &self.text[..self.text.len() - json.len()];
        let root =
            CstRootNode::parse(if json.trim().is_empty() { "{}\n" } else { json }, &ParseOptions::default())
                .ok()?;
        let events = root.object_value()?.object_value_or_create("hooks")?;
        for hook in HarnessHook::ALL {
            let (matcher, command) = (self.missed_by(hook, harness).join("|"), hook.command());
            if !matcher.is_empty() {
                events.array_value_or_create(hook.event())?.append(json!({
                    "matcher": matcher,
                    "hooks": [{ "type": "command", "command": command, "timeout": TIMEOUT_SECONDS }]
                }));
            }
        }
        Some(format!("{bom}{root}"))
    }
}

/// The offset of the key that our hooks cannot be added under, and what is wrong with it.
fn misshapen_key(json: &str) -> Option<(usize, String)> {
    let root = parse_to_ast(json, &CollectOptions::default(), &ParseOptions::default()).ok()?.value?;
    let fault = |object: &ast::Object<'_>, key: &str, shape: &str, fits: fn(&ast::Value<'_>) -> bool| {
        let mut entries = object.properties.iter().filter(|entry| entry.name.as_str() == key);
        match (entries.next()?, entries.next()) {
            (_, Some(second)) => Some((second.start(), format!("the key `{key}` appears twice"))),
            (only, None) if fits(&only.value) => None,
            (only, None) => {
                let found = shorten(&one_line(only.value.text(json)), 40);
                Some((only.start(), format!("expected `{key}` to be {shape}, found {found}")))
            }
        }
    };
    let root = root.as_object()?;
    fault(root, "hooks", "an object", |value| value.as_object().is_some()).or_else(|| {
        let events = root.get_object("hooks")?;
        HarnessHook::ALL
            .iter()
            .find_map(|hook| fault(events, hook.event(), "a list", |value| value.as_array().is_some()))
    })
}

/// Whether `handler` runs our hook, by any path, and waits for its answer.
fn runs(handler: &Value, hook: HarnessHook) -> bool {
    let words = handler["command"].as_str().and_then(shlex::split).unwrap_or_default();
    let [program, group, name] = words.as_slice() else { return false };
    let is_ours = program.rsplit('/').next().is_some_and(is_our_name);
    let can_block = handler["async"] != true
        && handler["if"].is_null()
        && handler["timeout"].as_f64().is_none_or(|seconds| seconds >= 1.0);
    is_ours && group == "hook" && name.parse() == Ok(hook) && handler["type"] == "command" && can_block
}

fn matches(matcher: &Value, occasion: &str) -> bool {
    match matcher.as_str().unwrap_or_default() {
        "" | "*" => true,
        pattern => Regex::new(&format!("^(?:{pattern})$")).is_ok_and(|pattern| pattern.is_match(occasion)),
    }
}

fn invalid(file: &str, message: &str) -> Problem {
    Problem::new(Code::SettingsInvalid, message, Next::advice(format!("Correct {file}")).then_repeat())
}
