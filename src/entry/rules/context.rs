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
    diagnostics.add_problems(check_stage(campaign));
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
