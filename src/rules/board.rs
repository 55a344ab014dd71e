//! One line of `status`: a brief or a campaign, with its assessment.

use serde::Serialize;

use super::assessment::{Assessment, Phase};
use super::facts::CampaignFacts;
use super::moves;
use crate::model::brief::Brief;
use crate::model::campaign::keys;
use crate::model::id::BeadId;
use crate::model::problem::{Diagnostics, Next, Problem};

#[derive(Debug, Serialize)]
pub struct Row {
    pub state: Phase,
    pub campaign: Option<BeadId>,
    pub title: String,
    pub brief: Option<String>,
    pub stage: Option<String>,
    /// `pending` while it waits for a person's grant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery: Option<&'static str>,
    #[serde(skip)]
    pub next: Option<Next>,
    /// The damage, or what keeps it from leaving its stage.
    #[serde(skip)]
    pub blockers: Vec<Problem>,
}

impl Row {
    pub fn unlinked(brief: &Brief, damage: Diagnostics) -> Self {
        let state = if damage.problems.is_empty() { Phase::Draft } else { Phase::Damaged };
        let mut blockers: Vec<Problem> = damage.problems.into_iter().chain(damage.warnings).collect();
        let next = match blockers.first() {
            Some(first) => first.fix.clone(),
            None if brief.flaws.is_empty() => moves::discover(&brief.path),
            None => moves::lint(&brief.path),
        };
        blockers.extend(brief.flaws.iter().cloned());
        Self {
            state,
            campaign: None,
            title: brief.feature().unwrap_or_default().to_owned(),
            brief: Some(brief.path.to_string()),
            stage: None,
            delivery: None,
            next: Some(next),
            blockers,
        }
    }

    pub fn campaign(facts: &CampaignFacts, assessment: Assessment) -> Self {
        let campaign = &facts.campaign;
        let delivered = facts.position().zip(facts.readable_branch());
        let delivered = delivered.and_then(|(position, branch)| position.delivery_of(&branch.commit));
        Self {
            state: assessment.phase,
            campaign: Some(campaign.id().clone()),
            title: campaign.bead.title.clone(),
            brief: campaign.pointer().or_else(|| campaign.get(keys::WITHDRAWN_BRIEF)).map(String::from),
            stage: campaign.stage().map(String::from),
            delivery: delivered.map(|it| it.delivery.state()),
            next: assessment.next.next(campaign),
            blockers: assessment.blockers,
        }
    }
}
