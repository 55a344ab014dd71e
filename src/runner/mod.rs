//! `run`: make every move that is not a person's, and start an agent where one is needed.

pub mod agent;
pub mod lines;
pub mod models;
pub mod observation;
pub mod policy;
pub mod supervise;
pub mod transcript;
