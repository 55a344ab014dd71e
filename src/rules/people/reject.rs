//! `reject`: a person sends the work back with a reason. It uses no round of rework.

use crate::model::campaign::{BeadStatus, Event, Record, Stamp, Text};
use crate::model::id::Commit;
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::model::walk::{Gate, Stage};
use crate::rules::facts::CampaignFacts;
use crate::rules::plan::{Plan, Step};
use crate::rules::position::Position;
use crate::rules::preconditions;
use crate::text::some_of;

pub struct Rejection<'a> {
    pub text: &'a str,
    /// The stage to go back to, if the person named one.
    pub to: Option<&'a str>,
    pub merge: Option<Commit>,
}

/// `worktree` is the step that recreates a missing worktree.
pub fn plan(
    rejection: &Rejection<'_>,
    facts: &CampaignFacts,
    stamp: &Stamp,
    worktree: Result<Option<Step>, Problem>,
) -> Result<Plan, Diagnostics> {
    let mut diagnostics = Diagnostics::default();
    let checked = preconditions::require_unmerged(facts, &mut diagnostics).and_then(|position| {
        Some((
            position,
            diagnostics.check(target(rejection, facts, &position))?,
            diagnostics.check(worktree)?,
        ))
    });
    let ((position, target, worktree), warnings) = diagnostics.conclude(checked)?;

    let (campaign, text) = (position.campaign, Text::new(rejection.text));
    let mut plan = Plan::on(campaign, warnings);
    plan.steps.extend(worktree);
    let artifact = facts.artifact_digest(&target.name).cloned();
    if campaign
        .trail
        .last()
        .is_some_and(|last| is_the_same(last, rejection, &text) && last.digests.artifact == artifact)
    {
        return Ok(plan);
    }

    let commit = facts.readable_branch().map(|branch| branch.commit.clone());
    let event = Event::Reject { text, commit, merge: rejection.merge.clone() };
    let mut record = Record { to: target.name.clone(), ..campaign.record(event, stamp) };
    record.digests.artifact = artifact;
    let change = position.append(record);
    let change = if campaign.is_done() { change.status(BeadStatus::Open) } else { change };
    Ok(plan.keep_text(Some(rejection.text)).update(change, Step::ReadBead))
}

fn is_the_same(last: &Record, rejection: &Rejection<'_>, text: &Text) -> bool {
    matches!(&last.event, Event::Reject { text: said, .. } if said == text)
        && last.event.merge() == rejection.merge.as_ref()
        && rejection.to.is_none_or(|to| to == last.to)
}

/// The stage whose artifact the person is asked to approve, or else the one that writes the code.
fn target<'a>(
    rejection: &Rejection<'_>,
    facts: &CampaignFacts,
    position: &Position<'a>,
) -> Result<&'a Stage, Problem> {
    let Some(name) = rejection.to else {
        let at_a_gate = position.stage.has(&Gate::Approval).then_some(position.stage);
        let offered = facts.awaiting_approval(position).map(|(stage, _)| stage).or(at_a_gate);
        let offered = if position.campaign.is_done() { None } else { offered };
        return Ok(offered.or(position.code_stage()).unwrap_or(position.stage));
    };
    position.reached().iter().find(|stage| stage.name == name).ok_or_else(|| {
        let reached = some_of(position.reached().iter().map(|stage| &stage.name));
        let message =
            format!("expected a stage that {} has reached ({reached}), found {name}", position.id());
        let fix = Next::advice("Run the same command with one of those after --to").by(Who::Person);
        Problem::new(Code::StageMismatch, message, fix)
    })
}
