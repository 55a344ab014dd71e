//! `run --interactive`: the harness on the terminal, with the stage's skill typed in.

use std::os::unix::process::CommandExt;
use std::time::Duration;

use camino::Utf8Path;

use super::report::Summary;
use super::survey::Row;
use super::{Run, agent};
use crate::PROGRAM;
use crate::harness::{Harness, SKILLS};
use crate::model::manifest::ENTRY_STAGE;
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::rules::moves;
use crate::workspace::RunFolder;

/// Returns only if the harness was not opened.
pub fn open(run: &Run<'_>, rows: &[Row]) -> Result<Summary, Diagnostics> {
    let Run { workspace, policy, .. } = run;
    let usage = |message: &str, fix: Next| Diagnostics::from(Problem::new(Code::Usage, message, fix));
    let [row] = rows else { return Err(usage("expected one campaign for --interactive", moves::status())) };
    let (id, repo) = (row.id(), &workspace.repo);
    let summary = Summary {
        campaigns: vec![row.status.clone()],
        commands: workspace.dry_run.then(Vec::new),
        ..Summary::default()
    };
    let Some((walk, stage)) = row.stages_left().next() else { return Ok(summary) };
    let agent = policy.agent(&stage.name)?;
    let Some(harness) = agent.harness() else {
        let message =
            format!("{} is a command, and only a harness can be opened on the terminal", agent.name());
        let fix = format!("Run the same command with --agent {}", Harness::names().join(" or --agent "));
        return Err(usage(&message, Next::advice(fix)));
    };
    if RunFolder::of(repo, id).is_in_use() {
        let message = format!("another `run` is working on {id}");
        let fix = Next::advice("Stop that run first, so that two agents do not share a worktree");
        return Err(Problem::new(Code::CampaignRunning, message, fix.by(Who::Person)).into());
    }

    let [_, plan, resume] = SKILLS;
    let skill = if stage.name == ENTRY_STAGE { plan } else { resume }.usable_name(&repo.aliased_skills());
    let has_skill = |folder: &Utf8Path| folder.join(harness.skill_file(&skill)).is_file();
    if !has_skill(&repo.root) {
        let message = format!("{} has no skill {skill} here", harness.title);
        let fix = Next::advice(format!("Install it with: {PROGRAM} setup --agent {harness}"));
        run.screen.warn(&Problem::new(Code::SetupMissing, message, fix));
    }
    // Skills and hooks load only where the harness starts, and a worktree lacks those that are not committed.
    let worktree = repo.root.join(id.worktree());
    let is_in_worktree = worktree.is_dir() && (has_skill(&worktree) || !has_skill(&repo.root));
    let choice = policy.start(agent, &workspace.campaign(id)?, walk, stage).choice();
    let mut launch = agent.launch(workspace, id, walk, is_in_worktree, choice)?;
    if !is_in_worktree {
        launch.campaign_folder = repo.root.clone();
    }
    let arguments =
        harness.cli.interactive_arguments(&launch, &format!("{} {id}", harness.typed_skill(&skill)));
    let program = agent::program(harness.name, launch.folder(), Duration::MAX).args(arguments);

    if workspace.dry_run {
        run.screen.would_start(id, &stage.name, &program.line());
        return Ok(Summary { commands: Some(vec![program.line()]), ..summary });
    }
    policy.installed_agent(&stage.name)?;
    Err(Problem::io("start", harness, &program.on_our_terminal().exec()).into())
}
