//! `entry-context`: hand over the approved brief, verified. It writes nothing and takes no lock.

use super::{Details, Outcome, Report, World};
use crate::campaign::BeadId;
use crate::problem::{Findings, Who};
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

pub fn run(world: &World, args: &Args) -> Outcome {
    let path = world.repo.resolve(&args.brief);
    let (campaign, pointee) =
        world.campaign_and_brief(&args.campaign, &path).map_err(|unread| Findings::beside(&path, unread))?;
    let Entry { brief, blocks, warnings } =
        entry::verify(Facts { path, campaign: &campaign, pointee: &pointee, walk: world.walk(&campaign) })?;

    Ok(Report {
        summary: format!("{} is the brief that was approved for {}.", brief.path, campaign.id()),
        details: Some(Details::Entry { digest: brief.digest().clone(), content: brief.text.clone(), blocks }),
        next: Some(moves::on("context", campaign.id()).by(Who::Agent)),
        warnings,
        ..Report::on(&campaign)
    })
}
