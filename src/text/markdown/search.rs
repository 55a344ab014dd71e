//! Finding required names among a document's headings, and the likely reason for one that is missing.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::BTreeSet;

use pulldown_cmark::HeadingLevel;

use super::{Clue, Heading, MAX_COMPARED_HEADINGS, Outline, Section};
use crate::text::{heading, lines};

/// A longer line was not meant as a heading, and need not be compared.
const MAX_NON_HEADING_BYTES: usize = 60;

/// An outline, matched against the required names, which are known by their index.
pub struct Search<'a> {
    outline: &'a Outline,
    text: &'a str,
    keys: Vec<String>,
    /// Each heading, with the index of the name that it spells, if any.
    headings: Vec<(&'a Heading, Option<usize>)>,
    /// How many of the names each level has.
    names_at: [usize; 7],
    /// For each name, the first line that has it and is no heading. Only a missing section needs this.
    non_headings: OnceCell<Vec<Option<usize>>>,
}

impl<'a> Search<'a> {
    pub fn new(outline: &'a Outline, text: &'a str, names: &[String]) -> Self {
        let keys: Vec<String> = names.iter().map(|name| heading::key(name)).collect();
        let headings: Vec<_> =
            outline.headings.iter().map(|it| (it, heading::which(&it.title, &keys))).collect();
        let named: BTreeSet<_> =
            headings.iter().filter_map(|(it, name)| Some((it.level, (*name)?))).collect();
        let mut names_at = [0; 7];
        for (level, _) in named {
            names_at[level as usize] += 1;
        }
        Self { outline, text, keys, headings, names_at, non_headings: OnceCell::new() }
    }

    /// Finds the section for `written`, whose index among the names is `name`.
    pub fn section(&self, name: usize, written: &str) -> Section {
        let matching = || {
            self.headings
                .iter()
                .enumerate()
                .filter(|(_, (_, it))| *it == Some(name))
                .map(|(index, (it, _))| (index, it))
        };
        // A title or a subheading may share the name. The section is where the other sections are.
        let likeliest =
            matching().min_by_key(|(_, it)| (Reverse(self.names_at[it.level as usize]), it.level));
        let Some((index, heading)) = likeliest else { return Section::Missing(self.clue(name, written)) };
        if let Some((_, second)) = matching().find(|(other, it)| *other > index && it.level == heading.level)
        {
            return Section::Twice { first: heading.span.start, second: second.span.start };
        }

        let (mut filled, mut end) = (heading.filled, self.text.len());
        for (later, name) in &self.headings[index + 1..] {
            let is_text = later.underlined && name.is_none() && !heading.underlined;
            if !is_text && later.level <= heading.level {
                end = later.span.start;
                break;
            }
            filled |= is_text || later.filled;
        }
        if filled {
            Section::Filled { body: heading.span.end..end }
        } else {
            Section::Empty { heading: heading.span.start }
        }
    }

    fn clue(&self, name: usize, written: &str) -> Option<Clue> {
        if let Some((what, at)) = self.outline.unclosed {
            return Some(Clue::Unclosed { what, at });
        }
        if let Some(at) = self.non_headings.get_or_init(|| self.find_non_headings())[name] {
            let level =
                self.headings.iter().find(|(_, name)| name.is_some()).map_or(2, |(it, _)| it.level as usize);
            let line = &self.text[at..];
            let is_heading = line.starts_with('#') && line.trim_start_matches('#').starts_with(' ');
            return Some(if is_heading { Clue::InsideHtml { at } } else { Clue::NotAHeading { at, level } });
        }
        // The first heading, if it is the largest, is the document's title.
        let has_title = self.headings.first().is_some_and(|(it, _)| it.level == HeadingLevel::H1)
            && self.names_at[1] == 0;
        let headings = self.headings.iter().take(MAX_COMPARED_HEADINGS).skip(usize::from(has_title));
        let others = headings.filter(|(it, name)| name.is_none() && !it.underlined).map(|(it, _)| it);
        let main_level = self.outline.main_level();
        // Prefer the level of the other sections, so that a subheading is not mistaken for one.
        let similar = others.filter(|it| heading::resembles(&it.title, written)).min_by_key(|it| {
            (Reverse(self.names_at[it.level as usize]), Some(it.level) != main_level, it.level)
        })?;
        Some(Clue::Resembles {
            title: similar.title.clone(),
            at: similar.span.start,
            level: similar.level as usize,
        })
    }

    fn find_non_headings(&self) -> Vec<Option<usize>> {
        let mut found = vec![None; self.keys.len()];
        for span in &self.outline.paragraphs {
            let block = self.text.get(span.clone()).unwrap_or_default();
            for (offset, line) in lines(block).filter(|(_, line)| line.len() < MAX_NON_HEADING_BYTES) {
                let outside_tags: String = line.split(['<', '>']).step_by(2).collect();
                if let Some(name) = heading::which(&outside_tags, &self.keys) {
                    found[name].get_or_insert(span.start + offset);
                }
            }
        }
        found
    }
}
