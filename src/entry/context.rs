//! `entry-context`: hand over the approved brief, verified. It writes nothing and takes no lock.

use super::report::ApprovedBrief;
use super::rules::context as rules;
use super::rules::context::Entry;
use crate::model::id::BeadId;
use crate::model::problem::Diagnostics;
use crate::rules::moves;
use crate::workspace::{Outcome, Report, Workspace};

pub fn run(workspace: &Workspace, id: &BeadId, brief: &str) -> Outcome<ApprovedBrief> {
    let path = workspace.repo.resolve(brief);
    let (campaign, linked_brief) =
        workspace.campaign_and_brief(id, &path).map_err(|unread| Diagnostics::along_with(&path, unread))?;
    let stored = workspace.stored(campaign, linked_brief, &[]);
    let Entry { brief, blocks, warnings } = rules::verify(path, &stored)?;
    let report = Report {
        summary: format!("{} is the brief that was approved for {id}.", brief.path),
        next: Some(moves::context(id)),
        warnings,
        ..Report::on(&stored.campaign)
    };
    Ok(report.with(ApprovedBrief { digest: brief.digest().clone(), content: brief.text.clone(), blocks }))
}
