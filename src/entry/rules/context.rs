//! `entry-context`: the brief that a session is about to read is the one that was approved.

use serde_json::{Map, Value};

use crate::model::brief::{Brief, BriefPath};
use crate::model::campaign::{Campaign, keys};
use crate::model::manifest::ENTRY_STAGE;
use crate::model::problem::{Code, Diagnostics, Problem};
use crate::rules::damage::{Damage, Stored};
use crate::rules::sections::BLOCKS;
use crate::rules::{campaigns, moves, preconditions};

pub struct Entry<'a> {
    pub brief: &'a Brief,
    /// Each block's text by its name, in the manifest's order.
    pub blocks: Map<String, Value>,
    pub warnings: Vec<Problem>,
}

pub fn verify(path: Result<BriefPath, Problem>, stored: &Stored) -> Result<Entry<'_>, Diagnostics> {
    let campaign = &stored.campaign;
    let mut diagnostics = Diagnostics::default();
    let path = diagnostics.check(path);
    diagnostics.add_problems(path.and_then(|path| check_path(campaign, &path)));
    diagnostics.add_problems(check_stage(campaign));
    diagnostics.add_problems(campaigns::check_not_paused(campaign));
    let is_entered = preconditions::is_entered(campaign, &Damage::of(stored), &mut diagnostics);
    let brief = stored.linked_brief.found().filter(|_| is_entered);

    let blocks = brief.zip(stored.walk.as_ref().ok()).map(|(brief, walk)| {
        let found = brief.blocks(&walk.blocks);
        diagnostics.add_problems(BLOCKS.problems(brief.source(), &walk.blocks, &found));
        walk.blocks.iter().cloned().zip(found.iter().map(|block| block.text(&brief.text).into())).collect()
    });
    let ((brief, blocks), warnings) = diagnostics.conclude(brief.zip(blocks))?;
    Ok(Entry { brief, blocks, warnings })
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
