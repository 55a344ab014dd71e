//! The rules of `advance`: whether a campaign may leave the named stage, and for which stage.

use crate::git::Commit;
use crate::model::campaign::{BeadStatus, Departure, Event, Record, Ruling, Stamp, Verdict};
use crate::model::digest::Digest;
use crate::model::manifest::DONE;
use crate::model::policy::{CommandKind, Policy};
use crate::model::problem::{Action, Code, Diagnostics, Next, Problem, Who};
use crate::model::request::{Advance, Approve, Request};
use crate::model::session::SessionId;
use crate::model::walk::{Gate, Stage};
use crate::rules::branch::Merges;
use crate::rules::facts::CampaignFacts;
use crate::rules::plan::{Plan, Step};
use crate::rules::position::Position;
use crate::rules::worktree::BranchSetup;
use crate::rules::{branch, campaigns, gates, preconditions};

/// A request to advance, with its session resolved and its verdict file read.
pub struct Input<'a> {
    pub request: &'a Advance,
    /// `None` for a person.
    pub session: Result<Option<SessionId>, Problem>,
    /// Why the session cannot be shown to have begun with an empty context.
    pub not_fresh: Option<Problem>,
    /// The text of `--verdict FILE`.
    pub verdict: Option<Result<String, Problem>>,
    /// The record that ends `run`'s open attempt.
    pub attempt_end: Option<&'a Record>,
    /// Once the slow gates have passed a commit, a file that a hook left beside it blocks nothing.
    pub has_passed_gates: bool,
}

impl Input<'_> {
    pub fn session(&self) -> Option<&SessionId> {
        self.session.as_ref().ok()?.as_ref()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Forward,
    ChangesRequested,
    Retest,
}

/// A move that every quick gate allows. Only [`Move::plan`] turns it into writes.
#[must_use]
pub struct Move<'a> {
    pub position: Position<'a>,
    direction: Direction,
    /// `None` is the end of the walk.
    pub to: Option<&'a Stage>,
    pub verdict: Option<Verdict>,
    /// What the record will say. The gates add their evidence, and what they find.
    pub departure: Departure,
    pub warnings: Vec<Problem>,
}

/// The facts that are gathered after the move is chosen.
#[derive(Default)]
pub struct MoveDetails {
    pub branch_setup: Option<BranchSetup>,
    /// What takes the place of the branch's commits, if the work is to be shared.
    pub snapshot: Option<Commit>,
    /// The present content of the kept verdict's file, for a rollback.
    pub kept_verdict: Option<String>,
    pub has_reply_file: bool,
}

/// Whether this session has already made this same move.
pub fn is_repeat(input: &Input<'_>, facts: &CampaignFacts) -> bool {
    let (campaign, Advance { from, retest, .. }) = (&facts.campaign, input.request);
    let verdict = match &input.verdict {
        Some(text) => match text.as_deref().map(Verdict::parse) {
            Ok(Ok(verdict)) => Some(Digest::of(&verdict.as_kept())),
            _ => return false,
        },
        None => None,
    };
    let is_the_same = |record: &Record| {
        input.session.as_ref() == Ok(&record.session)
            && *retest == matches!(record.event, Event::Retest(_))
            && verdict == record.digests.verdict
    };
    !campaign.is_at(from)
        && !campaign.is_withdrawn()
        && campaign.trail.exits(from).any(is_the_same)
        && facts.damage.agrees_with_trail
        && (campaign.is_done() || facts.position().is_some())
}

