//! `merge`: land finished work on its base. It writes no record, since git itself shows what is merged.

use super::queue::{Admitted, Queue};
use super::rules;
use crate::model::id::BeadId;
use crate::rules::position::Position;
use crate::rules::{clones, moves};
use crate::stages::description::Words;
use crate::workspace::{Observed, Outcome, Report, Workspace, Writer, merged, observe, worktree};

pub fn run(workspace: &Workspace, id: &BeadId) -> Outcome {
    let mut queue = Queue::new(workspace);
    loop {
        let (writer, observed) = workspace.lock_and_observe(id)?;
        let Observed { facts, policy, .. } = &observed;
        let base = observe::base_branch(&workspace.repo, &facts.campaign, policy);
        let words = |position: &Position<'_>| Words::of(&workspace.repo, position, None, None);
        let Some(mut checked) = rules::check_merge(facts, policy, base, words)? else {
            if let Some(commit) = merged::absent_work(&workspace.repo, &facts.campaign)? {
                return Err(clones::merge_elsewhere(id, commit).into());
            }
            return tidy(workspace, writer, &observed, format!("{id} has no work left to merge."));
        };
        if facts.campaign.shared_work().is_none() && workspace.repo.git().branch_tip(&id.branch())?.is_none()
        {
            return Err(worktree::missing_branch(&workspace.repo, &facts.campaign).into());
        }
        if let Some(Admitted { mut writer, destination, plan, evidence }) =
            queue.admit(writer, policy, &mut checked)?
        {
            writer.apply(plan)?;
            let how = if evidence.is_empty() { "" } else { " It was tested again, and passed." };
            let summary =
                format!("{} has the work of {id}, as {}.{how}", checked.base, destination.commit.short());
            let report = tidy(workspace, writer, &observed, summary)?;
            return Ok(Report { warnings: [checked.warnings, report.warnings].concat(), ..report });
        }
    }
}

/// Deletes the branch of a finished campaign, now that the base has it.
fn tidy(
    workspace: &Workspace,
    mut writer: Writer<'_>,
    observed: &Observed<'_>,
    mut summary: String,
) -> Outcome {
    let campaign = &observed.facts.campaign;
    let report = writer.apply(observed.clean_up(&workspace.repo)?)?.report;
    let (git, branch) = (workspace.repo.git(), campaign.id().branch());
    if let Ok(Some(tip)) = git.branch_tip(&branch)
        && campaign.trail.last_commit().is_some_and(|reviewed| *reviewed != tip)
    {
        summary += &format!(" {branch} has changed since it passed the gates, and that change is left out.");
    }
    let next = if campaign.is_done() { moves::status() } else { moves::onward(campaign) };
    Ok(Report { summary, next: Some(next), ..report })
}
