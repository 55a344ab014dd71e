//! What a brief's frontmatter must say, and must not.

use std::collections::HashMap;
use std::ops::Range;

use super::frontmatter::{Entry, Frontmatter, REQUIRED};
use super::{MAX_FLAWS, Status, date};
use crate::model::problem::{Code, Next, Problem};
use crate::text;
use crate::text::{Source, heading, setting, yaml};

/// In any case and with any punctuation, as in `bead_id` and `sessionId`.
const BACKLINKS: [&str; 6] = ["bead", "beadid", "campaign", "campaignid", "session", "sessionid"];

/// The two fields that the rules use. If one is `None`, a problem has been reported.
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
        let flaws = frontmatter.entries.iter().filter_map(|entry| {
            let field = Field { source, entry };
            match seen.insert(&entry.key, entry) {
                Some(first) => Some(field.repeats(first)),
                None => field.read_into(&mut fields).err(),
            }
        });
        problems.extend(flaws.take(MAX_FLAWS));
        let is_absent = |key: &&str| {
            !frontmatter.unreadable.contains(key) && frontmatter.entries.iter().all(|entry| entry.key != *key)
        };
        problems.extend(REQUIRED.into_iter().filter(is_absent).map(|key| missing(source, frontmatter, key)));
        fields
    }
}

fn missing(source: Source<'_>, frontmatter: &Frontmatter, key: &str) -> Problem {
    let message = format!("the frontmatter has no `{key}`");
    match frontmatter.entries.iter().find(|entry| {
        entry.key.len().abs_diff(key.len()) < 3 && text::closest(&entry.key, REQUIRED) == Some(key)
    }) {
        Some(typo) => {
            let message = format!("{message}, but has `{}`", typo.key);
            Problem::in_line(Code::FieldMissing, message, source, typo.key_span.clone(), key)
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
            key if BACKLINKS.contains(&heading::key(key).as_str()) => {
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
        let Entry { key, value, value_span, .. } = self.entry;
        let (start, typed) = (self.typed().start, &self.source.text[self.typed()]);
        if setting::loses_text(typed) {
            let message =
                format!("YAML reads this {key} as `{}` and drops the rest", text::shorten(value, 100));
            let meant = setting::split_comment(typed).0;
            return Err(self.corrected(
                message,
                start..start + meant.len(),
                &yaml::quoted(&text::one_line(meant)),
            ));
        }
        let name = text::one_line(self.present()?);
        if name.contains(char::is_control) {
            let meant = yaml::quoted(&name.replace(char::is_control, ""));
            return Err(self.corrected(
                format!("`{key}` holds a control character"),
                value_span.clone(),
                &meant,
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
                self.entry.value_span.clone(),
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
        let written = self.source.text.get(value.clone()).unwrap_or_default();
        let is_decorated = self.source.text[self.typed()].starts_with(['|', '>', '!', '&']);
        // Approval replaces these bytes, so the word must be written literally.
        match written.find(word) {
            Some(at) if !is_decorated && setting::unquoted(written).trim() == word => Ok(StatusField {
                status: text::shorten(word, 100).as_str().into(),
                word: value.start + at..value.start + at + word.len(),
                value,
            }),
            _ => {
                let message = "`status` must be written as one plain word".to_owned();
                Err(self.corrected(message, self.typed().start..value.end, &text::one_line(word)))
            }
        }
    }

    fn present(&self) -> Result<&str, Problem> {
        let Entry { key, value, .. } = self.entry;
        if value.trim().is_empty() {
            let action = format!("Write `{key}: {}` on", example(key));
            return Err(self.problem(Code::FieldMissing, format!("`{key}` is empty"), &action));
        }
        Ok(value.trim())
    }

    /// From after the colon to the end of the value's last line, including any tag or comment.
    fn typed(&self) -> Range<usize> {
        let Entry { key_span, value, value_span, .. } = self.entry;
        let last = if value.is_empty() { key_span.end } else { value_span.end.max(key_span.end) };
        let end = last + self.source.rest_of_line(last).len();
        match self.source.text.get(key_span.end..end) {
            Some(rest) => end - rest.trim_start().trim_start_matches(':').trim_start().len()..end,
            None => 0..0,
        }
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

    /// A problem that `value` in place of `span` would fix.
    fn corrected(&self, message: String, span: Range<usize>, value: &str) -> Problem {
        if self.source.text.get(span.clone()).is_none_or(|written| written.contains(['\n', '\r'])) {
            let action = format!("Write `{}: {value}` in place of the field that starts on", self.entry.key);
            return self.problem(Code::FieldInvalid, message, &action);
        }
        Problem::in_line(Code::FieldInvalid, message, self.source, span, value)
    }
}
