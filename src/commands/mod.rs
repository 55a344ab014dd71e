//! One module for each command. Each observes, asks the rules, and has the executor apply the plan.
//!
//! Start with [`handoff`], [`init`] and [`entry_context`].

pub mod advance;
pub mod approve;
mod catalog;
pub mod check;
pub mod context;
pub mod deliver;
pub mod discover;
pub mod entry_context;
mod executor;
pub mod graph;
pub mod handoff;
pub mod hook;
pub mod init;
pub mod lint;
pub mod log;
pub mod repair;
mod report;
mod scene;
pub mod setup;
pub mod status;
mod tools;
mod world;

pub use executor::Interceptor;
pub use report::{Assignment, Details, Document, Numbered, Report};
pub use world::World;

use crate::problem::Findings;

pub type Outcome = Result<Report, Findings>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    /// Annotations for a GitHub Actions log
    Github,
}
