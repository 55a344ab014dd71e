//! `log ID` as text: one campaign's audit trail.

use std::ops::Add;

use anstyle::Style;

use super::wording;
use crate::board::log::{CampaignLog, Numbered};
use crate::board::report::Spent;
use crate::model::campaign::{AsIs, Event, Record};
use crate::text::terminal::{FAINT, STRONG};
use crate::text::{counted, one_line, shorten, some_of};
use crate::workspace::{Details, Page, Report};

impl Details for CampaignLog {
    fn stdout(report: &Report<Self>, page: Page<'_>) -> String {
        render(page, &report.summary, &report.details)
    }
}

fn render(page: Page<'_>, heading: &str, log: &CampaignLog) -> String {
    let CampaignLog { producers, records, withdrawal, is_filtered } = log;
    let mut text = page.terminal.line(&[(STRONG, heading)]);
    if !producers.is_empty() {
        text += &format!("Handed off by {}\n", page.plain(&some_of(producers)));
    }
    for Numbered { number, record } in records {
        let moved = match &record.from {
            Some(from) if *from != record.to => format!("{from} -> {}", record.to),
            _ => record.to.clone(),
        };
        let session =
            record.session.as_ref().map(|session| format!(", session {session}")).unwrap_or_default();
        text += &page.terminal.line(&[
            (FAINT, &format!("{number:>4}  ")),
            (STRONG, &format!("{:<12}", record.event.name())),
            (Style::new(), &moved),
        ]);
        let notes =
            std::iter::once(format!("{} by {}{session}", record.time, record.actor)).chain(notes(record));
        text.extend(notes.map(|note| format!("      {}\n", page.terminal.paint(FAINT, &note))));
    }
    if records.is_empty() && *is_filtered {
        text += "Nothing has been recorded since then.\n";
    } else if records.is_empty() {
        text += &match withdrawal
            .as_ref()
            .map(|it| ["time", "actor", "reason"].map(|key| it[key].as_str().unwrap_or_default()))
        {
            Some([time, actor, reason]) => {
                page.plain(&format!("Withdrawn before `init`, at {time} by {actor}: {reason}")) + "\n"
            }
            None => "No audit records. The trail starts at `init`.\n".to_owned(),
        };
    }
    text + &total_spent(records.iter().map(|it| &it.record)).map(|it| it + "\n").unwrap_or_default()
}

/// The total spent by the attempts that ended among `records`.
pub fn total_spent<'a>(records: impl Iterator<Item = &'a Record>) -> Option<String> {
    let ends = records.filter_map(|it| if let Event::AttemptEnd(end) = &it.event { Some(end) } else { None });
    let Spent { attempts, usage } = ends.map(Spent::from).reduce(Add::add)?;
    Some(format!("Spent: {}", wording::spent(attempts, usage)))
}

fn notes(record: &Record) -> impl Iterator<Item = String> {
    let said = |label: &str, text: &str| Some(format!("{label}: {}", shorten(&one_line(text), 300)));
    let own = match &record.event {
        Event::Advance(_) => record.digests.verdict.as_ref().map(|_| "verdict: approved".to_owned()),
        Event::ChangesRequested(_) => Some("verdict: changes requested".to_owned()),
        Event::Retest(left) => left.merge.as_ref().map(|commit| format!("to merge {}", commit.short())),
        Event::Deliver { delivery, .. } => {
            let url = delivery.url.as_deref().unwrap_or_default();
            Some(format!("{} ({}) {url}", delivery.state(), delivery.mode).trim_end().to_owned())
        }
        Event::Ask { text } => said("question", text.as_str()),
        Event::Answer { text } => said("answer", text.as_str()),
        Event::Resume { text } => text.as_ref().and_then(|text| said("note", text.as_str())),
        Event::Reject { text, .. } | Event::Withdraw { reason: text } => said("reason", text.as_str()),
        Event::Reapprove { reason } | Event::Resync { reason } | Event::Lost { reason: Some(reason) } => {
            said("reason", reason)
        }
        Event::ApproveConcerns { concerns } => {
            Some(format!("given for {}", counted(concerns.len(), "concern")))
        }
        Event::Approve { stage } | Event::ExtraRound { stage } => Some(format!("given for {stage}")),
        Event::AsIs(AsIs { commit, overruled }) => {
            let overruled =
                overruled.as_ref().map(|stage| format!(", overruling {stage}")).unwrap_or_default();
            Some(format!("accepted {}{overruled}", commit.as_ref().map_or("the work", |it| it.short())))
        }
        Event::Attempt(start) => Some(format!("agent: {}", start.label())),
        Event::AttemptEnd(end) => Some(format!("the agent {}", wording::ending(end))),
        Event::Stop { cause, text } => said(&cause.to_string(), text.as_str()),
        Event::Reparent { parent } => Some(format!("now under {parent}")),
        Event::Init {}
        | Event::Pause {}
        | Event::Relink {}
        | Event::Reopen {}
        | Event::Repin {}
        | Event::Lost { .. } => None,
    };
    let base = record.event.departure().and_then(|left| left.base.as_ref());
    let base = base.map(|base| format!("branched from {} at {}", base.branch, base.commit.short()));
    let commit = record.event.commit().map(|commit| format!("code at {}", commit.short()));
    let evidence = record.event.evidence().iter();
    let evidence = evidence
        .map(|it| format!("verifier {} passed in {:.1}s", it.verifier, it.duration_ms as f64 / 1000.0));
    [own, base, commit].into_iter().flatten().chain(evidence)
}
