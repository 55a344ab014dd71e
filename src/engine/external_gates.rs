//! Running the user's verifiers and hooks. Only policy supplies their commands, and they hold no lock.

use std::time::Instant;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;

use super::Workspace;
use crate::io::process::{self, Program};
use crate::model::campaign::{BeadId, Campaign, Evidence};
use crate::model::digest::Digest;
use crate::model::policy::{Policy, Tool};
use crate::model::problem::{Diagnostics, Problem};
use crate::model::session::SessionId;
use crate::rules::stages::Position;
use crate::rules::stages::external_gates::Run;
use crate::text::json;

/// What a hook reads on stdin.
#[derive(Serialize)]
struct Notice<'a> {
    campaign: &'a BeadId,
    from: Option<&'a str>,
    to: &'a str,
    visit: usize,
    session: Option<&'a SessionId>,
    brief: Utf8PathBuf,
    /// That of the stage that the campaign is at.
    artifact: Option<Utf8PathBuf>,
    workdir: Utf8PathBuf,
}

impl<'a> Notice<'a> {
    fn new(
        root: &Utf8Path,
        position: &Position<'a>,
        from: Option<&'a str>,
        to: &'a str,
        session: Option<&'a SessionId>,
    ) -> Self {
        let id = position.id();
        Self {
            campaign: id,
            from,
            to,
            visit: position.visit(),
            session,
            brief: root.join(&*position.campaign.pointer().unwrap_or_default()),
            artifact: position.stage.artifact.as_ref().map(|name| root.join(id.folder()).join(name)),
            workdir: position.workdir(root),
        }
    }
}

/// Runs every slow gate of the stage, and returns the evidence and the hooks' advice.
pub fn run_gates(
    root: &Utf8Path,
    policy: &Policy,
    position: &Position<'_>,
    to: &str,
    session: Option<&SessionId>,
) -> Result<(Vec<Evidence>, Vec<Problem>), Diagnostics> {
    let notice = Notice::new(root, position, Some(&position.stage.name), to, session);
    let (mut diagnostics, mut evidence) = (Diagnostics::default(), Vec::new());
    for (tool, name) in position.stage.slow_gates() {
        let start = Instant::now();
        diagnostics.absorb(run(policy, tool, name, &notice)?.as_gate());
        if tool == Tool::Verifier {
            let duration_ms = start.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
            evidence.push(Evidence {
                verifier: name.to_owned(),
                command: Digest::of(policy.command(tool, name)?),
                duration_ms,
            });
        }
    }
    diagnostics.conclude(Some(evidence))
}

/// Tells the `after` hooks of the stage that `campaign` has just entered. Their failures are warnings.
pub fn notify(workspace: &Workspace, policy: &Policy, campaign: &Campaign) -> Vec<Problem> {
    let Ok(walk) = workspace.walk(campaign) else { return Vec::new() };
    let (Ok(Some(position)), Some((_, entrance))) =
        (Position::of(campaign, &walk), campaign.trail.entrances().next())
    else {
        return Vec::new();
    };
    let notice = Notice::new(
        &workspace.repo.root,
        &position,
        entrance.from.as_deref(),
        &entrance.to,
        entrance.session.as_ref(),
    );
    position
        .stage
        .after
        .iter()
        .filter_map(|name| run(policy, Tool::Hook, name, &notice).map_or_else(Some, |run| run.failed()))
        .collect()
}

fn run<'a>(policy: &Policy, tool: Tool, name: &'a str, notice: &Notice<'_>) -> Result<Run<'a>, Problem> {
    let program = Program::new("sh", format!("the {tool} `{name}`"), &notice.workdir, policy.timeout(tool)?)
        .args(["-c", policy.command(tool, name)?])
        .kept();
    let program = if tool == Tool::Hook { program.input(json(notice) + "\n") } else { program.logging() };
    let (failure, stdout, log) = match program.run() {
        Ok(output) => (
            (!output.status.success()).then(|| format!("failed ({})", output.status)),
            output.stdout_text(),
            output.stderr,
        ),
        Err(error) => (
            Some(error.to_string()),
            String::new(),
            if let process::Error::TimedOut { stderr, .. } = error { stderr } else { String::new() },
        ),
    };
    Ok(Run { tool, name, failure, stdout, log: process::tail(&log).to_owned() })
}
