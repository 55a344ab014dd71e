//! `run --dry-run`: the command line of each agent that would be started.

use super::Run;
use super::agent::{Places, Subject};
use super::attempt::CONTEXT_FILE;
use super::report::Summary;
use super::survey::Row;
use crate::model::problem::Diagnostics;
use crate::model::session::SessionId;
use crate::model::walk::Gate;
use crate::workspace::RunFolder;

/// Shows every stage that is left, since the person may approve the one that waits for them.
pub fn show(run: &Run<'_>, rows: Vec<Row>) -> Result<Summary, Diagnostics> {
    let Run { workspace, policy, .. } = run;
    let opens_pull_request = workspace.policy()?.mode()?.forge().is_some();
    let mut commands = Vec::new();
    for row in rows.iter().filter(|row| row.can_move) {
        let campaign = workspace.campaign(row.id())?;
        let context = RunFolder::of(&workspace.repo, row.id()).path(CONTEXT_FILE);
        for (walk, stage) in
            row.stages_left().filter(|(_, stage)| opens_pull_request || !stage.has(&Gate::Delivered))
        {
            let (agent, session) = (policy.agent(&stage.name)?, SessionId::random());
            let has_worktree = walk.position(&stage.name).is_some_and(|index| walk.has_worktree_at(index));
            let places = Places::new(workspace, row.id(), walk, has_worktree)?;
            let choice = policy.start(agent, &campaign, walk, stage).choice();
            let mut launch = places.launch(agent, &session, &choice);
            launch.dollars_left = policy.limits.dollars_left(&campaign.trail);
            let command = agent.headless(
                &launch,
                Subject { campaign: row.id().as_str(), stage: &stage.name, context: &context },
            );
            run.screen.would_start(row.id(), &stage.name, &command.line());
            commands.push(command.line());
        }
    }
    Ok(Summary {
        campaigns: rows.into_iter().map(|row| row.status).collect(),
        commands: Some(commands),
        ..Summary::default()
    })
}
