//! Which sessions a `fresh_session` stage refuses.

use super::Position;
use crate::model::campaign::{Event, Record};
use crate::model::problem::{Code, Problem, Who};
use crate::model::session::SessionId;
use crate::model::walk::{Gate, Stage};

impl Position<'_> {
    /// Refuses a session that worked on the previous stage or the reviewed one, or moved the campaign here.
    pub fn check_session(&self, session: &SessionId) -> Option<Problem> {
        if !self.stage.fresh_session {
            return None;
        }
        let theirs = || self.trail().latest_first().filter(|record| record.session.as_ref() == Some(session));
        let judged = self.stage.rework.iter().map(|rework| rework.to.as_str());
        let mut barred = judged.chain(self.earlier().last().map(|stage| stage.name.as_str()));
        let attempts = self.trail().attempts();
        let has_worked_on = |stage: &&str| {
            attempts.iter().any(|attempt| attempt.session == Some(session) && attempt.stage == *stage)
                || theirs().any(|record| self.stage_worked_on(record) == Some(stage))
        };
        let why = match barred.find(has_worked_on) {
            Some(stage) => format!("worked on {stage}"),
            None => {
                let entrance = self.entrance().filter(|record| record.session.as_ref() == Some(session))?;
                self.stage_worked_on(entrance).map(|_| "moved the campaign there".to_owned())?
            }
        };
        let (stage, id) = (&self.stage.name, self.id());
        let message = format!("{stage} of {id} needs a fresh session, but {session} {why}; stop here");
        Some(Problem::new(Code::SameSession, message, self.context(Who::FreshSession)))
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
