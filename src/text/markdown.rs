//! Named sections of a Markdown document: a brief's blocks and an artifact's sections alike.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::{BOM, heading, lines, one_line};

/// Comparing titles is slow, so only this many are candidates for a name.
const MAX_COMPARED_HEADINGS: usize = 200;
/// A longer title is a sentence, and would make a poor name for a section.
const MAX_NAME_BYTES: usize = 80;

/// What a document has under one required name. Offsets are into the whole text.
#[derive(Debug, PartialEq, Eq)]
pub enum Section {
    Filled { body: Range<usize> },
    Empty { heading: usize },
    Twice { first: usize, second: usize },
    Missing(Option<Clue>),
}

impl Section {
    pub fn is_filled(&self) -> bool {
        matches!(self, Self::Filled { .. })
    }

    /// What it holds in `document`, without the blank lines around that.
    pub fn text<'a>(&self, document: &'a str) -> &'a str {
        let Self::Filled { body } = self else { return "" };
        document.get(body.clone()).unwrap_or_default().trim_start_matches(['\r', '\n']).trim_end()
    }
}

/// A likely reason for a missing section.
#[derive(Debug, PartialEq, Eq)]
pub enum Clue {
    /// A heading with a title that is close.
    Resembles {
        title: String,
        at: usize,
        level: usize,
    },
    /// The name on a line of its own that is no heading, such as `**Scope**` or `##Scope`.
    NotAHeading {
        at: usize,
        level: usize,
    },
    /// A heading that is part of the HTML above it, because no blank line separates them.
    InsideHtml {
        at: usize,
    },
    Unclosed {
        what: &'static str,
        at: usize,
    },
}

#[derive(Clone, Debug)]
struct Heading {
    level: HeadingLevel,
    title: String,
    span: Range<usize>,
    /// Written as text above `---`, which is just as often meant as text above a rule.
    underlined: bool,
    /// Whether anything stands between this heading and the next.
    filled: bool,
}

/// Where the mark of each task box is: the space or the `x` between its brackets.
pub fn task_marks(text: &str) -> Vec<Range<usize>> {
    let start = text.len() - text.trim_start_matches(BOM).len();
    let body = with_line_feeds(&text[start..]);
    let events = Parser::new_ext(&body, Options::ENABLE_TASKLISTS).into_offset_iter();
    let boxes = events.filter(|(event, _)| matches!(event, Event::TaskListMarker(_)));
    boxes.map(|(_, span)| start + span.end - 2..start + span.end - 1).collect()
}

/// The text of the first of `names` that an artifact has filled.
pub fn first_section<'a>(text: &'a str, names: &[impl ToString]) -> Option<&'a str> {
    let names = Vec::from_iter(names.iter().map(ToString::to_string));
    let sections = Outline::with_near_misses(text, &names).sections(text, &names);
    sections.iter().find(|section| section.is_filled()).map(|section| section.text(text))
}

/// A document's headings. Making one is the slow part, and does not depend on which names are wanted.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    headings: Vec<Heading>,
    /// The paragraphs and the HTML, where a line may have been meant as a heading.
    paragraphs: Vec<Range<usize>>,
    /// What hides the rest of the document, and where it starts.
    unclosed: Option<(&'static str, usize)>,
}

impl Outline {
    /// The outline of `text[start..]`.
    pub fn of(text: &str, start: usize) -> Self {
        let rest = text.get(start..).unwrap_or_default().trim_start_matches(BOM);
        let start = text.len() - rest.len();
        let body = with_line_feeds(rest);

        let (mut outline, mut depth) = (Self::default(), 0_usize);
        let mut events = Parser::new_ext(&body, Options::ENABLE_HEADING_ATTRIBUTES).into_offset_iter();
        while let Some((event, span)) = events.next() {
            let source = body.get(span.clone()).unwrap_or_default();
            let span = start + span.start..start + span.end;
            let filled = match event {
                Event::Start(Tag::Heading { level, .. }) if depth == 0 => {
                    let title = title(events.by_ref().map(|(event, _)| event));
                    let underlined = level == HeadingLevel::H2 && source.trim_end().contains('\n');
                    outline.headings.push(Heading { level, title, span, underlined, filled: false });
                    false
                }
                Event::Start(tag) => {
                    if depth == 0 {
                        outline.note_clues(&tag, source, span.end == text.len(), span);
                    }
                    depth += 1;
                    matches!(tag, Tag::Image { .. })
                        || tag == Tag::HtmlBlock && has_more_than_comments(source)
                }
                Event::End(_) => {
                    depth = depth.saturating_sub(1);
                    false
                }
                Event::Text(text) | Event::Code(text) => !is_blank(&text),
                _ => false,
            };
            if filled && let Some(heading) = outline.headings.last_mut() {
                heading.filled = true;
            }
        }
        outline
    }

