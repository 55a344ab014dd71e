//! `discover`: rank possible duplicates and parent epics, for the user to choose from.

use super::rules::similarity;
use super::rules::similarity::Discovery;
use crate::model::id::BeadId;
use crate::model::problem::{Diagnostics, Next};
use crate::model::request::{Handoff, HandoffDecision, Request};
use crate::workspace::{Outcome, Report, Workspace};

pub fn run(workspace: &Workspace, brief: &str) -> Outcome<Discovery> {
    let mut diagnostics = Diagnostics::default();
    let brief = diagnostics.check(workspace.repo.resolve(brief).and_then(|path| workspace.brief(&path)));
    diagnostics.add_problems(
        brief.iter().filter(|brief| brief.feature().is_none()).flat_map(|brief| brief.flaws.clone()),
    );
    let beads = diagnostics.check(workspace.tracker.unclosed());
    let ((brief, beads), _) = diagnostics.conclude(brief.zip(beads))?;

    let discovery = similarity::rank(&brief, &beads);
    let make_epic = if discovery.parents.is_empty() {
        "There is no open epic: `bd create --type epic --title TITLE` makes one. "
    } else {
        ""
    };
    let ask = format!(
        "{make_epic}Ask the user for the decision, the parent, and whether one of these beads is the same work \
         (if so, put its id in place of --create)"
    );
    let handoff = Handoff {
        parent: Some(BeadId::any_epic()),
        create: true,
        ..Handoff::new(HandoffDecision::Continue, &brief.path)
    };
    Ok(Report {
        brief: Some(brief.path.to_string()),
        next: Some(Next::advice(ask).then(Request::Handoff(handoff))),
        warnings: brief.flaws,
        ..Report::default()
    }
    .with(discovery))
}
