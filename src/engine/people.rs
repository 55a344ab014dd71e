//! A person's decisions, and an agent's question to them.

use super::observe::{self, Observed};
use super::workspace::stamp;
use super::{Details, Outcome, Report, Workspace, external_gates, message};
use crate::model::campaign::Stamp;
use crate::model::id::BeadId;
use crate::model::problem::{Diagnostics, Who};
use crate::model::request::{Approve, Message, Reject};
use crate::model::session::Caller;
use crate::rules::assessment::assess;
use crate::rules::facts::CampaignFacts;
use crate::rules::moves;
use crate::rules::people::approve::{self, Approved};
use crate::rules::people::reject::{self, Rejection};
use crate::rules::people::{pause, questions};
use crate::rules::plan::Plan;
use crate::rules::position::Position;
use crate::rules::stages::advance::rebuild;

pub fn approve(workspace: &Workspace, request: &Approve) -> Outcome {
    let mut writer = workspace.campaign_writer(&request.campaign)?;
    let Observed { mut facts, policy, .. } = workspace.observe(&request.campaign)?;
    let Approved { plan, stage, artifact } = approve::plan(request, &facts, policy, &stamp(None, policy))?;
    let summary = match artifact {
        Some(artifact) => {
            let path = artifact.path.strip_prefix(&workspace.repo.root).unwrap_or(&artifact.path);
            format!("{path} is approved as it stands.")
        }
        None => format!("{} may send the work back again.", stage.name),
    };
    let details =
        Details::Approved { approved: stage.name.clone(), digest: artifact.and_then(|it| it.digest.clone()) };
    let applied = writer.apply(plan)?;

    facts.campaign = applied.campaign.unwrap_or(facts.campaign);
    observe::texts(&workspace.repo, &mut facts);
    let next = assess(&facts, policy).next.next(&facts.campaign);
    Ok(Report { summary, details: Some(details), next, ..applied.report })
}

pub fn check_approval(workspace: &Workspace, request: &Approve) -> Result<(), Diagnostics> {
    let Observed { facts, policy, .. } = workspace.observe(&request.campaign)?;
    approve::plan(request, &facts, policy, &Stamp::default()).map(drop)
}

pub fn reject(workspace: &Workspace, request: &Reject) -> Outcome {
    let (repo, id) = (&workspace.repo, &request.campaign);
    let text = if request.from_request {
        message::request_feedback(workspace, request)?
    } else {
        message::read(workspace, &request.message)?
    };
    let mut writer = workspace.campaign_writer(id)?;
    let Observed { mut facts, worktree, policy } = workspace.observe(id)?;

    // Reopening finished work needs its branch. In other cases the next session deals with a bad branch.
    let mut rebuilding = Ok(rebuild(&facts));
    if let (Some(_), Ok(walk)) = (&facts.unmerged, &facts.walk)
        && let Some(position) = Position::at_the_end(&facts.campaign, walk)
    {
        (facts.artifacts, facts.branch) = observe::at(repo, policy, &position, &worktree);
        rebuilding = facts.branch.clone().transpose().map(|_| rebuild(&facts));
    }
    let merge = request.merge.as_ref().map(|named| repo.git().require_commit(named)).transpose()?;
    let rejection = Rejection { text: &text, to: request.to.as_deref(), merge };
    let applied = writer.apply(reject::plan(&rejection, &facts, &stamp(None, policy), rebuilding)?)?;
    drop(writer);

    let (mut report, campaign) = (applied.report, applied.campaign.unwrap_or(facts.campaign));
    if let Some(position) = facts.walk.as_ref().ok().and_then(|walk| Position::of(&campaign, walk).ok()?) {
        if position.in_worktree() && !workspace.dry_run {
            report.warnings.extend(external_gates::prepare_worktree(repo, policy, id));
        }
        if report.changed == Some(true) && !workspace.dry_run {
            report.warnings.extend(external_gates::notify(workspace, policy, &campaign));
        }
        report.summary = format!(
            "Campaign {id} is back at {}, and the next session gets your words.",
            position.stage.name
        );
        report.next =
            Some(position.context(if position.stage.fresh_session { Who::FreshSession } else { Who::Agent }));
    }
    Ok(report)
}

pub fn ask(workspace: &Workspace, caller: &Caller, id: &BeadId, message: &Message) -> Outcome {
    let question = message::read(workspace, message)?;
    let mut is_open = true;
    let report =
        record(workspace, id, "waits for a person's answer. This session stops here", |facts, stamp| {
            let plan =
                questions::ask(facts, &question, &Stamp { session: caller.session(None).ok(), ..stamp })?;
            is_open = !plan.steps.is_empty() || !facts.campaign.trail.open_questions().is_empty();
            Ok(plan)
        })?;
    if !is_open {
        let summary = format!("Campaign {id} has had its answer to that question, and `context` gives it.");
        return Ok(Report { summary, next: Some(moves::context(id)), ..report });
    }
    Ok(Report { next: Some(moves::answer(id)), ..report })
}

pub fn answer(workspace: &Workspace, id: &BeadId, message: &Message) -> Outcome {
    let answer = message::read(workspace, message)?;
    record(workspace, id, "has its answer", |facts, stamp| questions::answer(facts, &answer, &stamp))
}

pub fn pause(workspace: &Workspace, id: &BeadId) -> Outcome {
    let report = record(workspace, id, "is paused", |facts, stamp| pause::pause(&facts.campaign, &stamp))?;
    Ok(Report { next: Some(moves::resume(id)), ..report })
}

pub fn resume(workspace: &Workspace, id: &BeadId, message: &Message) -> Outcome {
    let note = message.is_given().then(|| message::read(workspace, message)).transpose()?;
    record(workspace, id, "goes on", |facts, stamp| pause::resume(&facts.campaign, note.as_deref(), &stamp))
}

/// Applies what `decide` plans. `outcome` follows the campaign's id in the report.
fn record(
    workspace: &Workspace,
    id: &BeadId,
    outcome: &str,
    decide: impl FnOnce(&CampaignFacts, Stamp) -> Result<Plan, Diagnostics>,
) -> Outcome {
    let mut writer = workspace.campaign_writer(id)?;
    let Observed { mut facts, policy, .. } = workspace.observe(id)?;
    let applied = writer.apply(decide(&facts, stamp(None, policy))?)?;
    facts.campaign = applied.campaign.unwrap_or(facts.campaign);
    observe::texts(&workspace.repo, &mut facts);
    let next = assess(&facts, policy).next.next(&facts.campaign);
    Ok(Report { summary: format!("Campaign {id} {outcome}."), next, ..applied.report })
}
