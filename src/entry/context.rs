//! `entry-context`: hand over the approved brief, verified. It writes nothing and takes no lock.

use super::report::ApprovedBrief;
use super::rules::context as rules;
use crate::model::id::BeadId;
use crate::model::problem::Diagnostics;
use crate::rules::moves;
use crate::workspace::{Outcome, Report, Workspace};

pub fn run(workspace: &Workspace, id: &BeadId, brief: &str) -> Outcome<ApprovedBrief> {
    let path = workspace.repo.resolve(brief);
    let (campaign, linked_brief) =
        workspace.campaign_and_brief(id, &path).map_err(|unread| Diagnostics::along_with(&path, unread))?;
    let stored = workspace.stored(campaign, linked_brief, &[]);
    let (approved, warnings) = rules::verify(path, &stored)?;
    let path = stored.campaign.pointer().unwrap_or_default();
    let report = Report {
        summary: format!("{path} is the brief that was approved for {id}."),
        next: Some(moves::context(id)),
        warnings,
        ..Report::on(&stored.campaign)
    };
    Ok(report.with(approved))
}