    /// The outline of an artifact. A heading that is plainly meant for one of `names` has that name.
    pub fn with_near_misses(text: &str, names: &[String]) -> Self {
        let mut outline = Self::of(text, 0);
        for (name, section) in names.iter().zip(outline.sections(text, names)) {
            if let Section::Missing(Some(Clue::Resembles { at, title, .. })) = section
                && let Some(heading) =
                    outline.headings.iter_mut().find(|it| it.span.start == at && it.title == title)
            {
                heading.title.clone_from(name);
            }
        }
        outline
    }

    /// Finds each of `names`. `text` is what the outline was made of.
    pub fn sections(&self, text: &str, names: &[String]) -> Vec<Section> {
        let search = Search::new(self, text, names);
        names.iter().enumerate().map(|(index, name)| search.section(index, name)).collect()
    }

    /// The titles of the document's main sections that have text.
    pub fn filled_titles(&self, text: &str) -> Vec<String> {
        let level = self.main_level();
        let mut seen = HashSet::from([String::new()]);
        let main = self.headings.iter().filter(|it| Some(it.level) == level).take(MAX_COMPARED_HEADINGS);
        let titles = main.map(|it| one_line(&it.title));
        let titles: Vec<String> = titles
            .filter(|title| title.len() <= MAX_NAME_BYTES && seen.insert(heading::key(title)))
            .collect();
        let sections = self.sections(text, &titles);
        titles.into_iter().zip(sections).filter(|(_, it)| it.is_filled()).map(|(title, _)| title).collect()
    }

    /// The level of the main sections. A few first-level headings are a title and an appendix.
    fn main_level(&self) -> Option<HeadingLevel> {
        let levels = || self.headings.iter().map(|it| it.level);
        let count = |level| levels().filter(|it| *it == level).count();
        if count(HeadingLevel::H1) > count(HeadingLevel::H2).max(1) {
            Some(HeadingLevel::H1)
        } else {
            levels().filter(|level| *level > HeadingLevel::H1).min()
        }
    }

    /// `block` is the text of `tag`.
    fn note_clues(&mut self, tag: &Tag<'_>, block: &str, is_last: bool, span: Range<usize>) {
        match tag {
            Tag::CodeBlock(CodeBlockKind::Fenced(_))
                if is_last && !block.trim_end().ends_with(['`', '~']) =>
            {
                self.unclosed = Some(("code fence", span.start));
            }
            Tag::HtmlBlock if block.contains("<!--") => {
                self.unclosed = (is_last && !block.contains("-->")).then_some(("comment", span.start));
            }
            Tag::Paragraph | Tag::HtmlBlock => self.paragraphs.push(span),
            _ => {}
        }
    }
}

fn title<'a>(events: impl Iterator<Item = Event<'a>>) -> String {
    let inside = events.take_while(|event| !matches!(event, Event::End(TagEnd::Heading(_))));
    inside.fold(String::new(), |title, event| match event {
        Event::Text(text) | Event::Code(text) => title + &text,
        _ => title,
    })
}

fn has_more_than_comments(html: &str) -> bool {
    let mut pieces = html.split("<!--");
    let before = pieces.next();
    let after = pieces.filter_map(|comment| Some(comment.split_once("-->")?.1));
    let is_spacing = |piece: &str| matches!(heading::key(piece).as_str(), "" | "br" | "hr" | "nbsp");
    !before.into_iter().chain(after).all(is_spacing)
}

fn is_blank(text: &str) -> bool {
    text.chars().all(|c| c.is_whitespace() || matches!(c, '\u{200b}' | BOM))
}

/// The parser does not take a lone CR for a line end everywhere. Offsets stay as they were.
fn with_line_feeds(text: &str) -> Cow<'_, str> {
    let has_lone_return = text.match_indices('\r').any(|(at, _)| !text[at + 1..].starts_with('\n'));
    if !has_lone_return {
        return text.into();
    }
    text.split("\r\n").map(|piece| piece.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n").into()
}

/// A longer line was not meant as a heading, and need not be compared.
const MAX_NON_HEADING_BYTES: usize = 60;

/// An outline, matched against the required names, which are known by their index.
struct Search<'a> {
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
    fn new(outline: &'a Outline, text: &'a str, names: &[String]) -> Self {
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
    fn section(&self, name: usize, written: &str) -> Section {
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
