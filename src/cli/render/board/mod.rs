//! `status` as text: a board that reads at a glance.

mod decisions;
mod overview;
mod reader;

pub use overview::review;

use std::ops::Add;

use anstyle::Style;

use super::columns::{Column, Fit, Layout};
use super::text::TextRenderer;
use super::wording;
use crate::cli::terminal::{CAUTION, FAINT, STRONG};
use crate::engine::{Board, Details, Report, Scope};
use crate::rules::board::{PersonsMove, Row};
use crate::rules::phase::Phase;
use crate::text::{counted, duration, some_of};
use reader::Reader;

const GROUPS: [(Phase, &str); 5] = [
    (Phase::Running, "Under way"),
    (Phase::Waiting, "Not started"),
    (Phase::Paused, "Paused"),
    (Phase::Parked, "Parked"),
    (Phase::Draft, "Drafts with no campaign"),
];

const COLUMNS: [Column; 9] = [
    Column { heading: "", style: STRONG, fit: Fit::Whole },
    Column { heading: "", style: Style::new(), fit: Fit::Title },
    Column { heading: "stage", style: CAUTION, fit: Fit::Whole },
    Column { heading: "round", style: Style::new(), fit: Fit::Whole },
    Column { heading: "tasks", style: Style::new(), fit: Fit::Whole },
    Column { heading: "last event", style: FAINT, fit: Fit::Whole },
    Column { heading: "cost", style: Style::new(), fit: Fit::Optional },
    Column { heading: "time", style: Style::new(), fit: Fit::Optional },
    Column { heading: "attempts", style: Style::new(), fit: Fit::Optional },
];

pub fn render(page: TextRenderer<'_>, report: &Report, board: &Board) -> String {
    let reader = Reader::new(page, board);
    let parts: Vec<String> = match board.scope {
        Scope::One => {
            let first = match &report.details {
                Some(Details::Status { overview, .. }) => overview.as_deref(),
                _ => None,
            };
            let overviews = std::iter::once(first).chain(std::iter::repeat(None));
            board.rows.iter().zip(overviews).map(|(row, it)| overview::render(reader, row, it)).collect()
        }
        Scope::Decisions => vec![decisions::render(reader, &board.rows)],
        Scope::Everything if board.rows.is_empty() => {
            let empty = format!("No briefs and no campaigns. {}\n", reader.interview());
            vec![empty, kept_worktrees(reader, board)]
        }
        Scope::Everything => std::iter::once(decisions::render(reader, &board.rows))
            .chain(GROUPS.map(|(state, title)| group(reader, title, state, &board.rows)))
            .chain([kept_worktrees(reader, board), totals(page, &board.rows)])
            .collect(),
    };
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

fn group(reader: Reader<'_>, title: &str, state: Phase, rows: &[Row]) -> String {
    let mut rows: Vec<&Row> =
        rows.iter().filter(|row| row.state == state && row.decision.is_none()).collect();
    if rows.is_empty() {
        return String::new();
    }
    // Shorter ids first, so that `app-7.9` comes before `app-7.10`.
    rows.sort_by_key(|row| (row.campaign.as_ref().map(|id| id.as_str().len()), row.name()));
    let lines: Vec<_> = rows.iter().map(|row| cells(row)).collect();
    let layout = Layout::new(reader.page.terminal, COLUMNS, &lines);
    let mut text = reader.heading(STRONG, title, rows.len());
    if matches!(state, Phase::Running | Phase::Paused) {
        text += &layout.headings();
    }

    // A person's move is the same for most of a group, so one example stands for those.
    let mut example = None;
    for (row, line) in rows.iter().zip(&lines) {
        text += &layout.line(line);
        match row.persons_move() {
            _ if !reader.is_person => text += &for_an_agent(reader, row),
            _ if !row.waits_for.is_empty() => {
                text += &reader.page.paragraphs(&format!("waits for {}", some_of(&row.waits_for)), "    ");
            }
            Some(PersonsMove::Make(next)) if state == Phase::Running => text += &reader.steps(&next, "    "),
            usual => example = example.or(usual),
        }
    }
    let label = match state {
        Phase::Paused | Phase::Parked => "To resume one",
        Phase::Draft => "To check one",
        _ => "To work on one",
    };
    text.extend(example.map(|example| reader.persons_move(label, &example, "  ")));
    text
}

fn cells(row: &Row) -> [String; 9] {
    let last_event = row
        .last_event
        .as_ref()
        .map(|last| format!("{:>3} {}", wording::age(&last.time), wording::last_event(row, last)));
    [
        row.name().to_owned(),
        row.title.clone(),
        row.stage.clone().unwrap_or_default(),
        row.round.map(|round| round.to_string()).unwrap_or_default(),
        row.tasks.map(|tasks| format!("{}/{}", tasks.done, tasks.total)).unwrap_or_default(),
        last_event.unwrap_or_default(),
        row.spent.and_then(|spent| spent.usage.cost_label()).unwrap_or_default(),
        row.spent.map(|spent| duration(spent.usage.seconds)).unwrap_or_default(),
        row.spent.map(|spent| spent.attempts.to_string()).unwrap_or_default(),
    ]
}

/// The lines that give an agent the row's brief, blockers and next command.
fn for_an_agent(reader: Reader<'_>, row: &Row) -> String {
    let mut codes: Vec<String> = row.blockers.iter().map(|blocker| blocker.code.to_string()).collect();
    codes.dedup();
    let brief = if row.campaign.is_some() { row.brief.clone() } else { None };
    let facts = [("Brief", brief), ("Blocked by", (!codes.is_empty()).then(|| codes.join(", ")))];
    let facts = facts
        .into_iter()
        .filter_map(|(label, value)| Some(format!("{label}: {}\n", reader.page.plain(&value?))));
    let next = row.next.iter().map(|next| reader.page.whose_move(next));
    facts.chain(next).map(|line| format!("    {line}")).collect()
}

fn kept_worktrees(reader: Reader<'_>, board: &Board) -> String {
    if board.kept_worktrees.is_empty() {
        return String::new();
    }
    let entries = board.kept_worktrees.iter();
    let entries =
        entries.map(|kept| reader.page.paragraphs(&kept.message, "  ") + &reader.steps(&kept.fix, "    "));
    reader.heading(STRONG, "Kept worktrees", board.kept_worktrees.len()) + &entries.collect::<String>()
}

/// Finished campaigns are only counted. `log` and `--json` list them.
fn totals(page: TextRenderer<'_>, rows: &[Row]) -> String {
    let done = rows.iter().filter(|row| row.state == Phase::Done).count();
    let spent = rows.iter().filter_map(|row| row.spent).reduce(Add::add);
    let totals = [
        ("Finished: ", (done > 0).then(|| counted(done, "campaign"))),
        ("Spent on these campaigns: ", spent.map(|spent| wording::spent(spent.attempts, spent.usage))),
    ];
    let line = |(label, total): (_, Option<String>)| {
        Some(page.terminal.line(&[(STRONG, label), (Style::new(), &total?)]))
    };
    totals.into_iter().filter_map(line).collect()
}
