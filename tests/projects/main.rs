//! Small projects from brief to main, with their real tools and a registry of their own: `make test-projects`.

#[allow(dead_code, unused_imports, reason = "the other test target uses the rest")]
#[path = "../it/lab/mod.rs"]
mod lab;
#[allow(dead_code, unused_imports, reason = "the other test target uses the rest")]
#[path = "../it/memory.rs"]
mod memory;
#[allow(dead_code, unused_imports, reason = "the other test target uses the rest")]
#[path = "../it/scenario/mod.rs"]
mod scenario;

mod cargo;
mod crypt;
mod go;
mod hooks;
mod npm;
mod project;
mod python;
mod registry;
mod shortcuts;
