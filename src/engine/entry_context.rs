//! `entry-context`: hand over the approved brief, verified. It writes nothing and takes no lock.

use super::{Details, Outcome, Report, Workspace};
use crate::model::campaign::BeadId;
use crate::model::problem::{Diagnostics, Who};
use crate::rules::entry::{self, Entry, Facts};
use crate::rules::moves;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The campaign that `init` started
    #[arg(long, value_name = "ID")]
    campaign: BeadId,
    /// Its brief, as `init` reported it
    #[arg(long, value_name = "PATH")]
    brief: String,
}

pub fn run(workspace: &Workspace, args: &Args) -> Outcome {
    let path = workspace.repo.resolve(&args.brief);
    let (campaign, linked_brief) = workspace
        .campaign_and_brief(&args.campaign, &path)
        .map_err(|unread| Diagnostics::beside(&path, unread))?;
    let Entry { brief, blocks, warnings } = entry::verify(Facts {
        path,
        campaign: &campaign,
        linked_brief: &linked_brief,
        walk: workspace.walk(&campaign),
    })?;

    Ok(Report {
        summary: format!("{} is the brief that was approved for {}.", brief.path, campaign.id()),
        details: Some(Details::Entry { digest: brief.digest().clone(), content: brief.text.clone(), blocks }),
        next: Some(moves::on("context", campaign.id()).by(Who::Agent)),
        warnings,
        ..Report::on(&campaign)
    })
}
