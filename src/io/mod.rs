//! Everything outside the process: the tracker, git, the forges, files and other programs.

pub mod bell;
pub mod changes;
pub mod clean_checkout;
pub mod isolation;
pub mod lease;
pub mod lock;
pub mod process;
pub mod repo;
pub mod tracker;
pub mod waiting;
