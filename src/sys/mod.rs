//! Processes, sandboxes, locks and files. Nothing here knows of campaigns.

pub mod descriptors;
pub mod files;
pub mod lock;
pub mod log;
pub mod process;
pub mod sandbox;
pub mod trash;
pub mod waiting;
pub mod waker;