/// `merge` is a commit of the base that the branch lacks, for `--rework` at a stage that delivers.
pub fn decide<'a>(
    input: &Input<'_>,
    facts: &'a CampaignFacts,
    policy: &Policy,
    merge: Option<Commit>,
) -> Result<Move<'a>, Diagnostics> {
    let mut diagnostics = Diagnostics::default();
    let session = diagnostics.check(input.session.clone()).flatten();
    let Some(position) = preconditions::require_running(facts, &mut diagnostics) else {
        return Err(diagnostics);
    };
    if position.stage.name != input.request.from {
        diagnostics.add_problems([campaigns::not_at(
            &facts.campaign,
            &input.request.from,
            position.context(Who::Agent),
        )]);
        return Err(diagnostics);
    }
    let not_fresh = if position.stage.fresh_session { input.not_fresh.clone() } else { None };
    diagnostics.add_problems(session.and_then(|session| position.check_session(&session)).or(not_fresh));
    diagnostics.add_problems(campaigns::check_no_question(facts));
    let verdict = read_verdict(input, facts, &position, &mut diagnostics);
    let (direction, to) = if input.request.retest {
        (Direction::Retest, retest_stage(&position, facts, merge.is_some()).map(Some))
    } else if verdict.as_ref().is_some_and(|verdict| verdict.verdict == Ruling::ChangesRequested) {
        (Direction::ChangesRequested, rework_stage(&position).map(Some))
    } else {
        (Direction::Forward, Ok(position.following()))
    };
    let Some(to) = diagnostics.check(to) else { return Err(diagnostics) };

    diagnostics.add_problems(gates::earlier_approvals(facts, &position));
    // Going back is always safe, so only the way forward has gates.
    if direction == Direction::Forward {
        let is_excused = |it: &Problem| input.has_passed_gates && it.code == Code::UncommittedChanges;
        diagnostics
            .add_problems(gates::blockers(facts, &position, policy).into_iter().filter(|it| !is_excused(it)));
    } else {
        diagnostics.add_problems(facts.branch.clone().and_then(Result::err));
    }
    let departure = Departure { merge, ..Departure::default() };
    Ok(Move { position, direction, to, verdict, departure, warnings: diagnostics.into_warnings()? })
}

/// The slow gates ran without the lock, so check that nothing changed meanwhile.
pub fn check_undisturbed(before: &CampaignFacts, after: &CampaignFacts) -> Result<(), Problem> {
    let code =
        |facts: &CampaignFacts| facts.readable_branch().map(|it| (it.commit.clone(), it.edited.clone()));
    let artifacts =
        |facts: &CampaignFacts| facts.artifacts.iter().map(|it| it.digest.clone()).collect::<Vec<_>>();
    let what = if !before.campaign.bead.agrees_with(&after.campaign.bead) {
        "the campaign"
    } else if code(before) != code(after) {
        "the code"
    } else if artifacts(before) != artifacts(after) {
        "an artifact"
    } else {
        return Ok(());
    };
    let message = format!("{what} changed while the gates ran, so their result no longer counts");
    Err(Problem::new(Code::ChangedMeanwhile, message, Next::REPEAT))
}

impl Move<'_> {
    pub fn target(&self) -> &str {
        self.to.map_or(DONE, |stage| &stage.name)
    }

    pub fn is_forward(&self) -> bool {
        self.direction == Direction::Forward
    }

    /// A hook runs in the worktree. A verifier has a checkout of its own.
    pub fn needs_worktree(&self) -> bool {
        self.position.stage.slow_gates().any(|(kind, _)| kind == CommandKind::Hook)
    }

    pub fn needs_branch(&self) -> bool {
        self.to.is_some_and(|stage| self.position.branches_at(stage))
    }

    /// Everything that the record relies on is in place before the one write that moves the campaign.
    pub fn plan(self, input: &Input<'_>, facts: &CampaignFacts, stamp: &Stamp, details: MoveDetails) -> Plan {
        let (campaign, id) = (self.position.campaign, self.position.id());
        let to = self.target().to_owned();
        let departure = Departure {
            base: details.branch_setup.as_ref().map(|setup| setup.base.clone()),
            commit: details.snapshot.clone().or(facts.readable_branch().map(|branch| branch.commit.clone())),
            ..self.departure
        };
        let event = match self.direction {
            Direction::Forward => Event::Advance(departure),
            Direction::ChangesRequested => Event::ChangesRequested(departure),
            Direction::Retest => Event::Retest(departure),
        };
        let mut record = Record { to, ..campaign.record(event, stamp) };
        let mut plan = Plan::on(campaign, self.warnings);
        if let Some(artifact) = facts.artifact(&self.position.stage.name) {
            record.digests.artifact.clone_from(&artifact.digest);
            plan = plan.keep_artifact(artifact);
        }
        if let Some(verdict) = &self.verdict {
            let (path, text) = (id.kept_verdict(verdict.visit), verdict.as_kept());
            let digest = record.digests.verdict.insert(Digest::of(&text));
            plan.rollback.push(match details.kept_verdict {
                Some(earlier) => Step::Save(path.clone(), earlier),
                None => Step::Discard(path.clone()),
            });
            plan = plan.keep(digest, &text).then(Step::Save(path, text));
        }
        if self.direction == Direction::ChangesRequested {
            let reply = id.reply_file();
            plan.rollback.extend(facts.reply().map(|text| Step::Save(reply.clone(), text.to_owned())));
            plan.steps.extend(details.has_reply_file.then_some(Step::Discard(reply)));
        }
        match details.branch_setup {
            Some(BranchSetup { base, has_branch, has_worktree: false }) => {
                plan.rollback.push(Step::RemoveWorktree(id.clone()));
                plan.rollback
                    .extend((!has_branch).then(|| Step::DeleteBranch(id.clone(), base.commit.clone())));
                plan = plan.then(Step::AddWorktree(id.clone(), base.commit));
            }
            None if self.to.is_some() => plan.steps.extend(rebuild(facts)),
            _ => {}
        }

        if let Some((snapshot, branch)) = details.snapshot.zip(facts.readable_branch()) {
            plan = plan.share_work(id, &branch.commit, snapshot);
        }
        let change = self.position.append_after(input.attempt_end, record);
        plan.update(if self.to.is_none() { change.status(BeadStatus::Closed) } else { change })
    }
}

