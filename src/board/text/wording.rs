//! Events and times in a few words.

use crate::board::report::{LastEvent, Row};
use crate::model::attempt::{End, Total};
use crate::model::campaign::Event;
use crate::text::counted;
use crate::text::time::duration;

pub const REPAIRED: &str = "repaired";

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
        Event::Relink {}
        | Event::Reparent { .. }
        | Event::Reopen {}
        | Event::Reapprove { .. }
        | Event::Resync { .. }
        | Event::Repin {}
        | Event::Lost { .. } => REPAIRED,
    }
}

/// An attempt with no recorded end is still going only if its runner is.
pub fn last_event(row: &Row, last: &LastEvent) -> &'static str {
    match *last.event {
        Event::Attempt(_) if row.is_being_run => "at work",
        Event::Attempt(_) => "cut short",
        ref other => event(other),
    }
}

/// "2 attempts, 3m05s, $1.20".
pub fn spent(attempts: usize, total: Total) -> String {
    format!("{}, {}", counted(attempts, "attempt"), time_and_cost(total))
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
