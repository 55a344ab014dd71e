//! The single writer that takes a brief from an interview into a gated pipeline.
//!
//! Start with [`entry`]. Each row uses only the rows below it, and a module only those to its right:
//!
//! | Modules | Hold |
//! |---|---|
//! | [`cli`] | The one `match` from a request to its capability, and the answer |
//! | [`run`], [`guard`], [`setup`], [`repair`], [`board`] | The capabilities that span the pipeline |
//! | [`deliver`], [`stages`], [`concerns`], [`verify`], [`entry`] | The capabilities along it |
//! | [`workspace`] | The tracker, the documents, observing, and the executor |
//! | [`rules`], [`grammar`], [`harness`], [`model`] | What several capabilities need. No effects |
//! | [`git`], [`sys`], [`text`] | What knows nothing of campaigns |
//!
//! In a capability, `rules` has the pure decisions, `report` the result types, and `text` their rendering.
//!
//! The library serves the binary and its tests. The command line is the stable interface.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::print_stdout, clippy::print_stderr)]

pub mod board;
pub mod cli;
pub mod concerns;
pub mod deliver;
pub mod entry;
pub mod git;
pub mod grammar;
pub mod guard;
pub mod harness;
pub mod model;
pub mod repair;
pub mod rules;
pub mod run;
pub mod setup;
pub mod stages;
pub mod sys;
pub mod text;
pub mod verify;
pub mod workspace;

pub const PROGRAM: &str = "pipeline-transition";
