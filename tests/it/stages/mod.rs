//! From `create-prp` to `done`.

mod context;
mod delivery;
mod forge;
mod gates;
mod request_feedback;
mod requests;
mod review;
mod walks;
mod walks_built_in;
mod worktree;
