//! After entry: what lets a campaign leave a stage.

pub mod advance;
pub mod branch;
pub mod deliver;
pub mod dependencies;
pub mod description;
pub mod external_gates;
pub mod feedback;
pub mod gates;
pub mod grant;
pub mod history;
pub mod worktree;
