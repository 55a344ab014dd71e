//! A person's decisions, and an agent's question to them.

use super::report::{Approved, Decided};
use super::rules::people as rules;
use super::{advance, context};
use crate::entry::message;
use crate::model::campaign::Stamp;
use crate::model::id::BeadId;
use crate::model::policy::Policy;
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::model::request::{Approve, Message, Reject};
use crate::model::session::Caller;
use crate::rules::facts::CampaignFacts;
use crate::rules::moves;
use crate::rules::plan::Plan;
use crate::rules::position::Position;
use crate::workspace::observe::FoundWorktree;
use crate::workspace::{
    Applied, Observed, Outcome, Report, Workspace, Writer, deciding, forge, observe, stamp,
};

pub fn approve(workspace: &Workspace, request: &Approve) -> Outcome<Decided> {
    deciding(|| {
        let (writer, Observed { facts, policy, worktree }) = workspace.lock_and_observe(&request.campaign)?;
        let (plan, approved) = decide_approval(workspace, request, &facts, policy)?;
        let report = Report { summary: approved.summary.clone(), ..apply(writer, plan, worktree)? };
        Ok(report.with(Decided(Some(approved))))
    })
}

pub fn check_approval(workspace: &Workspace, request: &Approve) -> Result<(), Diagnostics> {
    let Observed { facts, policy, .. } = workspace.observe(&request.campaign)?;
    decide_approval(workspace, request, &facts, policy).map(drop)
}

fn decide_approval(
    workspace: &Workspace,
    request: &Approve,
    facts: &CampaignFacts,
    policy: &Policy,
) -> Result<(Plan, Approved), Diagnostics> {
    let unrecorded = facts.position().and_then(|at| context::unrecorded_verdict(&workspace.repo, &at));
    rules::approve(request, facts, policy, &stamp(None, policy), unrecorded.is_some())
}

pub fn reject(workspace: &Workspace, request: &Reject) -> Outcome<Decided> {
    let text = if request.from_request {
        request_feedback(workspace, request)?
    } else {
        message::read(workspace, &request.message)?
    };
    deciding(|| reject_once(workspace, request, &text))
}

fn reject_once(workspace: &Workspace, request: &Reject, text: &str) -> Outcome<Decided> {
    let (repo, id) = (&workspace.repo, &request.campaign);
    let (mut writer, Observed { mut facts, worktree, policy }) = workspace.lock_and_observe(id)?;
    // Work that is done and not merged stands at the end of its walk, with its artifacts and its branch.
    if let Some(end) = facts.last_position().filter(|_| facts.unmerged.is_some()) {
        (facts.artifacts, facts.branch) = observe::artifacts_and_branch(repo, policy, &end, &worktree);
    }
    if let Some(named) = &request.merge
        && !repo.git().has_commit(named)?
    {
        let message = format!("this clone has no commit {}", named.short());
        return Err(Problem::new(Code::Usage, message, Next::advice("Fetch it").then_repeat()).into());
    }
    let Applied { campaign, mut report, .. } =
        writer.apply(rules::reject(request, text, &facts, &stamp(None, policy))?)?;
    drop(writer);

    if let Some(position) = campaign.as_ref().and_then(|campaign| Position::present(campaign, &facts.walk)) {
        let stage = position.stage;
        report.warnings.extend(advance::arrive(workspace, policy, &facts.campaign, &position));
        report.summary =
            format!("Campaign {id} is back at {}, and the next session gets your words.", stage.name);
        report.next =
            Some(position.context(if stage.fresh_session { Who::FreshSession } else { Who::Agent }));
    }
    Ok(report.with(Decided(None)))
}

pub fn ask(workspace: &Workspace, caller: &Caller, id: &BeadId, message: &Message) -> Outcome<Decided> {
    let question = message::read(workspace, message)?;
    let mut is_open = true;
    let report =
        record(workspace, id, "waits for a person's answer. This session stops here", |facts, stamp| {
            let plan =
                rules::ask(facts, &question, &Stamp { session: caller.session(None).ok(), ..stamp }, None)?;
            is_open = !plan.steps.is_empty() || !facts.campaign.trail.open_questions().is_empty();
            Ok(plan)
        })?;
    if !is_open {
        let summary = format!("Campaign {id} has had its answer to that question, and `context` gives it.");
        return Ok(Report { summary, next: Some(moves::context(id)), ..report });
    }
    Ok(Report { next: Some(moves::answer(id)), ..report })
}

pub fn answer(workspace: &Workspace, id: &BeadId, message: &Message) -> Outcome<Decided> {
    let answer = message::read(workspace, message)?;
    record(workspace, id, "has its answer", |facts, stamp| rules::answer(facts, &answer, &stamp))
}

pub fn pause(workspace: &Workspace, id: &BeadId) -> Outcome<Decided> {
    let report = record(workspace, id, "is paused", |facts, stamp| rules::pause(&facts.campaign, &stamp))?;
    Ok(Report { next: Some(moves::resume(id)), ..report })
}

pub fn resume(workspace: &Workspace, id: &BeadId, message: &Message) -> Outcome<Decided> {
    let note = message.is_given().then(|| message::read(workspace, message)).transpose()?;
    record(workspace, id, "goes on", |facts, stamp| rules::resume(facts, note.as_deref(), &stamp))
}

/// Applies what `decide` plans. `outcome` follows the campaign's id in the report.
fn record(
    workspace: &Workspace,
    id: &BeadId,
    outcome: &str,
    mut decide: impl FnMut(&CampaignFacts, Stamp) -> Result<Plan, Diagnostics>,
) -> Outcome<Decided> {
    let report = deciding(|| {
        let (writer, Observed { facts, policy, worktree }) = workspace.lock_and_observe(id)?;
        apply(writer, decide(&facts, stamp(None, policy))?, worktree)
    })?;
    Ok(Report { summary: format!("Campaign {id} {outcome}."), ..report }.with(Decided(None)))
}

/// Applies `plan`, and reports the move that comes next. The write stands even if that cannot be found.
fn apply(mut writer: Writer<'_>, plan: Plan, worktree: FoundWorktree) -> Outcome {
    let (workspace, Applied { campaign, report, .. }) = (writer.workspace, writer.apply(plan)?);
    drop(writer);
    let observed = campaign.and_then(|campaign| workspace.observe_decided(campaign, worktree).ok());
    Ok(Report { next: observed.and_then(|it| it.assess().next.next(&it.facts.campaign)), ..report })
}

/// The person's own words, if any, then the request's comments and failing checks. Takes no lock.
fn request_feedback(workspace: &Workspace, request: &Reject) -> Result<String, Problem> {
    let own = request.message.is_given().then(|| message::read(workspace, &request.message)).transpose()?;
    let (campaign, policy) = workspace.with_policy(|| workspace.campaign(&request.campaign))?;
    let missing = |found: String| {
        let fix =
            Next::advice("Run the same command with -m TEXT in place of --from-request").by(Who::Person);
        Problem::new(Code::FeedbackMissing, format!("expected feedback on a request, but {found}"), fix)
    };
    let delivery = campaign.trail.last_delivery().map(|last| last.delivery);
    let (forge, url) = delivery
        .and_then(|it| it.mode.forge().zip(it.url.as_deref()))
        .ok_or_else(|| missing(format!("{} has opened none", campaign.id())))?;
    let feedback = forge::request_feedback(&workspace.repo, forge, policy.remote(), url)?;
    if feedback.trim().is_empty() {
        return Err(missing(format!("{url} has no unresolved comment and no failing check")));
    }
    Ok(own.into_iter().chain([feedback]).collect::<Vec<_>>().join("\n\n"))
}
