//! What the terminal can show, and keeping users' text from controlling it.

use std::borrow::Cow;
use std::io::IsTerminal;

use anstyle::{AnsiColor, Style};
use textwrap::WordSeparator;
use textwrap::core::Word;
use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

use super::is_disruptive;

pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const CAUTION: Style = AnsiColor::Yellow.on_default().bold();
pub const COMMAND: Style = AnsiColor::Cyan.on_default();

/// The default is a pipe.
#[derive(Clone, Copy, Debug, Default)]
pub struct Terminal {
    /// In columns, if stdout is a terminal.
    pub width: Option<usize>,
    pub colour: bool,
}

impl Terminal {
    pub fn detect() -> Self {
        if !std::io::stdout().is_terminal() {
            return Self::default();
        }
        let width = terminal_size::terminal_size().map_or(80, |(width, _)| width.0.into());
        let wanted = anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
        Self { width: Some(width), colour: wanted && std::io::stderr().is_terminal() }
    }

    /// No style, where there is no colour.
    pub fn style(self, style: Style) -> Style {
        if self.colour { style } else { Style::new() }
    }

    /// One styled line, with control characters escaped.
    pub fn paint(self, style: Style, text: &str) -> String {
        let style = self.style(style);
        format!("{style}{}{style:#}", escape_controls(text, ""))
    }

    /// One line of styled parts, cut short if it would wrap.
    pub fn line(self, parts: &[(Style, &str)]) -> String {
        let (mut line, mut room) = (String::new(), self.width.unwrap_or(usize::MAX));
        for (style, text) in parts.iter().filter(|(_, text)| !text.is_empty()) {
            let text = escape_controls(text, "");
            let Some(left) = room.checked_sub(text.width()).filter(|left| *left > 0) else {
                line += &self.paint(*style, &cut(&text, room));
                break;
            };
            line += &self.paint(*style, &text);
            room = left;
        }
        line + "\n"
    }

    /// A whole document: byte for byte into a pipe, and made harmless on a terminal.
    pub fn document(self, text: &str) -> Cow<'_, str> {
        match self.width {
            Some(_) => escape_controls(&text.replace("\r\n", "\n"), "\n\t").into_owned().into(),
            None => text.into(),
        }
    }
}

/// One line of text, broken between words. A path or a command stays whole, so that it can be copied.
pub fn wrap(line: &str, columns: usize, first_indent: &str, indent: &str) -> String {
    let options = textwrap::Options::new(columns)
        .initial_indent(first_indent)
        .subsequent_indent(indent)
        .word_separator(WordSeparator::Custom(unbreakable_parts))
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .break_words(false);
    textwrap::fill(line, options)
}

/// Words, short spans in backticks, and a command that follows a colon.
fn unbreakable_parts(line: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    const MAX_SPAN_BYTES: usize = 200;
    let (mut parts, mut start, mut span_end) = (Vec::new(), 0, 0);
    for (at, c) in line.char_indices() {
        let (before, rest) = line.split_at(at);
        if at >= span_end && c != ' ' && before.ends_with(' ') {
            parts.push(Word::from(&line[start..at]));
            start = at;
            let is_command =
                ["git", "bd", crate::PROGRAM].contains(&rest.split(' ').next().unwrap_or_default());
            if before.ends_with(": ") && is_command && rest.len() <= MAX_SPAN_BYTES {
                break;
            }
        }
        if at >= span_end && c == '`' {
            span_end = rest
                .bytes()
                .skip(1)
                .take(MAX_SPAN_BYTES)
                .position(|byte| byte == b'`')
                .map_or(0, |length| at + length + 2);
        }
    }
    Box::new(parts.into_iter().chain([Word::from(&line[start..])]))
}

/// The start of `text` and an ellipsis, in `columns`. It ends with a whole word, unless that would lose much more.
pub fn cut(text: &str, columns: usize) -> String {
    let start = text.unicode_truncate(columns.saturating_sub(1)).0;
    let words =
        start.rsplit_once(' ').filter(|(_, rest)| rest.width() < 16 && !text[start.len()..].starts_with(' '));
    format!("{}…", words.map_or(start, |(words, _)| words).trim_end())
}

/// `text`, with spaces after it to fill `columns`.
pub fn pad(text: &str, columns: usize) -> String {
    format!("{text}{}", " ".repeat(columns.saturating_sub(text.width())))
}

/// `text` with escapes in place of the characters that move the cursor or reorder a line.
pub fn escape_controls<'a>(text: &'a str, allowed: &str) -> Cow<'a, str> {
    let is_active = |c: char| is_disruptive(c) && !allowed.contains(c);
    if !text.contains(is_active) {
        return text.into();
    }
    text.chars().map(|c| if is_active(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_breaks_between_words_and_never_in_a_command() {
        for (line, wrapped) in [
            ("one two three four", "one two\nthree four"),
            ("run `make all test`, and go", "run\n`make all test`,\nand go"),
            ("a ` alone is no span", "a ` alone\nis no span"),
            ("Set it: git config a.b c", "Set it:\ngit config a.b c"),
            ("保存 検索 保存", "保存 検索\n保存"),
            ("", ""),
        ] {
            assert_eq!(wrap(line, 10, "", ""), wrapped);
        }
    }
}
