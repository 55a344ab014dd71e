//! Required headings: the blocks of a brief, and the sections of an artifact.

use crate::model::manifest;
use crate::model::problem::{Action, Code, Next, Problem};
use crate::text::markdown::{Clue, Outline, Section};
use crate::text::{Source, heading, yaml};

/// The most headings that a fix offers for the manifest.
const MAX_OFFERED_NAMES: usize = 10;

/// What one kind of document calls its sections, and how to report their problems.
pub struct SectionKind {
    noun: &'static str,
    missing: Code,
    empty: Code,
    twice: Code,
    /// The manifest's key for the list of headings.
    key: &'static str,
}

pub const BLOCKS: SectionKind = SectionKind {
    noun: "block",
    missing: Code::BlockMissing,
    empty: Code::BlockEmpty,
    twice: Code::BlockDuplicate,
    key: "blocks",
};
pub const SECTIONS: SectionKind = SectionKind {
    noun: "section",
    missing: Code::SectionMissing,
    empty: Code::SectionEmpty,
    twice: Code::SectionDuplicate,
    key: "- sections",
};

impl SectionKind {
    /// The problems with `names` in a document. If it seems to follow another template, the last
    /// fix for a missing heading also offers the manifest line that would accept it. `how_to_set` says
    /// where that line goes, and what else the user must do.
    pub fn check(
        &self,
        source: Source<'_>,
        names: &[String],
        outline: &Outline,
        how_to_set: &str,
    ) -> Vec<Problem> {
        let found = outline.sections(source.text, names);
        let mut problems = self.problems(source, names, &found);
        if let Some(last) = problems.iter_mut().rfind(|problem| problem.code == self.missing)
            && let Action::Advice(advice, _) = &mut last.fix.action
            && found.iter().any(|it| matches!(it, Section::Missing(None | Some(Clue::Resembles { .. }))))
            && let Some(own) = own_names(source.text, names, outline)
        {
            *advice = format!(
                "{advice} (or, to accept the file as it is, the user can edit {}: put `{}: {}` {})",
                manifest::PATH,
                self.key,
                yaml::list(&own),
                how_to_set
            );
        }
        problems
    }

    /// `found` has one entry for each of `names`.
    pub fn problems(&self, source: Source<'_>, names: &[String], found: &[Section]) -> Vec<Problem> {
        names.iter().zip(found).filter_map(|(name, section)| self.problem(source, name, section)).collect()
    }

    fn problem(&self, source: Source<'_>, name: &str, section: &Section) -> Option<Problem> {
        let (noun, file) = (self.noun, source.file);
        let at = |offset, code, message: String, fix: String| {
            Problem::new(code, message, Next::advice(fix)).at(source.place(offset))
        };
        let reworded = |offset, level, found: &str| {
            let message = format!("expected a {noun} headed `{name}`, found {found}");
            let (corrected, place) = (format!("{} {name}", "#".repeat(level)), source.place(offset));
            let fix = format!("Change line {} of {file} to `{corrected}`", place.line);
            Problem::on_line(self.missing, message, place, corrected).fixed_by(Next::advice(fix))
        };
        Some(match section {
            Section::Filled { .. } => return None,
            Section::Empty { heading } => at(
                *heading,
                self.empty,
                format!("the {noun} `{name}` is empty"),
                format!("Write under `{name}` in {file}; `None` will do if there is nothing to say"),
            ),
            Section::Twice { first, second } => {
                let message = format!(
                    "the {noun} `{name}` appears twice; it is also on line {}",
                    source.place(*first).line
                );
                at(*second, self.twice, message, format!("Merge the two `{name}` {noun}s in {file}"))
            }
            Section::Missing(Some(Clue::Resembles { title, at, level })) => {
                reworded(*at, *level, &format!("`{title}`"))
            }
            Section::Missing(Some(Clue::NotAHeading { at, level })) => {
                reworded(*at, *level, "a line with that name which is not a Markdown heading")
            }
            Section::Missing(Some(Clue::InsideHtml { at: heading })) => {
                let message = format!("the heading `{name}` counts as part of the HTML above it");
                at(*heading, self.missing, message, format!("Add a blank line above `{name}` in {file}"))
            }
            Section::Missing(Some(Clue::Unclosed { what, at: start })) => {
                let message = format!("there is no {noun} `{name}` above this {what}, which is never closed");
                at(*start, self.missing, message, format!("Close the {what} in {file}"))
            }
            Section::Missing(None) => {
                let end = source.text.trim_end().len();
                at(
                    end,
                    self.missing,
                    format!("expected a {noun} headed `{name}`, found none"),
                    format!("Add `## {name}` to {file}, with text under it"),
                )
            }
        })
    }
}

/// A list of headings that the document satisfies as it is, if it has any that `required` lacks.
fn own_names(text: &str, required: &[String], outline: &Outline) -> Option<Vec<String>> {
    let mut own = outline.filled_titles(text);
    own.retain(|title| !title.contains(char::is_control));
    own.truncate(MAX_OFFERED_NAMES);
    let keys: Vec<String> = required.iter().map(|name| heading::key(name)).collect();
    let has_others = own.iter().any(|title| heading::which(title, &keys).is_none());
    // Which heading a name matches can depend on the other names.
    (has_others && outline.sections(text, &own).iter().all(Section::is_filled)).then_some(own)
}
