//! Where a run's lines go. A terminal also gets one live line for each campaign, below them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::events::{reason, verdict};
use super::live::Live;
use crate::cli::terminal::{self, FAINT, STRONG, Terminal, pad};
use crate::model::attempt::Total;
use crate::model::id::BeadId;
use crate::runner::{Progress, RunOutcome};
use crate::text::{duration, one_line};

/// Below this width, the agent and model are left out to make room for the activity.
const WIDE: usize = 90;

type Rows = Arc<Mutex<BTreeMap<BeadId, Row>>>;

thread_local! {
    /// The campaign that this thread works on, so that its waits show in its line.
    static CAMPAIGN: RefCell<Option<(Rows, BeadId)>> = const { RefCell::new(None) };
}

pub struct Screen {
    live: Option<Live>,
    rows: Rows,
    uses_stderr: bool,
}

#[derive(Default)]
struct Row {
    stage: String,
    total: Total,
    /// The agent at work, and when it began.
    attempt: Option<(String, Instant)>,
    activity: String,
    /// Set while the campaign is idle.
    style: Option<Style>,
}

impl Screen {
    pub fn open(terminal: Terminal, uses_stderr: bool, may_be_live: bool) -> Self {
        terminal::divert_waits(show_wait);
        let rows = Rows::default();
        let drawn = Arc::clone(&rows);
        let draw = move || {
            // The window may have been resized.
            let size =
                terminal_size::terminal_size().map(|(width, height)| (width.0.into(), height.0.into()));
            let (width, height) = size.unwrap_or((80, 24));
            table(&lock(&drawn), Terminal { width: Some(width), ..terminal }, height)
        };
        let live = if may_be_live && terminal.width.is_some() { Live::open(draw) } else { None };
        Self { live, rows, uses_stderr }
    }

    pub fn print(&self, text: &str) {
        if self.uses_stderr && self.live.is_none() {
            self.print_warning(text)
        } else {
            self.write(std::io::stdout(), text)
        }
    }

    pub fn print_warning(&self, text: &str) {
        self.write(std::io::stderr(), text);
    }

    /// A reader that has gone away must not end a night's work, so a failure to print is ignored.
    fn write(&self, mut out: impl Write, text: &str) {
        let mut write = || drop(out.write_all(text.as_bytes()));
        match &self.live {
            Some(live) => live.above(write),
            None => write(),
        }
    }

    pub fn update(&self, campaign: &BeadId, progress: Progress<'_>) {
        let mut rows = lock(&self.rows);
        let row = rows.entry(campaign.clone()).or_default();
        match progress {
            Progress::At { stage, total } => {
                *row = Row { stage: stage.to_owned(), total, ..Row::default() };
                CAMPAIGN.set(Some((Arc::clone(&self.rows), campaign.clone())));
            }
            Progress::Doing(activity) => activity.clone_into(&mut row.activity),
            Progress::Started { start, .. } => {
                (row.attempt, row.activity) = (Some((start.label(), Instant::now())), "starting".to_owned());
            }
            Progress::Ended { end, .. } => (row.attempt, row.total) = (None, row.total + Total::from(end)),
            Progress::Rests { status, .. } if status.outcome != RunOutcome::Done || status.needs_person() => {
                let (style, verdict) = verdict(status);
                let why = reason(status, |file| file.file_name().unwrap_or_default().to_owned());
                let why = why.map(|why| format!(": {}", one_line(&why))).unwrap_or_default();
                let stage = status.stage.clone().unwrap_or_default();
                *row = Row {
                    stage,
                    total: status.usage,
                    attempt: None,
                    activity: format!("{verdict}{why}"),
                    style: Some(style),
                };
            }
            Progress::Rests { .. } | Progress::WouldStart { .. } => drop(rows.remove(campaign)),
            Progress::Moved { .. }
            | Progress::Refused(_)
            | Progress::Warning(_)
            | Progress::MergeStarted
            | Progress::Squashed(_)
            | Progress::SetAside(_) => {}
        }
    }
}

fn show_wait(what: &str) {
    CAMPAIGN.with_borrow(|campaign| {
        if let Some((rows, id)) = campaign
            && let Some(row) = lock(rows).get_mut(id)
        {
            row.activity = format!("waiting for {what}");
        }
    });
}

fn lock(rows: &Rows) -> MutexGuard<'_, BTreeMap<BeadId, Row>> {
    rows.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Active campaigns come first, and the table takes at most half of the window.
fn table(rows: &BTreeMap<BeadId, Row>, terminal: Terminal, height: usize) -> String {
    let mut rows: Vec<_> = rows.iter().collect();
    rows.sort_by_key(|(_, row)| row.style.is_some());
    let hidden = rows.split_off(rows.len().min((height / 2).max(1)));
    let is_wide = terminal.width.is_none_or(|width| width >= WIDE);
    let cells: Vec<[String; 5]> = rows
        .iter()
        .map(|(id, row)| {
            let (agent, seconds) =
                row.attempt.as_ref().map_or(("", 0), |(agent, start)| (agent, start.elapsed().as_secs()));
            let agent = if is_wide { agent } else { "" };
            let cost = row.total.cost_label().unwrap_or_default();
            [id.to_string(), row.stage.clone(), agent.to_owned(), duration(row.total.seconds + seconds), cost]
        })
        .collect();
    let widths: [usize; 5] =
        std::array::from_fn(|column| cells.iter().map(|it| it[column].width()).max().unwrap_or(0));

    let lines = rows.iter().zip(&cells).map(|((_, row), cells)| {
        let cell = |column: usize| {
            if widths[column] == 0 { String::new() } else { pad(&cells[column], widths[column] + 2) }
        };
        terminal.line(&[
            (STRONG, &cell(0)),
            (Style::new(), &cell(1)),
            (FAINT, &(cell(2) + &cell(3) + &cell(4))),
            (row.style.unwrap_or_default(), &row.activity),
        ])
    });
    let more = (!hidden.is_empty()).then(|| terminal.line(&[(FAINT, &format!("and {} more", hidden.len()))]));
    let rule = (!rows.is_empty())
        .then(|| terminal.paint(FAINT, &"─".repeat(terminal.width.unwrap_or(0).saturating_sub(1))) + "\n");
    rule.into_iter().chain(lines).chain(more).collect()
}
