//! What the scheduler knows of one campaign: whether it is at work, rests or waits for a retry.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::io::bell::Bell;
use crate::model::problem::{Code, Next, Problem};
use crate::runner::driver::Halt;
use crate::runner::progress::{RunOutcome, RunStatus};
use crate::runner::survey::Row;

/// A watch retries a refused or failed campaign, doubling the delay between these limits.
const FIRST_RETRY: Duration = Duration::from_secs(5);
const MAX_RETRY: Duration = Duration::from_secs(15 * 60);

pub struct Entry {
    pub row: Row,
    pub state: State,
    retry_delay: Duration,
    /// The failures of tools or agents that ended its last turn.
    pub failures: Vec<Problem>,
    reported: Option<RunStatus>,
    /// Wakes its driver, while it has one.
    pub bell: Option<Arc<Bell>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Queued,
    /// `is_outdated` if someone else has changed the campaign since the turn began.
    Working {
        is_outdated: bool,
    },
    /// Idle until the campaign changes.
    Resting,
    /// Idle until `at`, or until the campaign changes. Without `--watch`, only a held one is retried.
    Retrying {
        at: Timestamp,
        is_held: bool,
    },
}

impl Entry {
    /// The entry after a fresh reading of the campaign.
    pub fn updated(known: Option<Self>, row: Row) -> Self {
        let is_unaffected = |known: &Self| match known.state {
            State::Queued | State::Working { .. } => true,
            State::Retrying { .. } => row.can_move && known.row.status.revision == row.status.revision,
            State::Resting => false,
        };
        match known {
            Some(known) if is_unaffected(&known) => known,
            known => Self {
                state: if row.can_move { State::Queued } else { State::Resting },
                row,
                retry_delay: FIRST_RETRY,
                failures: Vec::new(),
                reported: known.and_then(|known| known.reported),
                bell: None,
            },
        }
    }

    pub fn is_busy(&self) -> bool {
        matches!(self.state, State::Queued | State::Working { .. } | State::Retrying { is_held: true, .. })
    }

    pub fn retry_time(&self, is_watching: bool) -> Option<Timestamp> {
        match self.state {
            State::Retrying { at, is_held } if is_held || is_watching => Some(at),
            _ => None,
        }
    }

    pub fn wake(&mut self) {
        self.state = match self.state {
            State::Working { .. } => State::Working { is_outdated: true },
            _ => State::Queued,
        };
    }

    /// `row` is the campaign as the turn last read it.
    pub fn end_turn(&mut self, halt: Halt, row: Option<Row>, is_watching: bool) {
        if let Some(row) = row {
            if row.status.revision != self.row.status.revision {
                self.retry_delay = FIRST_RETRY;
            }
            self.row = row;
        }
        let (status, is_outdated) =
            (self.row.status.clone(), self.state == State::Working { is_outdated: true });
        self.failures.clear();
        self.bell = None;
        (self.row.status, self.state) = match halt {
            Halt::AsAssessed => (status, State::Resting),
            Halt::Refused(problem) => (status.because(RunOutcome::NeedsPerson, problem), self.retry_later()),
            Halt::Held { agent, until } => {
                (status.held(&agent, until), State::Retrying { at: until, is_held: true })
            }
            Halt::Taken => {
                let problem = Problem::new(
                    Code::CampaignRunning,
                    "another `run` is working on it",
                    Next::advice("Nothing is needed"),
                );
                self.retry_delay = FIRST_RETRY;
                (status.because(RunOutcome::Waiting, problem), self.retry_later())
            }
            Halt::Unavailable(problem) => {
                self.failures.push(problem.clone());
                (status.because(RunOutcome::NeedsPerson, problem), State::Resting)
            }
            Halt::Failed(failure) => {
                self.failures = failure.problems;
                // A second failure in a row is unlikely to pass by itself.
                let outcome = if self.retry_delay > FIRST_RETRY || !is_watching {
                    RunOutcome::NeedsPerson
                } else {
                    RunOutcome::Waiting
                };
                let cause = self.failures.last().cloned();
                (
                    cause.into_iter().fold(status, |status, cause| status.because(outcome, cause)),
                    self.retry_later(),
                )
            }
        };
        if is_outdated && self.failures.is_empty() {
            self.state = State::Queued;
        }
    }

    /// Notes that the campaign is being reported. False if the last report said the same.
    pub fn note_report(&mut self) -> bool {
        let status = &self.row.status;
        let gist = |it: &RunStatus| (it.outcome, it.code, it.revision, it.next.is_some());
        self.reported.replace(status.clone()).is_none_or(|last| {
            let is_held_longer = status.code == Some(Code::AgentLimited) && last.message != status.message;
            gist(&last) != gist(status) || is_held_longer
        })
    }

    fn retry_later(&mut self) -> State {
        let at = Timestamp::now().saturating_add(self.retry_delay).unwrap_or(Timestamp::MAX);
        self.retry_delay = (self.retry_delay * 2).min(MAX_RETRY);
        State::Retrying { at, is_held: false }
    }
}
