//! `advance`: leave the named stage, once, by the way that its gates choose.

use camino::Utf8Path;

use super::{CampaignFacts, Position, code, gates};
use crate::model::campaign::verdict::{Ruling, Verdict};
use crate::model::campaign::{
    Base, BeadId, BeadStatus, Campaign, Commit, Evidence, Operation, Record, Stamp,
};
use crate::model::digest::Digest;
use crate::model::manifest::{DONE, Gate, Stage};
use crate::model::policy::Policy;
use crate::model::problem::{Action, Code, Diagnostics, Next, Problem, Who};
use crate::model::session::SessionId;
use crate::rules::plan::{Plan, Step};
use crate::rules::{audit, moves};

pub struct Request<'a> {
    pub from: &'a str,
    pub session: Result<SessionId, Problem>,
    /// The text of `--verdict FILE`.
    pub verdict: Option<Result<String, Problem>>,
    pub retest: bool,
    pub root: &'a Utf8Path,
}

/// A move that every quick gate allows. Only [`Move::plan`] turns it into writes.
#[must_use]
pub struct Move<'a> {
    pub position: Position<'a>,
    operation: Operation,
    /// `None` is the end of the walk.
    pub to: Option<&'a Stage>,
    verdict: Option<Verdict>,
    pub warnings: Vec<Problem>,
}

/// Where a campaign's branch will start, and what there already is of it.
pub struct BranchSetup {
    pub base: Base,
    pub has_branch: bool,
    pub has_worktree: bool,
}

/// What may be cleared away once a campaign is done.
#[derive(Default)]
pub struct Leftovers {
    pub worktree: bool,
    /// The branch's tip, if the base holds it and nothing else needs it.
    pub merged_branch: Option<Commit>,
}

impl Leftovers {
    pub fn clear(self, id: &BeadId, mut plan: Plan) -> Plan {
        plan.steps.extend(self.worktree.then(|| Step::RemoveWorktree(id.clone())));
        plan.steps.extend(self.merged_branch.map(|tip| Step::DeleteBranch(id.clone(), tip)));
        plan
    }
}

/// Whether this very session has made this move already.
pub fn is_repeat(request: &Request<'_>, campaign: &Campaign) -> bool {
    let is_theirs = |record: &Record| {
        record.session.is_some() && record.session.as_ref() == request.session.as_ref().ok()
    };
    !campaign.is_at(request.from)
        && !campaign.is_withdrawn()
        && campaign.trail.exits(request.from).any(is_theirs)
        && audit::disagreements(campaign).is_empty()
}

pub fn decide<'a>(
    request: &Request<'_>,
    facts: &'a CampaignFacts,
    policy: &Policy,
) -> Result<Move<'a>, Diagnostics> {
    let mut diagnostics = Diagnostics::default();
    let session = diagnostics.check(request.session.clone());
    let position = facts
        .check_unfinished(&mut diagnostics)
        .and_then(|(_, position)| diagnostics.check(check_stage(position, request.from)));
    let chosen = position.and_then(|position| {
        diagnostics.refuse(session.and_then(|session| position.check_session(&session)));
        let verdict = read_verdict(request, &position, &mut diagnostics);
        let ruling = verdict.as_ref().map(|verdict| verdict.verdict);
        let (operation, to) = match (request.retest, ruling) {
            (true, _) => (Operation::Retest, Some(diagnostics.check(retest_stage(&position, facts))?)),
            (false, Some(Ruling::ChangesRequested)) => {
                (Operation::Rework, Some(diagnostics.check(rework_stage(&position))?))
            }
            (false, _) => (Operation::Advance, position.following()),
        };
        diagnostics.refuse(gates::earlier_approvals(facts, &position));
        // Going back is always safe, so only the way forward has gates.
        match operation {
            Operation::Advance => diagnostics.refuse(gates::blockers(facts, &position, policy)),
            _ => diagnostics.refuse(facts.code.clone().and_then(Result::err)),
        }
        Some(Move { position, operation, to, verdict, warnings: Vec::new() })
    });
    diagnostics.conclude(chosen).map(|(chosen, warnings)| Move { warnings, ..chosen })
}

/// The slow gates ran outside the lock. What they saw must still be there.
pub fn check_undisturbed(before: &CampaignFacts, after: &CampaignFacts) -> Option<Problem> {
    let code =
        |facts: &CampaignFacts| facts.snapshot().map(|code| (code.commit.clone(), code.edited.clone()));
    let artifacts =
        |facts: &CampaignFacts| facts.artifacts.iter().map(super::Artifact::digest).collect::<Vec<_>>();
    let changes = [
        (!before.campaign.bead.agrees_with(&after.campaign.bead), "the campaign"),
        (code(before) != code(after), "the code"),
        (artifacts(before) != artifacts(after), "an artifact"),
    ];
    let (_, what) = changes.into_iter().find(|(changed, _)| *changed)?;
    Some(Problem::new(
        Code::ChangedMeanwhile,
        format!("{what} changed while the gates ran, so their result no longer counts"),
        Next::REPEAT,
    ))
}

