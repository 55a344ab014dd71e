//! `handoff --decision abandon`: archive a draft that no bead points at. `repair archive` does
//! the same for an approved brief whose campaign has been deleted.

use camino::Utf8PathBuf;

use crate::model::brief::Brief;
use crate::model::campaign::Campaign;
use crate::model::manifest::Manifest;
use crate::model::problem::{Code, Diagnostics, Problem};
use crate::rules::plan::{Plan, Step};
use crate::rules::{briefs, campaigns, moves};

pub struct Facts {
    pub must_be_draft: bool,
    pub manifest: Result<Manifest, Vec<Problem>>,
    pub brief: Result<Brief, Problem>,
    /// The latest archived copy, and the first free name for another.
    pub archive: Result<(Option<Utf8PathBuf>, Utf8PathBuf), Problem>,
    pub linked: Result<Vec<Campaign>, Problem>,
}

/// The plan, and where it leaves the brief.
pub fn plan(facts: Facts) -> Result<(Plan, Utf8PathBuf), Diagnostics> {
    let mut diagnostics = Diagnostics::default();
    let manifest = diagnostics.check(facts.manifest);
    let linked = diagnostics.check(facts.linked).unwrap_or_default();
    for campaign in &linked {
        diagnostics.add_problems([campaigns::already_linked(
            campaign,
            moves::withdraw(campaign, "the brief was abandoned"),
        )]);
    }
    let (archived, free_name) = diagnostics.check(facts.archive).unzip();

    let outcome = match (facts.brief, archived.flatten()) {
        (Err(gone), Some(archived)) if gone.code == Code::BriefMissing => Some((Plan::default(), archived)),
        (brief, _) => diagnostics.check(brief).and_then(|brief| {
            diagnostics
                .add_problems(manifest.and_then(|manifest| briefs::check_location(&brief.path, &manifest)));
            diagnostics.add_problems(brief.flaws.iter().cloned());
            if facts.must_be_draft {
                diagnostics
                    .add_problems(briefs::check_draft(&brief, linked.iter().find(|it| it.is_initialized())));
            }
            let archive = Step::Archive { brief: brief.path.clone(), to: free_name.clone()? };
            Some((Plan::default().unmark(&brief).then(archive), free_name?))
        }),
    };
    diagnostics.conclude(outcome).map(|(outcome, _)| outcome)
}
