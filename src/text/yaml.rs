//! The one YAML reader: no aliases, bounded size, and errors that say where.

use std::ops::Range;

use serde::de::DeserializeOwned;
use serde_saphyr::granit_parser::ErrorKind;
use serde_saphyr::{ExternalMessageSource, Location, MessageFormatter, UserMessageFormatter};

use super::shorten;

pub struct Error {
    pub offset: usize,
    pub message: String,
    /// The word that is not a known key or name, and the words that are.
    pub unknown: Option<(String, Vec<&'static str>)>,
    /// It has an alias, or is too large or too deep. The syntax may be fine.
    pub is_over_limit: bool,
}

pub fn parse<T: DeserializeOwned>(yaml: &str) -> Result<T, Error> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        // Aliases can expand without bound, and no brief or manifest needs one.
        budget: serde_saphyr::budget! { max_aliases: 0, max_events: 100_000, max_depth: 32 },
    };
    serde_saphyr::from_str_with_options(yaml, options).map_err(|error| explain(yaml, &error))
}

/// The bytes that a value occupies, quotes included.
pub fn span(location: &Location) -> Range<usize> {
    let bytes = |count: Option<u64>| count.and_then(|count| usize::try_from(count).ok()).unwrap_or(0);
    let start = bytes(location.span().byte_offset());
    start..start + bytes(location.span().byte_len())
}

/// `text` as a YAML scalar that reads back as written.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// `items` as a list on one line, with quotes only where they are needed.
pub fn list(items: &[String]) -> String {
    let scalar = |item: &String| match parse::<Vec<String>>(&format!("[{item}]")) {
        Ok(read) if read == [item.as_str()] => item.clone(),
        _ => quoted(item),
    };
    format!("[{}]", items.iter().map(scalar).collect::<Vec<_>>().join(", "))
}

fn explain(yaml: &str, error: &serde_saphyr::Error) -> Error {
    use serde_saphyr::Error::{SerdeUnknownField, SerdeUnknownVariant};

    let unknown = match error {
        SerdeUnknownField { field: word, expected, .. }
        | SerdeUnknownVariant { variant: word, expected, .. } => Some((word.clone(), expected.clone())),
        _ => None,
    };
    let message = match &unknown {
        Some((word, known)) => {
            format!("unknown key `{}`; expected one of {}", shorten(word, 100), known.join(", "))
        }
        None => shorten(&reworded(error), 300),
    };
    // A syntax error has a position in characters only.
    let characters = error.location().and_then(|at| usize::try_from(at.span().offset()).ok()).unwrap_or(0);
    let offset = yaml.char_indices().nth(characters).map_or(yaml.trim_end().len(), |(offset, _)| offset);
    Error { offset, message, unknown, is_over_limit: is_over_limit(error) }
}

fn is_over_limit(error: &serde_saphyr::Error) -> bool {
    error.budget_breach().is_some() || syntax_error(error) == Some(&ErrorKind::RecursionLimitExceeded)
}

fn syntax_error(error: &serde_saphyr::Error) -> Option<&ErrorKind> {
    let serde_saphyr::Error::ExternalMessage { source, .. } = error else { return None };
    if let ExternalMessageSource::Parser(error) = &**source { Some(error.kind()) } else { None }
}

/// The parser's message, without its talk of events, variants and Rust types.
fn reworded(error: &serde_saphyr::Error) -> String {
    use serde_saphyr::Error::{
        DuplicateMappingKey, InvalidScalar, SerdeInvalidType, Unexpected, UnknownAnchor,
    };
    use serde_saphyr::budget::BudgetBreach;

    let original = UserMessageFormatter.format_message(error);
    match error {
        DuplicateMappingKey { key: Some(key), .. } => return format!("the key `{key}` appears twice"),
        Unexpected { expected: "string scalar" | "string", .. } => {
            "expected text, not a list or `key: value`; text that starts with a bracket needs quotes"
        }
        Unexpected { expected: "sequence start" | "seq", .. } => "expected a list",
        Unexpected { expected: "mapping start" | "map", .. } => {
            "expected `key: value`, with a plain space after the colon"
        }
        InvalidScalar { ty: "usize" | "u64", .. } => "expected a whole number, zero or more",
        SerdeInvalidType { unexpected, .. } if unexpected == "unit variant" => {
            "expected a colon and a value after this word, as in `evidence: NAME`"
        }
        UnknownAnchor { .. } => "a value that starts with `*` needs quotes; YAML aliases are not allowed",
        _ if syntax_error(error) == Some(&ErrorKind::MappingValueNotAllowed) => {
            "a colon is out of place: check the indentation, and quote any value that has one"
        }
        _ if matches!(error.budget_breach(), Some(BudgetBreach::Aliases { .. })) => {
            "YAML aliases (`*name`) are not allowed"
        }
        _ if is_over_limit(error) => "the YAML is too large or too deeply nested",
        _ => &original,
    }
    .to_owned()
}
