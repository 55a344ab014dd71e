//! Named sections of a Markdown document: a brief's blocks and an artifact's sections alike.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::{BOM, heading, lines};

/// Longer lines are prose, and most lines are: this spares comparing them.
const MAX_IMITATION_BYTES: usize = 60;
/// Comparing titles is slow, and past this many a likeness is chance.
const MAX_COMPARED_HEADINGS: usize = 200;

/// What a document has under one required name. Offsets are into the whole text.
#[derive(Debug, PartialEq, Eq)]
pub enum Section {
    Filled { body: Range<usize> },
    Empty { heading: usize },
    Twice { first: usize, second: usize },
    Missing(Option<Clue>),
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
    Imitation {
        at: usize,
        level: usize,
    },
    /// A heading that is part of the HTML above it, for want of a blank line.
    InsideHtml {
        at: usize,
    },
    Unclosed {
        what: &'static str,
        at: usize,
    },
}

struct Heading {
    level: HeadingLevel,
    title: String,
    span: Range<usize>,
    /// Which of the required names this is.
    name: Option<usize>,
    /// Written as text above `---`, which is just as often meant as text above a rule.
    underlined: bool,
    /// Whether anything stands between this heading and the next.
    filled: bool,
}

/// Finds each of `names` in `text[start..]`.
pub fn sections(text: &str, start: usize, names: &[String]) -> Vec<Section> {
    let outline = Outline::of(text, start, names);
    (0..names.len()).map(|name| outline.section(name, &names[name], text)).collect()
}

/// Where the mark of each task box is: the space or the `x` between its brackets.
pub fn task_marks(text: &str) -> Vec<Range<usize>> {
    let start = text.len() - text.trim_start_matches(BOM).len();
    let body = with_line_feeds(&text[start..]);
    let events = Parser::new_ext(&body, Options::ENABLE_TASKLISTS).into_offset_iter();
    let boxes = events.filter(|(event, _)| matches!(event, Event::TaskListMarker(_)));
    boxes.map(|(_, span)| start + span.end - 2..start + span.end - 1).collect()
}

struct Outline {
    /// The required names, as they are compared.
    keys: Vec<String>,
    headings: Vec<Heading>,
    /// For each required name, the first line that has it and is no heading.
    imitations: Vec<Option<usize>>,
    /// What hides the rest of the document, and where it starts.
    unclosed: Option<(&'static str, usize)>,
    /// How many of the required names each level has.
    names_at: [usize; 7],
}

impl Outline {
    fn of(text: &str, start: usize, names: &[String]) -> Self {
        let rest = text.get(start..).unwrap_or_default().trim_start_matches(BOM);
        let start = text.len() - rest.len();
        let body = with_line_feeds(rest);
        let mut outline = Self {
            keys: names.iter().map(|name| heading::key(name)).collect(),
            headings: Vec::new(),
            imitations: vec![None; names.len()],
            unclosed: None,
            names_at: [0; 7],
        };

        let mut events = Parser::new_ext(&body, Options::ENABLE_HEADING_ATTRIBUTES).into_offset_iter();
        let mut depth = 0_usize;
        while let Some((event, span)) = events.next() {
            let source = body.get(span.clone()).unwrap_or_default();
            let filled = match event {
                Event::Start(Tag::Heading { level, .. }) if depth == 0 => {
                    let title = title(events.by_ref().map(|(event, _)| event));
                    outline.headings.push(Heading {
                        level,
                        name: heading::which(&title, &outline.keys),
                        title,
                        span: start + span.start..start + span.end,
                        underlined: level == HeadingLevel::H2 && source.trim_end().contains('\n'),
                        filled: false,
                    });
                    false
                }
                Event::Start(tag) => {
                    if depth == 0 {
                        outline.look_for_clues(&tag, source, start + span.start, span.end == body.len());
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

        let named: BTreeSet<_> =
            outline.headings.iter().filter_map(|it| Some((it.level, it.name?))).collect();
        named.into_iter().for_each(|(level, _)| outline.names_at[level as usize] += 1);
        outline
    }

    /// `block` is the text of `tag`, and starts `at` that offset.
    fn look_for_clues(&mut self, tag: &Tag<'_>, block: &str, at: usize, is_last: bool) {
        match tag {
            Tag::CodeBlock(CodeBlockKind::Fenced(_))
                if is_last && !block.trim_end().ends_with(['`', '~']) =>
            {
                self.unclosed = Some(("code fence", at));
            }
            Tag::HtmlBlock if block.contains("<!--") => {
                self.unclosed = (is_last && !block.contains("-->")).then_some(("comment", at));
            }
            Tag::Paragraph | Tag::HtmlBlock => {
                for (offset, line) in lines(block).filter(|(_, line)| line.len() < MAX_IMITATION_BYTES) {
                    let outside_tags: String = line.split(['<', '>']).step_by(2).collect();
                    if let Some(name) = heading::which(&outside_tags, &self.keys) {
                        self.imitations[name].get_or_insert(at + offset);
                    }
                }
            }
            _ => {}
        }
    }

    fn section(&self, name: usize, written: &str, text: &str) -> Section {
        let matching = || self.headings.iter().enumerate().filter(|(_, heading)| heading.name == Some(name));
        // A title or a subheading may share the name. The section is where the other sections are.
        let likeliest =
            matching().min_by_key(|(_, it)| (Reverse(self.names_at[it.level as usize]), it.level));
        let Some((index, heading)) = likeliest else {
            return Section::Missing(self.clue(name, written, text));
        };
        if let Some((_, second)) = matching().find(|(other, it)| *other > index && it.level == heading.level)
        {
            return Section::Twice { first: heading.span.start, second: second.span.start };
        }

        let (mut filled, mut end) = (heading.filled, text.len());
        for later in &self.headings[index + 1..] {
            let is_text = later.underlined && later.name.is_none() && !heading.underlined;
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

    fn clue(&self, name: usize, written: &str, text: &str) -> Option<Clue> {
        if let Some((what, at)) = self.unclosed {
            return Some(Clue::Unclosed { what, at });
        }
        if let Some(at) = self.imitations[name] {
            let level = self.headings.iter().find(|it| it.name.is_some()).map_or(2, |it| it.level as usize);
            let is_heading =
                text[at..].starts_with('#') && text[at..].trim_start_matches('#').starts_with(' ');
            return Some(if is_heading { Clue::InsideHtml { at } } else { Clue::Imitation { at, level } });
        }
        // The first heading, if it is the largest, is the document's title.
        let has_title =
            self.headings.first().is_some_and(|it| it.level == HeadingLevel::H1) && self.names_at[1] == 0;
        let headings = self.headings.iter().take(MAX_COMPARED_HEADINGS).skip(usize::from(has_title));
        let mut others = headings.filter(|it| it.name.is_none() && !it.underlined);
        others.find(|it| heading::resembles(&it.title, written)).map(|it| Clue::Resembles {
            title: it.title.clone(),
            at: it.span.start,
            level: it.level as usize,
        })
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
    let has_lone_return = text.matches('\r').count() > text.matches("\r\n").count();
    if !has_lone_return {
        return text.into();
    }
    text.split("\r\n").map(|piece| piece.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n").into()
}
