//! The rules that several capabilities need, as pure functions: facts in; every problem, or a plan, out.
//!
//! [`assessment`] says where a campaign stands and who must act, [`position`] what its trail implies, and
//! [`gates`] what keeps it in its stage. A `check_` function returns whatever it finds wrong.

mod as_is;
pub mod assessment;
pub mod audit;
pub mod branch;
pub mod briefs;
pub mod campaigns;
pub mod clones;
pub mod concerns;
pub mod damage;
pub mod dependencies;
pub mod facts;
pub mod gates;
pub mod grant;
pub mod linked_brief;
pub mod moves;
pub mod plan;
pub mod position;
pub mod preconditions;
pub mod sections;
pub mod sharing;
#[cfg(test)]
pub mod story;
pub mod tasks;
pub mod worktree;
