//! The user's hooks: gate hooks, which can block a move, and `after` hooks, which are told of one.

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;

use crate::engine::Workspace;
use crate::model::campaign::Campaign;
use crate::model::id::BeadId;
use crate::model::policy::{CommandKind, Policy};
use crate::model::problem::{Diagnostics, Problem};
use crate::model::session::SessionId;
use crate::rules::position::Position;
use crate::rules::stages::external_gates::{hook_answer, hook_failed};
use crate::text::json;

/// What a hook reads on stdin.
#[derive(Serialize)]
pub struct Notice<'a> {
    campaign: &'a BeadId,
    from: Option<&'a str>,
    to: &'a str,
    visit: usize,
    session: Option<&'a SessionId>,
    brief: Utf8PathBuf,
    /// The artifact of the campaign's present stage.
    artifact: Option<Utf8PathBuf>,
    workdir: Utf8PathBuf,
}

impl<'a> Notice<'a> {
    pub fn new(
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

pub fn ask(policy: &Policy, name: &str, notice: &Notice<'_>) -> Diagnostics {
    run(policy, name, notice).map_or_else(Diagnostics::from, |stdout| hook_answer(name, &stdout))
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
    if !position.stage.after.is_empty() {
        workspace.repo.lease.release();
    }
    position.stage.after.iter().filter_map(|name| run(policy, name, &notice).err()).collect()
}

fn run(policy: &Policy, name: &str, notice: &Notice<'_>) -> Result<String, Problem> {
    let (command, limit) = (policy.command(CommandKind::Hook, name)?, policy.timeout(CommandKind::Hook)?);
    let session = notice.session.map_or("hook".to_owned(), SessionId::to_string);
    let program = super::shell(command, format!("the hook `{name}`"), &notice.workdir, limit, &session);
    super::run(program.input(json(notice) + "\n")).map_err(|failure| hook_failed(name, &failure))
}
