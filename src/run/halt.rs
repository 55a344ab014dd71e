//! Why `run` stops working on a campaign for now.

use jiff::Timestamp;

use crate::git::Commit;
use crate::model::problem::{Code, Diagnostics, Exit, Next, Problem, Who};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Halt {
    /// It is finished, or waits for what its assessment names.
    Idle,
    /// Only a person can clear this.
    Blocked(Problem),
    /// It is tried again then, even without `--watch`. The problem says whether a person is needed meanwhile.
    Held(Problem, Timestamp),
    /// The base fails its tests, with these tips.
    BaseFailing(Problem, Vec<Commit>),
    /// Another `run` has it.
    Taken(Problem),
    /// No attempt can start until the agent or `prepare` works again.
    Unavailable(Problem),
    /// The tracker, git or a lock failed. A retry may succeed.
    Failed(Diagnostics),
}

impl Halt {
    /// What a person should know of.
    pub fn problem(&self) -> Option<&Problem> {
        match self {
            Self::Blocked(problem) | Self::Unavailable(problem) | Self::BaseFailing(problem, _) => {
                Some(problem)
            }
            Self::Held(problem, _) => (problem.fix.who == Who::Person).then_some(problem),
            Self::Failed(failure) => failure.problems.last(),
            Self::Idle | Self::Taken(_) => None,
        }
    }
}

impl<T: Into<Diagnostics>> From<T> for Halt {
    fn from(refusal: T) -> Self {
        let refusal = refusal.into();
        match refusal.problems.first() {
            Some(first) if first.code == Code::PrepareFailed => Self::Unavailable(first.clone()),
            Some(first) if is_final(&refusal) => Self::Blocked(first.clone()),
            _ => Self::Failed(refusal),
        }
    }
}

/// Whether the rules refused, and would do so again.
pub fn is_final(refusal: &Diagnostics) -> bool {
    refusal.exit() <= Exit::Usage && !refusal.is_outdated()
}

/// A wait that ends by itself.
pub fn passing(code: Code, message: impl Into<String>) -> Problem {
    Problem::new(code, message, Next::advice("Nothing is needed"))
}
