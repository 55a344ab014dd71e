//! Writing `run`'s records, alone or in the same write as a move.

use crate::model::attempt::StopCause;
use crate::model::campaign::{Campaign, Change, Event, Record, Stamp, Text, keys};
use crate::model::digest::Digest;
use crate::model::problem::{Code, Diagnostics, Next, Problem};
use crate::model::session::SessionId;
use crate::rules::plan::{Plan, Step};
use crate::rules::position::Position;
use crate::rules::repair;
use crate::text::json;

/// A record that is yet to be stamped and numbered.
#[derive(Clone, Debug)]
pub struct NewRecord {
    pub event: Event,
    pub session: Option<SessionId>,
}

impl NewRecord {
    fn stamped(&self, campaign: &Campaign, stamp: &Stamp) -> Record {
        campaign.record(self.event.clone(), &Stamp { session: self.session.clone(), ..stamp.clone() })
    }
}

/// `seen` is where the runner saw the campaign when it decided on `record`.
pub fn append(
    seen: &Position<'_>,
    now: &Campaign,
    record: &NewRecord,
    stamp: &Stamp,
) -> Result<Plan, Diagnostics> {
    if !now.bead.agrees_with(&seen.campaign.bead) {
        let message = format!("{} changed while `run` was deciding what to do", now.id());
        return Err(Problem::new(Code::ChangedMeanwhile, message, Next::REPEAT).into());
    }
    // A campaign that was cancelled still gets the end of its attempt.
    let damage =
        if now.is_withdrawn() { repair::check_writable(now).into() } else { repair::check_sound(now) };
    damage.into_warnings()?;
    Ok(Plan::on(now, Vec::new()).update(seen.append(record.stamped(now, stamp)), Step::ReadBead))
}

/// Why `run` starts no more agents.
pub struct Stop<'a> {
    pub cause: StopCause,
    pub reason: &'a str,
    /// What kept the last attempt from passing, as the rest of the sentence. It may be empty.
    pub failure: &'a str,
}

/// A failure quotes what a test or an agent printed, which may be secret. So its text stays in this clone.
pub fn stop(
    seen: &Position<'_>,
    now: &Campaign,
    stop: &Stop<'_>,
    stamp: &Stamp,
) -> Result<Plan, Diagnostics> {
    let words = [stop.reason, stop.failure].concat();
    let text =
        if stop.failure.is_empty() { Text::new(&words) } else { Text::Kept { digest: Digest::of(&words) } };
    let keep = matches!(text, Text::Kept { .. }).then(|| Step::KeepText(text.digest(), words.into()));
    let record = NewRecord { event: Event::Stop { cause: stop.cause, text }, session: None };
    let mut plan = append(seen, now, &record, stamp)?;
    plan.steps.splice(..0, keep);
    Ok(plan)
}

/// Given the campaign after a move, returns the start of its next attempt, if one is needed.
type NextStart = Box<dyn Fn(&Campaign) -> Option<NewRecord> + Send + Sync>;

/// Records that are added to a move's write, which saves two tracker calls for each.
#[derive(Default)]
pub struct ExtraRecords {
    /// The end of the open attempt, which goes before the move's own records.
    pub end: Option<NewRecord>,
    /// The start of an attempt at the stage that the move enters.
    pub start: Option<NextStart>,
}

impl ExtraRecords {
    pub fn is_empty(&self) -> bool {
        self.end.is_none() && self.start.is_none()
    }

    /// `plan` with these records in its write to the trail, if it has one.
    pub fn add_to(&self, mut plan: Plan, stamp: &Stamp) -> Plan {
        let Some(campaign) = plan.bead.clone().map(Campaign::from) else { return plan };
        let first = campaign.trail.next_number();
        let write = plan.steps.iter_mut().find_map(|step| match step {
            Step::Update(change) if change.metadata.contains_key(&keys::audit(first)) => Some(change),
            _ => None,
        });
        let Some(change) = write else { return plan };

        if let Some(end) = &self.end
            && campaign.trail.open_attempt().is_some()
        {
            insert(change, first, &end.stamped(&campaign, stamp));
        }
        let mut bead = campaign.bead;
        bead.apply(change);
        let moved = Campaign::from(bead);
        let has_entered = moved.trail.last().is_some_and(|record| record.event.enters_a_stage());
        if has_entered && let Some(start) = self.start.as_ref().and_then(|start| start(&moved)) {
            insert(change, moved.trail.next_number(), &start.stamped(&moved, stamp));
        }
        plan
    }
}

/// Inserts `record` at `number`, and renumbers the later records in `change`.
fn insert(change: &mut Change, mut number: usize, record: &Record) {
    let mut carried = json(record);
    while let Some(displaced) = change.metadata.insert(keys::audit(number), Some(carried)).flatten() {
        (carried, number) = (displaced, number + 1);
    }
}
