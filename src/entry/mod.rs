//! The entry boundary: [`handoff`] ends an interview, [`init`] starts the pipeline from a fresh session, and
//! [`context`] gives that session the approved brief. Start reading here. [`new`] is a person's short way to a handoff.

pub mod archive;
pub mod context;
pub mod discover;
pub mod handoff;
pub mod init;
pub mod lint;
pub mod message;
pub mod new;
mod report;
pub mod rules;
mod text;
