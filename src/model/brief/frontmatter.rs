//! Finding the YAML between a brief's `---` lines.

use std::fmt;
use std::ops::Range;

use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_saphyr::Spanned;

use crate::model::problem::{Code, Next, Problem};
use crate::text;
use crate::text::{BOM, Source, yaml};

const MAX_BYTES: usize = 64 * 1024;
const RULE: &str = "---";

#[derive(Default)]
pub struct Frontmatter {
    pub entries: Vec<Entry>,
    /// The required keys that may be present in lines that could not be parsed.
    pub unreadable: Vec<&'static str>,
    pub problems: Vec<Problem>,
    /// Where the closing `---` is.
    pub end: usize,
    pub body: usize,
}

impl Frontmatter {
    pub fn read(source: Source<'_>) -> Self {
        let unread =
            |problem| Self { unreadable: REQUIRED.into(), problems: vec![problem], ..Self::default() };
        let (inside, body) = match locate(source) {
            Ok(located) => located,
            Err(problem) => return unread(problem),
        };
        let mut frontmatter = Self { end: inside.end, body, ..Self::default() };
        if let Err(error) = frontmatter.keep(source, &inside) {
            frontmatter.recover(source, inside.clone(), &error);
        }
        if !frontmatter.problems.is_empty() && runs_into_the_body(&source.text[inside.clone()]) {
            return unread(unclosed(source, inside.start));
        }
        frontmatter
    }

    /// Reads `range` on its own, and keeps its entries if it is valid.
    pub fn keep(&mut self, source: Source<'_>, range: &Range<usize>) -> Result<(), yaml::Error> {
        let mut entries = parse(&source.text[range.clone()])?;
        for span in entries.iter_mut().flat_map(|entry| [&mut entry.key_span, &mut entry.value_span]) {
            *span = range.start + span.start..range.start + span.end;
        }
        self.entries.extend(entries);
        Ok(())
    }
}

/// The range between the two `---` lines, and where the body starts.
fn locate(source: Source<'_>) -> Result<(Range<usize>, usize), Problem> {
    let mut lines = text::lines(source.text).skip_while(|(_, line)| bare(line).is_empty());
    let (start, first) = lines.next().unwrap_or_default();
    if bare(first).trim_start() != RULE {
        return Err(unopened(source, (start, first), lines));
    }

    let open = start + first.len();
    match lines.find(|(_, line)| matches!(bare(line), RULE | "...")) {
        Some((close, line)) if close - open <= MAX_BYTES => Ok((open..close, close + line.len())),
        Some((close, _)) => {
            let message = format!("the frontmatter is {} bytes; the limit is {MAX_BYTES}", close - open);
            let fix = format!("Move the long text in {} below the frontmatter", source.file);
            Err(Problem::new(Code::FileTooLarge, message, Next::advice(fix)).at(source.place(start)))
        }
        None => Err(unclosed(source, open)),
    }
}

fn bare(line: &str) -> &str {
    line.trim_start_matches(BOM).trim_end()
}

/// `----`, an indented `---`, or the long dash that an editor turns `---` into.
fn resembles_rule(line: &str) -> bool {
    let line = bare(line).trim_start();
    line != "-" && !line.is_empty() && line.chars().all(|c| "-–—".contains(c))
}

fn malformed_rule(source: Source<'_>, at: usize) -> Problem {
    let message = "expected exactly three hyphens at the start of the line, on each side of the frontmatter";
    Problem::on_line(Code::FrontmatterInvalid, message, source.place(at), RULE.to_owned())
}

fn unopened<'a>(
    source: Source<'_>,
    (start, first): (usize, &str),
    later: impl Iterator<Item = (usize, &'a str)>,
) -> Problem {
    if resembles_rule(first) {
        return malformed_rule(source, start);
    }
    let file = source.file;
    let mut rest = later.take(200).skip_while(|(_, line)| bare(line) != RULE);
    let (rule, next) = (rest.next(), rest.find(|(_, line)| !bare(line).is_empty()));
    let (message, fix) = match (rule, next) {
        (Some((rule, _)), Some((_, next))) if starts_required_field(next) => {
            let line = source.place(rule).line;
            (
                format!("there is text above the frontmatter, which starts on line {line}"),
                format!("Remove what is above line {line} of {file}, or move it below the frontmatter"),
            )
        }
        _ => (
            "expected frontmatter between `---` lines, found none".to_owned(),
            format!(
                "Start {file} with a `---` line, then feature, date, status and source, then another `---` line"
            ),
        ),
    };
    Problem::new(Code::FrontmatterMissing, message, Next::advice(fix)).at(source.place(start))
}

/// `open` is the end of the opening line.
fn unclosed(source: Source<'_>, open: usize) -> Problem {
    let mut head = text::lines(&source.text[open..]).take_while(|(_, line)| !is_heading(line));
    if let Some((at, _)) = head.find(|(_, line)| resembles_rule(line)) {
        return malformed_rule(source, open + at);
    }
    let fix = Next::advice(format!("Add a `---` line after the last field of {}", source.file));
    Problem::new(Code::FrontmatterInvalid, "the frontmatter is never closed", fix).at(source.place(open - 1))
}

/// Whether the closing `---` is missing, so that a rule in the body was taken for it.
fn runs_into_the_body(yaml: &str) -> bool {
    let mut below = text::lines(yaml).skip_while(|(_, line)| !is_heading(line)).peekable();
    below.peek().is_some() && !below.any(|(_, line)| starts_required_field(line))
}

/// To YAML this is a comment, but it is more likely a Markdown heading.
fn is_heading(line: &str) -> bool {
    line.starts_with("## ") || line.starts_with("### ")
}

pub const REQUIRED: [&str; 4] = ["feature", "date", "status", "source"];

pub struct Entry {
    /// In lower case if it is a required one.
    pub key: String,
    pub key_span: Range<usize>,
    /// Read for the required keys only. Empty where YAML has a null.
    pub value: String,
    pub value_span: Range<usize>,
}

/// The required key that `written` spells, in whatever case.
pub fn required(written: &str) -> Option<&'static str> {
    REQUIRED.into_iter().find(|key| written.eq_ignore_ascii_case(key))
}

pub fn starts_required_field(line: &str) -> bool {
    line.split_once(':').is_some_and(|(key, _)| required(key.trim()).is_some())
}

pub fn parse(yaml: &str) -> Result<Vec<Entry>, yaml::Error> {
    Ok(yaml::parse::<Option<Entries>>(yaml)?.unwrap_or_default().0)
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
            let key_span = yaml::span(&written.referenced);
            let (key, value, value_span) = if let Some(key) = required(&written.value) {
                let value: Spanned<Option<String>> = map.next_value()?;
                (key.to_owned(), value.value.unwrap_or_default(), yaml::span(&value.referenced))
            } else {
                map.next_value::<IgnoredAny>()?;
                (written.value, String::new(), key_span.clone())
            };
            self.0.push(Entry { key, key_span, value, value_span });
        }
        Ok(self)
    }
}
