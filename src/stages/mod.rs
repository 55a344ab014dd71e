//! Working on a stage and leaving it, and what a person decides on the way.

pub mod advance;
pub mod commit;
pub mod context;
pub mod description;

pub mod people;
pub mod prompts;
pub mod report;
pub mod rules;
pub mod text;
