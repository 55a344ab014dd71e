//! Named sections of a Markdown document: a brief's blocks and an artifact's sections alike.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::BOM;

/// The parser keeps about 100 bytes for each of these, so their number bounds its memory.
pub const MAX_MARKUP_CHARACTERS: usize = 750_000;

pub fn is_too_intricate(text: &str) -> bool {
    let markup = |byte: &u8| b">*_[]<&!`\\-+".contains(byte);
    text.len() > MAX_MARKUP_CHARACTERS && text.bytes().filter(markup).count() > MAX_MARKUP_CHARACTERS
}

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
    Resembles { title: String, at: usize, level: usize },
    UnclosedFence { at: usize },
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
    (0..names.len()).map(|name| outline.section(name, &names[name], text.len())).collect()
}

/// Where the mark of each task box is: the space or the `x` between its brackets.
pub fn task_marks(text: &str) -> Vec<Range<usize>> {
    let start = text.len() - text.trim_start_matches(BOM).len();
    let body = with_line_feeds(&text[start..]);
    let events = Parser::new_ext(&body, Options::ENABLE_TASKLISTS).into_offset_iter();
    let boxes = events.filter(|(event, _)| matches!(event, Event::TaskListMarker(_)));
    boxes.map(|(_, span)| start + span.end - 2..start + span.end - 1).collect()
}

/// What is left of a title once case, punctuation and emoji are gone.
pub fn key(title: &str) -> String {
    // A letter or digit before U+FE0F is drawn as an emoji, as in ℹ️ and 1️⃣.
    let next = title.chars().skip(1).chain([' ']);
    let plain = title.chars().zip(next).filter(|(this, next)| this.is_alphanumeric() && *next != '\u{fe0f}');
    plain.flat_map(|(this, _)| this.to_lowercase()).collect()
}

struct Outline {
    headings: Vec<Heading>,
    unclosed_fence: Option<usize>,
    /// How many of the required names each level has.
    names_at: [usize; 7],
}

impl Outline {
    fn of(text: &str, start: usize, names: &[String]) -> Self {
        let rest = text.get(start..).unwrap_or_default().trim_start_matches(BOM);
        let start = text.len() - rest.len();
        let body = with_line_feeds(rest);
        let keys: Vec<String> = names.iter().map(|name| key(name)).collect();

        let mut outline = Self { headings: Vec::new(), unclosed_fence: None, names_at: [0; 7] };
        let mut events = Parser::new_ext(&body, Options::ENABLE_HEADING_ATTRIBUTES).into_offset_iter();
        let mut depth = 0_usize;
        while let Some((event, span)) = events.next() {
            let source = body.get(span.clone()).unwrap_or_default();
            let filled = match event {
                Event::Start(Tag::Heading { level, .. }) if depth == 0 => {
                    let title = title(events.by_ref().map(|(event, _)| event));
                    let spellings = [key(&title), key(&unadorned(&title))];
                    outline.headings.push(Heading {
                        level,
                        name: spellings
                            .iter()
                            .find_map(|spelling| keys.iter().position(|key| key == spelling)),
                        title,
                        span: start + span.start..start + span.end,
                        underlined: level == HeadingLevel::H2 && !source.starts_with("##"),
                        filled: false,
                    });
                    false
                }
                Event::Start(tag) => {
                    depth += 1;
                    if matches!(tag, Tag::CodeBlock(CodeBlockKind::Fenced(_))) && span.end == body.len() {
                        let closed = source.trim_end().ends_with(['`', '~']);
                        outline.unclosed_fence = (!closed).then_some(start + span.start);
                    }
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

        let mut named: Vec<_> =
            outline.headings.iter().filter_map(|it| Some((it.level as usize, it.name?))).collect();
        named.sort_unstable();
        named.dedup();
        named.into_iter().for_each(|(level, _)| outline.names_at[level] += 1);
        outline
    }

    fn section(&self, name: usize, written: &str, text_end: usize) -> Section {
        let matching = || self.headings.iter().enumerate().filter(|(_, heading)| heading.name == Some(name));
        // A title or a subheading may share the name. The section is where the other sections are.
        let likeliest =
            matching().min_by_key(|(_, it)| (Reverse(self.names_at[it.level as usize]), it.level));
        let Some((index, heading)) = likeliest else { return Section::Missing(self.clue(written)) };
        if let Some((_, second)) = matching().find(|(other, it)| *other > index && it.level == heading.level)
        {
            return Section::Twice { first: heading.span.start, second: second.span.start };
        }

        let (mut filled, mut end) = (heading.filled, text_end);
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

    fn clue(&self, name: &str) -> Option<Clue> {
        if let Some(at) = self.unclosed_fence {
            return Some(Clue::UnclosedFence { at });
        }
        let wanted = key(name);
        let mut others =
            self.headings.iter().filter(|it| it.name.is_none() && !it.underlined && it.title.len() < 100);
        let similar = others.find(|heading| {
            let found = key(&unadorned(&heading.title));
            found.contains(&wanted) && heading.level != HeadingLevel::H1
                || strsim::normalized_levenshtein(&found, &wanted) > 0.65
        })?;
        Some(Clue::Resembles {
            title: similar.title.clone(),
            at: similar.span.start,
            level: similar.level as usize,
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

/// A title without `:emoji:` codes and leading numbers: `1.`, `2.3`, `(b)`, `IV.`, `Part 2:`.
fn unadorned(title: &str) -> String {
    let is_emoji_code = |word: &&str| word.len() > 2 && word.starts_with(':') && word.ends_with(':');
    let is_numbering = |word: &&str| {
        let bare = word.trim_matches(|c: char| !c.is_alphabetic());
        let lettered = bare.len() == 1 || bare.chars().all(|c| "IVXivx".contains(c));
        let label = ["block", "part", "section", "step"].iter().any(|label| bare.eq_ignore_ascii_case(label));
        bare.is_empty() || label || lettered && word.ends_with(['.', ')', ':'])
    };
    let words = title.split_whitespace().filter(|word| !is_emoji_code(word)).skip_while(is_numbering);
    words.collect::<String>().trim_start_matches(|c: char| !c.is_alphabetic()).to_owned()
}

fn has_more_than_comments(html: &str) -> bool {
    let mut pieces = html.split("<!--");
    let before = pieces.next();
    let after = pieces.filter_map(|comment| Some(comment.split_once("-->")?.1));
    let is_spacing = |piece: &str| matches!(key(piece).as_str(), "" | "br" | "hr" | "nbsp");
    !before.into_iter().chain(after).all(is_spacing)
}

fn is_blank(text: &str) -> bool {
    text.chars().all(|c| c.is_whitespace() || matches!(c, '\u{200b}' | BOM))
}

/// The parser does not take a lone CR for a line end everywhere. Offsets stay as they were.
fn with_line_feeds(text: &str) -> Cow<'_, str> {
    if text.contains('\n') { text.into() } else { text.replace('\r', "\n").into() }
}
