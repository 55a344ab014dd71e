//! What a person decides, and an agent's question to them. Each is one audit record.

use super::advance::rebuild;
use crate::model::campaign::{BeadStatus, Campaign, Concern, Event, Record, Stamp, Text};
use crate::model::id::BeadId;
use crate::model::policy::Policy;
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::model::request::{Approve, Reject, Request};
use crate::model::walk::{Gate, Stage};
use crate::rules::assessment::Phase;
use crate::rules::concerns::Concerns;
use crate::rules::facts::{Artifact, CampaignFacts};
use crate::rules::plan::Plan;
use crate::rules::position::{Approval, Position};
use crate::rules::sharing::{Claiming, Share};
use crate::rules::{audit, campaigns, clones, gates, moves, preconditions};
use crate::stages::report::Approved;
use crate::text::some_of;

pub fn approve(
    request: &Approve,
    facts: &CampaignFacts,
    policy: &Policy,
    stamp: &Stamp,
    has_unrecorded_verdict: bool,
) -> Result<(Plan, Approved), Diagnostics> {
    if request.as_is {
        return approve_as_is(facts, stamp, has_unrecorded_verdict);
    }
    let awaits_artifact = facts.position().is_some_and(|at| facts.awaiting_approval(&at).is_some());
    if request.stage.is_none() && !request.extra_round && !awaits_artifact && !facts.concerns().is_empty() {
        return approve_concerns(request, facts, stamp);
    }
    let mut diagnostics = Diagnostics::default();
    let Some(position) = preconditions::require_running(facts, &mut diagnostics) else {
        return Err(diagnostics);
    };
    // Only a person can register missing commands, so tell them now.
    diagnostics.add_problems(policy.gaps(position.walk.commands()));
    if request.extra_round {
        return grant_a_round(request, &position, stamp, diagnostics);
    }

    let stage = diagnostics.check(stage_to_approve(request, facts, &position));
    let Some((stage, artifact)) = stage.and_then(|it| Some((it, facts.artifact(&it.name)?))) else {
        return Err(diagnostics);
    };
    diagnostics.add_problems(if stage == position.stage {
        gates::check_artifact(facts, &position)
    } else {
        gates::check_complete(position.id(), stage, artifact)
    });
    diagnostics.add_problems(check_shown(request, artifact));
    let (digest, warnings) = diagnostics.conclude(artifact.digest.clone())?;

    let mut plan = Plan::on(&facts.campaign, warnings);
    if position.approval(stage) != Approval::Given(&digest) {
        let mut record = facts.campaign.record(Event::Approve { stage: stage.name.clone() }, stamp);
        record.digests.artifact = Some(digest.clone());
        plan = plan.keep_artifact(artifact).update(position.append(record));
    }
    let path = artifact.path.strip_prefix(&facts.root).unwrap_or(&artifact.path);
    let summary = format!("{path} is approved as it stands.");
    Ok((plan, Approved { approved: stage.name.clone(), digest: Some(digest), summary }))
}

fn grant_a_round(
    request: &Approve,
    position: &Position<'_>,
    stamp: &Stamp,
    mut diagnostics: Diagnostics,
) -> Result<(Plan, Approved), Diagnostics> {
    let (campaign, name, fix) = (position.campaign, &position.stage.name, see_status(position.id()));
    if let Some(other) = request.stage.as_ref().filter(|stage| *stage != name) {
        diagnostics.add_problems([campaigns::not_at(campaign, other, fix)]);
    } else if position.stage.rework.is_none() {
        let message = format!("{name} sends no work back, so it has no rounds");
        diagnostics.add_problems([Problem::new(Code::GateAbsent, message, fix)]);
    }
    let mut plan = Plan::on(campaign, diagnostics.into_warnings()?);
    // A round is granted only while none is left, so a retry never grants two.
    if position.rounds_left() == 0 {
        let record = campaign.record(Event::ExtraRound { stage: name.clone() }, stamp);
        plan = plan.update(position.append(record));
    }
    let summary = format!("{name} may send the work back again.");
    Ok((plan, Approved { approved: name.clone(), digest: None, summary }))
}

/// Takes the code as it is, along with its concerns.
fn approve_as_is(
    facts: &CampaignFacts,
    stamp: &Stamp,
    has_unrecorded_verdict: bool,
) -> Result<(Plan, Approved), Diagnostics> {
    let (mut diagnostics, campaign, concerns) = (Diagnostics::default(), &facts.campaign, facts.concerns());
    let position = preconditions::require_unmerged(facts, &mut diagnostics);
    let (objection, is_given) =
        (facts.objection(), campaign.trail.latest_first().any(|it| matches!(it.event, Event::AsIs(_))));
    if position.is_some() && objection.is_none() && concerns.is_empty() && !is_given {
        let message = format!("{} has no work that a reviewer, a task or a concern holds up", facts.id());
        diagnostics.add_problems([Problem::new(Code::GateAbsent, message, see_status(facts.id()))]);
    }
    let (position, warnings) = diagnostics.conclude(position)?;

    // A repeat must not overrule a review that the first time left to come.
    let is_held_again = has_unrecorded_verdict && !facts.is_overruled()
        || facts.last_halt.is_some()
        || facts.stop.is_some()
        || !facts.open_questions.is_empty();
    let as_is = objection.filter(|_| facts.taken_as_is().is_none() || is_held_again).map(Event::AsIs);
    let mut records: Vec<Record> =
        concerns.approval().into_iter().chain(as_is).map(|it| campaign.record(it, stamp)).collect();
    let mut plan = Plan::on(campaign, warnings);
    if let Some(last) = records.pop() {
        plan = plan.update(position.append_after(records.first(), last));
    }
    let mut summary = "The work is accepted as it is. It lands only if its tests pass.".to_owned();
    if !concerns.is_empty() {
        summary += &format!(" {}", listed_as_approved(&concerns));
    }
    Ok((plan, Approved { approved: "as-is".to_owned(), digest: None, summary }))
}

