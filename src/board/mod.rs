//! `status`, `log` and `graph`: where every campaign stands, and what needs a person.

pub mod graph;
pub mod log;
mod overview;
mod report;
pub mod status;
pub mod text;
