//! The pure rules of the entry boundary.

pub mod archive;
pub mod context;
pub mod handoff;
pub mod init;
pub mod new;
pub mod similarity;