fn approve_concerns(
    request: &Approve,
    facts: &CampaignFacts,
    stamp: &Stamp,
) -> Result<(Plan, Approved), Diagnostics> {
    let (mut diagnostics, concerns) = (Diagnostics::default(), facts.concerns());
    let position = preconditions::require_unmerged(facts, &mut diagnostics);
    if request.digest.as_ref().is_some_and(|shown| !concerns.digest().is(shown)) {
        let message = "the concerns are not those that you were shown";
        diagnostics.add_problems([Problem::new(Code::DigestMismatch, message, see_status(facts.id()))]);
    }
    let (position, warnings) = diagnostics.conclude(position)?;
    let mut plan = Plan::on(&facts.campaign, warnings);
    if let Some(event) = concerns.approval() {
        plan = plan.update(position.append(facts.campaign.record(event, stamp)));
    }
    let summary = listed_as_approved(&concerns);
    Ok((plan, Approved { approved: "concerns".to_owned(), digest: Some(concerns.digest()), summary }))
}

fn listed_as_approved(concerns: &Concerns) -> String {
    format!("These concerns are approved:\n{}", Concern::list(concerns.all()).trim_end())
}

/// The stage that is named, or else the one that awaits approval, or else the last that took one.
fn stage_to_approve<'a>(
    request: &Approve,
    facts: &CampaignFacts,
    position: &Position<'a>,
) -> Result<&'a Stage, Problem> {
    let approvable = || position.reached().iter().filter(|stage| stage.has(&Gate::Approval));
    let is_named = |stage: &&Stage| request.stage.as_ref() == Some(&stage.name);
    let found = match request.stage {
        Some(_) => approvable().find(is_named),
        None => {
            facts.awaiting_approval(position).map(|(stage, _)| stage).or_else(|| approvable().next_back())
        }
    };
    found.ok_or_else(|| {
        let is_ahead = position.walk.stages.iter().filter(is_named).any(|stage| stage.has(&Gate::Approval));
        let names = some_of(approvable().map(|stage| &stage.name));
        let message = format!(
            "expected a stage that {} has reached and that takes approval ({}), found {}",
            position.id(),
            if names.is_empty() { "there is none" } else { &names },
            request.stage.as_ref().unwrap_or(&position.stage.name)
        );
        let code = if is_ahead { Code::StageMismatch } else { Code::GateAbsent };
        Problem::new(code, message, see_status(position.id()))
    })
}

fn check_shown(request: &Approve, artifact: &Artifact) -> Option<Problem> {
    let digest = artifact.digest.as_ref()?;
    let shown = request.digest.as_ref().filter(|shown| !digest.is(shown))?;
    let message = format!("the artifact is not what you were shown: expected {shown}, found {digest}");
    let again = Request::Approve(Approve::artifact(&request.campaign, &artifact.stage, digest));
    let fix = Next::advice(format!("Read {} again", artifact.path)).then(again);
    Some(Problem::new(Code::DigestMismatch, message, fix.by(Who::Person)))
}

fn see_status(id: &BeadId) -> Next {
    moves::status_of(id).by(Who::Person)
}

pub fn reject(
    request: &Reject,
    words: &str,
    facts: &CampaignFacts,
    stamp: &Stamp,
) -> Result<Plan, Diagnostics> {
    let (mut diagnostics, campaign) = (Diagnostics::default(), &facts.campaign);
    let position = preconditions::require_unmerged(facts, &mut diagnostics);
    let target = position.and_then(|position| diagnostics.check(target(request, facts, &position)));
    // Reopening finished work needs its branch. In other cases the next session deals with a bad branch.
    if target.is_some() && campaign.is_done() {
        diagnostics.add_problems(facts.branch.clone().and_then(Result::err));
    }
    let ((position, target), warnings) = diagnostics.conclude(position.zip(target))?;

    let mut plan = Plan::on(campaign, warnings);
    // Shared work may go on in any clone.
    plan.steps.extend(rebuild(facts).filter(|_| campaign.shared().is_none()));
    let (text, artifact) = (Text::new(words), facts.artifact_digest(&target.name).cloned());
    let is_the_same = |last: &Record| {
        matches!(&last.event, Event::Reject { text: said, merge, .. } if *said == text && *merge == request.merge)
            && request.to.as_ref().is_none_or(|to| *to == last.to)
            && last.digests.artifact == artifact
    };
    if campaign.trail.last().is_some_and(is_the_same) {
        return Ok(plan);
    }

    let commit = facts.readable_branch().map(|branch| branch.commit.clone());
    let event = Event::Reject { text, commit, merge: request.merge.clone() };
    let mut record = Record { to: target.name.clone(), ..campaign.record(event, stamp) };
    record.digests.artifact = artifact;
    let change = position.append(record);
    let change = if campaign.is_done() { change.status(BeadStatus::Open) } else { change };
    // `show` compares the next version with this one.
    let plan = facts.artifact(&target.name).into_iter().fold(plan, Plan::keep_artifact);
    Ok(plan.keep_text(Some(words)).update(change))
}

