//! The manifest as it is written, with each part's position.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_saphyr::Spanned;

use super::stage::{RequestLimits, Stage};
use crate::problem::{Code, Next, Problem};
use crate::text::{self, Source, yaml};

const MAX_UNKNOWN_KEYS: usize = 10;

/// The stages that campaigns walk, and the briefs that they start from.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "pipeline-transition manifest")]
pub struct ManifestFile {
    /// The stage at which `init` puts a campaign: `create-prp`.
    #[schemars(with = "String")]
    pub entry_stage: Spanned<String>,
    pub brief: Option<BriefSettings>,
    /// In order. Without it, the default stages.
    #[schemars(with = "Option<Vec<Stage>>")]
    pub stages: Option<Spanned<Vec<Spanned<Stage>>>>,
    /// Shorter walks by name, for `handoff --walk`.
    #[schemars(with = "Option<BTreeMap<String, Vec<String>>>")]
    pub walks: Option<BTreeMap<String, Names>>,
    #[schemars(with = "Option<RequestLimits>")]
    pub delivery: Option<Spanned<RequestLimits>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BriefSettings {
    /// The headings that every brief must fill.
    #[schemars(with = "Option<Vec<String>>")]
    pub blocks: Option<Names>,
    /// The folders, or globs, whose `build/` may hold briefs. `.` is the root.
    #[schemars(with = "Option<Vec<String>>")]
    pub projects: Option<Vec<Spanned<String>>>,
}

pub type Names = Spanned<Vec<Spanned<String>>>;

impl ManifestFile {
    /// The parser stops at the first unknown key, so mend or drop each one and read again.
    pub fn read(source: Source<'_>) -> Result<Self, Vec<Problem>> {
        let mut mended = source.text.to_owned();
        let mut problems = Vec::new();
        loop {
            let error = match yaml::parse(&mended) {
                Ok(file) if problems.is_empty() => return Ok(file),
                Ok(_) => return Err(problems),
                Err(error) => error,
            };
            let source = Source { text: &mended, ..source };
            let place = source.place(error.offset);
            let fix = Next::advice(format!("Correct line {} of {}", place.line, place.file));
            let plain = Problem::new(Code::ManifestInvalid, &error.message, fix).at(place.clone());

            let unknown =
                error.unknown.filter(|(word, _)| source.rest_of_line(error.offset).starts_with(word));
            let Some((word, known)) = unknown.filter(|_| problems.len() < MAX_UNKNOWN_KEYS) else {
                problems.push(plain);
                return Err(problems);
            };
            let span = error.offset..error.offset + word.len();
            if let Some(meant) = text::closest(&word, known) {
                let message = format!("unknown key `{word}`; did you mean `{meant}`?");
                problems.push(Problem::on_line(
                    Code::ManifestInvalid,
                    message,
                    place,
                    source.line_with(span.clone(), meant),
                ));
                mended.replace_range(span, meant);
            } else {
                problems.push(plain);
                let Some(rest) = without_entry(source, error.offset) else { return Err(problems) };
                mended = rest;
            }
        }
    }
}

/// The text with blank lines in place of the key at `offset` and all that is indented under it.
fn without_entry(source: Source<'_>, offset: usize) -> Option<String> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut lines = text::lines(source.text).skip_while(|(start, line)| start + line.len() < offset);
    let (start, first) = lines.next().filter(|(start, line)| start + indent(line) == offset)?;
    let is_inside = |line: &str| {
        line.trim().is_empty()
            || indent(line) > indent(first)
            || indent(line) == indent(first) && line.trim_start().starts_with('-')
    };
    let end = lines.find(|(_, line)| !is_inside(line)).map_or(source.text.len(), |(end, _)| end);
    let line_ends = source.text[start..end].replace(|c| c != '\n' && c != '\r', "");
    Some([&source.text[..start], &line_ends, &source.text[end..]].concat())
}
