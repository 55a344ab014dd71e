//! `init`: a fresh session starts the pipeline from what was stored.

use super::workspace::stamp;
use super::{Outcome, Report, Workspace, external_gates};
use crate::model::campaign::BeadId;
use crate::model::problem::Diagnostics;
use crate::rules::init::{self, Facts};
use crate::rules::moves;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The campaign that `handoff` named
    #[arg(long, value_name = "ID")]
    campaign: BeadId,
    /// This session's id [default: the harness's]
    #[arg(long, value_name = "S")]
    session_id: Option<String>,
}

pub fn run(workspace: &Workspace, args: &Args) -> Outcome {
    let session_flag = args.session_id.as_deref();
    let session = workspace.caller.session(session_flag);
    let mut writer = workspace.writer()?;
    let (campaign, policy) = workspace
        .with_policy(|| workspace.campaign(&args.campaign))
        .map_err(|unread| Diagnostics::beside(&session, unread))?;

    let mut applied = writer.apply(init::plan(Facts {
        stamp: stamp(session.clone().ok(), policy),
        session,
        session_flag,
        manifest: workspace.repo.manifest(),
        linked_brief: &workspace.linked_brief(&campaign),
        campaign: &campaign,
        policy,
    })?)?;

    drop(writer);
    if let Some(entered) =
        applied.campaign.as_ref().filter(|after| after.is_initialized() && !campaign.is_initialized())
    {
        applied.report.warnings.extend(external_gates::notify(workspace, policy, entered));
    }

    let stage = applied.report.stage.as_deref().unwrap_or_default();
    Ok(Report {
        summary: format!("Campaign {} is at {stage}, and its brief is approved.", args.campaign),
        next: applied.campaign.as_ref().map(moves::onward),
        ..applied.report
    })
}
