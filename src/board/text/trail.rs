//! `log ID` as text: one campaign's audit trail.

use anstyle::Style;

use super::wording;
use crate::board::log::{CampaignLog, Numbered, Withdrawal};
use crate::model::campaign::{Event, Record};
use crate::text::some_of;
use crate::text::terminal::{FAINT, STRONG};
use crate::workspace::{Details, Page, Report};

impl Details for CampaignLog {
    fn stdout(report: &Report<Self>, page: Page<'_>) -> String {
        let Self { producers, records, withdrawal, is_filtered } = &report.details;
        let mut text = page.terminal.line(&[(STRONG, &report.summary)]);
        if !producers.is_empty() {
            text += &format!("Handed off by {}\n", page.plain(&some_of(producers)));
        }
        for Numbered { number, record } in records {
            let moved = match &record.from {
                Some(from) if *from != record.to => format!("{from} -> {}", record.to),
                _ => record.to.clone(),
            };
            text += &page.terminal.line(&[
                (FAINT, &format!("{number:>4}  ")),
                (STRONG, &format!("{:<11} ", record.event.name())),
                (Style::new(), &moved),
            ]);
            for note in notes(record) {
                text += &format!("      {}\n", page.terminal.paint(FAINT, &note));
            }
        }
        if records.is_empty() {
            text += &match withdrawal {
                _ if *is_filtered => "Nothing has been recorded since then.\n".to_owned(),
                Some(Withdrawal { time, actor, reason }) => {
                    page.plain(&format!("Withdrawn before `init`, at {time} by {actor}: {reason}")) + "\n"
                }
                None => "No audit records. The trail starts at `init`.\n".to_owned(),
            };
        }
        if let Some(spent) = wording::spent_in(records.iter().map(|it| &it.record)) {
            text += &format!("Spent: {spent}\n");
        }
        text
    }
}

fn notes(record: &Record) -> Vec<String> {
    let Record { event, time, actor, .. } = record;
    let session = record.session.as_ref().map(|session| format!(", session {session}")).unwrap_or_default();
    let mut notes = vec![format!("{time} by {actor}{session}")];
    notes.extend(wording::in_detail(record));
    match event {
        Event::Advance(_) if record.digests.verdict.is_some() => notes.push("verdict: approved".to_owned()),
        Event::ChangesRequested(_) => notes.push("verdict: changes requested".to_owned()),
        _ => {}
    }
    if let Some(base) = event.departure().and_then(|left| left.base.as_ref()) {
        notes.push(format!("branched from {} at {}", base.branch, base.commit.short()));
    }
    notes.extend(event.commit().map(|commit| format!("code at {}", commit.short())));
    for pass in event.evidence() {
        notes.push(format!("verifier {} passed in {:.1}s", pass.verifier, pass.duration_ms as f64 / 1000.0));
    }
    notes
}
