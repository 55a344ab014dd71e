//! What a run of a verifier or of `prepare` means. Anything but a clear pass is a refusal.

use std::collections::BTreeSet;
use std::fmt;

use camino::Utf8Path;

use super::toolchain::ProjectCommands;
use crate::git::Commit;
use crate::model::policy::{CommandKind, Policy, SECTION, SandboxPolicy};
use crate::model::problem::{Code, Next, Problem, Who};
use crate::model::request::{Request, Setup, Verifier};
use crate::sys::process::Failure;
use crate::text::shell::CommandLine;
use crate::text::some_of;

/// The verifier of the built-in walks, which is the one that we can propose a command for.
pub const USUAL_VERIFIER: &str = "test";

/// What runs in a clean checkout.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject<'a> {
    Prepare,
    /// It has the reach of `prepare`.
    CommitHook(&'a str),
    Verifier(&'a str),
}

impl fmt::Display for Subject<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Prepare => f.write_str("`prepare`"),
            Self::CommitHook(name) => write!(f, "git's `{name}` hook"),
            Self::Verifier(name) => write!(f, "the verifier `{name}`"),
        }
    }
}

/// `proposal` is given only if no `prepare` is registered.
pub fn verifier_failed(
    name: &str,
    failure: &Failure,
    commit: &Commit,
    proposal: Option<&ProjectCommands>,
) -> Problem {
    let advice = "It runs in a sandbox. It sees no file that git ignores, unless `prepare` makes it or .worktreeinclude lists it. Make it pass";
    let fix = match proposal {
        Some(proposal @ ProjectCommands { prepare: Some(_), .. }) => Next::advice(format!(
            "{advice}. If it lacks the project's dependencies, only the user can supply them"
        ))
        .then(setup(name, proposal)),
        _ => Next::advice(advice).then_commit(),
    };
    let place = format!(" in a clean checkout of {}", commit.short());
    Problem::new(Code::EvidenceFailed, failure.message(Subject::Verifier(name), &place), fix)
}

pub fn base_failing(subject: Subject<'_>, failure: &Failure, base: &Commit) -> Problem {
    let failure = failure.message(subject, &format!(" on the base, at {}", base.short()));
    let fix = "Fix the base. If the tests need a file that git ignores, such as .env, list it in .worktreeinclude; \
        `setup --try` tests that. To let an agent of `run` try anyway, `resume` the campaign";
    Problem::new(
        Code::BaseFailing,
        format!("the base fails too: {failure}"),
        Next::advice(fix).by(Who::Person),
    )
}

pub fn verifier_rewrote(name: &str, paths: &BTreeSet<String>) -> Problem {
    let message = format!(
        "{} passed, but changed committed files, so it did not test the commit as it is: {}",
        Subject::Verifier(name),
        some_of(paths)
    );
    let fix = "Run the tests in the worktree, and keep what they change. Delete a file that changes on every run, and add it to .gitignore";
    Problem::new(Code::EvidenceFailed, message, Next::advice(fix).then_commit())
}

/// For a verifier that cannot start on the base either, so that no change to the code would help.
pub fn verifier_cannot_start(
    name: &str,
    failure: &Failure,
    policy: &Policy,
    proposal: Option<&ProjectCommands>,
) -> Problem {
    let would_help = |proposal: &ProjectCommands| {
        (proposal.prepare.is_some() && proposal.prepare.as_deref() != policy.prepare())
            || (name == USUAL_VERIFIER
                && policy.command(CommandKind::Verifier, name) != Ok(&proposal.verifier))
    };
    let fix = match proposal {
        Some(proposal) if would_help(proposal) => setup(name, proposal).by(Who::Person),
        _ => {
            let verifiers = vec![Verifier { name: name.to_owned(), command: "COMMAND".to_owned() }];
            let setup = Setup { verifiers, prepare: Some("COMMAND".to_owned()), ..Setup::default() };
            Next::advice("Install the missing program. Or choose commands that work in a fresh clone")
                .then(Request::Setup(setup))
                .by(Who::Person)
        }
    };
    let message = failure.message(Subject::Verifier(name), ": a command is missing in a clean checkout");
    Problem::new(Code::EvidenceFailed, message, fix)
}

