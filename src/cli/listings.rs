//! `log` and `discover` as text.

use anstyle::Style;
use serde_json::Value;

use super::terminal::{FAINT, STRONG};
use super::text::TextRenderer;
use crate::engine::Numbered;
use crate::model::campaign::{Operation, Record};
use crate::model::session::SessionId;
use crate::rules::similarity::{Candidate, Discovery};
use crate::text::some_of;

pub fn log(
    page: TextRenderer<'_>,
    heading: &str,
    producers: &[SessionId],
    records: &[Numbered],
    withdrawal: Option<&Value>,
) -> String {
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
            (STRONG, &format!("{:<12}", record.operation.to_string())),
            (Style::new(), &moved),
        ]);
        let notes =
            std::iter::once(format!("{} by {}{session}", record.time, record.actor)).chain(notes(record));
        text.extend(notes.map(|note| format!("      {}\n", page.terminal.paint(FAINT, &note))));
    }
    if records.is_empty() {
        text += &match withdrawal
            .map(|it| ["time", "actor", "reason"].map(|key| it[key].as_str().unwrap_or_default()))
        {
            Some([time, actor, reason]) => {
                page.plain(&format!("Withdrawn before `init`, at {time} by {actor}: {reason}")) + "\n"
            }
            None => "No audit records. The trail starts at `init`.\n".to_owned(),
        };
    }
    text
}

fn notes(record: &Record) -> impl Iterator<Item = String> {
    let evidence = record
        .evidence
        .iter()
        .map(|it| format!("verifier {} passed in {:.1}s", it.verifier, it.duration_ms as f64 / 1000.0));
    let delivery = record.delivery.as_ref().map(|it| {
        format!("{} ({}) {}", it.state(), it.mode, it.url.as_deref().unwrap_or_default())
            .trim_end()
            .to_owned()
    });
    let single = [
        record.reason.as_ref().map(|reason| format!("reason: {reason}")),
        record.stage.as_ref().map(|stage| format!("given for {stage}")),
        record.digests.verdict.as_ref().map(|_| {
            format!(
                "verdict: {}",
                if record.operation == Operation::Rework { "changes requested" } else { "approved" }
            )
        }),
        record.parent.as_ref().map(|parent| format!("now under {parent}")),
        record.base.as_ref().map(|base| format!("branched from {} at {}", base.branch, base.commit.short())),
        record.commit.as_ref().map(|commit| format!("code at {}", commit.short())),
        delivery,
    ];
    single.into_iter().flatten().chain(evidence)
}

pub fn discovery(page: TextRenderer<'_>, discovery: &Discovery) -> String {
    let list = |title: &str, candidates: &[Candidate]| {
        let entries = candidates.iter().map(|it| {
            let parent = it.parent.as_ref().map(|parent| format!(", under {parent}")).unwrap_or_default();
            let facts = format!("  ({} {}{parent})", it.status, it.r#type);
            let line = page.terminal.line(&[
                (FAINT, &format!("  {:.2}  ", it.score)),
                (STRONG, &format!("{}  ", it.id)),
                (Style::new(), &it.title),
                (FAINT, &facts),
            ]);
            format!("{line}        {}\n", page.plain(&it.evidence.join("; ")))
        });
        let none = if candidates.is_empty() { "  none\n" } else { "" };
        format!("{}{}{none}\n", page.terminal.line(&[(STRONG, title)]), entries.collect::<String>())
    };
    list(&format!("Possible duplicates of \"{}\"", discovery.feature), &discovery.duplicates)
        + &list("Possible parent epics", &discovery.parents)
}
