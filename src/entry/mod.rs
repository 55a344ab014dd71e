//! The entry boundary: [`handoff`] ends an interview, [`init`] starts the pipeline from a fresh session, and
//! [`context`] gives that session the approved brief. Start reading here.

pub mod archive;
pub mod context;
pub mod discover;
pub mod handoff;
pub mod init;
pub mod lint;
mod report;
pub mod rules;
mod text;
