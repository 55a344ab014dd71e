//! `ask` and `answer`. A campaign with an open question waits for a person.

use crate::model::campaign::{Event, Stamp, Text};
use crate::model::problem::{Code, Diagnostics, Problem, Who};
use crate::rules::facts::CampaignFacts;
use crate::rules::plan::{Plan, Step};
use crate::rules::position::Position;
use crate::rules::{moves, preconditions};

pub fn ask(facts: &CampaignFacts, question: &str, stamp: &Stamp) -> Result<Plan, Diagnostics> {
    let (position, plan) = begin(facts)?;
    let event = Event::Ask { text: Text::new(question) };
    // Skip a question already asked in this visit, even if answered, so that a late retry is harmless.
    if position.trail().present_visit().any(|record| record.event == event) {
        return Ok(plan);
    }
    Ok(append(plan, &position, event, question, stamp))
}

/// One answer serves every open question.
pub fn answer(facts: &CampaignFacts, answer: &str, stamp: &Stamp) -> Result<Plan, Diagnostics> {
    let (position, plan) = begin(facts)?;
    let (trail, event) = (position.trail(), Event::Answer { text: Text::new(answer) });
    if !trail.open_questions().is_empty() || trail.stop().is_some() {
        return Ok(append(plan, &position, event, answer, stamp));
    }
    let last = trail.latest_first().find(|record| matches!(record.event, Event::Answer { .. }));
    if last.is_some_and(|last| last.event == event) {
        return Ok(plan);
    }
    let message =
        format!("{} has no open question; `resume -m` leaves a note for the next session", facts.id());
    Err(Problem::new(Code::QuestionMissing, message, moves::status_of(facts.id()).by(Who::Person)).into())
}

fn begin(facts: &CampaignFacts) -> Result<(Position<'_>, Plan), Diagnostics> {
    let mut diagnostics = Diagnostics::default();
    let position = preconditions::require_stage(facts, &mut diagnostics);
    let (position, warnings) = diagnostics.conclude(position)?;
    Ok((position, Plan::on(&facts.campaign, warnings)))
}

fn append(plan: Plan, position: &Position<'_>, event: Event, text: &str, stamp: &Stamp) -> Plan {
    plan.keep_text(Some(text)).update(position.append(position.campaign.record(event, stamp)), Step::ReadBead)
}
