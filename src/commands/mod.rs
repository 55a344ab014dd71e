//! One module for each command. Each observes, asks the rules, and has the executor apply the plan.
//!
//! Start with [`handoff`], [`init`] and [`entry_context`].

pub mod advance;
pub mod approve;
pub mod context;
pub mod deliver;
pub mod entry_context;
mod executor;
pub mod graph;
pub mod handoff;
pub mod init;
pub mod repair;
mod report;
mod scene;
mod tools;
mod world;

pub use executor::Interceptor;
pub use report::{Details, Report};
pub use world::World;

use crate::problem::Findings;

pub type Outcome = Result<Report, Findings>;
