//! `log`: one campaign's audit trail.

use super::{Details, Numbered, Outcome, Report, Workspace};
use crate::model::campaign::{BeadId, Record, keys};
use crate::rules::{audit, campaigns};

pub fn run(workspace: &Workspace, id: &BeadId) -> Outcome {
    let campaign = workspace.campaign(id)?;
    if !campaign.bead.is_campaign() {
        return Err(campaigns::unlinked(&campaign).into());
    }
    let with_its_text = |(number, mut record): (usize, Record)| {
        if let Some(text) = record.event.text_mut() {
            *text = workspace.repo.resolve_text(text);
        }
        Numbered { number, record }
    };
    let records = campaign.trail.numbered().iter().cloned().map(with_its_text).collect();
    let withdrawal = campaign.get(keys::WITHDRAWAL).and_then(|text| serde_json::from_str(&text).ok());
    Ok(Report {
        summary: format!("{}: {}", campaign.id(), campaign.bead.title),
        details: Some(Details::Log { producers: campaign.producers(), records, withdrawal }),
        warnings: audit::disagreements(&campaign),
        ..Report::on(&campaign)
    })
}
