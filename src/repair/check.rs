//! `check`: test every invariant of every campaign and brief, to catch changes made by other tools.

use std::io::BufReader;

use camino::Utf8Path;
use serde::Serialize;

use crate::model::manifest::Manifest;
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::rules::damage::Damage;
use crate::rules::moves;
use crate::sys::files;
use crate::text::counted;
use crate::text::shell::CommandLine;
use crate::workspace::tracker::{Beads, export};
use crate::workspace::{Details, Outcome, Report, Workspace};

#[derive(Debug, Serialize)]
pub struct Checked {
    campaigns: usize,
    unlinked_briefs: usize,
}

impl Details for Checked {}

pub fn run(workspace: &Workspace, export: Option<&Utf8Path>) -> Outcome<Checked> {
    let beads = match export {
        Some(file) => read_export(&workspace.repo.cwd, file)?,
        None => workspace.every_campaign()?,
    };
    let manifest = workspace.repo.manifest();
    let mut diagnostics = Diagnostics::default();
    let readable = diagnostics.check(manifest.clone());
    diagnostics.add_problems(readable.as_ref().and_then(Manifest::wrong_entry_stage));

    let board = workspace.examine(beads, &manifest, |stored| {
        let (mut found, campaign) = (Damage::of(&stored).for_readers(), &stored.campaign);
        found.add_warnings(stored.linked_brief.taken_from_the_ref(campaign, moves::restore(campaign.id())));
        found
    });
    let (campaigns, unlinked_briefs) = (board.campaigns.len(), board.unlinked.len());
    for mut found in board.campaigns.into_iter().chain(board.unlinked.into_iter().map(|(_, damage)| damage)) {
        // Two campaigns that share a brief report the same problem. Show it once.
        found.problems.retain(|it| it.code != Code::DuplicateLink || !diagnostics.problems.contains(it));
        diagnostics.absorb(found);
    }
    if let Some(file) = export {
        diagnostics.problems.iter_mut().for_each(|problem| blame_stale_export(problem, file));
    }
    Ok(Report {
        summary: format!(
            "No problems in {} and {}.",
            counted(campaigns, "campaign"),
            counted(unlinked_briefs, "unlinked brief")
        ),
        warnings: diagnostics.into_warnings()?,
        ..Report::default()
    }
    .with(Checked { campaigns, unlinked_briefs }))
}

/// A stale export disagrees with the files, so advise a new export and not a repair.
fn blame_stale_export(problem: &mut Problem, file: &Utf8Path) {
    let is_disagreement = matches!(
        problem.code,
        Code::BriefNotDraft
            | Code::BriefNotApproved
            | Code::BriefChanged
            | Code::BriefMissing
            | Code::FeatureMismatch
    );
    if is_disagreement {
        problem.message += &format!(". The export ({file}) may be stale");
        problem.fix = Next::advice(
            "Write the export again with `bd export`, or run `check` without --export for the fix",
        );
    }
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
