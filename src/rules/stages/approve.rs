//! `approve`: a person vouches for an artifact as it stands, or allows one more round of rework.

use super::{CampaignFacts, Position, gates};
use crate::model::campaign::{Operation, Record, Stamp};
use crate::model::digest::Digest;
use crate::model::manifest::Gate;
use crate::model::policy::Policy;
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::model::session::Caller;
use crate::rules::moves;
use crate::rules::plan::{Plan, Step};
use crate::text::some_of;

pub struct Request<'a> {
    pub stage: &'a str,
    /// What the person was shown.
    pub digest: Option<&'a str>,
    pub extra_round: bool,
    pub caller: &'a Caller,
    pub stamp: Stamp,
}

pub struct Approval<'a> {
    pub plan: Plan,
    pub position: Position<'a>,
    /// Of the artifact. An extra round has none.
    pub digest: Option<Digest>,
}

pub fn plan<'a>(
    request: &Request<'_>,
    facts: &'a CampaignFacts,
    policy: &Policy,
) -> Result<Approval<'a>, Diagnostics> {
    let mut diagnostics = Diagnostics::default();
    diagnostics.check(request.caller.require_person("`approve`"));
    let checked = facts.check_unfinished(&mut diagnostics).and_then(|(_, position)| {
        // Only a person can register these, and one is here now.
        diagnostics.refuse(policy.gaps(position.walk.tools()));
        match request.extra_round {
            true => diagnostics.check(check_rounds(&position, request.stage)).map(|()| (position, None)),
            false => artifact_digest(request, facts, &position, &mut diagnostics)
                .map(|digest| (position, Some(digest))),
        }
    });
    let ((position, digest), warnings) = diagnostics.conclude(checked)?;

    // A round is granted only while none is left, so a retry never grants two.
    let (operation, is_granted) = match &digest {
        Some(digest) => (
            Operation::Approve,
            position
                .reached()
                .iter()
                .any(|stage| stage.name == request.stage && position.approval(stage) == Some(digest)),
        ),
        None => (Operation::ExtraRound, position.rounds_left() > 0),
    };
    let mut record =
        Record { stage: Some(request.stage.to_owned()), ..facts.campaign.record(operation, &request.stamp) };
    record.digests.artifact = digest.clone();
    let plan = Plan::on(&facts.campaign, warnings);
    Ok(Approval {
        plan: if is_granted { plan } else { plan.update(position.append(record), Step::ReadBead) },
        position,
        digest,
    })
}

fn artifact_digest(
    request: &Request<'_>,
    facts: &CampaignFacts,
    position: &Position<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<Digest> {
    let approvable = || position.reached().iter().filter(|stage| stage.has(&Gate::Approval));
    let Some(stage) = approvable().find(|stage| stage.name == request.stage) else {
        let is_ahead = position
            .walk
            .stages
            .iter()
            .any(|stage| stage.name == request.stage && stage.has(&Gate::Approval));
        let names = Some(some_of(approvable().map(|stage| &stage.name))).filter(|names| !names.is_empty());
        let message = format!(
            "expected a stage that {} has reached and that takes approval ({}), found {}",
            position.id(),
            names.as_deref().unwrap_or("there is none"),
            request.stage
        );
        diagnostics.refuse([Problem::new(
            if is_ahead { Code::StageMismatch } else { Code::GateAbsent },
            message,
            standing(position),
        )]);
        return None;
    };

    let artifact = facts.artifact(&stage.name)?;
    diagnostics.refuse(gates::check_complete(stage, artifact));
    let digest = artifact.digest()?;
    if let Some(shown) = request.digest.filter(|shown| !digest.is(shown)) {
        let command = moves::on("approve", position.id()).flag("stage", &stage.name).flag("digest", &digest);
        let fix = Next::advice(format!("Read {} again, then run: {command}", artifact.path)).by(Who::Person);
        diagnostics.refuse([Problem::new(
            Code::DigestMismatch,
            format!("the artifact is not what you were shown: expected {shown}, found {digest}"),
            fix,
        )]);
    }
    Some(digest)
}

fn check_rounds(position: &Position<'_>, stage: &str) -> Result<(), Problem> {
    let name = &position.stage.name;
    match position.stage.rework {
        _ if name != stage => Err(Problem::new(
            Code::StageMismatch,
            format!("expected {} to be at {stage}, but it is at {name}", position.id()),
            standing(position),
        )),
        None => Err(Problem::new(
            Code::GateAbsent,
            format!("{name} sends no work back, so it has no rounds"),
            standing(position),
        )),
        Some(_) => Ok(()),
    }
}

fn standing(position: &Position<'_>) -> Next {
    moves::on("status", position.id()).by(Who::Person)
}
