//! The YAML between a brief's `---` lines: finding it, and reading its entries.

use std::fmt;
use std::ops::Range;

use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_saphyr::Spanned;

use crate::problem::{Code, Next, Place, Problem};
use crate::text::{self, BOM, Source, yaml};

const MAX_BYTES: usize = 64 * 1024;
/// Past this many broken lines, the text was never meant as YAML.
const MAX_REPORTED: usize = 10;

pub const REQUIRED: [&str; 4] = ["feature", "date", "status", "source"];

pub struct Frontmatter {
    pub entries: Vec<Entry>,
    /// The keys on lines that could not be read, or `None` if nothing could.
    pub unreadable: Option<Vec<String>>,
    /// Where the closing `---` is.
    pub end: usize,
    pub body: usize,
}

pub struct Entry {
    /// In lower case.
    pub key: String,
    pub key_span: Range<usize>,
    /// Read for the required keys only. Empty where YAML has a null.
    pub value: String,
    pub value_span: Range<usize>,
}

impl Frontmatter {
    pub fn read(source: Source<'_>, problems: &mut Vec<Problem>) -> Self {
        let (inside, body) = match locate(source) {
            Ok(found) => found,
            Err(problem) => {
                problems.push(problem);
                return Self { entries: Vec::new(), unreadable: None, end: 0, body: 0 };
            }
        };
        let (entries, unreadable) = match entries(&source.text[inside.clone()], inside.start) {
            Ok(entries) => (entries, Some(Vec::new())),
            Err(_) => salvage(source, inside.clone(), problems),
        };
        Self { entries, unreadable, end: inside.end, body }
    }
}

/// The range between the two `---` lines, and where the body starts.
fn locate(source: Source<'_>) -> Result<(Range<usize>, usize), Problem> {
    let Source { file, text } = source;
    let refuse = |code, message: &str, fix: String| Problem::new(code, message, Next::advice(fix));
    fn bare(line: &str) -> &str {
        line.trim_start_matches(BOM).trim_end()
    }

    let mut lines = text::lines(text).skip_while(|(_, line)| bare(line).is_empty());
    let (start, first) = lines.next().unwrap_or_default();
    if bare(first).trim_start() != "---" {
        let mut rest = lines.take(200).skip_while(|(_, line)| bare(line) != "---");
        let (rule, next) = (rest.next(), rest.find(|(_, line)| !bare(line).is_empty()));
        let problem = match rule.filter(|_| next.is_some_and(|(_, line)| starts_required_field(line))) {
            Some((rule, _)) => {
                let line = source.place(rule).line;
                let fix =
                    format!("Remove what is above line {line} of {file}, or move it below the frontmatter");
                refuse(
                    Code::FrontmatterMissing,
                    &format!("there is text above the frontmatter, which starts on line {line}"),
                    fix,
                )
            }
            None => {
                let fix = format!(
                    "Start {file} with a `---` line, then feature, date, status and source, then another `---` line"
                );
                refuse(Code::FrontmatterMissing, "expected frontmatter between `---` lines, found none", fix)
            }
        };
        return Err(problem.at(source.place(start)));
    }

    let open = start + first.len();
    let problem = match lines.find(|(_, line)| matches!(bare(line), "---" | "...")) {
        Some((close, line)) if close - open <= MAX_BYTES => return Ok((open..close, close + line.len())),
        Some((close, _)) => {
            let message = format!("the frontmatter is {} bytes; the limit is {MAX_BYTES}", close - open);
            refuse(
                Code::FileTooLarge,
                &message,
                format!("Move the long text in {file} below the frontmatter"),
            )
        }
        None => refuse(
            Code::FrontmatterInvalid,
            "the frontmatter is never closed",
            format!("Add a `---` line after the last field of {file}"),
        ),
    };
    Err(problem.at(source.place(start)))
}

pub fn starts_required_field(line: &str) -> bool {
    line.split_once(':')
        .is_some_and(|(key, _)| REQUIRED.iter().any(|field| key.trim().eq_ignore_ascii_case(field)))
}

