//! Carries out a [`Request`]: observe, ask the rules, apply their plan, and read it back.
//!
//! Start with [`handoff`], [`init`] and [`entry_context`].

mod advance;
mod archive;
mod attempts;
mod board;
mod brief_index;
mod callers;
mod check;
mod context;
mod deliver;
mod discover;
pub mod entry_context;
mod executor;
pub mod external_gates;
mod graph;
pub mod handoff;
pub mod init;
mod last_halt;
mod lint;
pub mod log;
mod message;
mod observe;
pub mod overview;
mod people;
mod repair;
mod report;
mod restore;
mod setup;
mod status;
mod workspace;

pub use board::Assessed;
pub use executor::Interceptor;
pub use last_halt::LastHalt;
pub use report::{Assignment, Details, Document, Numbered, Remark, Report};
pub use status::{Board, Scope};
pub use workspace::Workspace;

use crate::model::problem::{Diagnostics, Exit, Problem};
use crate::model::request::{Access, Repair, Request};
use crate::model::session::Caller;

pub type Outcome = Result<Report, Diagnostics>;

impl Workspace {
    pub fn execute(&self, caller: &Caller, request: &Request) -> Outcome {
        match request.access() {
            Access::Person(what) | Access::Policy(what) => {
                if let Err(refusal) = self.require_person(caller, what) {
                    let mut refusal = Diagnostics::from(refusal);
                    refusal.add_problems(self.other_problems(caller, request));
                    return Err(refusal);
                }
            }
            // Only the rules know whether the campaign is initialized.
            Access::Read | Access::Write | Access::PersonAfterInit => {}
        }
        match request {
            Request::Handoff(request) => handoff::run(self, caller, request),
            Request::Init { campaign, session } => init::run(self, caller, campaign, session.as_deref()),
            Request::EntryContext { campaign, brief } => entry_context::run(self, campaign, brief),

            Request::Context { campaign, session } => {
                context::run(self, caller, campaign, session.as_deref())
            }
            Request::Advance(request) => advance::run(self, caller, request),
            Request::Deliver(request) => deliver::run(self, caller, request),
            Request::Ask { campaign, message } => people::ask(self, caller, campaign, message),

            Request::Approve(request) => people::approve(self, request),
            Request::Reject(request) => people::reject(self, request),
            Request::Merge { campaign } => deliver::merge::run(self, campaign),
            Request::Answer { campaign, message } => people::answer(self, campaign, message),
            Request::Pause { campaign } => people::pause(self, campaign),
            Request::Resume { campaign, message } => people::resume(self, campaign, message),
            Request::Cancel { campaign, message } => {
                let reason = message::read(self, message)?;
                repair::run(self, caller, campaign, &Repair::Withdraw { reason })
            }

            Request::Status(request) => status::run(self, request),
            Request::Log(request) => log::run(self, request),
            Request::Graph { campaign, walk } => graph::run(self, campaign.as_ref(), walk.as_deref()),
            Request::Discover { brief } => discover::run(self, brief),
            Request::Lint { paths } => lint::run(self, paths),
            Request::Check { export } => check::run(self, export.as_deref()),

            Request::Repair(campaign, repair) => repair::run(self, caller, campaign, repair),
            Request::Redraft { brief } => repair::redraft(self, brief),
            Request::Archive { brief } => archive::run(self, brief, None),
            Request::Setup(request) => setup::run(self, request),
        }
    }

    /// The request's other problems, so that a person is not asked to run a command that would fail. It takes
    /// no lock and contacts no remote.
    fn other_problems(&self, caller: &Caller, request: &Request) -> Vec<Problem> {
        let checked = match request {
            Request::Approve(request) => people::check_approval(self, request),
            Request::Deliver(request) => deliver::check(self, request),
            Request::Repair(campaign, repair) => repair::check(self, caller, campaign, repair),
            _ => Ok(()),
        };
        checked.err().filter(|found| found.exit() == Exit::Refused).unwrap_or_default().problems
    }
}
