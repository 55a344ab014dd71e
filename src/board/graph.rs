//! `graph`: a walk as a Mermaid flowchart.

use serde::Serialize;

use crate::model::id::BeadId;
use crate::model::manifest::DONE;
use crate::model::walk::{Gate, Stage, Walk};
use crate::workspace::{Details, Outcome, Page, Report, Workspace};

#[derive(Debug, Serialize)]
pub struct Graph {
    mermaid: String,
}

impl Details for Graph {
    fn stdout(report: &Report<Self>, _: Page<'_>) -> String {
        report.details.mermaid.clone()
    }
}

pub fn run(workspace: &Workspace, id: Option<&BeadId>, walk: Option<&str>) -> Outcome<Graph> {
    let campaign = id.map(|id| workspace.campaign(id)).transpose()?;
    let walk = match &campaign {
        Some(campaign) => workspace.walk(campaign)?,
        None => workspace.repo.manifest()?.walk(walk)?,
    };
    let report = campaign.as_ref().map(Report::on).unwrap_or_default();
    let mermaid = flowchart(&walk, report.stage.as_deref());
    Ok(report.with(Graph { mermaid }))
}

/// `current` is the stage to mark.
fn flowchart(walk: &Walk, current: Option<&str>) -> String {
    let end = walk.stages.len();
    let mut lines = vec!["flowchart TD".to_owned()];
    for (index, stage) in walk.stages.iter().enumerate() {
        lines.push(format!("s{index}[{}]", label(node(stage))));
    }
    lines.push(format!("s{end}([{}])", label([DONE.to_owned()])));
    for (index, stage) in walk.stages.iter().enumerate() {
        let gates = format!("|{}|", label(stage.gates.iter().map(gate)));
        lines.push(format!(
            "s{index} -->{} s{}",
            if stage.gates.is_empty() { "" } else { &gates },
            index + 1
        ));
        if let Some(rework) = &stage.rework
            && let Some(target) = walk.position(&rework.to)
        {
            let rounds = label([format!("rework, at most {}", rework.max_rounds)]);
            lines.push(format!("s{index} -.->|{rounds}| s{target}"));
        }
    }
    if let Some(index) =
        current.and_then(|stage| if stage == DONE { Some(end) } else { walk.position(stage) })
    {
        lines.extend(["classDef current stroke-width:4px".to_owned(), format!("class s{index} current")]);
    }
    lines.join("\n    ") + "\n"
}

fn node(stage: &Stage) -> Vec<String> {
    let mut lines = vec![stage.name.clone()];
    lines.extend(stage.fresh_session.then(|| "fresh session".to_owned()));
    lines.extend(stage.worktree.then(|| "worktree".to_owned()));
    lines.extend(stage.artifact.iter().map(|name| format!("writes {name}")));
    lines
}

fn gate(gate: &Gate) -> String {
    match gate {
        Gate::Sections(names) => format!("{gate}: {}", names.join(", ")),
        _ => gate.to_string(),
    }
}

/// Anything that Mermaid, Markdown or HTML could act on becomes an entity code.
fn label(lines: impl IntoIterator<Item = String>) -> String {
    let escape = |c: char| {
        if c.is_alphanumeric() || " -_.,:".contains(c) {
            c.to_string()
        } else {
            format!("#{};", u32::from(c))
        }
    };
    let lines: Vec<String> = lines.into_iter().map(|line| line.chars().map(escape).collect()).collect();
    format!("\"{}\"", lines.join("<br>"))
}
