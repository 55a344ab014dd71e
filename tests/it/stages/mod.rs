//! From `create-prp` to `done`.

mod context;
mod delivery;
mod forge;
mod gates;
mod requests;
mod review;
mod walks;
mod walks_built_in;
mod worktree;
