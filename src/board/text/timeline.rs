//! `log` of all campaigns as text: a line for each event, by day, and then what it adds up to.

use std::collections::BTreeSet;

use anstyle::Style;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use super::{digest, trail, wording};
use crate::board::log::{Happened, LogEntry, Timeline};
use crate::model::campaign::{Event, Record};
use crate::model::manifest::DONE;
use crate::text::columns::{Column, Fit, Layout};
use crate::text::terminal::{FAINT, STRONG};
use crate::text::{counted, one_line, shorten};
use crate::workspace::{Details, Page, Report};

const MAX_QUOTE_BYTES: usize = 200;

const COLUMNS: [Column; 4] = [
    Column { heading: "", style: FAINT, fit: Fit::Whole },
    Column { heading: "", style: STRONG, fit: Fit::Whole },
    Column { heading: "", style: FAINT, fit: Fit::Title },
    Column { heading: "", style: Style::new(), fit: Fit::Whole },
];

impl Details for Timeline {
    fn stdout(report: &Report<Self>, page: Page<'_>) -> String {
        let Self { records, campaigns, since } = &report.details;
        let since = since.map(|time| time.to_zoned_datetime(TimeZone::system()));
        let since =
            since.map(|time| time.strftime(" since %Y-%m-%d %H:%M %Z").to_string()).unwrap_or_default();
        match campaigns {
            _ if records.is_empty() => page.paragraphs(&format!("Nothing has happened{since}."), ""),
            Some(campaigns) => digest::render(page, campaigns, &since),
            None => render(page, records),
        }
    }
}

fn render(page: Page<'_>, entries: &[LogEntry]) -> String {
    let zone = TimeZone::system();
    let local = |time: Option<Timestamp>| time.map(|time| time.to_zoned_datetime(zone.clone()));
    let cells = |entry: &LogEntry| {
        let time = local(entry.time).map(|time| time.strftime("%H:%M").to_string());
        [time.unwrap_or_default(), entry.campaign.to_string(), entry.title.clone(), describe(&entry.what)]
    };
    let lines: Vec<_> = entries.iter().map(cells).collect();
    let layout = Layout::new(page.terminal, COLUMNS, &lines);

    let (mut text, mut last_day) = (String::new(), None);
    for (entry, line) in entries.iter().zip(&lines) {
        let day = local(entry.time).as_ref().map(ZonedDateTime::date);
        if let Some(new_day) = day.filter(|it| Some(*it) != last_day) {
            text += &page.terminal.line(&[(STRONG, &new_day.strftime("%A %Y-%m-%d").to_string())]);
        }
        last_day = day;
        text += &layout.line(line);
    }
    let campaigns: BTreeSet<_> = entries.iter().map(|entry| &entry.campaign).collect();
    let count = format!("{} in {}", counted(entries.len(), "event"), counted(campaigns.len(), "campaign"));
    text += &format!("\n{}", page.terminal.line(&[(STRONG, &count)]));
    text.extend(
        trail::total_spent(entries.iter().filter_map(LogEntry::record)).map(|it| format!("  {it}\n")),
    );
    text
}

fn describe(what: &Happened) -> String {
    let quoting = |label: &str, text: &str| format!("{label}: {}", shorten(&one_line(text), MAX_QUOTE_BYTES));
    let Record { event, from, to, .. } = match what {
        Happened::Recorded(numbered) => &numbered.record,
        Happened::Withdrawn(withdrawal) => return quoting("cancelled", &withdrawal.reason),
    };
    let (label, from) = (wording::event(event), from.as_deref().unwrap_or_default());
    match event {
        Event::Advance(_) if to == DONE => DONE.to_owned(),
        Event::Advance(_) => format!("passed {from}, on to {to}"),
        Event::ChangesRequested(_) => format!("{from} sent it back to {to}"),
        Event::Approve { stage } | Event::ExtraRound { stage } => format!("{label}: {stage}"),
        Event::Deliver { delivery, .. } => {
            quoting(label, delivery.url.as_ref().unwrap_or(&delivery.mode.to_string()))
        }
        Event::Attempt(start) => format!("{to} by {}", start.label()),
        Event::AttemptEnd(end) => format!("agent {}", wording::ending(end)),
        Event::Stop { text, .. }
        | Event::Ask { text }
        | Event::Answer { text }
        | Event::Reject { text, .. }
        | Event::Resume { text: Some(text) }
        | Event::Withdraw { reason: text } => quoting(label, text.as_str()),
        _ if label == wording::REPAIRED => quoting(label, event.name()),
        _ => label.to_owned(),
    }
}
