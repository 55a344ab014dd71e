//! Reports invalid YAML in frontmatter. A parser stops at its first error, often lines past the cause, so
//! this reads each entry alone, reports those that fail, and keeps the rest.

use std::collections::HashSet;
use std::ops::Range;

use serde::de::IgnoredAny;

use super::frontmatter::Entry;
use super::{MAX_FLAWS, frontmatter};
use crate::model::problem::{Code, Next, Problem};
use crate::text;
use crate::text::setting::Setting;
use crate::text::{Source, yaml};

/// What could still be read, and what is wrong with the rest.
#[derive(Default)]
pub struct Recovery {
    pub entries: Vec<Entry>,
    /// The required keys on lines that could not be read.
    pub unreadable: Vec<&'static str>,
    pub problems: Vec<Problem>,
}

impl Recovery {
    /// `error` is the parser's error for the whole frontmatter, which is at `inside`.
    pub fn of(source: Source<'_>, inside: Range<usize>, error: &yaml::Error) -> Self {
        let mut recovery = Self::default();
        let is_unindented =
            |line: &str| line.starts_with(|c: char| !c.is_whitespace() && !"#-]}".contains(c));
        for entry in split(source, inside.clone(), is_unindented) {
            if recovery.keep(source, &entry).is_err() {
                // A field that is indented by mistake looks like more of the value above it.
                let is_field = |line: &str| Setting::of(line).key.and_then(frontmatter::required).is_some();
                split(source, entry, is_field).into_iter().for_each(|part| recovery.examine(source, part));
            }
            if recovery.problems.len() >= MAX_FLAWS {
                recovery.unreadable.extend(frontmatter::REQUIRED);
                break;
            }
        }
        let keys: HashSet<&str> = recovery.entries.iter().map(|entry| entry.key.as_str()).collect();
        // A repeated key is reported with the fields, which can say where the other one is.
        if recovery.problems.is_empty() && keys.len() == recovery.entries.len() {
            recovery.problems.push(parser_problem(source, inside.start, error));
        }
        recovery
    }

    /// Reads `entry` on its own, and keeps it if it is valid.
    fn keep(&mut self, source: Source<'_>, entry: &Range<usize>) -> Result<(), yaml::Error> {
        frontmatter::read(&source.text[entry.clone()], entry.start)
            .map(|entries| self.entries.extend(entries))
    }

    /// Keeps `entry`, or reports what is wrong with it.
    fn examine(&mut self, source: Source<'_>, entry: Range<usize>) {
        if self.problems.len() >= MAX_FLAWS {
            return;
        }
        let line = source.rest_of_line(entry.start);
        let bare = line.trim_start().trim_start_matches("- ");
        let setting = Setting::of(bare);
        let key = setting.key.and_then(frontmatter::required);
        let is_misplaced = key.is_some() && bare != line;
        let error = match self.keep(source, &entry) {
            Ok(()) if !is_misplaced => return,
            read => read.err(),
        };
        self.unreadable.extend(key);

        let mut later = text::lines(&source.text[entry.clone()]).skip(1);
        let is_one_line = later.all(|(_, line)| line.trim().is_empty() || line.starts_with('#'));
        if !is_one_line
            && !is_misplaced
            && let Some(problems) = quote_nested_values(source, &entry)
        {
            return self.problems.extend(problems);
        }
        // The fault may also lie in a comment below.
        let is_at_fault = is_misplaced || frontmatter::read(line, 0).is_err();
        let correction = if is_one_line && is_at_fault { correct(&setting) } else { None };
        let problem = match (correction, error) {
            (Some((cause, corrected)), error) => {
                let cause = cause.or(error.as_ref().map(|error| error.message.as_str())).unwrap_or_default();
                let cause = if is_misplaced { "a field starts at the beginning of its line" } else { cause };
                let place = source.place(entry.start + line.len() - bare.len() + setting.column);
                Some(Problem::on_line(
                    Code::FrontmatterInvalid,
                    format!("invalid YAML: {cause}"),
                    place,
                    corrected,
                ))
            }
            (None, error) => error.map(|error| parser_problem(source, entry.start, &error)),
        };
        self.problems.extend(problem);
    }
}

/// A problem for each line of `entry` whose value needs quotes, if that is all that is wrong with it.
fn quote_nested_values(source: Source<'_>, entry: &Range<usize>) -> Option<Vec<Problem>> {
    let written = Source { text: &source.text[entry.clone()], ..source };
    let (mut yaml, mut problems) = (written.text.to_owned(), Vec::new());
    while let Err(error) = frontmatter::read(&yaml, 0) {
        if problems.len() >= MAX_FLAWS {
            break;
        }
        if error.is_over_limit {
            return None;
        }
        // The parser may notice the mistake only on a later line.
        let mut suspects: Vec<_> = text::lines(&yaml).take_while(|(at, _)| *at <= error.offset).collect();
        let (index, start, line, cause) = loop {
            let (start, line) = suspects.pop()?;
            if let Some(cause) = Setting::of(line).why_quotes()
                && yaml::parse::<IgnoredAny>(line).is_err()
            {
                break (suspects.len(), start, line, cause);
            }
        };
        let setting = Setting::of(line);
        let corrected = setting.quoted();
        if setting.with(setting.value) != line.trim_end() || yaml::parse::<IgnoredAny>(&corrected).is_err() {
            return None;
        }
        let (original, _) = text::lines(written.text).nth(index)?;
        let place = source.place(entry.start + original + setting.column);
        yaml.replace_range(start..start + line.len(), &corrected);
        problems.push(Problem::on_line(
            Code::FrontmatterInvalid,
            format!("invalid YAML: {cause}"),
            place,
            corrected,
        ));
    }
    Some(problems)
}

/// Splits `range` before each line for which `starts` is true.
fn split(source: Source<'_>, range: Range<usize>, starts: impl Fn(&str) -> bool) -> Vec<Range<usize>> {
    let lines = text::lines(&source.text[range.clone()]).filter(|(at, line)| *at == 0 || starts(line));
    let cuts: Vec<usize> = lines.map(|(at, _)| range.start + at).chain([range.end]).collect();
    cuts.iter().zip(&cuts[1..]).map(|(start, end)| *start..*end).collect()
}

/// The cause, if it is obvious, and the corrected line.
fn correct(setting: &Setting<'_>) -> Option<(Option<&'static str>, String)> {
    setting.key?;
    let corrections = [
        (Some("expected a plain key, a colon and a space"), setting.with(setting.value)),
        (setting.why_quotes(), setting.quoted()),
    ];
    corrections.into_iter().find(|(_, line)| frontmatter::read(line, 0).is_ok())
}

fn parser_problem(source: Source<'_>, start: usize, error: &yaml::Error) -> Problem {
    let place = source.place(start + error.offset);
    let fix = format!(
        "Correct line {} of {}: each field is `key: value`, in quotes if it has punctuation",
        place.line, place.file
    );
    Problem::new(Code::FrontmatterInvalid, format!("invalid YAML: {}", error.message), Next::advice(fix))
        .at(place)
}
