//! The rules of `run`: when a stage needs an agent, when to stop trying, and how both are recorded.

mod limits;
mod records;
mod steps;
#[cfg(test)]
mod tests;

pub use limits::{Limits, check_room};
pub use records::{ExtraRecords, NewRecord, Stop, append, stop};
pub use steps::{Refusal, RunAction, is_agents_work};

use super::position::Position;
use crate::model::attempt::{Attempt, Ending, Start};
use crate::model::campaign::Event;
use crate::model::session::SessionId;
use crate::model::walk::{Gate, Role};

impl<'a> Position<'a> {
    /// Whether an agent's changes in the worktree are committed. If not, they are set aside.
    pub fn may_write_code(&self) -> bool {
        let stage = self.stage;
        let is_for_code =
            stage.worktree || stage.has_evidence() || self.walk.role_of(stage) == Role::Implementation;
        let has_shipped = self.reached().iter().any(|stage| stage.has(&Gate::Delivered));
        self.in_worktree() && is_for_code && !stage.has(&Gate::Verdict) && !has_shipped
    }

    /// Whether every visit needs an attempt, because no gate can tell that the code is complete.
    pub fn is_for_writing_code(&self) -> bool {
        self.may_write_code() && (self.stage.worktree || self.last_review().is_none())
    }

    pub fn last_attempt_of_visit(&self) -> Option<Attempt<'a>> {
        self.trail().attempts().pop().filter(|attempt| attempt.number > self.visit())
    }

    /// Whether a person has given an answer or a note since `attempt` began.
    pub fn has_news_since(&self, attempt: &Attempt<'_>) -> bool {
        let is_news = |event: &Event| matches!(event, Event::Answer { .. } | Event::Resume { text: Some(_) });
        self.trail().after(attempt.number).any(|record| is_news(&record.event))
    }

    /// The earlier session that a new attempt with `start` should resume, if any.
    pub fn session_to_resume(&self, start: &Start) -> Option<&'a SessionId> {
        let last = self.trail().attempts().pop()?;
        let is_alike = last.start.agent == start.agent && last.start.choice() == start.choice();
        // After an error of the harness's, such as a full context, the session would only fail again.
        let is_sound = !matches!(last.ending(), Some(Ending::Failed | Ending::Unavailable));
        let is_in_same_folder = self.trail().had_branch_at(last.number) || !self.in_worktree();
        let may_carry_on = last.number > self.visit() || !self.stage.fresh_session && is_in_same_folder;
        if is_alike && is_sound && may_carry_on { last.session } else { None }
    }
}
