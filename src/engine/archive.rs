//! Moving a brief to the archive, for `handoff --decision abandon` and `repair archive`.

use super::{Details, Outcome, Report, Workspace};
use crate::model::request::HandoffDecision;
use crate::rules::abandon;

/// With no decision, this is `repair archive`, which also takes an approved brief.
pub fn run(workspace: &Workspace, brief: &str, decision: Option<HandoffDecision>) -> Outcome {
    let path = &workspace.repo.resolve(brief)?;
    let mut writer = workspace.writer()?;
    let (plan, archived) = abandon::plan(abandon::Facts {
        must_be_draft: decision.is_some(),
        linked: workspace.linked(path),
        manifest: workspace.repo.manifest(),
        brief: workspace.brief(path),
        archive: workspace.repo.archive_of(path),
    })?;
    Ok(Report {
        brief: Some(path.to_string()),
        summary: format!("The brief is archived at {archived}. No bead was changed."),
        details: Some(Details::Archived { decision: decision.map(|it| it.to_string()), archived }),
        ..writer.apply(plan)?.report
    })
}
