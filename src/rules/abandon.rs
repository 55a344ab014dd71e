//! `handoff --decision abandon`: archive a draft that no bead points at.

use camino::Utf8PathBuf;

use super::plan::{Plan, Step};
use super::{briefs, campaigns, moves};
use crate::brief::Brief;
use crate::campaign::Campaign;
use crate::manifest::Manifest;
use crate::problem::{Code, Findings, Problem};

pub struct Facts {
    pub manifest: Result<Manifest, Vec<Problem>>,
    pub brief: Result<Brief, Problem>,
    /// The latest archived copy, and the first free name for another.
    pub archive: Result<(Option<Utf8PathBuf>, Utf8PathBuf), Problem>,
    pub linked: Result<Vec<Campaign>, Problem>,
}

/// The plan, and where it leaves the brief.
pub fn plan(facts: Facts) -> Result<(Plan, Utf8PathBuf), Findings> {
    let mut findings = Findings::default();
    let manifest = findings.check(facts.manifest);
    let linked = findings.check(facts.linked).unwrap_or_default();
    for campaign in &linked {
        findings.refuse([campaigns::already_linked(
            campaign,
            moves::withdraw(campaign, "the brief was abandoned"),
        )]);
    }
    let (archived, free_name) = findings.check(facts.archive).unzip();

    let outcome = match (facts.brief, archived.flatten()) {
        (Err(gone), Some(archived)) if gone.code == Code::BriefMissing => Some((Plan::default(), archived)),
        (brief, _) => findings.check(brief).and_then(|brief| {
            findings.refuse(manifest.and_then(|manifest| briefs::check_location(&brief.path, &manifest)));
            findings.refuse(brief.flaws.iter().cloned());
            findings.refuse(briefs::check_draft(
                &brief,
                linked.iter().find(|campaign| campaign.is_initialized()),
            ));
            let archive = Step::Archive { brief: brief.path.clone(), to: free_name.clone()? };
            Some((Plan::default().unmark(&brief).then(archive), free_name?))
        }),
    };
    findings.conclude(outcome).map(|(outcome, _)| outcome)
}
