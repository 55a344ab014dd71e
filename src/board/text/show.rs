//! `show` as text: the heading and the decision of `status ID`, around the things themselves.

use super::{Reader, overview};
use crate::board::show::{Form, Line, Mark, Part, Shown};
use crate::git::Git;
use crate::text::terminal::{STRONG, escape_controls};
use crate::workspace::Page;

const SLOTS: [(Mark, &str, &str); 4] = [
    (Mark::Meta, "meta", "bold"),
    (Mark::Hunk, "frag", "cyan"),
    (Mark::Removed, "old", "red"),
    (Mark::Added, "new", "green"),
];

/// Git's colours for a diff. Git does not paint it for us, since it would pass on the escapes that a file holds.
#[derive(Debug, Default)]
pub struct Colours(Vec<(Mark, String)>);

impl Colours {
    pub fn of_git(git: Git<'_>) -> Self {
        if git.run(&["config", "--get-colorbool", "color.diff", "true"]).as_deref() != Ok("true") {
            return Self::default();
        }
        let colour = |(mark, slot, default)| {
            Some((mark, git.run(&["config", "--get-color", &format!("color.diff.{slot}"), default]).ok()?))
        };
        Self(SLOTS.into_iter().filter_map(colour).collect())
    }

    fn paint(&self, line: &Line<'_>) -> String {
        let text = escape_controls(line.text, "\t");
        match self.0.iter().find(|(mark, _)| *mark == line.mark) {
            Some((_, colour)) => format!("{colour}{text}{}\n", anstyle::Reset),
            None => format!("{text}\n"),
        }
    }
}

pub fn render(page: Page<'_>, Shown { parts, board, colours }: &Shown) -> String {
    let reader = Reader::new(page, board);
    let part = |part: &Part| {
        let body = match part.form {
            Form::Diff => part.lines().iter().map(|line| colours.paint(line)).collect(),
            Form::Text | Form::File { .. } => page.prose(part.text.trim_end(), "  "),
        };
        format!("{}\n{body}", page.terminal.paint(STRONG, &part.title))
    };
    let mut sections = Vec::from_iter(board.rows.iter().map(|row| overview::heading(page, row)));
    sections.extend(board.overview().map(|it| overview::landed(reader, &it.work)));
    sections.extend(parts.iter().map(part));
    sections.extend(board.rows.iter().map(|row| overview::ending(reader, row)));
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}
