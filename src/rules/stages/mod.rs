//! After entry: where a campaign stands on its walk, and what lets it move.

pub mod advance;
mod approvals;
pub mod branch;
pub mod deliver;
pub mod dependencies;
mod description;
pub mod external_gates;
pub mod feedback;
pub mod foreign;
pub mod gates;
pub mod grant;
mod position;
mod sessions;
pub mod worktree;

pub use approvals::Approval;
pub use position::Position;

#[cfg(test)]
mod tests;
