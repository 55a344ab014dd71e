//! A stage's hooks: those that are gates, and the `after` hooks, which are told of a move.

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::{Workspace, commands};
use crate::model::campaign::Campaign;
use crate::model::id::BeadId;
use crate::model::policy::{CommandKind, Policy};
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::model::session::SessionId;
use crate::rules::position::Position;
use crate::sys::process::Failure;
use crate::text::{json, object, one_line, shorten};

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
    let Ok(Some(position)) = Position::of(campaign, &walk) else { return Vec::new() };
    let Some((_, entrance)) = campaign.trail.entrances().next() else { return Vec::new() };
    let (from, session) = (entrance.from.as_deref(), entrance.session.as_ref());
    let notice = Notice::new(&workspace.repo.root, &position, from, &entrance.to, session);
    position.stage.after.iter().filter_map(|name| run(policy, name, &notice).err()).collect()
}

fn run(policy: &Policy, name: &str, notice: &Notice<'_>) -> Result<String, Problem> {
    let (command, limit) = (policy.command(CommandKind::Hook, name)?, policy.timeout(CommandKind::Hook)?);
    let session = notice.session.map_or("hook".to_owned(), SessionId::to_string);
    let program = commands::shell(command, format!("the hook `{name}`"), &notice.workdir, limit, &session);
    commands::run(program.input(json(notice) + "\n")).map_err(|failure| hook_failed(name, &failure))
}

#[derive(Deserialize)]
#[serde(tag = "verdict", rename_all = "lowercase")]
enum Answer {
    Pass,
    Advise { reason: String },
    Block { reason: String, fix: String },
}

/// What a gate's hook means by its `stdout`.
fn hook_answer(name: &str, stdout: &str) -> Diagnostics {
    let said = |text: &str| shorten(&one_line(text), 2000);
    match object(stdout) {
        Ok(Answer::Pass) => Diagnostics::default(),
        Ok(Answer::Advise { reason }) => Diagnostics::warning(Problem::new(
            Code::HookAdvice,
            format!("the hook `{name}` advises: {}", said(&reason)),
            Next::advice("Weigh it; it does not block the move"),
        )),
        Ok(Answer::Block { reason, fix }) => {
            let fix = if fix.trim().is_empty() {
                Next::advice("Deal with that").then_repeat()
            } else {
                Next::advice(said(&fix))
            };
            let message = format!("the hook `{name}` blocks the move: {}", said(&reason));
            Problem::new(Code::HookBlocked, message, fix).into()
        }
        Err(error) => {
            let how = format!("printed `{}`, which is no verdict ({error})", shorten(&said(stdout), 200));
            hook_failed(name, &Failure { how, status: Some(0), log: String::new() }).into()
        }
    }
}

fn hook_failed(name: &str, failure: &Failure) -> Problem {
    let fix =
        format!("Have the user fix the hook; `git config {}` shows its command", CommandKind::Hook.key(name));
    Problem::new(
        Code::HookFailed,
        failure.message(format!("the hook `{name}`"), ""),
        Next::advice(fix).by(Who::Person),
    )
}
