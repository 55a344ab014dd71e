//! The rules, as pure functions: facts in; every problem, or a plan, out.
//!
//! [`handoff`], [`init`] and [`entry`] are the entry boundary. They, the repairs and the readers
//! share the invariants in [`briefs`], [`campaigns`] and [`audit`]. A `check_` function returns
//! whatever it finds wrong.

pub mod abandon;
pub mod audit;
pub mod board;
pub mod briefs;
pub mod campaigns;
pub mod check;
pub mod entry;
pub mod handoff;
pub mod init;
pub mod moves;
pub mod plan;
pub mod repair;
mod sections;
pub mod setup;
pub mod similarity;
pub mod stages;
pub mod toolchain;