impl Move<'_> {
    pub fn target(&self) -> &str {
        self.to.map_or(DONE, |stage| &stage.name)
    }

    pub fn has_slow_gates(&self) -> bool {
        self.operation == Operation::Advance && self.position.stage.slow_gates().next().is_some()
    }

    pub fn needs_branch(&self) -> bool {
        self.position.base().is_none()
            && self.to.is_some_and(|stage| stage.worktree || self.position.in_worktree())
    }

    /// Everything that the record relies on is in place before the one write that moves the campaign.
    pub fn plan(
        self,
        facts: &CampaignFacts,
        stamp: &Stamp,
        evidence: Vec<Evidence>,
        opening: Option<BranchSetup>,
    ) -> Plan {
        let (campaign, id) = (self.position.campaign, self.position.id());
        let mut record =
            Record { to: self.target().to_owned(), evidence, ..campaign.record(self.operation, stamp) };
        record.commit = facts.snapshot().map(|code| code.commit.clone());
        record.digests.artifact = facts.artifact(&self.position.stage.name).and_then(super::Artifact::digest);

        let mut plan = Plan::on(campaign, self.warnings);
        if let Some(verdict) = &self.verdict {
            let (path, text) =
                (id.kept_verdict(verdict.visit), format!("{:#}\n", serde_json::json!(verdict)));
            record.digests.verdict = Some(Digest::of(&text));
            plan.rollback.push(Step::Discard(path.clone()));
            plan = plan.then(Step::Save(path, text));
        }
        if let Some(BranchSetup { base, has_branch, has_worktree }) = opening {
            if !has_worktree {
                plan.rollback.push(Step::RemoveWorktree(id.clone()));
                plan.rollback
                    .extend((!has_branch).then(|| Step::DeleteBranch(id.clone(), base.commit.clone())));
                plan = plan.then(Step::AddWorktree(id.clone(), base.commit.clone()));
            }
            record.base = Some(base);
        } else if self.to.is_some() {
            plan.steps.extend(rebuild(facts));
        }

        let change = self.position.append(record);
        plan.update(
            if self.to.is_none() { change.status(BeadStatus::Closed) } else { change },
            Step::ReadBead,
        )
    }
}

/// A worktree holds nothing that its branch does not, so one that is gone is simply made again.
pub fn rebuild(facts: &CampaignFacts) -> Option<Step> {
    facts
        .snapshot()
        .filter(|code| code.needs_worktree)
        .map(|code| Step::RebuildWorktree(facts.campaign.id().clone(), code.commit.clone()))
}

pub fn gates_were_skipped() -> Problem {
    let message = "the worktree is gone and a dry run does not rebuild it, so no verifier or hook was run";
    Problem::new(Code::CheckSkipped, message, Next { action: Action::RepeatInEarnest, who: Who::Agent })
}

fn check_stage<'a>(position: Position<'a>, from: &str) -> Result<Position<'a>, Problem> {
    if position.stage.name == from {
        return Ok(position);
    }
    let message = format!("expected {} to be at {from}, but it is at {}", position.id(), position.stage.name);
    Err(Problem::new(Code::StageMismatch, message, position.context(Who::Agent)))
}

fn read_verdict(
    request: &Request<'_>,
    position: &Position<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<Verdict> {
    let required = || gates::verdict_is_required(position, request.root);
    let text = match (&request.verdict, position.stage.has(&Gate::Verdict)) {
        (Some(text), true) => text.clone(),
        (None, true) if !request.retest => Err(required()),
        (None, _) => return None,
        (Some(_), false) => Err(Problem::new(
            Code::GateAbsent,
            format!("{} takes no verdict", position.stage.name),
            position.advance().by(Who::Agent),
        )),
    };
    let invalid = |fault: String| {
        Problem::new(
            Code::VerdictInvalid,
            format!("the verdict is not valid: {fault}"),
            Next::advice("Correct the verdict file, then run the same command again"),
        )
    };
    let parsed = Verdict::parse(&diagnostics.check(text)?)
        .map_err(|faults| faults.into_iter().map(invalid).collect::<Vec<_>>());
    let verdict = diagnostics.check(parsed)?;
    if verdict.visit != position.visit() {
        let message = format!(
            "expected a verdict for visit {}, found one for visit {}; review the work as it is now",
            position.visit(),
            verdict.visit
        );
        diagnostics.refuse([Problem::new(Code::VerdictStale, message, position.context(Who::Agent))]);
    }
    Some(verdict)
}

fn rework_stage<'a>(position: &Position<'a>) -> Result<&'a Stage, Problem> {
    let name = &position.stage.name;
    match position
        .stage
        .rework
        .as_ref()
        .and_then(|rework| position.earlier().iter().find(|stage| stage.name == rework.to))
    {
        Some(stage) if position.rounds_left() > 0 => Ok(stage),
        Some(_) => Err(rounds_are_exhausted(position)),
        None => {
            let fix =
                Next::advice("Have the findings dealt with in this stage, then give a verdict of `approved`");
            Err(Problem::new(
                Code::ChangesRequested,
                format!("the verdict requests changes, and {name} has no `rework` to send them to"),
                fix,
            ))
        }
    }
}

fn retest_stage<'a>(position: &Position<'a>, facts: &CampaignFacts) -> Result<&'a Stage, Problem> {
    // With nothing stale, this would be a round of rework that no person has allowed.
    let is_current = facts
        .snapshot()
        .is_some_and(|code| code::check_vouched_for(position, code, position.attestations()).is_none());
    match position.retest_stage() {
        Some(_) if is_current && position.stage.rework.is_some() && position.rounds_left() == 0 => {
            Err(rounds_are_exhausted(position))
        }
        Some(stage) => Ok(stage),
        None => {
            let message = format!(
                "--rework goes back to a stage that tests or reviews the code, and none comes before {}",
                position.stage.name
            );
            Err(Problem::new(Code::GateAbsent, message, position.context(Who::Agent)))
        }
    }
}

fn rounds_are_exhausted(position: &Position<'_>) -> Problem {
    let name = &position.stage.name;
    let message = format!("{name} has no round of rework left, so a person decides whether there is another");
    let fix = moves::on("approve", position.id()).flag("stage", name).arg("--extra-round");
    Problem::new(Code::ReworkExhausted, message, fix.by(Who::Person))
}
