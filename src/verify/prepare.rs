//! Preparing a campaign's worktree, so that an agent can build and test in it.

use super::checkout::Preparation;
use super::isolated;
use super::isolation::{Environment, UserCheckouts};
use super::rules::{Subject, not_isolated, prepare_failed_in_worktree};
use super::toolchain::propose;
use crate::model::id::BeadId;
use crate::model::policy::{CommandKind, Policy};
use crate::model::problem::Problem;
use crate::workspace::{Repo, commands};

/// Gives the campaign's worktree its included files and submodules, and runs `prepare` in it, unless
/// that has succeeded there before. Call it without the lock.
pub fn prepare_worktree(repo: &Repo, policy: &Policy, id: &BeadId) -> Option<Problem> {
    let prepare = || {
        let limit = policy.timeout(CommandKind::Verifier)?;
        let Some(preparation) = Preparation::begin(repo, id, policy.prepare(), limit)? else { return Ok(()) };
        preparation.add_missing()?;
        if let Some(command) = policy.prepare() {
            let checkouts = UserCheckouts::of(repo);
            if let Some(path) = checkouts.named_in(command) {
                return Err(not_isolated(Subject::Prepare, &format!("names {path}"), propose(repo).as_ref()));
            }
            let (folder, environment) = (&preparation.folder, Environment::new(&checkouts, true));
            let program =
                isolated(Subject::Prepare, command, policy, folder, &environment, preparation.lock())?;
            preparation.install(|| {
                commands::run(program).map(drop).map_err(|it| prepare_failed_in_worktree(&it, folder))
            })?;
        }
        preparation.finish()
    };
    prepare().err()
}

pub fn needs_preparing(repo: &Repo, policy: &Policy, id: &BeadId) -> bool {
    Preparation::missing(repo, id, policy.prepare()).is_some()
}