/// The step that recreates a missing worktree from its branch.
pub fn rebuild(facts: &CampaignFacts) -> Option<Step> {
    let branch = facts.readable_branch().filter(|branch| branch.needs_worktree)?;
    Some(Step::RebuildWorktree(facts.id().clone(), branch.commit.clone()))
}

pub fn gates_were_skipped() -> Problem {
    let message = "the worktree is gone and a dry run does not rebuild it, so no verifier or hook was run";
    Problem::new(Code::CheckSkipped, message, Next { action: Action::RepeatWithoutDryRun, who: Who::Agent })
}

fn read_verdict(
    input: &Input<'_>,
    facts: &CampaignFacts,
    position: &Position<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<Verdict> {
    let text = match (&input.verdict, position.stage.has(&Gate::Verdict)) {
        _ if facts.is_overruled() => return None,
        (Some(text), true) => text.clone(),
        (None, true) if !input.request.retest => Err(gates::verdict_is_required(facts, position)),
        (None, _) => return None,
        (Some(_), false) => Err(Problem::new(
            Code::GateAbsent,
            format!("{} takes no verdict", position.stage.name),
            Request::Advance(position.advance()).by(Who::Agent),
        )),
    };
    let invalid = |fault: String| {
        let fix = Next::advice("Correct the verdict file").then_repeat();
        Problem::new(Code::VerdictInvalid, format!("the verdict is not valid: {fault}"), fix)
    };
    let parsed = Verdict::parse(&diagnostics.check(text)?);
    let verdict =
        diagnostics.check(parsed.map_err(|faults| Vec::from_iter(faults.into_iter().map(invalid))))?;
    if verdict.visit != position.visit() {
        let message = format!(
            "expected a verdict for visit {}, found one for visit {}; review the work as it is now",
            position.visit(),
            verdict.visit
        );
        diagnostics.add_problems([Problem::new(Code::VerdictStale, message, position.context(Who::Agent))]);
    }
    Some(verdict)
}

fn rework_stage<'a>(position: &Position<'a>) -> Result<&'a Stage, Problem> {
    let target = position.stage.rework.as_ref().map(|rework| &rework.to);
    match position.earlier().iter().find(|stage| Some(&stage.name) == target) {
        Some(stage) if position.rounds_left() > 0 => Ok(stage),
        Some(_) => Err(rounds_are_exhausted(position)),
        None => {
            let name = &position.stage.name;
            let message = format!("the verdict requests changes, and {name} has no `rework` to send them to");
            let fix =
                Next::advice("Have the findings dealt with in this stage, then give a verdict of `approved`");
            Err(Problem::new(Code::ChangesRequested, message, fix))
        }
    }
}

fn retest_stage<'a>(
    position: &Position<'a>,
    facts: &CampaignFacts,
    must_merge: bool,
) -> Result<&'a Stage, Problem> {
    if must_merge && let Some(stage) = position.code_stage() {
        return Ok(stage);
    }
    // If no evidence is stale, `--rework` must not get around the limit on rounds.
    let is_current = facts
        .readable_branch()
        .is_some_and(|it| branch::check_attestations(position, it, Merges::Refused).is_none());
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
    let fix = Request::Approve(Approve::extra_round(position.id(), name));
    Problem::new(Code::ReworkExhausted, message, fix.by(Who::Person))
}
