//! `status`, `show`, `log` and `graph`: where every campaign stands, and what needs a person.

pub mod annotate;
mod digest;
pub mod graph;
pub mod log;
mod overview;
pub mod pager;
mod report;
pub mod show;
pub mod status;
pub mod text;
pub mod transcript;
