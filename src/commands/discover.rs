//! `discover`: the evidence for the user's two judgments, the duplicate call and the parent.

use super::{Details, Outcome, Report, World};
use crate::problem::{CommandLine, Findings, Next, Who};
use crate::rules::similarity;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The draft brief
    #[arg(long, value_name = "PATH")]
    brief: String,
}

pub fn run(world: &World, args: &Args) -> Outcome {
    let mut findings = Findings::default();
    let brief = findings.check(world.repo.resolve(&args.brief).and_then(|path| world.brief(&path)));
    findings
        .refuse(brief.iter().filter(|brief| brief.feature().is_none()).flat_map(|brief| brief.flaws.clone()));
    let beads = findings.check(world.tracker.unclosed());
    let ((brief, beads), _) = findings.conclude(brief.zip(beads))?;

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
