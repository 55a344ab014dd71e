//! What a brief's frontmatter must say, and must not.

use std::collections::HashMap;
use std::ops::Range;

use super::frontmatter::{Entry, Frontmatter, REQUIRED};
use super::{Status, date};
use crate::problem::{Code, Next, Problem};
use crate::text::{self, Source, yaml};

const BACKLINKS: [&str; 6] = ["bead", "bead_id", "campaign", "campaign_id", "session", "session_id"];

/// The two fields that the rules use. Either is absent only if a problem says why.
#[derive(Clone, Debug, Default)]
pub struct Fields {
    pub feature: Option<Feature>,
    pub status: Option<StatusField>,
}

#[derive(Clone, Debug)]
pub struct Feature {
    pub name: String,
    pub at: usize,
}

#[derive(Clone, Debug)]
pub struct StatusField {
    pub status: Status,
    /// The value with its quotes.
    pub value: Range<usize>,
    /// The word alone.
    pub word: Range<usize>,
}

impl Fields {
    pub fn read(source: Source<'_>, frontmatter: &Frontmatter, problems: &mut Vec<Problem>) -> Self {
        let mut fields = Self::default();
        let mut seen: HashMap<&str, &Entry> = HashMap::new();
        for entry in &frontmatter.entries {
            let field = Field { source, entry };
            let checked = match seen.insert(&entry.key, entry) {
                Some(first) if REQUIRED.contains(&entry.key.as_str()) || field.is_spelled_like(first) => {
                    Err(field.repeats(first))
                }
                _ => field.read_into(&mut fields),
            };
            problems.extend(checked.err());
        }
        if let Some(unreadable) = &frontmatter.unreadable {
            let absent = |key: &&str| !seen.contains_key(key) && !unreadable.iter().any(|other| other == key);
            problems.extend(REQUIRED.into_iter().filter(absent).map(|key| missing(source, frontmatter, key)));
        }
        fields
    }
}

fn missing(source: Source<'_>, frontmatter: &Frontmatter, key: &str) -> Problem {
    let message = format!("the frontmatter has no `{key}`");
    match frontmatter.entries.iter().find(|entry| {
        text::closest(&entry.key, REQUIRED) == Some(key) && entry.key.len().abs_diff(key.len()) < 3
    }) {
        Some(slip) => {
            let corrected = source.line_with(slip.key_span.clone(), key);
            Problem::on_line(
                Code::FieldMissing,
                format!("{message}, but has `{}`", slip.key),
                source.place(slip.key_span.start),
                corrected,
            )
        }
        None => {
            let fix = format!("Add `{key}: {}` to the frontmatter of {}", example(key), source.file);
            Problem::new(Code::FieldMissing, message, Next::advice(fix)).at(source.place(frontmatter.end))
        }
    }
}

fn example(key: &str) -> &'static str {
    match key {
        "feature" => "NAME OF THE FEATURE",
        "date" => "YYYY-MM-DD",
        "status" => "draft",
        _ => "/grill-me session",
    }
}

struct Field<'a> {
    source: Source<'a>,
    entry: &'a Entry,
}

impl Field<'_> {
    fn read_into(&self, fields: &mut Fields) -> Result<(), Problem> {
        match self.entry.key.as_str() {
            "feature" => {
                fields.feature = Some(Feature { name: self.free_text()?, at: self.entry.key_span.start })
            }
            "source" => drop(self.free_text()?),
            "date" => self.date()?,
            "status" => fields.status = Some(self.status()?),
            key if BACKLINKS.contains(&key.replace('-', "_").as_str()) => {
                let message = format!(
                    "`{key}` links the brief back to a bead or session; the only link is the bead's grill_brief"
                );
                return Err(self.problem(Code::Backlink, message, "Remove"));
            }
            _ => {}
        }
        Ok(())
    }

    fn free_text(&self) -> Result<String, Problem> {
        let Entry { key, value, .. } = self.entry;
        let typed = self.typed();
        let plain = !typed.starts_with(['"', '\'', '|', '>']);
        // YAML drops a leading tag or anchor, and takes ` #12` for a comment, all without complaint.
        let comment = typed.strip_prefix('#').or_else(|| Some(typed.split_once(" #")?.1));
        if typed.starts_with(['!', '&'])
            || plain && comment.is_some_and(|comment| comment.starts_with(char::is_alphanumeric))
        {
            return Err(self.corrected(
                format!("YAML reads this {key} as `{value}` and drops the rest"),
                &yaml::quoted(typed),
            ));
        }
        let name = text::one_line(self.present()?);
        if name.contains(char::is_control) {
            return Err(self.corrected(
                format!("`{key}` holds a control character"),
                &yaml::quoted(&name.replace(char::is_control, "")),
            ));
        }
        Ok(name)
    }

    fn date(&self) -> Result<(), Problem> {
        let written = text::shorten(self.present()?, 100);
        match date::readings(&written).as_slice() {
            [_] => Ok(()),
            [first, second, ..] => Err(self.corrected(
                format!("the date {written} could be {first} or {second}; write the one you mean"),
                &first.to_string(),
            )),
            [] => Err(self.problem(
                Code::FieldInvalid,
                format!("expected a date as YYYY-MM-DD, found {written}"),
                "Correct the date on",
            )),
        }
    }

    fn status(&self) -> Result<StatusField, Problem> {
        let word = self.present()?;
        let value = self.entry.value_span.clone();
        // Approval replaces these bytes, so they must spell the word out.
        match self.source.text.get(value.clone()).and_then(|written| written.find(word)) {
            Some(at) if !self.typed().starts_with(['|', '>', '!', '&']) => Ok(StatusField {
                status: Status::named(word),
                word: value.start + at..value.start + at + word.len(),
                value,
            }),
            _ => Err(self
                .corrected("`status` must be written as one plain word".to_owned(), &text::one_line(word))),
        }
    }

    fn present(&self) -> Result<&str, Problem> {
        let Entry { key, value, .. } = self.entry;
        let fill = || format!("Write `{key}: {}` on", example(key));
        Some(value.trim())
            .filter(|value| !value.is_empty())
            .ok_or_else(|| self.problem(Code::FieldMissing, format!("`{key}` is empty"), &fill()))
    }

    /// What follows the colon on the key's line.
    fn typed(&self) -> &str {
        self.source.rest_of_line(self.entry.key_span.end).trim_start().trim_start_matches(':').trim()
    }

    fn is_spelled_like(&self, other: &Entry) -> bool {
        self.source.text.get(self.entry.key_span.clone()) == self.source.text.get(other.key_span.clone())
    }

    fn repeats(&self, first: &Entry) -> Problem {
        let message = format!(
            "the key `{}` appears twice; it is also on line {}",
            first.key,
            self.source.place(first.key_span.start).line
        );
        self.problem(Code::FrontmatterInvalid, message, "Keep one of the two: remove that line, or")
    }

    /// `action` is advice that ends just before "line N of FILE".
    fn problem(&self, code: Code, message: String, action: &str) -> Problem {
        let place = self.source.place(self.entry.key_span.start);
        let fix = Next::advice(format!("{action} line {} of {}", place.line, place.file));
        Problem::new(code, message, fix).at(place)
    }

    fn corrected(&self, message: String, value: &str) -> Problem {
        let Entry { key, key_span, .. } = self.entry;
        let line_end = key_span.end + self.source.rest_of_line(key_span.end).trim_end().len();
        Problem::on_line(
            Code::FieldInvalid,
            message,
            self.source.place(line_end - self.typed().len()),
            format!("{key}: {value}"),
        )
    }
}
