//! `repair restore`: a write that does only what every write does, which is to bring this checkout up to the
//! campaign's ref. It also rebuilds a missing worktree, and it overwrites no edit.

use crate::model::campaign::Campaign;
use crate::model::problem::{Code, Diagnostics, Next, Problem};
use crate::rules::linked_brief::LinkedBrief;
use crate::rules::plan::{Plan, Step};
use crate::rules::{audit, campaigns};
use crate::workspace::{Workspace, observe, worktree};

pub fn plan(workspace: &Workspace, campaign: &Campaign) -> Result<Plan, Diagnostics> {
    let (repo, id, documents) = (&workspace.repo, campaign.id(), workspace.repo.documents(campaign));
    let mut diagnostics = Diagnostics::from(audit::disagreements(campaign));
    diagnostics.add_problems(campaigns::check_initialized(campaign).filter(|_| campaign.pointer().is_none()));
    let walk = diagnostics.check(workspace.walk(campaign));
    let (walk, warnings) = diagnostics.conclude(walk)?;
    let mut plan = Plan::on(campaign, warnings);

    let is_gone = |path: &camino::Utf8Path| repo.root.join(path).symlink_metadata().is_err();
    let mut lost = Vec::new();
    if let Some(path) = repo.target_of(campaign).filter(|path| is_gone(path.as_path())) {
        match documents.brief(&path) {
            // The file would otherwise come twice.
            Some(_) if matches!(workspace.linked_brief(campaign), LinkedBrief::Kept(_)) => {}
            Some(brief) => plan.steps.push(Step::Install(path.as_path().to_owned(), brief.text.to_string())),
            None => lost.push(path.as_path().to_owned()),
        }
    }
    let recorded =
        walk.stages.iter().filter(|stage| campaign.trail.artifact_versions(&stage.name).next().is_some());
    let artifacts = recorded.filter_map(|stage| observe::artifact(repo, campaign, stage));
    lost.extend(artifacts.filter(|artifact| artifact.text == Ok(None)).map(|artifact| artifact.path));
    let verdicts = campaign.trail.verdicts().filter(|(.., digest)| documents.read_exactly(digest).is_none());
    lost.extend(verdicts.map(|(visit, ..)| id.kept_verdict(visit)).filter(|path| is_gone(path)));
    plan.warnings.extend(lost.iter().map(|path| {
        let fix = Next::advice(format!("Copy {path} from the clone where it was accepted"));
        Problem::new(Code::CheckSkipped, format!("{path} is gone, and this clone has no copy of it"), fix)
    }));

    // No other write brings back the files of a campaign that is over.
    if campaign.bead.is_closed() {
        plan.steps.extend(workspace.catch_up(campaign, false)?);
    } else if campaign.trail.base().is_some()
        && worktree::usable(repo, campaign, &repo.worktree(id).state()) == Ok(None)
        && let Some(tip) = documents.later_work()?.cloned().or(repo.git().branch_tip(&id.branch())?)
    {
        plan.steps.push(Step::RebuildWorktree(id.clone(), tip));
    }
    Ok(plan)
}
