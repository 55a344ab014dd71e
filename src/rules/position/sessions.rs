//! Which sessions a `fresh_session` stage refuses.

use super::Position;
use crate::model::campaign::{Event, Record};
use crate::model::problem::{Code, Problem, Who};
use crate::model::session::SessionId;
use crate::model::walk::{Gate, Stage};

impl Position<'_> {
    /// Refuses a session that held the interview, worked on the previous stage or the reviewed one, or
    /// moved the campaign here.
    pub fn check_session(&self, session: &SessionId) -> Option<Problem> {
        if !self.stage.fresh_session {
            return None;
        }
        let judged = self.stage.rework.iter().map(|rework| rework.to.as_str());
        let mut barred = judged.chain(self.earlier().last().map(|stage| stage.name.as_str()));
        let has_worked_on =
            |stage: &&str| self.has_record_of(session, stage) || self.has_begun(session, stage);
        let why = match barred.find(has_worked_on) {
            Some(stage) => format!("worked on {stage}"),
            None if self.campaign.was_produced_by(session) => "has seen the interview".to_owned(),
            None => {
                let entrance = self.entrance().filter(|record| record.session.as_ref() == Some(session))?;
                self.stage_worked_on(entrance).map(|_| "moved the campaign there".to_owned())?
            }
        };
        let (stage, id) = (&self.stage.name, self.id());
        let message = format!("{stage} of {id} needs a fresh session, but {session} {why}; stop here");
        Some(Problem::new(Code::SameSession, message, self.context(Who::FreshSession)))
    }

    fn has_record_of(&self, session: &SessionId, stage: &str) -> bool {
        let is_the_work = |record: &Record| {
            record.session.as_ref() == Some(session) && self.stage_worked_on(record) == Some(stage)
        };
        self.trail().latest_first().any(is_the_work)
            || self.trail().attempts().iter().any(|it| it.session == Some(session) && it.stage == stage)
    }

    /// A session that moves an approved campaign into `stage` goes on to work there, and leaves no other
    /// record if a person makes the move out. The session that wrote what was approved has to stop instead.
    fn has_begun(&self, session: &SessionId, stage: &str) -> bool {
        self.trail().latest_first().any(|record| {
            matches!(record.event, Event::Advance(_))
                && record.to == stage
                && record.session.as_ref() == Some(session)
                && record.from.as_ref().is_some_and(|from| !self.has_record_of(session, from))
        })
    }

    /// The stage that `record` shows its session to have worked on.
    fn stage_worked_on<'r>(&self, record: &'r Record) -> Option<&'r str> {
        let from = record.from.as_deref();
        // Such a stage's work ends at the approval, so leaving it does not count as working on it.
        let ends_with_approval = |stage: &Stage| {
            Some(stage.name.as_str()) == from
                && stage.has(&Gate::Approval)
                && !stage.worktree
                && !stage.has(&Gate::Verdict)
        };
        match record.event {
            Event::Init {} => Some(&record.to),
            Event::Advance(_) if self.walk.stages.iter().any(ends_with_approval) => None,
            Event::Advance(_)
            | Event::ChangesRequested(_)
            | Event::Retest(_)
            | Event::Deliver { .. }
            | Event::Ask { .. } => from,
            Event::Approve { .. }
            | Event::ExtraRound { .. }
            | Event::Reject { .. }
            | Event::Answer { .. }
            | Event::Pause {}
            | Event::Resume { .. }
            | Event::Withdraw { .. }
            | Event::Attempt(_)
            | Event::AttemptEnd(_)
            | Event::Stop { .. }
            | Event::Relink {}
            | Event::Reparent { .. }
            | Event::Reopen {}
            | Event::Reapprove { .. }
            | Event::Resync { .. }
            | Event::Repin {}
            | Event::Lost { .. } => None,
        }
    }
}
