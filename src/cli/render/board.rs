//! `status` as text: a board that reads at a glance.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::text::TextRenderer;
use crate::cli::terminal::{BAD, CAUTION, FAINT, STRONG, pad};
use crate::engine::Report;
use crate::rules::assessment::Phase;
use crate::rules::board::Row;

/// Finished work is history. `--json` has it all.
const MAX_FINISHED: usize = 5;

pub fn render(page: TextRenderer<'_>, report: &Report, rows: &[Row]) -> String {
    if rows.is_empty() {
        return "No briefs and no campaigns. An interview (/grill-me) writes the first brief.\n".to_owned();
    }
    let groups: Vec<String> = rows
        .chunk_by(|a, b| a.state == b.state)
        .map(|rows| group(page, rows, report.blockers.is_some()))
        .collect();
    groups.join("\n")
}

fn group(page: TextRenderer<'_>, rows: &[Row], in_full: bool) -> String {
    let state = rows.first().map_or(Phase::Draft, |row| row.state);
    let title = match state {
        Phase::Damaged => "Needs repair",
        Phase::Running => "Running",
        Phase::Paused => "Paused",
        Phase::Waiting => "Waiting for a fresh session",
        Phase::Parked => "Parked",
        Phase::Draft => "Drafts with no campaign",
        Phase::Unmerged => "Done, and not merged",
        Phase::Done => "Done",
        Phase::Withdrawn => "Withdrawn",
    };
    let shown = &rows[..if state == Phase::Done { rows.len().min(MAX_FINISHED) } else { rows.len() }];
    let name_width = shown.iter().map(|row| name(row).width()).max().unwrap_or(0).min(40);

    let mut text = page.terminal.line(&[
        (if state == Phase::Damaged { BAD } else { STRONG }, title),
        (FAINT, &format!(" ({})", rows.len())),
    ]);
    text.extend(shown.iter().map(|row| entry(page, row, name_width, in_full)));
    if shown.len() < rows.len() {
        text += &page.terminal.line(&[(FAINT, &format!("  and {} more", rows.len() - shown.len()))]);
    }
    text
}

fn entry(page: TextRenderer<'_>, row: &Row, name_width: usize, in_full: bool) -> String {
    let stage = row
        .stage
        .as_ref()
        .filter(|_| row.state < Phase::Unmerged)
        .map(|stage| format!("[{stage}] "))
        .unwrap_or_default();
    let brief = row
        .brief
        .as_ref()
        .filter(|_| row.campaign.is_some())
        .map(|brief| format!("  {brief}"))
        .unwrap_or_default();
    let mut text = page.terminal.line(&[
        (STRONG, &format!("  {}  ", pad(name(row), name_width))),
        (CAUTION, &stage),
        (Style::new(), &row.title),
        (FAINT, &brief),
    ]);

    if in_full {
        text.extend(
            page.problems("blocker", CAUTION, &row.blockers).lines().map(|line| format!("    {line}\n")),
        );
    } else if let (Phase::Damaged, Some(damage)) = (row.state, row.blockers.first()) {
        text += &page.terminal.line(&[(Style::new(), &format!("    {}: {}", damage.code, damage.message))]);
    } else if !row.blockers.is_empty() {
        let mut codes: Vec<String> = row.blockers.iter().map(|blocker| blocker.code.to_string()).collect();
        codes.dedup();
        let pending = if row.delivery == Some("pending") { " (delivery is pending)" } else { "" };
        text += &page
            .terminal
            .line(&[(FAINT, "    Blocked by: "), (Style::new(), &(codes.join(", ") + pending))]);
    }
    // A command is never cut short: it must still run when it is pasted.
    text.extend(row.next.iter().map(|next| format!("    {}", page.whose_move(next))));
    text
}

fn name(row: &Row) -> &str {
    row.campaign.as_ref().map(|id| id.as_str()).or(row.brief.as_deref()).unwrap_or_default()
}
