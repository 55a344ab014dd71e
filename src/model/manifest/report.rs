//! Problems with a manifest, each at its line, and with the corrected line if a word is misspelled.

use crate::model::problem::{Code, Next, Problem};
use crate::text::{self, Source, yaml};

/// Any more are reported once these are fixed.
const MAX_PROBLEMS: usize = 100;

/// Keys that other tools' pipeline files have, and that here are policy.
const POLICY_KEYS: [&str; 13] = [
    "cmd", "command", "env", "exec", "model", "publish", "remote", "run", "script", "shell", "token", "url",
    "verifier",
];

pub struct Reporter<'a> {
    pub source: Source<'a>,
    pub problems: Vec<Problem>,
}

impl<'a> Reporter<'a> {
    pub fn new(source: Source<'a>) -> Self {
        Self { source, problems: Vec::new() }
    }

    /// Callers check this before slow work whose result would be dropped.
    pub fn is_full(&self) -> bool {
        self.problems.len() >= MAX_PROBLEMS
    }

    pub fn report(&mut self, at: usize, message: &str) {
        if !self.is_full() {
            let place = self.source.place(at);
            let fix = Next::advice(format!("Correct line {} of {}", place.line, place.file));
            self.problems
                .push(Problem::new(Code::ManifestInvalid, text::shorten(message, 300), fix).at(place));
        }
    }

    /// Reports a problem that `line` would fix, in place of the one at `at`.
    pub fn correct(&mut self, at: usize, message: String, line: String) {
        self.problems.push(Problem::on_line(Code::ManifestInvalid, message, self.source.place(at), line));
    }

    /// Reports the word `written`, with "did you mean" if there is a guess and the word is at `at`.
    pub fn misspelled(&mut self, at: usize, written: &str, meant: Option<&str>, message: &str) {
        match meant {
            Some(meant) if !self.is_full() && self.source.rest_of_line(at).starts_with(written) => {
                let corrected = self.source.line_with(at..at + written.len(), meant);
                self.correct(at, format!("{message}; did you mean `{meant}`?"), corrected);
            }
            _ => self.report(at, message),
        }
    }

    pub fn parse_error(&mut self, error: &yaml::Error) {
        let Some((word, known)) = &error.unknown else { return self.report(error.offset, &error.message) };
        if word.contains([':', '=']) {
            let message = format!("expected a colon and a space after the key, found `{word}`");
            self.report(error.offset, &message);
        } else if POLICY_KEYS.contains(&word.strip_suffix('s').unwrap_or(word)) {
            let hint = "commands, models and targets belong in git config";
            self.report(error.offset, &format!("{} ({hint})", error.message));
        } else if let Some(meant) = text::closest(word, known.iter().copied()) {
            let message = format!("unknown key `{}`", text::shorten(word, 100));
            self.misspelled(self.find(error.offset, word), word, Some(meant), &message);
        } else {
            self.report(error.offset, &error.message);
        }
    }

    /// Where `word` next stands alone and outside a comment, or else `from`.
    pub fn find(&self, from: usize, word: &str) -> usize {
        if self.is_full() || word.is_empty() {
            return from;
        }
        let is_joined = |c: char| c.is_alphanumeric() || "-_.".contains(c);
        let found =
            text::lines(self.source.text.get(from..).unwrap_or_default()).find_map(|(start, line)| {
                let content = line.split(" #").next().filter(|content| !content.starts_with('#'))?;
                let stands_alone = |at: &usize| {
                    !content[..*at].ends_with(is_joined) && !content[at + word.len()..].starts_with(is_joined)
                };
                content.match_indices(word).map(|(at, _)| at).find(stands_alone).map(|at| start + at)
            });
        from + found.unwrap_or(0)
    }
}
