//! `log` of all campaigns as text: a line for each event, by day, and then what it adds up to.

use std::collections::BTreeSet;

use anstyle::Style;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{digest, wording};
use crate::board::log::{Happened, LogEntry, Timeline};
use crate::model::campaign::Event;
use crate::model::manifest::DONE;
use crate::text::columns::{Column, Fit, Layout};
use crate::text::counted;
use crate::text::terminal::{FAINT, STRONG};
use crate::workspace::{Details, Page, Report};

const COLUMNS: [Column; 4] = [
    Column { heading: "", style: FAINT, fit: Fit::Whole },
    Column { heading: "", style: STRONG, fit: Fit::Whole },
    Column { heading: "", style: FAINT, fit: Fit::Title },
    Column { heading: "", style: Style::new(), fit: Fit::Whole },
];

impl Details for Timeline {
    fn stdout(report: &Report<Self>, page: Page<'_>) -> String {
        let Self { records, campaigns, since } = &report.details;
        let since = local(*since, " since %Y-%m-%d %H:%M %Z");
        match campaigns {
            _ if records.is_empty() => page.paragraphs(&format!("Nothing has happened{since}."), ""),
            Some(campaigns) => digest::render(page, campaigns, &since),
            None => render(page, records),
        }
    }
}

fn render(page: Page<'_>, entries: &[LogEntry]) -> String {
    let cells = |LogEntry { campaign, title, what }: &LogEntry| {
        [local(what.time(), "%H:%M"), campaign.to_string(), title.clone(), describe(what)]
    };
    let lines: Vec<_> = entries.iter().map(cells).collect();
    let layout = Layout::new(page.terminal, COLUMNS, &lines);

    let (mut text, mut last_day) = (String::new(), String::new());
    for (entry, line) in entries.iter().zip(&lines) {
        let day = local(entry.what.time(), "%A %Y-%m-%d");
        if day != last_day {
            text += &page.terminal.line(&[(STRONG, &day)]);
        }
        last_day = day;
        text += &layout.line(line);
    }
    let campaigns: BTreeSet<_> = entries.iter().map(|entry| &entry.campaign).collect();
    let count = format!("{} in {}", counted(entries.len(), "event"), counted(campaigns.len(), "campaign"));
    text += &format!("\n{}", page.terminal.line(&[(STRONG, &count)]));
    if let Some(spent) = wording::spent_in(entries.iter().filter_map(|entry| entry.what.record())) {
        text += &format!("  Spent: {spent}\n");
    }
    text
}

/// In the user's zone, or empty with no time.
fn local(time: Option<Timestamp>, format: &str) -> String {
    time.map(|time| time.to_zoned_datetime(TimeZone::system()).strftime(format).to_string())
        .unwrap_or_default()
}

fn describe(what: &Happened) -> String {
    let record = match what {
        Happened::Recorded(numbered) => &numbered.record,
        Happened::Withdrawn(withdrawal) => {
            return format!("cancelled: {}", wording::quote(&withdrawal.reason));
        }
    };
    let (from, to) = (record.from.as_deref().unwrap_or_default(), &record.to);
    match &record.event {
        Event::Advance(_) if to == DONE => DONE.to_owned(),
        Event::Advance(_) => format!("passed {from}, on to {to}"),
        Event::ChangesRequested(_) => format!("{from} sent it back to {to}"),
        event => wording::in_detail(record).unwrap_or(wording::event(event).to_owned()),
    }
}
