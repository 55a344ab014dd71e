//! `discover`: the evidence for the user's two judgments, the duplicate call and the parent.

use super::{Details, Outcome, Report, Workspace};
use crate::model::problem::{CommandLine, Diagnostics, Next, Who};
use crate::rules::similarity;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The draft brief
    #[arg(long, value_name = "PATH")]
    brief: String,
}

pub fn run(workspace: &Workspace, args: &Args) -> Outcome {
    let mut diagnostics = Diagnostics::default();
    let brief =
        diagnostics.check(workspace.repo.resolve(&args.brief).and_then(|path| workspace.brief(&path)));
    diagnostics
        .refuse(brief.iter().filter(|brief| brief.feature().is_none()).flat_map(|brief| brief.flaws.clone()));
    let beads = diagnostics.check(workspace.tracker.unclosed());
    let ((brief, beads), _) = diagnostics.conclude(brief.zip(beads))?;

    let discovery = similarity::rank(&brief, &beads);
    let handoff = CommandLine::ours("handoff --decision continue").flag("brief", &brief.path);
    let make_epic = if discovery.parents.is_empty() {
        "There is no open epic: `bd create --type epic --title TITLE` makes one. "
    } else {
        ""
    };
    let next = format!(
        "{make_epic}Have the user confirm the decision, the parent and the duplicate call, then run: {handoff} --parent EPIC, with --create or --campaign ID"
    );
    Ok(Report {
        brief: Some(brief.path.to_string()),
        details: Some(Details::Discovered(discovery)),
        next: Some(Next::advice(next).by(Who::Person)),
        warnings: brief.flaws,
        ..Report::default()
    })
}
