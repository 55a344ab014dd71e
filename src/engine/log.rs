//! `log`: one campaign's audit trail.

use super::{Details, Numbered, Outcome, Report, Workspace};
use crate::model::campaign::{BeadId, keys};
use crate::rules::{audit, campaigns};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The campaign
    #[arg(long, value_name = "ID")]
    campaign: BeadId,
}

pub fn run(workspace: &Workspace, args: &Args) -> Outcome {
    let campaign = workspace.campaign(&args.campaign)?;
    if !campaign.bead.is_campaign() {
        return Err(campaigns::unlinked(&campaign).into());
    }
    let records = campaign
        .trail
        .numbered()
        .iter()
        .cloned()
        .map(|(number, record)| Numbered { number, record })
        .collect();
    let withdrawal = campaign.get(keys::WITHDRAWAL).and_then(|text| serde_json::from_str(&text).ok());
    Ok(Report {
        summary: format!("{}: {}", campaign.id(), campaign.bead.title),
        details: Some(Details::Log { producers: campaign.producers(), records, withdrawal }),
        warnings: audit::disagreements(&campaign),
        ..Report::on(&campaign)
    })
}
