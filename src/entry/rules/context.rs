//! `entry-context`: the brief that a session is about to read is the one that was approved.

use crate::entry::report::ApprovedBrief;
use crate::model::brief::BriefPath;
use crate::model::campaign::{Campaign, keys};
use crate::model::manifest::ENTRY_STAGE;
use crate::model::problem::{Code, Diagnostics, Problem};
use crate::rules::damage::{Damage, Stored};
use crate::rules::sections::BLOCKS;
use crate::rules::{campaigns, moves, preconditions};

/// The brief, and any warnings.
pub fn verify(
    path: Result<BriefPath, Problem>,
    stored: &Stored,
) -> Result<(ApprovedBrief, Vec<Problem>), Diagnostics> {
    let campaign = &stored.campaign;
    let mut diagnostics = Diagnostics::default();
    let path = diagnostics.check(path);
    diagnostics.add_problems(path.and_then(|path| check_path(campaign, &path)));
    if campaign.stage().is_some_and(|stage| stage != ENTRY_STAGE) {
        diagnostics.add_problems([campaigns::not_at(campaign, ENTRY_STAGE, moves::onward(campaign))]);
    }
    diagnostics.add_problems(campaigns::check_not_paused(campaign));
    let is_entered = preconditions::is_entered(campaign, &Damage::of(stored), &mut diagnostics);
    let brief = stored.linked_brief.found().filter(|_| is_entered);

    let (Some(brief), Ok(walk)) = (brief, &stored.walk) else { return Err(diagnostics) };
    let found = brief.blocks(&walk.blocks);
    diagnostics.add_problems(BLOCKS.problems(brief.source(), &walk.blocks, &found));
    let texts = found.iter().map(|block| block.text(&brief.text).into());
    let blocks = walk.blocks.iter().cloned().zip(texts).collect();
    diagnostics.conclude(Some(ApprovedBrief {
        digest: brief.digest().clone(),
        content: brief.text.clone(),
        blocks,
    }))
}

fn check_path(campaign: &Campaign, path: &BriefPath) -> Option<Problem> {
    let id = campaign.id();
    let stored = |key| Some((key, campaign.get(key).filter(|stored| stored != path.as_str())?));
    let (key, expected) = stored(keys::POINTER).or_else(|| stored(keys::ENTRY_ARTIFACT))?;
    let message = format!("expected the brief {expected}, which is {key} of {id}, found {path}");
    let fix = if key == keys::POINTER { moves::entry_context(id, &expected) } else { moves::resync(id) };
    Some(Problem::new(Code::BriefMismatch, message, fix))
}
