//! `approve`: a person vouches for an artifact as it stands, or allows one more round of rework.

use crate::model::campaign::{Event, Stamp};
use crate::model::digest::Digest;
use crate::model::policy::Policy;
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::model::request::{Approve, Request};
use crate::model::walk::{Gate, Stage};
use crate::rules::facts::{Artifact, CampaignFacts};
use crate::rules::plan::{Plan, Step};
use crate::rules::position::{Approval, Position};
use crate::rules::stages::gates;
use crate::rules::{moves, preconditions};
use crate::text::some_of;

pub struct Approved<'a> {
    pub plan: Plan,
    pub stage: &'a Stage,
    /// `None` when an extra round is approved.
    pub artifact: Option<&'a Artifact>,
}

pub fn plan<'a>(
    request: &Approve,
    facts: &'a CampaignFacts,
    policy: &Policy,
    stamp: &Stamp,
) -> Result<Approved<'a>, Diagnostics> {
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
    Ok(Approved { plan, stage, artifact })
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
