//! What a person decides, and an agent's question to them. Each is one audit record.

use crate::git::Commit;
use crate::model::campaign::{BeadStatus, Campaign, Event, Record, Stamp, Text};
use crate::model::digest::Digest;
use crate::model::policy::Policy;
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::model::request::{Approve, Request};
use crate::model::walk::{Gate, Stage};
use crate::rules::assessment::Phase;
use crate::rules::concerns::Concerns;
use crate::rules::facts::{Artifact, CampaignFacts};
use crate::rules::plan::{Plan, Step};
use crate::rules::position::{Approval, Position};
use crate::rules::sharing::{Claiming, Share};
use crate::rules::{audit, campaigns, clones, gates, moves, preconditions};
use crate::text::some_of;

pub struct Approved<'a> {
    pub plan: Plan,
    pub stage: &'a Stage,
    pub subject: Subject<'a>,
}

/// What a person approves.
pub enum Subject<'a> {
    Artifact(&'a Artifact),
    Concerns(Concerns),
    /// The code, along with its concerns.
    AsIs(Concerns),
    ExtraRound,
}

pub fn approve<'a>(
    request: &Approve,
    facts: &'a CampaignFacts,
    policy: &Policy,
    stamp: &Stamp,
    has_unrecorded_verdict: bool,
) -> Result<Approved<'a>, Diagnostics> {
    if request.as_is {
        return approve_as_is(facts, stamp, has_unrecorded_verdict);
    }
    let awaits_artifact = facts.position().is_some_and(|at| facts.awaiting_approval(&at).is_some());
    if request.stage.is_none() && !request.extra_round && !awaits_artifact && !facts.concerns().is_empty() {
        return approve_concerns(request, facts, stamp);
    }
    let mut diagnostics = Diagnostics::default();
    let checked = preconditions::require_running(facts, &mut diagnostics).and_then(|position| {
        // Only a person can register missing commands, so tell them now.
        diagnostics.add_problems(policy.gaps(position.walk.commands()));
        if request.extra_round {
            return diagnostics
                .check(check_rounds(&position, request))
                .map(|()| (position, position.stage, None));
        }
        let stage = diagnostics.check(stage_to_approve(request, facts, &position))?;
        let artifact = facts.artifact(&stage.name)?;
        diagnostics.add_problems(if stage == position.stage {
            gates::check_artifact(facts, &position)
        } else {
            gates::check_complete(position.id(), stage, artifact)
        });
        diagnostics.add_problems(check_shown(request, artifact, artifact.digest.as_ref()?));
        Some((position, stage, Some(artifact)))
    });
    let ((position, stage, artifact), warnings) = diagnostics.conclude(checked)?;

    let mut plan = Plan::on(&facts.campaign, warnings);
    let digest = artifact.and_then(|artifact| artifact.digest.as_ref());
    let (event, is_given) = match digest {
        Some(digest) => (
            Event::Approve { stage: stage.name.clone() },
            position.approval(stage) == Approval::Given(digest),
        ),
        // A round is granted only while none is left, so a retry never grants two.
        None => (Event::ExtraRound { stage: stage.name.clone() }, position.rounds_left() > 0),
    };
    if !is_given {
        let mut record = facts.campaign.record(event, stamp);
        record.digests.artifact = digest.cloned();
        plan = artifact
            .into_iter()
            .fold(plan, Plan::keep_artifact)
            .update(position.append(record), Step::ReadBead);
    }
    Ok(Approved { plan, stage, subject: artifact.map_or(Subject::ExtraRound, Subject::Artifact) })
}

fn approve_as_is<'a>(
    facts: &'a CampaignFacts,
    stamp: &Stamp,
    has_unrecorded_verdict: bool,
) -> Result<Approved<'a>, Diagnostics> {
    let (mut diagnostics, campaign, concerns) = (Diagnostics::default(), &facts.campaign, facts.concerns());
    let position = preconditions::require_unmerged(facts, &mut diagnostics);
    let (objection, is_given) =
        (facts.objection(), campaign.trail.latest_first().any(|it| matches!(it.event, Event::AsIs(_))));
    if position.is_some() && objection.is_none() && concerns.is_empty() && !is_given {
        let message = format!("{} has no work that a reviewer, a task or a concern holds up", facts.id());
        diagnostics.add_problems([Problem::new(
            Code::GateAbsent,
            message,
            moves::status_of(facts.id()).by(Who::Person),
        )]);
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
        plan = plan.update(position.append_after(records.first(), last), Step::ReadBead);
    }
    Ok(Approved { plan, stage: position.stage, subject: Subject::AsIs(concerns) })
}

