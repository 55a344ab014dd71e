//! A person's decisions, and an agent's question to them.

use super::observe::{self, Observed};
use super::workspace::stamp;
use super::{Details, Outcome, Report, Workspace, external_gates};
use crate::io::repo::files;
use crate::model::campaign::Stamp;
use crate::model::id::BeadId;
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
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
use crate::text::BOM;

const MAX_TEXT_BYTES: u64 = 64 * 1024;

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
        request_feedback(workspace, request)?
    } else {
        read_message(workspace, &request.message)?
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
    let rejection = Rejection { text: &text, to: request.to.as_deref() };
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
    let question = read_message(workspace, message)?;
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
    let answer = read_message(workspace, message)?;
    record(workspace, id, "has its answer", |facts, stamp| questions::answer(facts, &answer, &stamp))
}

pub fn pause(workspace: &Workspace, id: &BeadId) -> Outcome {
    let report = record(workspace, id, "is paused", |facts, stamp| pause::pause(&facts.campaign, &stamp))?;
    Ok(Report { next: Some(moves::resume(id)), ..report })
}

pub fn resume(workspace: &Workspace, id: &BeadId, message: &Message) -> Outcome {
    let note = message.is_given().then(|| read_message(workspace, message)).transpose()?;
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
    let next = assess(&facts, policy).next.next(&facts.campaign);
    Ok(Report { summary: format!("Campaign {id} {outcome}."), next, ..applied.report })
}

/// The `-m` paragraphs and then the `-F` file, joined and trimmed.
pub fn read_message(workspace: &Workspace, message: &Message) -> Result<String, Problem> {
    let invalid = |found: String| {
        let fix = "Run the same command with -m TEXT, or with -F FILE. Point at a file for anything longer";
        Problem::new(
            Code::TextInvalid,
            format!("expected a text of 1 to {MAX_TEXT_BYTES} bytes, found {found}"),
            Next::advice(fix),
        )
    };
    let mut paragraphs = message.paragraphs.clone();
    if let Some(file) = &message.file {
        let text = files::read_as_typed(&workspace.repo.cwd.join(file), file.as_str(), MAX_TEXT_BYTES)?;
        paragraphs.push(text.ok_or_else(|| invalid(format!("no file {file}")))?);
    }
    let text = paragraphs.join("\n\n");
    match text.trim_start_matches(BOM).trim_end().trim_start_matches(['\n', '\r']) {
        "" => {
            let fix = Next::advice("Run the same command with -m 'Your words', or with -F FILE");
            Err(Problem::new(Code::TextInvalid, "expected a message, but there is none", fix))
        }
        word @ (Message::ANSWER | Message::REASON) => {
            let fix = Next::advice(format!("Run the same command with your own words in place of {word}"));
            Err(Problem::new(Code::TextInvalid, format!("{word} is only a placeholder"), fix.by(Who::Person)))
        }
        text if text.len() as u64 > MAX_TEXT_BYTES => Err(invalid(text.len().to_string())),
        text => Ok(text.to_owned()),
    }
}

/// The person's own words, if any, then the request's comments and failing checks. Takes no lock.
fn request_feedback(workspace: &Workspace, request: &Reject) -> Result<String, Problem> {
    let own = request.message.is_given().then(|| read_message(workspace, &request.message)).transpose()?;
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
    let feedback = workspace.repo.request_feedback(forge, policy.remote(), url)?;
    if feedback.trim().is_empty() {
        return Err(missing(format!("{url} has no unresolved comment and no failing check")));
    }
    Ok(own.into_iter().chain([feedback]).collect::<Vec<_>>().join("\n\n"))
}
