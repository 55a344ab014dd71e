//! A person's decisions, and an agent's question.

use super::{Campaign, Checked, Course, Stage, Status, require};

impl Course {
    pub(super) fn reject(&mut self, id: usize, to_the_plan: bool) -> Checked {
        self.person()?;
        let (has_git, plan) = (self.goal.has_git(), self.campaign(id).plan);
        let run = self.entered(id)?;
        let (from, is_unmerged) = (run.stage, has_git && !run.has_landed());
        self.campaign(id).unpaused()?;
        if from == Stage::Done {
            require(is_unmerged, "campaign-closed")?;
            self.add_worktree(id);
            self.campaign(id).status = Status::Open;
        }

        let run = self.run(id)?;
        let awaits_approval = plan.is_some() && !run.has_approval_of(plan) && from != Stage::Done;
        if to_the_plan || from == Stage::CreatePrp || awaits_approval {
            run.enter(Stage::CreatePrp);
            (run.approved_plan, run.rejected_plan) = (None, plan);
        } else if has_git {
            run.enter(Stage::Implement);
            run.sent_back = run.tip.code_revision();
        } else {
            // With no worktree, no stage is known to write the code.
            run.enter(from);
        }
        Ok(())
    }

    pub(super) fn ask(&mut self, id: usize) -> Checked {
        let (by, run) = (self.by, self.at_a_stage(id)?);
        run.worked_on.extend(by.map(|session| (run.stage, session)));
        run.has_question = true;
        run.records += 1;
        Ok(())
    }

    pub(super) fn answer(&mut self, id: usize) -> Checked {
        self.person()?;
        let run = self.at_a_stage(id)?;
        require(std::mem::take(&mut run.has_question), "question-missing")?;
        run.records += 1;
        Ok(())
    }

    pub(super) fn pause(&mut self, id: usize) -> Checked {
        let it = self.unfinished(id)?;
        if std::mem::replace(&mut it.status, Status::Deferred) != Status::Deferred {
            it.record();
        }
        Ok(())
    }

    pub(super) fn resume(&mut self, id: usize, with_a_note: bool) -> Checked {
        let it = self.unfinished(id)?;
        require(!with_a_note || it.run.is_some(), "not-initialized")?;
        let is_deferred = it.status == Status::Deferred;
        if is_deferred {
            it.status = Status::Open;
        }
        if is_deferred || with_a_note {
            it.record();
        }
        Ok(())
    }

    fn unfinished(&mut self, id: usize) -> Checked<&mut Campaign> {
        self.person()?;
        let it = self.campaign(id);
        it.sound()?;
        require(!it.is_done(), "campaign-closed")?;
        it.live().map(|()| it)
    }
}
