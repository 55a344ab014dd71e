//! `graph`: a walk as a Mermaid flowchart.

use super::{Details, Outcome, Report, Workspace};
use crate::model::id::BeadId;
use crate::model::manifest::mermaid;

pub fn run(workspace: &Workspace, id: Option<&BeadId>, walk: Option<&str>) -> Outcome {
    let campaign = id.map(|id| workspace.campaign(id)).transpose()?;
    let walk = match &campaign {
        Some(campaign) => workspace.walk(campaign)?,
        None => workspace.repo.manifest()?.walk(walk)?,
    };
    let report = campaign.as_ref().map(Report::on).unwrap_or_default();
    Ok(Report {
        details: Some(Details::Graph { mermaid: mermaid::flowchart(&walk, report.stage.as_deref()) }),
        ..report
    })
}
