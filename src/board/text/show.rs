//! `show` as text: the heading and the decision of `status ID`, around the things themselves.

use super::{joined, overview};
use crate::board::show::{Form, Line, Part, Shown};
use crate::text::terminal::{STRONG, escape_controls};
use crate::workspace::{Details, Page, Report};

impl Details for Shown {
    fn stdout(report: &Report<Self>, page: Page<'_>) -> String {
        let Self { parts, board } = &report.details;
        let Some(row) = board.only() else { return String::new() };
        let mut sections = vec![overview::heading(page, row)];
        sections.extend(row.overview.as_ref().map(|it| overview::landed(page, &it.work)));
        sections.extend(parts.iter().map(|it| part(page, it)));
        sections.push(overview::ending(page, board, row));
        joined(sections)
    }
}

fn part(page: Page<'_>, part: &Part) -> String {
    let painted = |Line { text, style, .. }| {
        let style = page.terminal.style(style);
        format!("{style}{}{style:#}\n", escape_controls(text, "\t"))
    };
    let body = match part.form {
        Form::Diff => part.lines().into_iter().map(painted).collect(),
        Form::Text | Form::File { .. } => page.prose(part.text.trim_end(), "  "),
    };
    format!("{}\n{body}", page.terminal.paint(STRONG, &part.title))
}
