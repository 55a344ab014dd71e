//! `entry-context`: hand over the approved brief, verified. It writes nothing and takes no lock.

use super::{Details, Outcome, Report, Workspace};
use crate::model::id::BeadId;
use crate::model::problem::Diagnostics;
use crate::rules::entry::{self, Entry};
use crate::rules::facts::CampaignFacts;
use crate::rules::moves;

pub fn run(workspace: &Workspace, id: &BeadId, brief: &str) -> Outcome {
    let path = workspace.repo.resolve(brief);
    let (campaign, linked_brief) =
        workspace.campaign_and_brief(id, &path).map_err(|unread| Diagnostics::beside(&path, unread))?;
    let walk = workspace.walk(&campaign);
    let facts = CampaignFacts::new(workspace.repo.root.clone(), campaign, linked_brief, walk);
    let Entry { brief, blocks, warnings } = entry::verify(path, &facts)?;

    Ok(Report {
        summary: format!("{} is the brief that was approved for {id}.", brief.path),
        details: Some(Details::Entry { digest: brief.digest().clone(), content: brief.text.clone(), blocks }),
        next: Some(moves::context(id)),
        warnings,
        ..Report::on(&facts.campaign)
    })
}
