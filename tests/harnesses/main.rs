//! The product inside the real Claude Code and Codex: `make test-harnesses`.

#[allow(dead_code, unused_imports, reason = "the other test target uses the rest")]
#[path = "../it/lab/mod.rs"]
mod lab;
#[allow(dead_code, unused_imports, reason = "the other test target uses the rest")]
#[path = "../it/memory.rs"]
mod memory;
#[allow(dead_code, unused_imports, reason = "the other test target uses the rest")]
#[path = "../it/scenario/mod.rs"]
mod scenario;

mod project;
mod session;
mod setup;

mod denials;
mod freshness;
mod rig;
mod run;
mod skills;
mod surroundings;
