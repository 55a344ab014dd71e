//! Text in and out: positions in it, YAML, Markdown, shell commands and the terminal.

pub mod columns;
pub mod file_names;
pub mod heading;
pub mod limits;
pub mod markdown;
pub mod secrets;
pub mod setting;
pub mod shell;
pub mod terminal;
pub mod time;
pub mod yaml;

use std::ops::Range;

use serde::Serialize;

pub const BOM: char = '\u{feff}';

/// Where in a file a problem lies. Lines and columns count from one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Place {
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// The line as it should read, where only one reading makes sense.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub corrected: Option<String>,
}

impl Place {
    pub fn start_of(file: impl ToString) -> Self {
        Self { file: file.to_string(), line: 1, column: 1, corrected: None }
    }
}

/// A text, and the name to report it by.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub file: &'a str,
    pub text: &'a str,
}

impl<'a> Source<'a> {
    pub fn place(self, offset: usize) -> Place {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        let breaks = before.matches(['\n', '\r']).count() - before.matches("\r\n").count();
        let line_so_far = last_line(before);
        Place { line: breaks + 1, column: line_so_far.chars().count() + 1, ..Place::start_of(self.file) }
    }

    /// The rest of the line from `offset` on.
    pub fn rest_of_line(self, offset: usize) -> &'a str {
        let rest = self.text.get(offset..).unwrap_or_default();
        rest.split(['\n', '\r']).next().unwrap_or_default()
    }

    /// The line that holds `range`, with `replacement` in its place.
    pub fn line_with(self, range: Range<usize>, replacement: &str) -> String {
        let before = last_line(self.text.get(..range.start).unwrap_or_default());
        format!("{before}{replacement}{}", self.rest_of_line(range.end))
    }
}

/// `text` without a byte-order mark, or the code fence that a model may have put around all of it.
pub fn unfenced(text: &str) -> &str {
    let text = text.trim_start_matches(BOM).trim_end();
    let inside = text.trim_start().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    inside.map_or(text, |inside| inside.trim_start_matches(char::is_alphabetic))
}

/// What follows the last line break in `text`.
fn last_line(text: &str) -> &str {
    text.rsplit(['\n', '\r']).next().unwrap_or_default().trim_start_matches(BOM)
}

/// Detects UTF-16 by its byte-order mark or, without one, by the zero beside its first character.
pub fn is_utf16(bytes: &[u8]) -> bool {
    matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, ..] | [_, 0, ..])
}

/// Each line's offset and its text, without the line end, whichever style that has.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let start = next;
        let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
        let end = memchr::memchr2(b'\n', b'\r', rest.as_bytes());
        let (line, tail) = rest.split_at(end.unwrap_or(rest.len()));
        next += line.len() + if tail.starts_with("\r\n") { 2 } else { 1 };
        Some((start, line))
    })
}

/// The candidate that `typed` is most likely a typo of.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = shorten(typed, 100).to_lowercase();
    let scored = candidates.into_iter().map(|candidate| (strsim::jaro_winkler(&typed, candidate), candidate));
    scored
        .filter(|(score, _)| *score > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// `text` cut to at most `max_bytes`, with an ellipsis if anything was lost.
pub fn shorten(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let end = text.floor_char_boundary(max_bytes.saturating_sub('…'.len_utf8()));
    format!("{}…", text[..end].trim_end())
}

/// Whether `c` moves the cursor, breaks a line or reorders one.
pub fn is_disruptive(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{061c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` on one line, with single spaces between its words.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// `text` without what may be secret in its URLs: the user and password, and the query.
pub fn redact_urls(text: &str) -> String {
    let mut parts = text.split("://");
    let mut redacted = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (url, rest) = part.split_at(part.find(char::is_whitespace).unwrap_or(part.len()));
        let (user, url) = match url.rsplit_once('@') {
            // The `?` may be in a password, or the `@` in a query.
            Some((before, _)) if before.contains('?') => ("***", ""),
            Some((_, url)) => ("***@", url),
            None => ("", url),
        };
        let (url, query) = url.split_once('?').map_or((url, ""), |(url, _)| (url, "?***"));
        redacted.extend(["://", user, url, query, rest]);
    }
    redacted
}

/// The first few of `items`, and how many more there are.
pub fn some_of(items: impl IntoIterator<Item = impl ToString>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(10).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// "1 brief", "2 briefs".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Compact JSON, as it is stored in metadata.
pub fn json(value: &impl serde::Serialize) -> String {
    // Only a map with keys that are not strings can fail, and we store none.
    serde_json::to_string(value).unwrap_or_default()
}

/// Reads a JSON object. Serde alone would also take a list of the fields' values.
pub fn object<T: serde::de::DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    let text = text.trim_start_matches(BOM);
    serde_json::from_str::<serde_json::Map<_, _>>(text).and_then(|_| serde_json::from_str(text))
}

/// Whether the JSON in `text` fails to be a `T` because it has a field or a variant that `T` does not know.
pub fn has_unknown_name<T: serde::de::DeserializeOwned>(text: &str) -> bool {
    use serde_value::DeserializerError::{UnknownField, UnknownVariant};
    let Ok(value) = object::<serde_value::Value>(text) else { return false };
    matches!(value.deserialize_into::<T>(), Err(UnknownField(..) | UnknownVariant(..)))
}

#[cfg(test)]
mod tests {

    #[test]
    fn a_url_loses_its_user_and_its_query() {
        for (text, shown) in [
            ("see https://host/a.git now", "see https://host/a.git now"),
            ("https://user:secret@host/a?token=secret", "https://***@host/a?***"),
            ("https://user:sec?ret@host/a now", "https://*** now"),
            ("https://host/a?token=sec@ret", "https://***"),
        ] {
            assert_eq!(super::redact_urls(text), shown);
        }
    }
}
