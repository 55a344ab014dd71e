//! `prepare`, which installs what the project needs, and the commands that we would propose for a project.

use std::fs::File;

use camino::Utf8Path;

use super::{run, shell};
use crate::io::clean_checkout::Preparation;
use crate::io::isolation::{Environment, UserCheckouts};
use crate::io::process::Program;
use crate::io::repo::Repo;
use crate::model::id::BeadId;
use crate::model::policy::{Policy, Tool};
use crate::model::problem::Problem;
use crate::rules::stages::external_gates::{Subject, not_isolated, prepare_failed_in_worktree};
use crate::rules::toolchain::{self, ProjectCommands, ProjectFiles};

/// Enough for a large lock file.
const MAX_PROJECT_FILE_BYTES: u64 = 16 << 20;

/// Gives the campaign's worktree its included files and submodules, and runs `prepare` in it, unless
/// that has succeeded there before. Call it without the lock.
pub fn prepare_worktree(repo: &Repo, policy: &Policy, id: &BeadId) -> Option<Problem> {
    let prepare = || {
        let limit = policy.timeout(Tool::Verifier)?;
        let Some(preparation) = Preparation::begin(repo, id, policy.prepare(), limit)? else { return Ok(()) };
        preparation.add_missing()?;
        if let Some(command) = policy.prepare() {
            let checkouts = UserCheckouts::of(repo);
            if let Some(path) = checkouts.named_in(command) {
                return Err(not_isolated(Subject::Prepare, &format!("names {path}"), propose(repo).as_ref()));
            }
            let (folder, environment) = (&preparation.folder, Environment::new(&checkouts, true));
            run(isolated(Subject::Prepare, command, policy, folder, &environment, preparation.lock())?)
                .map_err(|failure| prepare_failed_in_worktree(&failure, folder))?;
        }
        preparation.finish()
    };
    prepare().err()
}

/// The verifier and `prepare` that would work, if the project is of a kind that we know.
pub fn propose(repo: &Repo) -> Option<ProjectCommands> {
    let read = |path: &str| repo.read(path.into(), MAX_PROJECT_FILE_BYTES).ok().flatten().unwrap_or_default();
    let among = |kinds: &[&str]| {
        let listed = repo.git().run(&[&["ls-files", "-z", "--exclude-standard"], kinds].concat()).ok()?;
        toolchain::propose(&ProjectFiles { paths: listed.split_terminator('\0').collect(), read: &read })
    };
    // A clean checkout has only tracked files, so look at untracked ones only if those suggest nothing.
    among(&["--cached"]).or_else(|| among(&["--cached", "--others"]))
}

/// The command, in the isolated environment. `lock` guards `folder` until all its processes end.
pub(super) fn isolated<'a>(
    subject: Subject<'_>,
    command: &str,
    policy: &Policy,
    folder: &Utf8Path,
    environment: &Environment,
    lock: &'a File,
) -> Result<Program<'a>, Problem> {
    let session = if subject == Subject::Prepare { "prepare" } else { "verifier" };
    let program = shell(command, subject.to_string(), folder, policy.timeout(Tool::Verifier)?, session);
    Ok(program.only_env(environment.variables()).logging().kept_holding(lock))
}
