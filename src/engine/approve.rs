//! `approve`: a person's sign-off.

use super::workspace::stamp;
use super::{Details, Outcome, Report, Workspace};
use crate::model::campaign::BeadId;
use crate::model::problem::Who;
use crate::rules::stages::approve::{self, Approval, Request};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The campaign
    #[arg(long, value_name = "ID")]
    campaign: BeadId,
    /// The stage whose artifact you have read
    #[arg(long, value_name = "STAGE")]
    stage: String,
    /// Refuse unless the artifact still has this digest
    #[arg(long, value_name = "D", conflicts_with = "extra_round")]
    digest: Option<String>,
    /// Allow the stage to send work back once more
    #[arg(long)]
    extra_round: bool,
}

pub fn run(workspace: &Workspace, args: &Args) -> Outcome {
    let mut writer = workspace.writer()?;
    let (facts, _, policy) = workspace.observe(&args.campaign)?;
    let request = Request {
        stage: &args.stage,
        digest: args.digest.as_deref(),
        extra_round: args.extra_round,
        caller: &workspace.caller,
        stamp: stamp(None, policy),
    };
    let Approval { plan, position, digest } = approve::plan(&request, &facts, policy)?;

    let summary = match facts.artifact(&args.stage).filter(|_| digest.is_some()) {
        Some(artifact) => format!("{} is approved as it stands.", artifact.path),
        None => format!("{} may send the work back again.", args.stage),
    };
    let is_leaving = digest.is_some()
        && position.stage.name == args.stage
        && !position.stage.has(&crate::model::manifest::Gate::Verdict);
    Ok(Report {
        summary,
        details: Some(Details::Approved { approved: args.stage.clone(), digest }),
        next: Some(if is_leaving { position.advance().by(Who::Agent) } else { position.context(Who::Agent) }),
        ..writer.apply(plan)?.report
    })
}
