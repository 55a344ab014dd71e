//! The single writer that takes a brief from an interview into a gated pipeline.
//!
//! Each module uses only those below it:
//!
//! | Module | Job |
//! |---|---|
//! | [`cli`] | Parses the command line, and prints |
//! | [`runner`] | `run`: starts an agent for each stage, and watches it |
//! | [`guard`] | Denies an agent's tool call that goes around this program |
//! | [`engine`] | Observes, asks the rules, applies their plan, and reads it back |
//! | [`io`] | The tracker, git, the forges, files and other programs |
//! | [`rules`] | Pure decisions: facts in; every problem, or a plan, out |
//! | [`harness`] | What differs between coding agents |
//! | [`model`] | Briefs, campaigns, the manifest, policy and problems |
//! | [`text`] | Markdown and YAML |
//!
//! The heart is [`engine::handoff`], [`engine::init`] and [`engine::entry_context`], with their
//! rules in [`rules::handoff`], [`rules::init`] and [`rules::entry`].
//!
//! The library serves the binary and its tests. The command line is the stable interface.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::print_stdout, clippy::print_stderr)]

pub mod cli;
pub mod engine;
pub mod guard;
pub mod harness;
pub mod io;
pub mod model;
pub mod rules;
pub mod runner;
pub mod text;
