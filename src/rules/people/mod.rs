//! What a person decides. Each decision is one audit record.

pub mod approve;
pub mod pause;
pub mod questions;
pub mod reject;
