//! `init`: a fresh session starts the pipeline from what was stored.

use super::rules::init as rules;
use super::rules::init::Facts;
use crate::model::campaign::{Campaign, keys};
use crate::model::id::BeadId;
use crate::model::manifest;
use crate::model::manifest::Manifest;
use crate::model::problem::Diagnostics;
use crate::model::session::Caller;
use crate::model::walk::Walk;
use crate::rules::moves;
use crate::sys::process::alongside;
use crate::workspace::{Outcome, Report, Workspace, deciding, observe, stage_hooks, stamp};

pub fn run(workspace: &Workspace, caller: &Caller, id: &BeadId, session_flag: Option<&str>) -> Outcome {
    deciding(|| run_once(workspace, caller, id, session_flag))
}

fn run_once(workspace: &Workspace, caller: &Caller, id: &BeadId, session_flag: Option<&str>) -> Outcome {
    let session = workspace.session(caller, session_flag);
    let mut writer = workspace.writer()?;
    let (campaign, policy) = workspace
        .with_policy(|| workspace.campaign(id))
        .map_err(|unread| Diagnostics::along_with(&session, unread))?;

    let linked_brief = workspace.linked_brief(&campaign);
    // Both are slow for a long brief, and the rules need both.
    if let Some(brief) = linked_brief.found() {
        _ = alongside(|| brief.digest(), || brief.outline());
    }

    let mut applied = writer.apply(rules::plan(Facts {
        stamp: stamp(session.clone().ok(), policy),
        not_fresh: session.iter().find_map(|session| workspace.check_began_empty(caller, session)),
        session,
        session_flag,
        root: &workspace.repo.root,
        is_vouched_for: &|walk| is_committed(workspace, &campaign, walk) || workspace.is_person(caller),
        manifest: workspace.repo.manifest(),
        linked_brief: &linked_brief,
        campaign: &campaign,
        artifact: &|stage| observe::artifact(&workspace.repo, &campaign, stage),
        policy,
    })?)?;

    drop(writer);
    if let Some(entered) =
        applied.campaign.as_ref().filter(|after| after.is_initialized() && !campaign.is_initialized())
    {
        applied.report.warnings.extend(stage_hooks::notify(workspace, policy, entered));
    }

    let stage = applied.report.stage.as_deref().unwrap_or_default();
    Ok(Report {
        summary: format!("Campaign {id} is at {stage}, and its brief is approved."),
        next: applied.campaign.as_ref().map(moves::onward),
        ..applied.report
    })
}

/// Whether the manifest at HEAD gives the campaign the same stages.
fn is_committed(workspace: &Workspace, campaign: &Campaign, walk: &Walk) -> bool {
    let Ok(text) = workspace.repo.git().blob(&format!("HEAD:{}", manifest::PATH)) else { return false };
    let Ok(committed) = Manifest::parse(manifest::PATH, &text) else { return false };
    committed.walk(campaign.get(keys::WALK).as_deref()).is_ok_and(|committed| committed.stages == walk.stages)
}
