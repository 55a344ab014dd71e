//! Results as Markdown tables, aligned so that they read in a terminal too.

use std::fmt::Display;
use std::time::Duration;

pub const MIB: u64 = 1 << 20;

/// Cells under their headings, and how the row fared against its targets.
pub struct Row {
    cells: Vec<(&'static str, String)>,
    targets: Vec<(&'static str, bool)>,
}

impl Row {
    pub fn new(heading: &'static str, name: &str) -> Self {
        Self { cells: vec![(heading, name.to_owned())], targets: Vec::new() }
    }

    /// A row of the closing table.
    pub fn goal(work: &str, measured: &str, beside: &str, goal: &str, is_met: bool) -> Self {
        let row = Self::new("Work", work).cell("Measured", measured).cell("Beside", beside);
        row.cell("Goal", goal).target("goal", is_met)
    }

    pub fn cell(mut self, heading: &'static str, value: impl Display) -> Self {
        self.cells.push((heading, value.to_string()));
        self
    }

    pub fn target(mut self, name: &'static str, is_met: bool) -> Self {
        self.targets.push((name, is_met));
        self
    }

    fn with_verdict(self) -> Self {
        let missed: Vec<&str> =
            self.targets.iter().filter(|(_, is_met)| !is_met).map(|(name, _)| *name).collect();
        let verdict = match (self.targets.is_empty(), missed.is_empty()) {
            (true, _) => "none".to_owned(),
            (false, true) => "met".to_owned(),
            (false, false) => format!("MISSED: {}", missed.join(", ")),
        };
        self.cell("Targets", verdict)
    }
}

/// `rows` have the same headings. Their names and verdicts are set left, and their figures right.
pub fn print(title: &str, targets: &str, rows: impl IntoIterator<Item = Row>) {
    let rows: Vec<Row> = rows.into_iter().map(Row::with_verdict).collect();
    let Some(first) = rows.first() else { return };
    // The heading, the rule, and then the rows.
    let mut lines = vec![String::from("|"); 2 + rows.len()];
    for (column, (heading, _)) in first.cells.iter().enumerate() {
        let cells = || rows.iter().map(|row| row.cells[column].1.as_str());
        let width = cells().map(|cell| cell.chars().count()).fold(heading.len(), usize::max);
        let is_figure = column != 0 && column != first.cells.len() - 1;
        let rule = "-".repeat(width - 1) + if is_figure { ":" } else { "-" };
        for (line, cell) in lines.iter_mut().zip([*heading, &rule].into_iter().chain(cells())) {
            *line += &if is_figure { format!(" {cell:>width$} |") } else { format!(" {cell:width$} |") };
        }
    }
    println!("\n## {title}\n\n{targets}\n\n{}", lines.join("\n"));
}

pub fn milliseconds(time: Duration) -> String {
    let milliseconds = time.as_secs_f64() * 1000.0;
    let decimals = if milliseconds < 10.0 { 2 } else { usize::from(milliseconds < 100.0) };
    format!("{milliseconds:.decimals$}")
}

pub fn mebibytes(bytes: u64) -> String {
    format!("{:.1}", bytes as f64 / MIB as f64)
}

pub fn times(ratio: f64) -> String {
    format!("{ratio:.2}x")
}

pub fn thousands(count: usize) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", thousands(count / 1000), count % 1000) }
}