fn approve_concerns<'a>(
    request: &Approve,
    facts: &'a CampaignFacts,
    stamp: &Stamp,
) -> Result<Approved<'a>, Diagnostics> {
    let (mut diagnostics, concerns) = (Diagnostics::default(), facts.concerns());
    let position = preconditions::require_unmerged(facts, &mut diagnostics);
    if request.digest.as_ref().is_some_and(|shown| !concerns.digest().is(shown)) {
        let look_again = moves::status_of(facts.id()).by(Who::Person);
        diagnostics.add_problems([Problem::new(
            Code::DigestMismatch,
            "the concerns are not those that you were shown",
            look_again,
        )]);
    }
    let (position, warnings) = diagnostics.conclude(position)?;
    let mut plan = Plan::on(&facts.campaign, warnings);
    if let Some(event) = concerns.approval() {
        plan = plan.update(position.append(facts.campaign.record(event, stamp)), Step::ReadBead);
    }
    Ok(Approved { plan, stage: position.stage, subject: Subject::Concerns(concerns) })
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
        Problem::new(
            if is_ahead { Code::StageMismatch } else { Code::GateAbsent },
            message,
            see_status(position),
        )
    })
}

fn check_shown(request: &Approve, artifact: &Artifact, digest: &Digest) -> Option<Problem> {
    let shown = request.digest.as_ref().filter(|shown| !digest.is(shown))?;
    let message = format!("the artifact is not what you were shown: expected {shown}, found {digest}");
    let again = Request::Approve(Approve::artifact(&request.campaign, &artifact.stage, digest));
    let fix = Next::advice(format!("Read {} again", artifact.path)).then(again);
    Some(Problem::new(Code::DigestMismatch, message, fix.by(Who::Person)))
}

fn check_rounds(position: &Position<'_>, request: &Approve) -> Result<(), Problem> {
    let name = &position.stage.name;
    let (code, message) = match &request.stage {
        Some(stage) if stage != name => {
            (Code::StageMismatch, format!("expected {} to be at {stage}, but it is at {name}", position.id()))
        }
        _ if position.stage.rework.is_none() => {
            (Code::GateAbsent, format!("{name} sends no work back, so it has no rounds"))
        }
        _ => return Ok(()),
    };
    Err(Problem::new(code, message, see_status(position)))
}

fn see_status(position: &Position<'_>) -> Next {
    moves::status_of(position.id()).by(Who::Person)
}

pub struct Rejection<'a> {
    pub text: &'a str,
    /// The stage to go back to, if the person named one.
    pub to: Option<&'a str>,
    pub merge: Option<Commit>,
}

/// `worktree` is the step that recreates a missing worktree.
pub fn reject(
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
    // `show` compares the next version with this one.
    let plan = facts.artifact(&target.name).into_iter().fold(plan, Plan::keep_artifact);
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
    Ok(plan.keep_text(Some(question)).update(change, Step::ReadBead))
}

/// One answer serves every open question.
pub fn answer(facts: &CampaignFacts, answer: &str, stamp: &Stamp) -> Result<Plan, Diagnostics> {
    let (position, plan) = begin(facts)?;
    let (trail, event) = (position.trail(), Event::Answer { text: Text::new(answer) });
    if !trail.open_questions().is_empty() || trail.stop().is_some() {
        let change = position.append(facts.campaign.record(event, stamp));
        return Ok(plan.keep_text(Some(answer)).update(change, Step::ReadBead));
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
    Ok(plan.update(change.status(BeadStatus::Deferred), Step::ReadBead))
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
    Ok(plan.keep_text(note).update(change, Step::ReadBead))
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
