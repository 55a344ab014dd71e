//! Events and times in a few words.

use crate::board::report::Spent;
use crate::model::attempt::{End, Total};
use crate::model::campaign::{AsIs, Event, Record};
use crate::text::time::duration;
use crate::text::{counted, one_line, shorten};

/// `status ID` and `--json` have the whole text.
const MAX_QUOTE_BYTES: usize = 300;

pub fn event(event: &Event) -> &'static str {
    match event {
        Event::Init {} => "started",
        Event::Advance(_) => "moved on",
        Event::ChangesRequested(_) => "sent back",
        Event::Retest(left) if left.merge.is_some() => "back to merge",
        Event::Retest(_) => "back to test",
        Event::Deliver { delivery, .. } if delivery.pending => "to publish",
        Event::Deliver { .. } => "delivered",
        Event::Ask { .. } => "asked",
        Event::Approve { .. } => "approved",
        Event::ApproveConcerns { .. } => "concerns approved",
        Event::AsIs(_) => "taken as is",
        Event::ExtraRound { .. } => "extra round",
        Event::Reject { .. } => "rejected",
        Event::Answer { .. } => "answered",
        Event::Pause {} => "paused",
        Event::Resume { .. } => "resumed",
        Event::Withdraw { .. } => "cancelled",
        Event::Attempt(_) => "agent began",
        Event::AttemptEnd(_) => "agent ended",
        Event::Stop { .. } => "stopped",
        Event::Relink {} => "relinked",
        Event::Reparent { .. } => "reparented",
        Event::Reopen {} => "reopened",
        Event::Reapprove { .. } => "reapproved",
        Event::Resync { .. } => "resynced",
        Event::Repin {} => "repinned",
        Event::Lost { .. } => "repaired",
    }
}

/// The event with its particulars, if it has any besides its stages.
pub fn in_detail(record: &Record) -> Option<String> {
    let detail = match &record.event {
        Event::Attempt(start) => return Some(format!("{} by {}", record.to, start.label())),
        Event::AttemptEnd(end) => return Some(format!("agent {}", ending(end))),
        Event::Retest(left) => left.merge.as_ref()?.short().to_owned(),
        Event::Deliver { delivery, .. } => delivery.url.clone().unwrap_or(delivery.mode.to_string()),
        Event::Approve { stage } | Event::ExtraRound { stage } => stage.clone(),
        Event::ApproveConcerns { concerns } => counted(concerns.len(), "concern"),
        Event::AsIs(as_is) => {
            as_is.commit.as_ref().map_or("the work", |it| it.short()).to_owned() + &overruling(as_is)
        }
        Event::Stop { cause, text } => format!("{cause}: {}", text.as_str()),
        Event::Ask { text }
        | Event::Answer { text }
        | Event::Reject { text, .. }
        | Event::Withdraw { reason: text } => text.as_str().to_owned(),
        Event::Resume { text } => text.as_ref()?.as_str().to_owned(),
        Event::Reapprove { reason } | Event::Resync { reason } => reason.clone(),
        Event::Lost { reason } => reason.clone()?,
        Event::Reparent { parent } => format!("now under {parent}"),
        Event::Init {}
        | Event::Advance(_)
        | Event::ChangesRequested(_)
        | Event::Pause {}
        | Event::Relink {}
        | Event::Reopen {}
        | Event::Repin {} => return None,
    };
    Some(format!("{}: {}", event(&record.event), quote(&detail)))
}

/// The start of someone's text, on one line.
pub fn quote(text: &str) -> String {
    shorten(&one_line(text), MAX_QUOTE_BYTES)
}

/// "2 attempts, 3m05s, $1.20".
pub fn spent(attempts: usize, total: Total) -> String {
    format!("{}, {}", counted(attempts, "attempt"), time_and_cost(total))
}

/// The same, for the attempts that ended among `records`.
pub fn spent_in<'a>(records: impl Iterator<Item = &'a Record>) -> Option<String> {
    Spent::among(records).map(|it| spent(it.attempts, it.usage))
}

pub fn time_and_cost(total: Total) -> String {
    let cost = total.cost_label().map(|cost| format!(", {cost}")).unwrap_or_default();
    duration(total.seconds) + &cost
}

/// "finished (3m05s, $1.20)".
pub fn ending(end: &End) -> String {
    let spent = end.seconds.map(|_| format!(" ({})", time_and_cost(end.into())));
    end.ending.describe("") + &spent.unwrap_or_default()
}

pub fn overruling(as_is: &AsIs) -> String {
    as_is.overruled.as_ref().map(|stage| format!(", overruling {stage}")).unwrap_or_default()
}