/// A YAML parser stops at its first error, often lines past the cause. So read each entry alone,
/// report those that fail, and keep the rest.
fn salvage(
    source: Source<'_>,
    inside: Range<usize>,
    problems: &mut Vec<Problem>,
) -> (Vec<Entry>, Option<Vec<String>>) {
    let lines = text::lines(&source.text[inside.clone()]);
    let unindented =
        lines.filter(|(_, line)| line.starts_with(|c: char| !c.is_whitespace() && !"#-]}".contains(c)));
    let starts: Vec<usize> =
        std::iter::once(inside.start).chain(unindented.map(|(start, _)| inside.start + start)).collect();
    let ends = starts.iter().skip(1).chain([&inside.end]);

    let (mut kept, mut unreadable) = (Vec::new(), Vec::new());
    for (&start, &end) in starts.iter().zip(ends) {
        match entries(&source.text[start..end], start) {
            Ok(entries) => kept.extend(entries),
            Err(_) if unreadable.len() == MAX_REPORTED => return (kept, None),
            Err(error) => {
                let key = source.rest_of_line(start).split([':', '：', '=']).next().unwrap_or_default();
                unreadable.push(key.trim().to_lowercase());
                problems.push(explain(source, start..end, &error));
            }
        }
    }
    if unreadable.is_empty()
        && !has_repeated_key(&kept)
        && let Err(error) = entries(&source.text[inside.clone()], inside.start)
    {
        problems.push(explain(source, inside, &error));
    }
    (kept, Some(unreadable))
}

fn has_repeated_key(entries: &[Entry]) -> bool {
    let keys: std::collections::HashSet<&str> = entries.iter().map(|entry| entry.key.as_str()).collect();
    keys.len() < entries.len()
}

fn explain(source: Source<'_>, entry: Range<usize>, error: &yaml::Error) -> Problem {
    let line = source.rest_of_line(entry.start);
    let one_line = text::lines(&source.text[entry.clone()])
        .skip(1)
        .all(|(_, line)| line.trim().is_empty() || line.starts_with('#'));
    match correct(line).filter(|_| one_line) {
        Some((column, cause, corrected)) => {
            let message = format!("invalid YAML: {}", cause.unwrap_or(&error.message));
            Problem::on_line(Code::FrontmatterInvalid, message, source.place(entry.start + column), corrected)
        }
        None => {
            let place @ Place { line, .. } = source.place(entry.start + error.offset);
            let fix = format!(
                "Correct line {line} of {}: each field is `key: value`, in quotes if it has punctuation",
                source.file
            );
            Problem::new(
                Code::FrontmatterInvalid,
                format!("invalid YAML: {}", error.message),
                Next::advice(fix),
            )
            .at(place)
        }
    }
}

/// For a line that was meant as `key: value`: where the value starts, what is wrong, and the mended line.
fn correct(line: &str) -> Option<(usize, Option<&'static str>, String)> {
    let (key, rest) = line.split_once([':', '：', '='])?;
    let (key, value) = (key.trim_end(), rest.trim());
    if key.is_empty() || !key.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c)) {
        return None;
    }
    let column = line.len() - rest.trim_start().len();
    let spaced = format!("{key}: {value}");
    if entries(&spaced, 0).is_ok() {
        return Some((column, Some("expected a colon and a plain space after the key"), spaced));
    }
    let enclosed = ['"', '\''].into_iter().find_map(|mark| value.strip_prefix(mark)?.strip_suffix(mark));
    let cause = match value.chars().next()? {
        '"' | '\'' => Some("the quotes do not pair up, or hold a stray backslash"),
        '{' | '[' => Some("a value that starts with a bracket is not text unless it is quoted"),
        '@' | '`' | '*' | '%' | '|' | '>' | '-' => {
            Some("a value that starts with this character needs quotes")
        }
        _ => (value.contains(": ") || value.ends_with(':'))
            .then_some("a value with a colon in it needs quotes"),
    };
    Some((column, cause, format!("{key}: {}", yaml::quoted(enclosed.unwrap_or(value)))))
}

/// Reads `yaml`, which starts at `offset` in its file.
fn entries(yaml: &str, offset: usize) -> Result<Vec<Entry>, yaml::Error> {
    let Entries(mut entries) = yaml::parse::<Option<Entries>>(yaml)?.unwrap_or_default();
    for span in entries.iter_mut().flat_map(|entry| [&mut entry.key_span, &mut entry.value_span]) {
        *span = offset + span.start..offset + span.end;
    }
    Ok(entries)
}

#[derive(Default)]
struct Entries(Vec<Entry>);

impl<'de> Deserialize<'de> for Entries {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Entries {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("`key: value` lines")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some(written) = map.next_key::<Spanned<String>>()? {
            let (key, key_span) = (written.value.to_lowercase(), yaml::span(&written.referenced));
            let (value, value_span) = if REQUIRED.contains(&key.as_str()) {
                let value: Spanned<Option<String>> = map.next_value()?;
                (value.value.unwrap_or_default(), yaml::span(&value.referenced))
            } else {
                map.next_value::<IgnoredAny>()?;
                (String::new(), key_span.clone())
            };
            self.0.push(Entry { key, key_span, value, value_span });
        }
        Ok(self)
    }
}
