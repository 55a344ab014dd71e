//! A manifest that does not parse. The parser stops at its first error, so mend that line and read
//! again: one run then reports every line, and each correction is one that has been tried.

use serde::de::IgnoredAny;

use super::ENTRY_STAGE;
use super::file::ManifestFile;
use crate::model::problem::{Code, Next, Problem};
use crate::text::setting::{Setting, unquoted};
use crate::text::{self, Source, yaml};

const MAX_MENDS: usize = 10;

/// Keys that other tools' pipeline files have, and that here are policy.
const POLICY: [&str; 12] = [
    "cmd", "command", "env", "exec", "publish", "remote", "run", "script", "shell", "token", "url",
    "verifier",
];

/// As much of a manifest as could be read.
pub struct Recovered {
    /// With the same lines as the original.
    pub text: String,
    pub file: Option<ManifestFile>,
    pub problems: Vec<Problem>,
}

pub fn read(original: Source<'_>) -> Recovered {
    // Models close a manifest as they would frontmatter, which to YAML opens a second document.
    let unclosed = original.text.trim_end().strip_suffix("---").filter(|rest| rest.ends_with(['\n', '\r']));
    let (mut text, mut problems) = (unclosed.unwrap_or(original.text).to_owned(), Vec::new());
    loop {
        let error = match yaml::parse(&text) {
            Ok(file @ Some(_)) => return Recovered { text, file, problems },
            Ok(None) => {
                problems.push(invalid(
                    original,
                    0,
                    format!("expected at least `entry_stage: {ENTRY_STAGE}`"),
                ));
                return Recovered { text, file: None, problems };
            }
            Err(error) => error,
        };
        let source = Source { text: &text, ..original };
        let mend = renamed(source, &error).or_else(|| rewritten(source, &error));
        let (problem, mended) = mend.map_or_else(|| dropped(source, &error), |(it, text)| (it, Some(text)));
        problems.push(problem);
        match mended.filter(|_| problems.len() < MAX_MENDS) {
            Some(mended) => text = mended,
            None => return Recovered { text, file: None, problems },
        }
    }
}

/// A fault for which there is no one correction.
pub fn invalid(source: Source<'_>, at: usize, message: String) -> Problem {
    let place = source.place(at);
    let fix = Next::advice(format!("Correct line {} of {}", place.line, place.file));
    Problem::new(Code::ManifestInvalid, message, fix).at(place)
}

/// The unknown word that the error is about, if it is one word and stands where the error does.
fn unknown_word<'a>(
    source: Source<'_>,
    error: &'a yaml::Error,
) -> Option<(usize, &'a str, &'a [&'static str])> {
    let (word, known) = error.unknown.as_ref()?;
    let line = source.rest_of_line(error.offset);
    let quote = usize::from(line.starts_with(['"', '\'']));
    let is_word = word.starts_with(char::is_alphanumeric) && !word.contains([':', '=']);
    (is_word && line[quote..].starts_with(word)).then_some((error.offset + quote, word, known))
}

fn renamed(source: Source<'_>, error: &yaml::Error) -> Option<(Problem, String)> {
    let (at, word, known) = unknown_word(source, error).filter(|(_, word, _)| !is_policy(word))?;
    let meant = text::closest(word, known.iter().copied())?;
    let span = at..at + word.len();
    let message = format!("unknown key `{}`; did you mean `{meant}`?", text::shorten(word, 100));
    let corrected = source.line_with(span.clone(), meant);
    let mended = [&source.text[..span.start], meant, &source.text[span.end..]].concat();
    Some((Problem::on_line(Code::ManifestInvalid, message, source.place(at), corrected), mended))
}

/// Tries the usual slips on the error's line, and on the one before, which the parser often blames for it.
fn rewritten(source: Source<'_>, error: &yaml::Error) -> Option<(Problem, String)> {
    if unknown_word(source, error).is_some() {
        return None;
    }
    let blamed = source.place(error.offset).line;
    let is_content = |line: &str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    let lines: Vec<_> = text::lines(source.text).take(blamed).filter(|(_, line)| is_content(line)).collect();
    lines.into_iter().rev().take(2).find_map(|(start, line)| {
        let setting = Setting::of(line);
        guesses(&setting).into_iter().filter(|(_, guess)| guess != line).find_map(|(cause, guess)| {
            let head = [&source.text[..start], &guess].concat();
            let mended = [&head, &source.text[start + line.len()..]].concat();
            let is_later =
                |next: yaml::Error| Source { text: &mended, ..source }.place(next.offset).line > blamed;
            let works = yaml::parse::<ManifestFile>(&mended)
                .err()
                .is_none_or(|next| is_later(next) && yaml::parse::<IgnoredAny>(&head).is_ok());
            let (message, place) = (cause.unwrap_or(&error.message), source.place(start + setting.column));
            works.then(|| (Problem::on_line(Code::ManifestInvalid, message, place, guess), mended))
        })
    })
}

/// What may have been meant, each with what is wrong if it was.
fn guesses(setting: &Setting<'_>) -> Vec<(Option<&'static str>, String)> {
    let value = setting.value;
    if setting.key.is_none() && value.starts_with("```") {
        return vec![(Some("a Markdown code fence is not YAML"), String::new())];
    }
    let literal = match unquoted(value).to_lowercase().as_str() {
        "true" | "yes" | "on" => Some("true".to_owned()),
        "false" | "no" | "off" => Some("false".to_owned()),
        other => other.parse::<usize>().ok().map(|number| number.to_string()),
    };
    let item = |item: &str| match item.trim() {
        glob if glob.starts_with('*') => yaml::quoted(glob),
        plain => plain.to_owned(),
    };
    let items: Vec<String> =
        value.trim_start_matches('[').trim_end_matches(']').split(',').map(item).collect();
    let list = setting.key.map(|_| format!("[{}]", items.join(", ")));

    let values = [
        ("expected spaces to indent, and a colon and a space after the key", Some(value.to_owned())),
        ("expected true, false or a number, with no quotes", literal),
        ("expected a list in brackets, with quotes around any item that starts with `*`", list),
    ];
    let lines = values.into_iter().filter_map(|(cause, value)| Some((Some(cause), setting.with(&value?))));
    let may_be_text = !value.is_empty() && !value.starts_with('{');
    lines.chain(may_be_text.then(|| (setting.why_quotes(), setting.quoted()))).collect()
}

/// Reports the error as it is. An unknown key is left out, so that the rest can still be read.
fn dropped(source: Source<'_>, error: &yaml::Error) -> (Problem, Option<String>) {
    let word = unknown_word(source, error).map(|(_, word, _)| word);
    let hint = if word.is_some_and(is_policy) { " (commands and targets belong in git config)" } else { "" };
    let problem = invalid(source, error.offset, format!("{}{hint}", error.message));
    (problem, word.and_then(|_| without_entry(source, error.offset)))
}

fn is_policy(word: &str) -> bool {
    POLICY.contains(&word.strip_suffix('s').unwrap_or(word))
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
