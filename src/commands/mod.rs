//! One module for each command. Each observes, asks the rules, and has the executor apply the plan.
//!
//! Start with [`handoff`], [`init`] and [`entry_context`].

pub mod entry_context;
mod executor;
pub mod handoff;
pub mod init;
pub mod repair;
mod report;
mod world;

pub use executor::Interceptor;
pub use report::{Details, Report};
pub use world::World;

use crate::problem::Findings;

pub type Outcome = Result<Report, Findings>;
