//! Every test that drives the product from outside, in one binary. `scenario` sets the scene.

mod lab;
mod memory;
mod scenario;

mod abandon;
mod board;
mod check;
mod contract;
mod crashes;
mod docs;
mod entry_context;
mod files;
mod fixes;
mod guard;
mod handoff;
mod init;
mod layout;
mod new;
mod outputs;
mod people;
mod races;
mod reading;
mod repair;
mod run;
mod setup;
mod shipping;
mod simulation;
mod skills;
mod stages;
mod stored;
mod surroundings;
mod verifier;
#[cfg(target_os = "linux")]
mod workflow;
