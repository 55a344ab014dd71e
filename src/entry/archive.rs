//! Moving a brief to the archive, for `handoff --decision abandon` and `repair archive`.

use super::report::HandedOff;
use super::rules::archive as rules;
use crate::model::request::HandoffDecision;
use crate::workspace::{Outcome, Report, Workspace};

/// With no decision, this is `repair archive`, which also takes an approved brief.
pub fn run(workspace: &Workspace, brief: &str, decision: Option<HandoffDecision>) -> Outcome<HandedOff> {
    let path = &workspace.repo.resolve(brief)?;
    let mut writer = workspace.writer()?;
    let (plan, archived) = rules::plan(rules::Facts {
        must_be_draft: decision.is_some(),
        linked: workspace.linked(path),
        manifest: workspace.repo.manifest(),
        brief: workspace.brief(path),
        archive: workspace.repo.briefs().archive_of(path),
    })?;
    Ok(Report {
        brief: Some(path.to_string()),
        summary: format!("The brief is archived at {archived}. No bead was changed."),
        ..writer.apply(plan)?.report
    }
    .with(HandedOff::Archived { decision: decision.map(|it| it.to_string()), archived }))
}
