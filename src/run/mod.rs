//! `run`: make every move that is not a person's, and start an agent where one is needed.
//!
//! The [`scheduler`] gives each campaign that can move a thread, and there a [`driver`] takes it as far as it
//! goes, one [`step`] at a time. [`rules`] says what to do next, [`attempt`] records an attempt and deals with
//! what it leaves, and [`launch`] runs its agent.

mod agent;
mod answers;
mod attempt;
mod attention;
mod base;
mod driver;
mod halt;
mod holds;
mod interactive;
mod launch;
mod models;
mod note;
mod output;
mod policy;
mod preflight;
mod preview;
mod prompt;
mod report;
mod rules;
mod scheduler;
mod screen;
mod settings;
mod sharing;
mod step;
mod survey;
mod text;
mod transcript;

use self::holds::Holds;
use self::policy::RunPolicy;
use self::report::Summary;
use self::screen::Screen;
use crate::model::problem::Diagnostics;
use crate::model::request::RunOptions;
use crate::model::session::Caller;
use crate::sys::process::{agent_secrets, signals};
use crate::workspace::changes::Changes;
use crate::workspace::{Page, Workspace};

/// What every thread shares.
struct Run<'a> {
    options: &'a RunOptions,
    caller: &'a Caller,
    workspace: &'a Workspace,
    /// As it was when the run began. Each turn reads it anew.
    policy: RunPolicy,
    screen: Screen<'a>,
    holds: Holds,
    resolving: base::Turn,
    /// A signal has ended the run, which now only shares the work of its attempts and gives up its claims.
    is_ending: bool,
}

/// With `is_json`, stdout is left free for the one object.
pub fn run(
    workspace: &Workspace,
    caller: &Caller,
    options: &RunOptions,
    page: Page<'_>,
    is_json: bool,
) -> Result<Summary, Diagnostics> {
    // It needs no terminal, so that it can be left to `nohup` or to a service.
    caller.require_person("`run`", || Ok(true))?;
    if options.allow_publish {
        workspace.require_person(caller, "--allow-publish")?;
    }
    let policy = workspace.policy()?;
    agent_secrets::reserve(policy.variables("agent-secrets"), &policy.variables("sandbox.env"));
    let policy = RunPolicy::read(policy, options)?;
    let run = Run {
        options,
        caller,
        workspace,
        screen: Screen::open(page, &workspace.repo, options, is_json),
        holds: Holds::new(options.watch, policy.backoff),
        policy,
        resolving: base::Turn::default(),
        is_ending: signals::received().is_some(),
    };

    // Listen before the first read, so that no change is missed.
    let changes =
        (!workspace.dry_run && !options.interactive).then(|| Changes::listen(&workspace.repo.state_folder()));
    if run.is_ending {
        run.screen.note("Sharing the work so far, and giving up each claim. Another Ctrl-C cuts that short.");
    }
    let rows = survey::first(&run)?;
    if !run.is_ending {
        preflight::check(&run, &rows)?;
        if changes.is_some() && workspace.shares()? {
            signals::restart_on_signal(&workspace.repo.cwd, &["run", "--all", "--json"]);
        }
    }
    let summary = match changes {
        Some(changes) => scheduler::run(&run, changes, rows)?,
        None if options.interactive => interactive::open(&run, &rows)?,
        None => preview::show(&run, rows)?,
    };
    signals::received().map(signals::die_of);
    Ok(Summary { warnings: run.screen.warnings(), takes_everyones: options.everyone, ..summary })
}
