//! `handoff --decision abandon`: archive a draft that no bead points at.

use camino::Utf8PathBuf;

use super::plan::{Plan, Step};
use super::{briefs, campaigns, moves};
use crate::brief::{Brief, BriefPath};
use crate::campaign::Campaign;
use crate::manifest::Manifest;
use crate::problem::{Findings, Problem};

pub struct Facts {
    pub path: BriefPath,
    pub manifest: Result<Manifest, Vec<Problem>>,
    pub brief: Result<Option<Brief>, Problem>,
    /// The latest archived copy, and the first free name for another.
    pub archive: Result<(Option<Utf8PathBuf>, Utf8PathBuf), Problem>,
    pub linked: Result<Vec<Campaign>, Problem>,
}

/// The plan, and where it leaves the brief.
pub fn plan(facts: Facts) -> Result<(Plan, Utf8PathBuf), Findings> {
    let mut findings = Findings::default();
    let manifest = findings.check(facts.manifest);
    findings.refuse(manifest.and_then(|manifest| briefs::in_agreed_location(&facts.path, &manifest)));
    let linked = findings.check(facts.linked).unwrap_or_default();
    findings.refuse(linked.iter().map(|campaign| {
        campaigns::already_linked(campaign, moves::withdraw(campaign, "the brief was abandoned"))
    }));

    let outcome = match (findings.check(facts.brief), findings.check(facts.archive)) {
        (Some(None), Some((Some(archived), _))) => Some((Plan::default(), archived)),
        (Some(brief), archive) => findings.check(briefs::existing(&facts.path, brief)).and_then(|brief| {
            findings.refuse(brief.flaws.iter().cloned());
            findings
                .refuse(briefs::is_draft(&brief, linked.iter().find(|campaign| campaign.is_initialized())));
            let (_, to) = archive?;
            Some((
                Plan::default().unmark(&brief).then(Step::Archive { brief: facts.path, to: to.clone() }),
                to,
            ))
        }),
        (None, _) => None,
    };
    findings.conclude(outcome).map(|(outcome, _)| outcome)
}
