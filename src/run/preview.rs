//! `run --dry-run`: the command line of each agent that would be started.

use super::Run;
use super::report::Summary;
use super::survey::Row;
use crate::model::problem::Diagnostics;
use crate::model::walk::Gate;

/// Shows every stage that is left, since the person may approve the one that waits for them.
pub fn show(run: &Run<'_>, rows: Vec<Row>) -> Result<Summary, Diagnostics> {
    let Run { workspace, policy, .. } = run;
    let opens_pull_request = workspace.policy()?.mode()?.forge().is_some();
    let mut commands = Vec::new();
    for row in rows.iter().filter(|row| row.can_move) {
        let campaign = workspace.campaign(row.id())?;
        for (walk, stage) in
            row.stages_left().filter(|(_, stage)| opens_pull_request || !stage.has(&Gate::Delivered))
        {
            let agent = policy.agent(&stage.name)?;
            let has_worktree = walk.position(&stage.name).is_some_and(|index| walk.has_worktree_at(index));
            let choice = policy.start(agent, &campaign, walk, stage).choice();
            let mut launch = agent.launch(workspace, row.id(), walk, has_worktree, choice)?;
            launch.dollars_left = policy.limits.dollars_left(&campaign.trail);
            let line = agent
                .headless(&workspace.repo, &launch, row.id(), &stage.name, policy.attempt_timeout)
                .line();
            run.screen.would_start(row.id(), &stage.name, &line);
            commands.push(line);
        }
    }
    Ok(Summary {
        campaigns: rows.into_iter().map(|row| row.status).collect(),
        commands: Some(commands),
        ..Summary::default()
    })
}
