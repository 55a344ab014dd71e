//! Runs the user's verifiers, `prepare` and hooks, without the locks. Only policy supplies their commands.

mod hooks;
mod prepare;
mod proposal;
mod verifiers;

pub use hooks::notify;
pub use prepare::prepare_worktree;
pub use proposal::propose;
pub use verifiers::{try_on, verify};

use std::fs::File;
use std::time::Duration;

use camino::Utf8Path;

use crate::harness::OUR_SESSION_VARIABLE;
use crate::io::isolation::Environment;
use crate::io::process::{self, Program};
use crate::io::repo::Repo;
use crate::model::campaign::Evidence;
use crate::model::id::Commit;
use crate::model::policy::{CommandKind, Policy};
use crate::model::problem::{Diagnostics, Problem};
use crate::model::session::SessionId;
use crate::rules::position::Position;
use crate::rules::stages::external_gates::{Failure, Subject};
use crate::rules::stages::worktree;

/// Runs every slow gate of the stage, and returns the evidence for `commit` and the hooks' advice.
pub fn run_gates(
    repo: &Repo,
    policy: &Policy,
    position: &Position<'_>,
    commit: Option<&Commit>,
    to: &str,
    session: Option<&SessionId>,
) -> Result<(Vec<Evidence>, Vec<Problem>), Diagnostics> {
    repo.lease.release();
    let notice = hooks::Notice::new(&repo.root, position, Some(&position.stage.name), to, session);
    let base = position.base().map(|base| &base.commit);
    let (mut diagnostics, mut evidence) = (Diagnostics::default(), Vec::new());
    for (kind, name) in position.stage.slow_gates() {
        if kind == CommandKind::Hook {
            diagnostics.absorb(hooks::ask(policy, name, &notice));
        } else {
            let commit = commit.ok_or_else(|| worktree::base_unknown("nothing is committed yet"))?;
            evidence
                .extend(diagnostics.check(verify(repo, policy, &[name], commit, base)).into_iter().flatten());
        }
    }
    diagnostics.conclude(Some(evidence))
}

/// A command of the user's. It gets a session, so that nothing it starts can pass for a person.
fn shell<'a>(command: &str, label: String, folder: &Utf8Path, limit: Duration, session: &str) -> Program<'a> {
    Program::new("sh", label, folder, limit)
        .args(["-c", command])
        .env(OUR_SESSION_VARIABLE, Some(session))
        .kept()
}

/// The command, in the isolated environment. `lock` guards `folder` until all its processes end.
fn isolated<'a>(
    subject: Subject<'_>,
    command: &str,
    policy: &Policy,
    folder: &Utf8Path,
    environment: &Environment,
    lock: &'a File,
) -> Result<Program<'a>, Problem> {
    let session = if subject == Subject::Prepare { "prepare" } else { "verifier" };
    let program =
        shell(command, subject.to_string(), folder, policy.timeout(CommandKind::Verifier)?, session);
    Ok(program.only_env(environment.variables()).logging().kept_holding(lock))
}

/// The program's stdout, if it exits 0 in time.
fn run(program: Program<'_>) -> Result<String, Failure> {
    let (how, status, log) = match program.run() {
        Ok(output) if output.status.success() => return Ok(output.stdout_text()),
        Ok(output) => (format!("failed ({})", output.status), output.status.code(), output.stderr),
        Err(error) => {
            let how = error.to_string();
            (
                how,
                None,
                if let process::Error::TimedOut { stderr, .. } = error { stderr } else { String::new() },
            )
        }
    };
    Err(Failure { how, status, log: process::tail(&log).to_owned() })
}
