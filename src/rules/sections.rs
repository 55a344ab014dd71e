//! Required headings: the blocks of a brief, and the sections of an artifact.

use crate::model::problem::{Code, Next, Problem};
use crate::text::Source;
use crate::text::markdown::{Clue, Section};

/// What one kind of document calls its parts, and their problems.
pub struct Parts {
    noun: &'static str,
    missing: Code,
    empty: Code,
    twice: Code,
}

pub const BLOCKS: Parts = Parts {
    noun: "block",
    missing: Code::BlockMissing,
    empty: Code::BlockEmpty,
    twice: Code::BlockDuplicate,
};
pub const SECTIONS: Parts = Parts {
    noun: "section",
    missing: Code::SectionMissing,
    empty: Code::SectionEmpty,
    twice: Code::SectionDuplicate,
};

impl Parts {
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
            Problem::on_line(
                self.missing,
                message,
                source.place(offset),
                format!("{} {name}", "#".repeat(level)),
            )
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
            Section::Missing(Some(Clue::Imitation { at, level })) => {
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
