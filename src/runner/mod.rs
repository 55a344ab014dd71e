//! `run`: make every move that is not a person's, and start an agent where one is needed.
//!
//! The [`scheduler`] gives each campaign that can move a thread, and there a [`driver`] takes it as
//! far as it goes. What to do next is decided in [`crate::rules::attempts`].

mod agent;
mod attention;
mod cache;
mod driver;
mod holds;
mod interactive;
mod lines;
mod models;
mod note;
mod observation;
mod places;
mod policy;
mod preflight;
mod preview;
mod progress;
mod scheduler;
mod selector;
mod supervise;
mod survey;
mod transcript;

pub use models::{Budget, Pin};
pub use note::Fault;
pub use policy::MAX_JOBS;
pub use progress::{Briefing, Frontend, Progress, RunOutcome, RunStatus};

use std::sync::Arc;

use crate::engine::Workspace;
use crate::io::changes::Changes;
use crate::model::id::BeadId;
use crate::model::problem::{Diagnostics, Problem};
use crate::model::session::Caller;
use holds::Holds;
use selector::AgentSelector;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub campaigns: Selection,
    pub watch: bool,
    pub jobs: Option<usize>,
    pub agent: Option<String>,
    pub budget: Option<Budget>,
    pub pins: Vec<Pin>,
    pub allow_publish: bool,
    pub interactive: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Selection {
    /// The one campaign that is under way.
    #[default]
    Only,
    All,
    Named(Vec<BeadId>),
}

#[derive(Debug, Default)]
pub struct Summary {
    pub campaigns: Vec<RunStatus>,
    /// What kept the runner itself from going on.
    pub failures: Vec<Problem>,
}

/// Gives a workspace that has not read policy yet.
pub type OpenWorkspace<'a> = &'a (dyn Fn() -> Workspace + Sync);

/// What every thread shares.
struct Run<'a> {
    options: &'a Options,
    caller: &'a Caller,
    open_workspace: OpenWorkspace<'a>,
    frontend: &'a dyn Frontend,
    holds: Arc<Holds>,
}

pub fn run(
    open_workspace: OpenWorkspace<'_>,
    caller: &Caller,
    options: &Options,
    frontend: &dyn Frontend,
) -> Result<Summary, Diagnostics> {
    let run = Run { options, caller, open_workspace, frontend, holds: Arc::default() };
    let workspace = open_workspace();
    // It needs no terminal, so that it can be left to `nohup` or to a service.
    caller.require_person("`run`", || Ok(true))?;
    if options.allow_publish {
        workspace.require_person(caller, "--allow-publish")?;
    }
    let selector = AgentSelector::new(workspace.policy()?, options)?;

    if workspace.dry_run || options.interactive {
        let rows = survey::first(&run, &workspace)?;
        preflight::check(&run, &workspace, &selector, &rows)?;
        return if options.interactive {
            interactive::open(&run, &workspace, &selector, &rows)
        } else {
            preview::show(&run, &workspace, &selector, rows)
        };
    }
    // Listen before the first read, so that no change is missed.
    let changes = Changes::listen(&workspace.repo.state_folder());
    let rows = survey::first(&run, &workspace)?;
    preflight::check(&run, &workspace, &selector, &rows)?;
    Ok(scheduler::run(&run, &workspace.repo, &selector.policy, changes, rows)?)
}
