//! Events and times in a few words.

use jiff::{SignedDuration, Timestamp};

use crate::model::attempt::{End, Total};
use crate::model::campaign::Event;
use crate::rules::board::{LastEvent, Row};
use crate::text::{counted, duration};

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

fn time_and_cost(total: Total) -> String {
    let cost = total.cost_label().map(|cost| format!(", {cost}")).unwrap_or_default();
    duration(total.seconds) + &cost
}

/// "finished (3m05s, $1.20)".
pub fn ending(end: &End) -> String {
    let spent = end.seconds.map(|_| format!(" ({})", time_and_cost(end.into())));
    end.ending.describe("") + &spent.unwrap_or_default()
}

/// How long ago a stored time was: `<1m`, `59m`, `47h`, `2d`. Empty if it cannot be read.
pub fn age(time: &str) -> String {
    time.parse().map(|time| rounded_down(Timestamp::now().duration_since(time))).unwrap_or_default()
}

fn rounded_down(elapsed: SignedDuration) -> String {
    match (elapsed.as_mins(), elapsed.as_hours()) {
        (..1, _) => "<1m".to_owned(),
        (minutes, ..1) => format!("{minutes}m"),
        (_, hours @ ..48) => format!("{hours}h"),
        (_, hours) => format!("{}d", hours / 24),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_age_is_short_and_never_negative() {
        let ages =
            [-90, 59, 60, 3599, 3600, 172_799, 172_800].map(|it| rounded_down(SignedDuration::from_secs(it)));
        assert_eq!(ages, ["<1m", "<1m", "1m", "59m", "1h", "47h", "2d"]);
    }
}
