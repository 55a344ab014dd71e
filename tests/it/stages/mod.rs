//! From `create-prp` to `done`.

mod context;
pub mod delivery;
pub mod forge;
mod gates;
mod request_feedback;
mod requests;
mod review;
mod walks;
mod walks_built_in;
mod worktree;
