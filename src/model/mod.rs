//! The values that everything else works on. Nothing here reads or writes.

pub mod attempt;
pub mod brief;
pub mod campaign;
pub mod digest;
pub mod id;
pub mod manifest;
pub mod policy;
pub mod problem;
pub mod pull_request;
pub mod request;
pub mod session;
pub mod walk;
