//! `entry-context`: the brief that a session is about to read is the one that was approved.

use serde_json::{Map, Value};

use super::briefs::{self, Pointee};
use super::sections::BLOCKS;
use super::{audit, campaigns, moves};
use crate::brief::{Brief, BriefPath};
use crate::campaign::{Campaign, keys};
use crate::manifest::{ENTRY_STAGE, Walk};
use crate::problem::{Code, Findings, Problem};
use crate::text::markdown::Section;

pub struct Facts<'a> {
    pub path: Result<BriefPath, Problem>,
    pub campaign: &'a Campaign,
    pub pointee: &'a Pointee,
    pub walk: Result<Walk, Findings>,
}

pub struct Entry<'a> {
    pub brief: &'a Brief,
    /// Each block's text by its name, in the manifest's order.
    pub blocks: Map<String, Value>,
    pub warnings: Vec<Problem>,
}

pub fn verify(facts: Facts<'_>) -> Result<Entry<'_>, Findings> {
    let campaign = facts.campaign;
    let mut findings = Findings::default();
    let path = findings.check(facts.path);
    findings.refuse(path.and_then(|path| is_the_entry_brief(campaign, &path)));
    findings.refuse(is_at_entry(campaign));
    let brief = running(campaign, facts.pointee, &mut findings);
    let walk = findings.check(facts.walk);

    let blocks = brief.zip(walk).map(|(brief, walk)| {
        let found = brief.blocks(&walk.blocks);
        findings.refuse(BLOCKS.problems(brief.source(), &walk.blocks, &found));
        let body = |section| if let Section::Filled { body } = section { brief.text.get(body) } else { None };
        let text =
            |section| body(section).unwrap_or_default().trim_start_matches(['\r', '\n']).trim_end().into();
        walk.blocks.into_iter().zip(found.into_iter().map(text)).collect()
    });
    let ((brief, blocks), warnings) = findings.conclude(brief.zip(blocks))?;
    Ok(Entry { brief, blocks, warnings })
}

/// What holds of every campaign in the pipeline. Returns its brief, if that can be read.
pub fn running<'a>(campaign: &Campaign, pointee: &'a Pointee, findings: &mut Findings) -> Option<&'a Brief> {
    if let Some(problem) = campaigns::is_initialized(campaign) {
        findings.refuse([problem]);
        return None;
    }
    findings.refuse(audit::agrees(campaign));
    findings.refuse(campaigns::is_live(campaign));
    let brief = findings.check(briefs::pointed_at(campaign, pointee))?;
    findings.absorb(briefs::as_approved(campaign, brief));
    Some(brief)
}

fn is_the_entry_brief(campaign: &Campaign, path: &BriefPath) -> Option<Problem> {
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

fn is_at_entry(campaign: &Campaign) -> Option<Problem> {
    let stage = campaign.stage().filter(|stage| stage != ENTRY_STAGE)?;
    let message = format!("expected {} to be at {ENTRY_STAGE}, but it is at {stage}", campaign.id());
    Some(Problem::new(Code::StageMismatch, message, moves::onward(campaign)))
}
