//! `graph`: a walk as a Mermaid flowchart.

use super::{Details, Outcome, Report, Workspace};
use crate::model::campaign::BeadId;
use crate::model::manifest::mermaid;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Draw this campaign's walk, and mark where it stands
    #[arg(long, value_name = "ID")]
    campaign: Option<BeadId>,
    /// Draw one of the manifest's shorter walks
    #[arg(long, value_name = "NAME", conflicts_with = "campaign")]
    walk: Option<String>,
}

pub fn run(workspace: &Workspace, args: &Args) -> Outcome {
    let campaign = args.campaign.as_ref().map(|id| workspace.campaign(id)).transpose()?;
    let walk = match &campaign {
        Some(campaign) => workspace.walk(campaign)?,
        None => workspace.repo.manifest()?.walk(args.walk.as_deref())?,
    };
    let report = campaign.as_ref().map(Report::on).unwrap_or_default();
    Ok(Report {
        details: Some(Details::Graph { mermaid: mermaid::flowchart(&walk, report.stage.as_deref()) }),
        ..report
    })
}
