//! Reports invalid YAML in frontmatter. A parser stops at its first error, often lines past the cause, so
//! this reads each entry alone, reports those that fail, and keeps the rest.

use std::collections::HashSet;
use std::ops::Range;

use serde::de::IgnoredAny;

use super::frontmatter::Frontmatter;
use super::{MAX_FLAWS, frontmatter};
use crate::model::problem::{Code, Next, Problem};
use crate::text;
use crate::text::setting::Setting;
use crate::text::{Place, Source, yaml};

impl Frontmatter {
    /// `error` is the parser's error for the whole frontmatter, which is at `inside`.
    pub fn recover(&mut self, source: Source<'_>, inside: Range<usize>, error: &yaml::Error) {
        let is_unindented =
            |line: &str| line.starts_with(|c: char| !c.is_whitespace() && !"#-]}".contains(c));
        for entry in split(source, inside.clone(), is_unindented) {
            if self.keep(source, &entry).is_err() {
                // A field that is indented by mistake looks like more of the value above it.
                let is_field = |line: &str| Setting::of(line).key.and_then(frontmatter::required).is_some();
                split(source, entry, is_field).into_iter().for_each(|part| self.examine(source, part));
            }
            if self.problems.len() >= MAX_FLAWS {
                self.unreadable.extend(frontmatter::REQUIRED);
                break;
            }
        }
        let keys: HashSet<&str> = self.entries.iter().map(|entry| entry.key.as_str()).collect();
        // A repeated key is reported with the fields, which can say where the other one is.
        if self.problems.is_empty() && keys.len() == self.entries.len() {
            self.problems.push(parser_problem(source, inside.start, error));
        }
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
        let is_at_fault = is_misplaced || frontmatter::parse(line).is_err();
        let correction = if is_one_line && is_at_fault { correct(&setting) } else { None };
        let Some((cause, corrected)) = correction else {
            return self.problems.extend(error.map(|error| parser_problem(source, entry.start, &error)));
        };
        let cause = cause.or(error.as_ref().map(|error| error.message.as_str())).unwrap_or_default();
        let cause = if is_misplaced { "a field starts at the beginning of its line" } else { cause };
        let place = source.place(entry.start + line.len() - bare.len() + setting.column);
        self.problems.push(correctable(cause, place, corrected));
    }
}

/// A problem for each line of `entry` whose value needs quotes, if that is all that is wrong with it.
fn quote_nested_values(source: Source<'_>, entry: &Range<usize>) -> Option<Vec<Problem>> {
    let written = Source { text: &source.text[entry.clone()], ..source };
    let (mut yaml, mut problems) = (written.text.to_owned(), Vec::new());
    while let Err(error) = frontmatter::parse(&yaml) {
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
        problems.push(correctable(cause, place, corrected));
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
    corrections.into_iter().find(|(_, line)| frontmatter::parse(line).is_ok())
}

fn correctable(cause: &str, place: Place, corrected: String) -> Problem {
    Problem::on_line(Code::FrontmatterInvalid, format!("invalid YAML: {cause}"), place, corrected)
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