pub fn prepare_failed(failure: &Failure, passes_on_base: bool) -> Problem {
    let (place, fix) = if passes_on_base {
        let fix = Next::advice("Fix the branch so that it installs").then_commit();
        (" in a clean checkout, although it passes on the base", fix)
    } else {
        (" in a clean checkout", fix_prepare())
    };
    Problem::new(Code::PrepareFailed, failure.message(Subject::Prepare, place), fix)
}

pub fn prepare_failed_in_worktree(failure: &Failure, folder: &Utf8Path) -> Problem {
    Problem::new(
        Code::PrepareFailed,
        failure.message(Subject::Prepare, &format!(" in {folder}")),
        fix_prepare(),
    )
}

fn fix_prepare() -> Next {
    let fix = format!(
        "Fix what it reports, or its command in `git config {SECTION}.prepare`; `setup --try` tests it"
    );
    Next::advice(fix).by(Who::Person)
}

/// `why` says what stopped each back end.
pub fn no_sandbox(why: &str) -> Problem {
    let first = if cfg!(target_os = "linux") {
        "Install bubblewrap and allow it user namespaces, or use Linux 5.19 or later with Landlock"
    } else {
        "Run it outside any other sandbox, since macOS cannot nest them"
    };
    let fix =
        format!("{first}. Only on a machine that is itself disposable: git config {SECTION}.sandbox off");
    let message = format!("the tests need a sandbox, and none works here: {why}");
    Problem::new(Code::SandboxUnavailable, message, Next::advice(fix).by(Who::Person))
}

/// One value of policy that opens the sandbox further.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SandboxSetting {
    Network,
    Read(String),
    Write(String),
    Env(String),
}

impl SandboxSetting {
    pub fn add_to(&self, policy: &mut SandboxPolicy) {
        match self.clone() {
            Self::Network => policy.has_network = true,
            Self::Read(path) => policy.read.push(path),
            Self::Write(path) => policy.write.push(path),
            Self::Env(name) => policy.env.push(name),
        }
    }

    fn command(&self) -> CommandLine {
        let (flag, key, value) = match self {
            Self::Network => ("", "network", "true"),
            Self::Read(path) => (" --add", "read", &**path),
            Self::Write(path) => (" --add", "write", &**path),
            Self::Env(name) => (" --add", "env", &**name),
        };
        CommandLine::new(&format!("git config{flag} {SECTION}.sandbox.{key}")).arg(value)
    }
}

/// The refusal of a trial that passed once it had `settings`.
pub fn needs_settings(mut refusal: Problem, settings: &[SandboxSetting]) -> Problem {
    let Some(line) = settings.iter().map(SandboxSetting::command).reduce(|all, next| all.then(&next)) else {
        return refusal;
    };
    refusal.message +=
        "\nIt passes with the sandbox opened as below. Any agent's test will then reach that too";
    refusal.fixed_by(line.by(Who::Person))
}

pub fn checkout_was_deleted() -> Problem {
    Problem::new(
        Code::ChangedMeanwhile,
        "the clean checkout was deleted while it was in use, twice",
        Next::REPEAT,
    )
}

/// The command that registers as much of `proposal` as applies to the verifier `name`.
fn setup(name: &str, proposal: &ProjectCommands) -> Request {
    let mut setup = Setup { prepare: proposal.prepare.clone(), ..Setup::default() };
    if name == USUAL_VERIFIER {
        setup.verifiers.push(Verifier { name: name.to_owned(), command: proposal.verifier.clone() });
    }
    Request::Setup(setup)
}
