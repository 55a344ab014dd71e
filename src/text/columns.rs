//! Lines in columns, fitted to the terminal.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::terminal::{FAINT, Terminal, cut, escape_controls, pad};

const GAP: &str = "  ";
/// A title is never cut shorter than this.
const MIN_TITLE_WIDTH: usize = 16;
/// One long cell must not push every other line's cells aside.
const MAX_WIDTH: usize = 44;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    Whole,
    /// Cut short to make room for the others.
    Title,
    /// Left out where there is no room, the last one first.
    Optional,
}

#[derive(Clone, Copy)]
pub struct Column {
    /// Empty for a column with no heading.
    pub heading: &'static str,
    pub style: Style,
    pub fit: Fit,
}

/// Column widths fitted to some lines. A column that is empty in every line has width 0.
pub struct Layout<const N: usize> {
    terminal: Terminal,
    columns: [Column; N],
    widths: [usize; N],
}

impl<const N: usize> Layout<N> {
    pub fn new(terminal: Terminal, columns: [Column; N], lines: &[[String; N]]) -> Self {
        let widths = std::array::from_fn(|index| {
            let widest = lines.iter().map(|cells| escape_controls(&cells[index], "").width()).max();
            widest.filter(|&it| it > 0).map_or(0, |it| it.clamp(columns[index].heading.len(), MAX_WIDTH))
        });
        let mut layout = Self { terminal, columns, widths };
        let fitting = |fit| (0..N).filter(move |&index| columns[index].fit == fit);
        let spare: usize =
            fitting(Fit::Title).map(|index| widths[index].saturating_sub(MIN_TITLE_WIDTH)).sum();
        for index in fitting(Fit::Optional).rev() {
            if layout.excess() > spare {
                layout.widths[index] = 0;
            }
        }
        for index in fitting(Fit::Title) {
            layout.widths[index] -= layout.excess().min(widths[index].saturating_sub(MIN_TITLE_WIDTH));
        }
        layout
    }

    pub fn width(&self) -> usize {
        self.widths.iter().filter(|&&width| width > 0).map(|width| GAP.len() + width).sum()
    }

    /// How many columns too wide a line is. The last one stays free, since some terminals wrap a full line.
    fn excess(&self) -> usize {
        self.terminal.width.map_or(0, |room| (self.width() + 1).saturating_sub(room))
    }

    pub fn headings(&self) -> String {
        let cells = self.cells(&self.columns.map(|column| column.heading.to_owned()));
        self.terminal
            .line(&[(FAINT, cells.iter().map(|(_, cell)| cell.as_str()).collect::<String>().trim_end())])
    }

    pub fn line(&self, line: &[String; N]) -> String {
        let mut cells = self.cells(line);
        while cells.pop_if(|(_, cell)| cell.trim().is_empty()).is_some() {}
        if let Some((_, last)) = cells.last_mut() {
            last.truncate(last.trim_end().len());
        }
        self.terminal.line(&Vec::from_iter(cells.iter().map(|(style, cell)| (*style, cell.as_str()))))
    }

    /// The line with every cell at its full width and no line end, for something to follow it.
    pub fn open_line(&self, line: &[String; N]) -> String {
        self.cells(line).iter().map(|(style, cell)| self.terminal.paint(*style, cell)).collect::<String>()
            + GAP
    }

    fn cells(&self, line: &[String; N]) -> Vec<(Style, String)> {
        let shown = self.columns.iter().zip(self.widths).zip(line).filter(|((_, width), _)| *width > 0);
        let cell = |((column, width), text): ((&Column, usize), &String)| {
            let mut text = escape_controls(text, "");
            if column.fit == Fit::Title && self.terminal.width.is_some() && text.width() > width {
                text = cut(&text, width).into();
            }
            (column.style, format!("{GAP}{}", pad(&text, width)))
        };
        shown.map(cell).collect()
    }
}