/// The stage whose artifact the person is asked to approve, or else the one that writes the code.
fn target<'a>(
    request: &Reject,
    facts: &CampaignFacts,
    position: &Position<'a>,
) -> Result<&'a Stage, Problem> {
    let Some(name) = request.to.as_deref() else {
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

/// `attempt_end` is recorded in the same write.
pub fn ask(
    facts: &CampaignFacts,
    question: &str,
    stamp: &Stamp,
    attempt_end: Option<&Record>,
) -> Result<Plan, Diagnostics> {
    let (position, plan) = begin(facts)?;
    let event = Event::Ask { text: Text::new(question) };
    // Skip a question already asked in this visit, even if answered, so that a late retry is harmless.
    if position.trail().present_visit().any(|record| record.event == event) {
        return Ok(plan);
    }
    let change = position.append_after(attempt_end, facts.campaign.record(event, stamp));
    Ok(plan.keep_text(Some(question)).update(change))
}

/// One answer serves every open question.
pub fn answer(facts: &CampaignFacts, answer: &str, stamp: &Stamp) -> Result<Plan, Diagnostics> {
    let (position, plan) = begin(facts)?;
    let (trail, event) = (position.trail(), Event::Answer { text: Text::new(answer) });
    if !trail.open_questions().is_empty() || trail.stop().is_some() {
        let change = position.append(facts.campaign.record(event, stamp));
        return Ok(plan.keep_text(Some(answer)).update(change));
    }
    let last = trail.latest_first().find(|record| matches!(record.event, Event::Answer { .. }));
    if last.is_some_and(|last| last.event == event) {
        return Ok(plan);
    }
    let message =
        format!("{} has no open question; `resume -m` leaves a note for the next session", facts.id());
    Err(Problem::new(Code::QuestionMissing, message, see_status(facts.id())).into())
}

fn begin(facts: &CampaignFacts) -> Result<(Position<'_>, Plan), Diagnostics> {
    let mut diagnostics = Diagnostics::default();
    // Questions and answers need nothing but the bead, so they work from any clone.
    let position = match facts.position() {
        Some(position) if clones::check_here(facts).is_some() => Some(position),
        _ => preconditions::require_stage(facts, &mut diagnostics),
    };
    let (position, warnings) = diagnostics.conclude(position)?;
    Ok((position, Plan::on(&facts.campaign, warnings)))
}

pub fn pause(campaign: &Campaign, stamp: &Stamp) -> Result<Plan, Diagnostics> {
    let plan = check_pausable(campaign, None)?;
    if campaign.bead.status == BeadStatus::Deferred {
        return Ok(plan);
    }
    let change = campaign.append_once_initialized(&campaign.record(Event::Pause {}, stamp));
    Ok(plan.update(change.status(BeadStatus::Deferred)))
}

pub fn resume(facts: &CampaignFacts, note: Option<&str>, stamp: &Stamp) -> Result<Plan, Diagnostics> {
    let campaign = &facts.campaign;
    let plan = check_pausable(campaign, note)?;
    let is_deferred = campaign.bead.status == BeadStatus::Deferred;
    let event = Event::Resume { text: note.map(Text::new) };
    let has_news = note.is_some() && campaign.trail.last().is_none_or(|last| last.event != event);
    let waits_for_base = facts.last_halt.as_ref().is_some_and(|halt| halt.code == Code::BaseFailing);
    let is_held = waits_for_base
        || campaign.trail.stop().is_some()
        || clones::check_here(facts).is_some()
        || clones::is_at_work_elsewhere(facts);
    if !is_deferred && !has_news && !is_held {
        return Ok(plan);
    }
    let change = campaign.append_once_initialized(&campaign.record(event, stamp));
    let change = if is_deferred { change.status(BeadStatus::Open) } else { change };
    let is_claimed = note.is_none() && campaign.shared().is_some_and(|state| state.claim.is_some());
    let plan = if is_claimed {
        plan.share(Share { claiming: Some(Claiming::End), ..Share::default() })
    } else {
        plan
    };
    Ok(plan.keep_text(note).update(change))
}

/// The checks for `pause` and `resume`. They skip the brief, so both work from any checkout.
fn check_pausable(campaign: &Campaign, note: Option<&str>) -> Result<Plan, Diagnostics> {
    let mut diagnostics = audit::check_sound(campaign);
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
