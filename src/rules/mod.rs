//! The rules, as pure functions: facts in; every problem, or a plan, out.
//!
//! [`handoff`], [`init`] and [`entry`] are the entry boundary. After it, [`assessment`] says where
//! a campaign stands, [`stages`] what lets it move, and [`people`] what a person may decide. All
//! share the invariants in [`briefs`], [`campaigns`] and [`audit`]. A `check_` function returns
//! whatever it finds wrong.

pub mod abandon;
pub mod assessment;
pub mod attempts;
pub mod audit;
pub mod board;
pub mod briefs;
pub mod campaigns;
pub mod damage;
pub mod entry;
pub mod facts;
pub mod handoff;
pub mod init;
pub mod linked_brief;
pub mod moves;
pub mod people;
pub mod phase;
pub mod plan;
pub mod position;
pub mod preconditions;
pub mod repair;
mod sections;
pub mod setup;
pub mod similarity;
pub mod stages;
#[cfg(test)]
mod story;
pub mod toolchain;
