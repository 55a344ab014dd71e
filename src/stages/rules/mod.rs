//! The pure rules of the stages.

pub mod advance;
pub mod feedback;
pub mod people;
