//! Finding the YAML between a brief's `---` lines.

use std::ops::Range;

use super::entries::{self, Entry, REQUIRED, starts_required_field};
use super::recovery::Recovery;
use crate::model::problem::{Code, Next, Problem};
use crate::text::{self, BOM, Source};

const MAX_BYTES: usize = 64 * 1024;
const RULE: &str = "---";

pub struct Frontmatter {
    pub entries: Vec<Entry>,
    /// The required keys that may be present in lines that could not be parsed.
    pub unreadable: Vec<&'static str>,
    /// Where the closing `---` is.
    pub end: usize,
    pub body: usize,
}

impl Frontmatter {
    pub fn read(source: Source<'_>, problems: &mut Vec<Problem>) -> Self {
        Self::between_rules(source, problems).unwrap_or_else(|problem| {
            problems.push(problem);
            Self { entries: Vec::new(), unreadable: REQUIRED.into(), end: 0, body: 0 }
        })
    }

    fn between_rules(source: Source<'_>, problems: &mut Vec<Problem>) -> Result<Self, Problem> {
        let (inside, body) = locate(source)?;
        let yaml = &source.text[inside.clone()];
        let (entries, unreadable) = match entries::read(yaml, inside.start) {
            Ok(entries) => (entries, Vec::new()),
            Err(error) => {
                let recovery = Recovery::of(source, inside.clone(), &error);
                if runs_into_the_body(source, &inside, &recovery.problems) {
                    return Err(unclosed(source, inside.start));
                }
                problems.extend(recovery.problems);
                (recovery.entries, recovery.unreadable)
            }
        };
        Ok(Self { entries, unreadable, end: inside.end, body })
    }
}

/// The range between the two `---` lines, and where the body starts.
fn locate(source: Source<'_>) -> Result<(Range<usize>, usize), Problem> {
    let mut lines = text::lines(source.text).skip_while(|(_, line)| bare(line).is_empty());
    let (start, first) = lines.next().unwrap_or_default();
    if bare(first).trim_start() != RULE {
        return Err(unopened(source, (start, first), lines));
    }

    let open = start + first.len();
    match lines.find(|(_, line)| matches!(bare(line), RULE | "...")) {
        Some((close, line)) if close - open <= MAX_BYTES => Ok((open..close, close + line.len())),
        Some((close, _)) => {
            let message = format!("the frontmatter is {} bytes; the limit is {MAX_BYTES}", close - open);
            let fix = format!("Move the long text in {} below the frontmatter", source.file);
            Err(Problem::new(Code::FileTooLarge, message, Next::advice(fix)).at(source.place(start)))
        }
        None => Err(unclosed(source, open)),
    }
}

fn bare(line: &str) -> &str {
    line.trim_start_matches(BOM).trim_end()
}

/// `----`, an indented `---`, or the long dash that an editor turns `---` into.
fn resembles_rule(line: &str) -> bool {
    let line = bare(line).trim_start();
    line != "-" && !line.is_empty() && line.chars().all(|c| "-–—".contains(c))
}

fn malformed_rule(source: Source<'_>, at: usize) -> Problem {
    let message = "expected exactly three hyphens at the start of the line, on each side of the frontmatter";
    Problem::on_line(Code::FrontmatterInvalid, message, source.place(at), RULE.to_owned())
}

fn unopened<'a>(
    source: Source<'_>,
    (start, first): (usize, &str),
    later: impl Iterator<Item = (usize, &'a str)>,
) -> Problem {
    if resembles_rule(first) {
        return malformed_rule(source, start);
    }
    let file = source.file;
    let mut rest = later.take(200).skip_while(|(_, line)| bare(line) != RULE);
    let (rule, next) = (rest.next(), rest.find(|(_, line)| !bare(line).is_empty()));
    let (message, fix) = match (rule, next) {
        (Some((rule, _)), Some((_, next))) if starts_required_field(next) => {
            let line = source.place(rule).line;
            (
                format!("there is text above the frontmatter, which starts on line {line}"),
                format!("Remove what is above line {line} of {file}, or move it below the frontmatter"),
            )
        }
        _ => (
            "expected frontmatter between `---` lines, found none".to_owned(),
            format!(
                "Start {file} with a `---` line, then feature, date, status and source, then another `---` line"
            ),
        ),
    };
    Problem::new(Code::FrontmatterMissing, message, Next::advice(fix)).at(source.place(start))
}

/// `open` is the end of the opening line.
fn unclosed(source: Source<'_>, open: usize) -> Problem {
    let mut head = text::lines(&source.text[open..]).take_while(|(_, line)| !is_heading(line));
    if let Some((at, _)) = head.find(|(_, line)| resembles_rule(line)) {
        return malformed_rule(source, open + at);
    }
    let fix = Next::advice(format!("Add a `---` line after the last field of {}", source.file));
    Problem::new(Code::FrontmatterInvalid, "the frontmatter is never closed", fix).at(source.place(open - 1))
}

/// Whether the closing `---` is missing, so that a rule in the body was taken for it.
fn runs_into_the_body(source: Source<'_>, inside: &Range<usize>, problems: &[Problem]) -> bool {
    let lines = text::lines(&source.text[inside.clone()]);
    let mut below = lines.skip_while(|(_, line)| !is_heading(line)).peekable();
    !problems.is_empty() && below.peek().is_some() && !below.any(|(_, line)| starts_required_field(line))
}

/// To YAML this is a comment, but it is more likely a Markdown heading.
fn is_heading(line: &str) -> bool {
    line.starts_with("## ") || line.starts_with("### ")
}
