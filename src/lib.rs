//! The single writer that takes a brief from an interview into a gated pipeline.
//!
//! Every command observes, decides, applies and reads back:
//!
//! ```text
//! cli ──► commands ──► rules ──► brief, campaign, manifest     values and pure functions
//!             │
//!             └──────► tracker, repo ──► process               all I/O
//! ```
//!
//! The heart is [`commands::handoff`], [`commands::init`] and [`commands::entry_context`], with
//! their rules in [`rules::handoff`], [`rules::init`] and [`rules::entry`].
//!
//! The library serves the binary and its tests. The command line is the stable interface.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::print_stdout, clippy::print_stderr)]

pub mod brief;
pub mod campaign;
pub mod checkout;
pub mod cli;
pub mod commands;
pub mod digest;
pub mod guard;
pub mod lock;
pub mod manifest;
pub mod policy;
pub mod problem;
mod process;
pub mod repo;
pub mod rules;
pub mod session;
pub mod setup;
pub mod text;
pub mod tracker;
mod waiting;
