//! `entry-context`: the brief that a session is about to read is the one that was approved.

use serde_json::{Map, Value};

use super::briefs::{self, LinkedBrief};
use super::sections::BLOCKS;
use super::{audit, campaigns, moves};
use crate::model::brief::{Brief, BriefPath};
use crate::model::campaign::{Campaign, keys};
use crate::model::manifest::{ENTRY_STAGE, Walk};
use crate::model::problem::{Code, Diagnostics, Problem};

pub struct Facts<'a> {
    pub path: Result<BriefPath, Problem>,
    pub campaign: &'a Campaign,
    pub linked_brief: &'a LinkedBrief,
    pub walk: Result<Walk, Diagnostics>,
}

pub struct Entry<'a> {
    pub brief: &'a Brief,
    /// Each block's text by its name, in the manifest's order.
    pub blocks: Map<String, Value>,
    pub warnings: Vec<Problem>,
}

pub fn verify(facts: Facts<'_>) -> Result<Entry<'_>, Diagnostics> {
    let campaign = facts.campaign;
    let mut diagnostics = Diagnostics::default();
    let path = diagnostics.check(facts.path);
    diagnostics.refuse(path.and_then(|path| check_path(campaign, &path)));
    diagnostics.refuse(check_stage(campaign));
    let brief = running(campaign, facts.linked_brief, &mut diagnostics);
    let walk = diagnostics.check(facts.walk);

    let blocks = brief.zip(walk).map(|(brief, walk)| {
        let found = brief.blocks(&walk.blocks);
        diagnostics.refuse(BLOCKS.problems(brief.source(), &walk.blocks, &found));
        walk.blocks.into_iter().zip(found.iter().map(|block| block.text(&brief.text).into())).collect()
    });
    let ((brief, blocks), warnings) = diagnostics.conclude(brief.zip(blocks))?;
    Ok(Entry { brief, blocks, warnings })
}

/// What holds of every campaign in the pipeline. Returns its brief, if that can be read.
pub fn running<'a>(
    campaign: &Campaign,
    linked_brief: &'a LinkedBrief,
    diagnostics: &mut Diagnostics,
) -> Option<&'a Brief> {
    if let Some(problem) = campaigns::check_initialized(campaign) {
        diagnostics.refuse([problem]);
        return None;
    }
    diagnostics.refuse(audit::disagreements(campaign));
    diagnostics.refuse(campaigns::check_live(campaign));
    let brief = diagnostics.check(briefs::pointed_at(campaign, linked_brief))?;
    diagnostics.absorb(briefs::check_approved(campaign, brief));
    Some(brief)
}

fn check_path(campaign: &Campaign, path: &BriefPath) -> Option<Problem> {
    let id = campaign.id();
    let stored =
        [keys::POINTER, keys::ENTRY_ARTIFACT].into_iter().filter_map(|key| Some((key, campaign.get(key)?)));
    let (key, expected) = stored.into_iter().find(|(_, stored)| stored != path.as_str())?;
    let fix = if key == keys::POINTER { moves::entry_context(id, &expected) } else { moves::resync(id) };
    Some(Problem::new(
        Code::BriefMismatch,
        format!("expected the brief {expected}, which is {key} of {id}, found {path}"),
        fix,
    ))
}

fn check_stage(campaign: &Campaign) -> Option<Problem> {
    let stage = campaign.stage().filter(|stage| stage != ENTRY_STAGE)?;
    let message = format!("expected {} to be at {ENTRY_STAGE}, but it is at {stage}", campaign.id());
    Some(Problem::new(Code::StageMismatch, message, moves::onward(campaign)))
}
