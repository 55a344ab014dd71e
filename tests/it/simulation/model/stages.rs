//! The stages after entry.

use std::collections::BTreeSet;

use super::{Checked, Course, Exit, Run, Session, Stage, Status, require};
use crate::simulation::action::Way;

impl Course {
    pub(super) fn approve(&mut self, id: usize) -> Checked {
        self.person()?;
        let plan = self.campaign(id).plan;
        let run = self.at_work(id)?;
        let approval = plan.ok_or("artifact-missing").map(|plan| (plan, run.approved_brief.unwrap()))?;
        require(run.rejected_plan != plan, "artifact-unchanged")?;
        if run.approved_plan.replace(approval) != Some(approval) {
            run.records += 1;
        }
        Ok(())
    }

    pub(super) fn grant_a_round(&mut self, id: usize) -> Checked {
        self.person()?;
        let run = self.at_work(id)?;
        require(run.stage == Stage::Review, "stage-mismatch")?;
        if !run.may_send_back() {
            run.has_unspent_grant = true;
            run.extra_rounds += 1;
            run.records += 1;
        }
        Ok(())
    }

    pub(super) fn overrule(&mut self, id: usize) -> Checked {
        self.person()?;
        let run = self.at_work(id)?;
        if run.taken_as_is.replace(run.tip) != Some(run.tip) {
            run.has_question = false;
            run.records += 1;
        }
        Ok(())
    }

    pub(super) fn repin(&mut self, id: usize) -> Checked {
        self.person()?;
        self.campaign(id).sound()?;
        let max_rounds = self.goal.max_rounds;
        let run = self.run(id)?;
        if std::mem::replace(&mut run.max_rounds, max_rounds) != max_rounds {
            run.records += 1;
        }
        Ok(())
    }

    pub(super) fn advance(&mut self, id: usize, from: Stage, way: Way) -> Checked {
        self.campaign(id).sound()?;
        let (by, run) = (self.by, self.run(id)?);
        let verdict = match way {
            Way::Verdict { approves, is_stale } => Some((run.visit - usize::from(is_stale), approves)),
            Way::Forward | Way::Retest => None,
        };
        let exit = Exit { from, by, is_retest: way == Way::Retest, verdict };
        if run.stage == from || !run.exits.contains(&exit) {
            let to = self.destination(id, from, way)?;
            self.add_worktree(id);
            let lands = self.goal.lands();
            self.run(id)?.leave(exit, to, lands);
        }
        if self.campaign(id).is_done() {
            self.campaign(id).status = Status::Closed;
            self.waypoint();
            self.clear_up(id)?;
        }
        Ok(())
    }

    pub(super) fn clear_up(&mut self, id: usize) -> Checked {
        self.campaign(id).has_worktree = false;
        self.waypoint();
        self.campaign(id).has_branch &= !self.run(id)?.has_landed();
        Ok(())
    }

    pub(super) fn add_worktree(&mut self, id: usize) {
        self.campaign(id).has_branch |= self.goal.has_git();
        self.waypoint();
        self.campaign(id).has_worktree |= self.goal.has_git();
        self.waypoint();
    }

    fn destination(&mut self, id: usize, from: Stage, way: Way) -> Checked<Stage> {
        let (by, has_git, it) = (self.by, self.goal.has_git(), self.campaign(id).clone());
        let is_held_up = self.goal.is_held_up(id);
        let run = self.at_work(id)?;
        require(run.stage == from, "stage-mismatch")?;
        require(by.is_none_or(|session| run.admits(session, &it.interviewers)), "same-session")?;
        require(!run.has_question, "question-open")?;
        match way {
            Way::Forward => require(from != Stage::Review || run.is_overruled(), "verdict-required")?,
            Way::Retest => require(has_git && from >= Stage::Review, "gate-absent")?,
            Way::Verdict { is_stale, .. } => {
                require(from == Stage::Review, "gate-absent")?;
                require(!is_stale, "verdict-stale")?;
            }
        }
        let is_sent_back = matches!(way, Way::Verdict { approves: false, .. });
        let is_needless = way == Way::Retest && from == Stage::Review && run.tested == run.tip;
        require(!(is_sent_back || is_needless) || run.may_send_back(), "rework-exhausted")?;
        require(run.has_approval_of(it.plan), "approval-required")?;

        let to = match from {
            _ if is_sent_back || way == Way::Retest => return Ok(Stage::Implement),
            Stage::CreatePrp => {
                let branches = has_git && !run.exits.iter().any(|exit| exit.from == Stage::CreatePrp);
                return require(!(branches && is_held_up), "dependency-open").map(|()| Stage::Implement);
            }
            Stage::Implement => Stage::Review,
            Stage::Review if has_git => {
                return require(run.tested == run.tip, "stale-evidence").map(|()| Stage::Deliver);
            }
            _ => Stage::Done,
        };
        require(!it.has_open_children, "children-open")?;
        require(!(to == Stage::Done && is_held_up), "dependency-open")?;
        if has_git && from == Stage::Implement {
            run.pass_the_test()?;
        } else if has_git {
            require(run.tested.code_revision() == run.tip.code_revision(), "stale-evidence")?;
            require(run.delivered == Some(run.tip), "delivery-required")?;
        }
        Ok(to)
    }
}

impl Run {
    /// Starts a visit, with its record.
    pub(super) fn enter(&mut self, stage: Stage) {
        self.records += 1;
        self.taken_as_is = None;
        (self.stage, self.visit, self.entered_by) = (stage, self.records, None);
        (self.rejected_plan, self.delivered, self.has_question, self.must_merge) = (None, None, false, false);
    }

    pub fn is_overruled(&self) -> bool {
        self.taken_as_is == Some(self.tip)
    }

    pub(super) fn has_approval_of(&self, plan: Option<u64>) -> bool {
        self.approved_plan.is_some() && self.approved_plan == plan.zip(self.approved_brief)
    }

    fn leave(&mut self, exit: Exit, to: Stage, lands: bool) {
        self.enter(to);
        self.exits.push(exit);
        // The plan was finished when a person approved it, so leaving that stage is no work.
        self.entered_by = if exit.from == Stage::CreatePrp { None } else { exit.by };
        self.worked_on.extend(self.entered_by.map(|session| (exit.from, session)));
        match exit {
            Exit { from: Stage::CreatePrp, by, .. } => self.left_the_plan.extend(by),
            Exit { from: Stage::Implement, .. } => self.tested = self.tip,
            Exit { from: Stage::Deliver, is_retest: true, .. } => {
                self.must_merge = lands && self.behind.is_some()
            }
            Exit { verdict: Some((_, false)), .. } => {
                (self.sent_back, self.has_unspent_grant) = (self.tip.code_revision(), false);
                self.rounds_used += 1;
            }
            _ => {}
        }
    }

    fn admits(&self, session: Session, interviewers: &BTreeSet<Session>) -> bool {
        let preceding = match self.stage {
            Stage::Implement => Stage::CreatePrp,
            Stage::Review => Stage::Implement,
            _ => return true,
        };
        let has_worked_on = |stage| self.worked_on.contains(&(stage, session));
        let has_begun_the_code = self.left_the_plan.contains(&session) && !has_worked_on(Stage::CreatePrp);
        !(self.entered_by == Some(session)
            || has_worked_on(preceding)
            || interviewers.contains(&session)
            || preceding == Stage::Implement && has_begun_the_code)
    }

    fn may_send_back(&self) -> bool {
        self.has_unspent_grant || self.rounds_used < self.max_rounds + self.extra_rounds
    }
}
