//! As much of `sed` as one-line edits use: `s`, `d`, `a`, `i` and `c`, with addresses.

use regex_lite::{Captures, Regex};

use crate::guard::HOLE;
use crate::guard::content::MAX_BYTES;

#[derive(Clone)]
pub struct Script {
    pub text: String,
    pub is_extended: bool,
    /// Whether an option changes what the script means.
    pub is_opaque: bool,
}

struct Command {
    first: Option<Address>,
    last: Option<Address>,
    action: Action,
}

enum Address {
    Line(usize),
    End,
    Matching(Regex),
}

enum Action {
    Delete,
    /// A `limit` of zero replaces every match.
    Substitute {
        pattern: Regex,
        replacement: String,
        limit: usize,
    },
}

impl Script {
    /// What the script makes of `text`, or else a hole with the script as its clue.
    pub fn apply(&self, text: &str) -> String {
        self.follow(text).unwrap_or_else(|| format!("{HOLE}{}", self.text))
    }

    fn follow(&self, text: &str) -> Option<String> {
        if self.is_opaque || text.starts_with(HOLE) {
            return None;
        }
        let mut parser = Parser { rest: &self.text, is_extended: self.is_extended };
        let mut text = text.to_owned();
        while parser.has_more() {
            text = parser.command()?.apply(&text)?;
        }
        Some(text)
    }
}

impl Command {
    fn apply(&self, text: &str) -> Option<String> {
        let (mut result, count) = (String::new(), text.lines().count());
        let mut is_in_range = matches!(self.first, Some(Address::Line(0)));
        for (whole, number) in text.split_inclusive('\n').zip(1..) {
            let line = whole.trim_end_matches('\n');
            let is_at = |address: &Address| match address {
                Address::Line(wanted) => number == *wanted,
                Address::End => number == count,
                Address::Matching(pattern) => pattern.is_match(line),
            };
            let is_selected = is_in_range || self.first.as_ref().is_none_or(is_at);
            is_in_range = is_selected && self.last.as_ref().is_some_and(|last| !is_in_range || !is_at(last));
            match &self.action {
                _ if !is_selected => result += whole,
                Action::Delete => {}
                Action::Substitute { pattern, replacement, limit } => {
                    let mut room = MAX_BYTES.checked_sub(result.len());
                    result += &pattern
                        .replacen(line, *limit, |found: &Captures<'_>| filled(replacement, found, &mut room));
                    result += &whole[line.len()..];
                    room?;
                }
            }
        }
        Some(result)
    }
}

/// `replacement` with its references filled in. `room` becomes `None` when the bytes run out.
fn filled(replacement: &str, found: &Captures<'_>, room: &mut Option<usize>) -> String {
    let group = |digit: char| {
        digit.to_digit(10).and_then(|index| found.get(index as usize)).map_or("", |it| it.as_str())
    };
    let (mut text, mut characters) = (String::new(), replacement.chars().peekable());
    while let Some(character) = characters.next().filter(|_| room.is_some_and(|room| text.len() <= room)) {
        match (
            character,
            characters.next_if(|next| character == '\\' || character == '$' && next.is_ascii_digit()),
        ) {
            ('&', _) => text += group('0'),
            (_, Some(digit @ '0'..='9')) => text += group(digit),
            (_, Some('n')) => text.push('\n'),
            (_, escaped) => text.push(escaped.unwrap_or(character)),
        }
    }
    *room = room.and_then(|room| room.checked_sub(text.len()));
    text
}

struct Parser<'a> {
    rest: &'a str,
    is_extended: bool,
}

impl<'a> Parser<'a> {
    fn has_more(&mut self) -> bool {
        self.take(|c| c.is_whitespace() || c == ';');
        !self.rest.is_empty()
    }

    fn command(&mut self) -> Option<Command> {
        let first = self.address();
        let last = if self.eat(',') { Some(self.address()?) } else { None };
        self.take(|c| c == ' ');
        let action = match self.next()? {
            'd' => Action::Delete,
            's' => self.substitution()?,
            'a' => self.insertion("$", |text| format!("\n{text}"))?,
            'i' => self.insertion("^", |text| format!("{text}\n"))?,
            'c' => self.insertion(".*", str::to_owned)?,
            _ => return None,
        };
        Some(Command { first, last, action })
    }

    /// The rest of the script's line, as a substitution that puts it at `place`.
    fn insertion(&mut self, place: &str, frame: fn(&str) -> String) -> Option<Action> {
        self.take(|c| c.is_whitespace() || c == '\\');
        let replacement = frame(&self.take(|c| c != '\n').replace('&', "\\&"));
        Some(Action::Substitute { pattern: Regex::new(place).ok()?, replacement, limit: 1 })
    }

    fn substitution(&mut self) -> Option<Action> {
        let delimiter = self.next()?;
        let (pattern, replacement) = (self.until(delimiter)?, self.until(delimiter)?.to_owned());
        let flags = self.take(|c| "giI".contains(c));
        let pattern = self.regex(pattern, flags.contains(['i', 'I']))?;
        let limit = usize::from(!flags.contains('g'));
        Some(Action::Substitute { pattern, replacement, limit })
    }

    /// One that does not parse is left in place, where it is no command either.
    fn address(&mut self) -> Option<Address> {
        let start = self.rest;
        let address = if self.eat('/') {
            self.until('/').and_then(|pattern| self.regex(pattern, false)).map(Address::Matching)
        } else if self.eat('$') {
            Some(Address::End)
        } else {
            self.take(|c| c.is_ascii_digit()).parse().ok().map(Address::Line)
        };
        if address.is_none() {
            self.rest = start;
        }
        address
    }

    /// In a basic expression, a backslash makes these characters special and not plain.
    fn regex(&self, pattern: &str, ignores_case: bool) -> Option<Regex> {
        let is_swapped = |c: char| !self.is_extended && "(){}+?|".contains(c);
        let (mut translated, mut characters) = (String::new(), pattern.chars());
        while let Some(character) = characters.next() {
            match (character, (character == '\\').then(|| characters.next()).flatten()) {
                (_, Some(escaped)) if is_swapped(escaped) => translated.push(escaped),
                (_, Some(escaped)) => translated.extend(['\\', escaped]),
                (plain, None) if is_swapped(plain) => translated.extend(['\\', plain]),
                (plain, None) => translated.push(plain),
            }
        }
        // An empty pattern stands for the last one used.
        regex_lite::RegexBuilder::new(&translated)
            .case_insensitive(ignores_case)
            .build()
            .ok()
            .filter(|_| !pattern.is_empty())
    }

    fn until(&mut self, delimiter: char) -> Option<&'a str> {
        let mut is_escaped = false;
        let text = self.take(|c| {
            let was_escaped = is_escaped;
            is_escaped = c == '\\' && !was_escaped;
            was_escaped || c != delimiter
        });
        self.eat(delimiter).then_some(text)
    }

    fn take(&mut self, mut wanted: impl FnMut(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn next(&mut self) -> Option<char> {
        self.rest.chars().next().filter(|next| self.eat(*next))
    }

    fn eat(&mut self, wanted: char) -> bool {
        self.rest.strip_prefix(wanted).map(|rest| self.rest = rest).is_some()
    }
}
