//! `check`: every invariant, over every campaign and brief. It catches what went around this program.

use std::collections::HashSet;
use std::io::BufReader;

use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;

use super::brief_index::{BriefIndex, by_pointer};
use super::{Details, Format, Outcome, Report, Workspace};
use crate::io::repo::files;
use crate::io::tracker::{Beads, export};
use crate::model::campaign::{Bead, Campaign, keys};
use crate::model::manifest::Manifest;
use crate::model::problem::{Code, CommandLine, Diagnostics, Problem, Who};
use crate::rules::{campaigns, check};
use crate::text::counted;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Read this output of `bd export`, and need no bd. `-` is stdin
    #[arg(long, value_name = "FILE")]
    export: Option<Utf8PathBuf>,
    /// How to print the problems
    #[arg(long, default_value = "text")]
    pub format: Format,
}

pub fn run(workspace: &Workspace, args: &Args) -> Outcome {
    let repo = &workspace.repo;
    let beads = match &args.export {
        Some(file) => read_export(&repo.cwd, file)?,
        None => workspace.tracker.every_campaign()?,
    };
    let mut diagnostics = Diagnostics::default();
    let manifest = diagnostics.check(repo.manifest());
    diagnostics.refuse(manifest.as_ref().and_then(Manifest::wrong_entry_stage));

    let index = BriefIndex::new(repo, &beads);
    let campaign_count = beads.len();
    let released: HashSet<String> = beads
        .iter()
        .filter_map(|bead| Some(bead.metadata.text(keys::WITHDRAWN_BRIEF)?.into_owned()))
        .collect();
    let examine = |group: Vec<Bead>| {
        let group: Vec<Campaign> = group.into_iter().map(Campaign::from).collect();
        let mut diagnostics = Diagnostics::from(campaigns::check_linked_once(&group));
        group.iter().for_each(|campaign| diagnostics.absorb(index.examine(campaign, manifest.as_ref()).1));
        diagnostics
    };
    let found: Vec<Diagnostics> = by_pointer(beads).into_par_iter().map(examine).collect();
    let unlinked: Vec<Diagnostics> = index
        .unclaimed()
        .map(|brief| check::unlinked(&brief, released.contains(brief.path.as_str())))
        .collect();
    let summary = format!(
        "No problems in {} and {}.",
        counted(campaign_count, "campaign"),
        counted(unlinked.len(), "unlinked brief")
    );
    let details = Details::Checked { campaigns: campaign_count, unlinked_briefs: unlinked.len() };

    found.into_iter().chain(unlinked).for_each(|found| diagnostics.absorb(found));
    Ok(Report {
        summary,
        details: Some(details),
        warnings: diagnostics.into_warnings()?,
        ..Report::default()
    })
}

fn read_export(cwd: &Utf8Path, file: &Utf8Path) -> Beads {
    if file == "-" {
        return export::campaigns("stdin", std::io::stdin().lock());
    }
    let (opened, _) = files::open(&cwd.join(file), file.as_str())?.ok_or_else(|| {
        let fix = CommandLine::new("bd export -o").arg(file).by(Who::Agent);
        Problem::new(Code::ExportInvalid, format!("expected an export at {file}, found no such file"), fix)
    })?;
    export::campaigns(file.as_str(), BufReader::with_capacity(256 << 10, opened))
}
