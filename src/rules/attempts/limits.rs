//! When `run` stops a campaign. Every count comes from the trail, so no restart resets one.

use crate::model::attempt::{Attempt, StopCause, Total, round_dollars};
use crate::model::campaign::{Campaign, Event, Trail};
use crate::model::policy::SECTION;
use crate::model::problem::{Code, Problem, Who};
use crate::rules::moves;
use crate::text::{counted, json};

/// How often a campaign may be sent back to merge or to test again before a person looks.
const MAX_RETURNS: usize = 3;

/// Some releases of `bd` cannot update a bead past 64 KiB. This leaves room to finish by hand.
const MAX_METADATA_BYTES: usize = 52 << 10;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub max_attempts: usize,
    pub max_cost: Option<f64>,
}

impl Limits {
    /// Why no further attempt may start, if none may.
    pub fn reached(self, trail: &Trail) -> Option<(StopCause, String)> {
        let used = Self::used_attempts(trail);
        let returns = trail.after(trail.last_number_of(Event::gives_an_allowance));
        let returns = returns.filter(|record| matches!(record.event, Event::Retest(_))).count();
        let fingerprint = |attempt: &Attempt<'_>| attempt.end?.fingerprint.clone();

        if let Some(max) = self.max_cost
            && self.dollars_left(trail).is_some_and(|left| left <= 0.0)
        {
            let reason =
                format!("its attempts have cost ${:.2}, and {SECTION}.max-cost is {max}", spent(trail));
            Some((StopCause::CostExceeded, reason))
        } else if returns >= MAX_RETURNS {
            Some((
                StopCause::ConflictsExhausted,
                format!("it has come back {returns} times to be merged or tested again"),
            ))
        } else if let [.., before, last] = &used[..]
            && fingerprint(last).is_some()
            && fingerprint(before) == fingerprint(last)
        {
            Some((
                StopCause::NoProgress,
                "two attempts in a row left the same commit, artifact and blockers".to_owned(),
            ))
        } else if used.len() >= self.max_attempts {
            Some((
                StopCause::AttemptsExhausted,
                format!("it has not passed its gates after {}", counted(used.len(), "attempt")),
            ))
        } else {
            None
        }
    }

    /// The attempts that count against the limit, since the visit began or a person reset the count.
    pub fn used_attempts(trail: &Trail) -> Vec<Attempt<'_>> {
        let since = trail.last_number_of(|event| event.enters_a_stage() || event.gives_an_allowance());
        trail.attempts().into_iter().filter(|attempt| attempt.number > since && attempt.counts()).collect()
    }

    pub fn dollars_left(self, trail: &Trail) -> Option<f64> {
        self.max_cost.map(|max| round_dollars(max - spent(trail)))
    }
}

/// The dollars spent. The total restarts only when a person lifts a stop for cost.
fn spent(trail: &Trail) -> f64 {
    let lifted = trail.last_number_of(Event::gives_an_allowance);
    let is_stop_for_cost =
        |event: &Event| matches!(event, Event::Stop { cause: StopCause::CostExceeded, .. });
    let stop =
        trail.numbered().iter().rfind(|(number, record)| *number < lifted && is_stop_for_cost(&record.event));
    let since = stop.map_or(0, |(number, _)| *number);
    Total::of(trail.attempts().into_iter().filter(|attempt| attempt.number > since)).cost_usd.unwrap_or(0.0)
}

pub fn check_room(campaign: &Campaign) -> Option<Problem> {
    let bytes = json(campaign.bead.metadata.entries()).len();
    let message = format!(
        "its audit trail has grown to {bytes} bytes, and more attempts could make the bead too large for bd; \
         finish it in sessions that you start yourself"
    );
    (bytes > MAX_METADATA_BYTES)
        .then(|| Problem::new(Code::TrailFull, message, moves::context(campaign.id()).by(Who::Person)))
}
