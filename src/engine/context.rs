//! `context`: all that a session needs to do the present stage, with no transcript. It writes nothing.

use camino::Utf8PathBuf;

use super::{Assignment, Details, Document, Outcome, Report, Workspace};
use crate::io::repo::{Repo, files};
use crate::model::brief::{self, Brief};
use crate::model::campaign::BeadId;
use crate::model::campaign::verdict::{self, Finding, Verdict};
use crate::model::digest::Digest;
use crate::model::manifest::{Gate, prompts};
use crate::model::policy::{self, Policy};
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::rules::moves;
use crate::rules::stages::{CampaignFacts, Position, gates};
use crate::text::BOM;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The campaign to work on
    #[arg(long, value_name = "ID")]
    campaign: BeadId,
    /// Refuse now if the stage would refuse this session [default: the harness's]
    #[arg(long, value_name = "S")]
    session_id: Option<String>,
}

pub fn run(workspace: &Workspace, args: &Args) -> Outcome {
    let (facts, _, policy) = workspace.observe(&args.campaign)?;
    let mut diagnostics = Diagnostics::default();
    let session = match &args.session_id {
        Some(flag) => diagnostics.check(workspace.caller.session(Some(flag))),
        None => workspace.caller.session(None).ok(),
    };
    let checked = facts.check(&mut diagnostics).and_then(|(brief, position)| {
        let Some(position) = position else { return Some(None) };
        diagnostics.refuse(session.and_then(|session| position.check_session(&session)));
        diagnostics.refuse(gates::earlier_approvals(&facts, &position));
        Some(Some((
            position,
            assignment(&workspace.repo, policy, &facts, brief, &position, &mut diagnostics)?,
        )))
    });
    let (checked, warnings) = diagnostics.conclude(checked)?;

    let report = Report { warnings, ..Report::on(&facts.campaign) };
    let Some((position, assignment)) = checked else {
        return Ok(Report {
            summary: format!("Campaign {} is done.", args.campaign),
            next: Some(moves::onward(&facts.campaign)),
            ..report
        });
    };
    let verdict =
        position.stage.has(&Gate::Verdict).then(|| gates::verdict_draft(&position, &workspace.repo.root));
    Ok(Report {
        details: Some(Details::Assigned(Box::new(assignment))),
        blockers: Some(gates::outlook(&facts, &position, policy, &workspace.repo.root)),
        next: Some(
            position
                .advance()
                .flag_if("verdict", verdict)
                .flag_if("session-id", args.session_id.as_ref())
                .by(Who::Agent),
        ),
        ..report
    })
}

fn assignment(
    repo: &Repo,
    policy: &Policy,
    facts: &CampaignFacts,
    brief: &Brief,
    position: &Position<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<Assignment> {
    let stage = position.stage;
    let earlier = facts.artifacts.iter().filter(|artifact| artifact.stage != stage.name);
    let documents = earlier.filter_map(|it| {
        Some(Document { stage: it.stage.clone(), path: it.path.clone(), content: it.content()?.to_owned() })
    });
    Some(Assignment {
        visit: position.visit(),
        reason: position.why_back(),
        workdir: position.workdir(&repo.root),
        base: position.base().cloned(),
        artifact: facts.artifact(&stage.name).map(|artifact| artifact.path.clone()),
        sections: stage.sections(),
        gates: stage.gates.iter().map(Gate::to_string).collect(),
        findings: last_round(repo, position)
            .map_err(|warning| diagnostics.warn([warning]))
            .unwrap_or_default(),
        prompt: diagnostics.check(prompt(repo, policy, &stage.name))?.trim_start_matches(BOM).to_owned(),
        closing: prompts::closing_by_hand(stage),
        content: brief.text.clone(),
        artifacts: documents.collect(),
    })
}

/// Policy's prompt wins, then the repository's, then the one that is built in.
fn prompt(repo: &Repo, policy: &Policy, stage: &str) -> Result<String, Problem> {
    if let Some(written) = policy.prompt(stage) {
        let in_home = written
            .strip_prefix("~/")
            .and_then(|rest| Utf8PathBuf::try_from(std::env::home_dir()?.join(rest)).ok());
        let text =
            files::read(&in_home.unwrap_or_else(|| repo.root.join(written)), written, brief::MAX_BYTES)?;
        return text
            .ok_or_else(|| policy::invalid(&format!("prompt.{stage}"), "the path of a file", written));
    }
    Ok(repo
        .read(&prompts::path(stage), brief::MAX_BYTES)?
        .unwrap_or_else(|| prompts::shipped(stage).to_owned()))
}

/// The findings count only as the reviewer gave them.
fn last_round(repo: &Repo, position: &Position<'_>) -> Result<Vec<Finding>, Problem> {
    let Some((visit, record)) = position.last_round() else { return Ok(Vec::new()) };
    let path = position.id().kept_verdict(visit);
    let text = repo
        .read(&path, 8 * verdict::MAX_BYTES)?
        .filter(|text| record.digests.verdict == Some(Digest::of(text)));
    text.and_then(|text| Verdict::parse(&text).ok()).map(|verdict| verdict.findings).ok_or_else(|| {
        let fix = Next::advice(format!("Restore {path}, or ask the user what the review found"));
        Problem::new(
            Code::CheckSkipped,
            format!("the last round's findings are left out: {path} is gone or has been edited"),
            fix,
        )
    })
}
