//! One module for each command. Each observes, asks the rules, and has the executor apply the plan.
//!
//! Start with [`handoff`], [`init`] and [`entry_context`].

pub mod advance;
pub mod approve;
mod brief_index;
pub mod check;
pub mod context;
pub mod deliver;
pub mod discover;
pub mod entry_context;
mod executor;
pub mod external_gates;
pub mod graph;
pub mod handoff;
pub mod init;
pub mod lint;
pub mod log;
mod observe;
pub mod repair;
mod report;
pub mod setup;
pub mod status;
mod workspace;

pub use executor::Interceptor;
pub use report::{Assignment, Details, Document, Numbered, Report};
pub use workspace::Workspace;

use crate::model::problem::Diagnostics;

pub type Outcome = Result<Report, Diagnostics>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    /// Annotations for a GitHub Actions log
    Github,
}
