//! `init`: a fresh session starts the pipeline from what was stored.

use super::world::stamp;
use super::{Outcome, Report, World, tools};
use crate::campaign::BeadId;
use crate::problem::Findings;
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

pub fn run(world: &World, args: &Args) -> Outcome {
    let session_flag = args.session_id.as_deref();
    let session = world.caller.session(session_flag);
    let mut writer = world.writer()?;
    let (campaign, policy) = world
        .with_policy(|| world.campaign(&args.campaign))
        .map_err(|unread| Findings::beside(&session, unread))?;

    let mut applied = writer.apply(init::plan(Facts {
        stamp: stamp(session.clone().ok(), policy),
        session,
        session_flag,
        manifest: world.repo.manifest(),
        pointee: &world.pointee(&campaign),
        campaign: &campaign,
        policy,
    })?)?;

    drop(writer);
    if let Some(entered) =
        applied.campaign.as_ref().filter(|after| after.is_initialized() && !campaign.is_initialized())
    {
        applied.report.warnings.extend(tools::notify(world, policy, entered));
    }

    let stage = applied.report.stage.as_deref().unwrap_or_default();
    Ok(Report {
        summary: format!("Campaign {} is at {stage}, and its brief is approved.", args.campaign),
        next: applied.campaign.as_ref().map(moves::onward),
        ..applied.report
    })
}
