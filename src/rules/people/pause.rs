//! `pause` and `resume`. A campaign is paused while its bead is deferred, whoever deferred it.

use crate::model::campaign::{BeadStatus, Campaign, Event, Stamp, Text};
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::rules::phase::Phase;
use crate::rules::plan::{Plan, Step};
use crate::rules::{campaigns, repair};

pub fn pause(campaign: &Campaign, stamp: &Stamp) -> Result<Plan, Diagnostics> {
    let plan = begin(campaign, None)?;
    if campaign.bead.status == BeadStatus::Deferred {
        return Ok(plan);
    }
    let change = campaign.append_once_initialized(&campaign.record(Event::Pause {}, stamp));
    Ok(plan.update(change.status(BeadStatus::Deferred), Step::ReadBead))
}

pub fn resume(campaign: &Campaign, note: Option<&str>, stamp: &Stamp) -> Result<Plan, Diagnostics> {
    let plan = begin(campaign, note)?;
    let is_deferred = campaign.bead.status == BeadStatus::Deferred;
    let event = Event::Resume { text: note.map(Text::new) };
    let has_news = note.is_some() && campaign.trail.last().is_none_or(|last| last.event != event);
    if !is_deferred && !has_news && campaign.trail.stop().is_none() {
        return Ok(plan);
    }
    let change = campaign.append_once_initialized(&campaign.record(event, stamp));
    let change = if is_deferred { change.status(BeadStatus::Open) } else { change };
    Ok(plan.keep_text(note).update(change, Step::ReadBead))
}

/// The checks for `pause` and `resume`. They skip the brief, so both work from any checkout.
fn begin(campaign: &Campaign, note: Option<&str>) -> Result<Plan, Diagnostics> {
    let mut diagnostics = repair::check_sound(campaign);
    diagnostics.add_problems(campaigns::check_unfinished(campaign));
    if campaign.pointer().is_some() {
        diagnostics.add_problems(campaigns::check_live(campaign));
    }
    if note.is_some() && matches!(Phase::by_bead(campaign), Phase::Waiting | Phase::Parked) {
        let message = format!("{} has no audit trail to keep a note in before `init`", campaign.id());
        let fix =
            Next::advice("Put the note in the brief, and run the same command without it").by(Who::Person);
        diagnostics.add_problems([Problem::new(Code::NotInitialized, message, fix)]);
    }
    Ok(Plan::on(campaign, diagnostics.into_warnings()?))
}
