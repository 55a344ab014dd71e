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
    if facts.brief.as_ref().is_err_and(|gone| gone.code == Code::BriefMissing)
        && let Some(Some(archived)) = archived
    {
        return diagnostics.into_warnings().map(|_| (Plan::default(), archived));
    }

    let Some(brief) = diagnostics.check(facts.brief) else { return Err(diagnostics) };
    diagnostics.add_problems(manifest.and_then(|manifest| briefs::check_location(&brief.path, &manifest)));
    diagnostics.add_problems(brief.flaws.iter().cloned());
    if facts.must_be_draft {
        diagnostics.add_problems(briefs::check_draft(&brief, linked.iter().find(|it| it.is_initialized())));
    }
    let (to, _) = diagnostics.conclude(free_name)?;
    let archive = Step::Archive { brief: brief.path.clone(), to: to.clone() };
    Ok((Plan::default().unmark(&brief).then(archive), to))
}
