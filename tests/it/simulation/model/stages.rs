//! The stages after entry.

use super::{Checked, Course, Run, Stage, Status, require};
use crate::simulation::action::Way;

impl Course {
    pub(super) fn approve(&mut self, id: usize) -> Checked {
        self.person()?;
        let plan = self.campaign(id).plan;
        let run = self.at_work(id)?;
        if run.approved_plan.replace(plan.ok_or("artifact-missing")?) != plan {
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

    pub(super) fn deliver(&mut self, id: usize) -> Checked {
        let plan = self.campaign(id).plan;
        let run = self.at_work(id)?;
        require(run.stage == Stage::Deliver, "stage-mismatch")?;
        require(run.approved_plan == plan, "approval-required")?;
        require(run.tested == run.code, "stale-evidence")?;
        if run.delivered != run.code {
            run.delivered = run.code;
            run.records += 1;
        }
        Ok(())
    }

    pub(super) fn advance(&mut self, id: usize, from: Stage, way: Way) -> Checked {
        let (session, has_git) = (self.session()?, self.goal.has_git);
        self.campaign(id).sound()?;
        let run = self.run(id)?;
        if run.stage == from || !run.exits.contains(&(from, session)) {
            let to = self.destination(id, from, way)?;
            self.campaign(id).has_worktree |= has_git;
            self.waypoint();

            let run = self.run(id)?;
            match (from, way) {
                (Stage::Implement, _) => run.tested = run.code,
                (_, Way::Verdict { approves: false, .. }) => {
                    (run.sent_back, run.has_unspent_grant) = (run.code, false);
                    run.rounds_used += 1;
                }
                _ => {}
            }
            run.exits.insert((from, session));
            run.records += 1;
            (run.stage, run.entered_by, run.visit) = (to, session, run.records);
        }
        if self.campaign(id).is_done() {
            self.campaign(id).status = Status::Closed;
            self.waypoint();
            self.campaign(id).has_worktree = false;
        }
        Ok(())
    }

    fn destination(&mut self, id: usize, from: Stage, way: Way) -> Checked<Stage> {
        let (session, has_git, it) = (self.session()?, self.goal.has_git, self.campaign(id).clone());
        let run = self.at_work(id)?;
        require(run.stage == from, "stage-mismatch")?;
        match from {
            Stage::Implement => require(run.entered_by != session, "same-session")?,
            Stage::Review => require(!run.exits.contains(&(Stage::Implement, session)), "same-session")?,
            _ => {}
        }
        match way {
            Way::Forward => require(from != Stage::Review, "verdict-required")?,
            Way::Retest => require(has_git && from >= Stage::Review, "gate-absent")?,
            Way::Verdict { is_stale, .. } => {
                require(from == Stage::Review, "gate-absent")?;
                require(!is_stale, "verdict-stale")?;
            }
        }
        let is_sent_back = matches!(way, Way::Verdict { approves: false, .. });
        let is_needless = way == Way::Retest && from == Stage::Review && run.tested == run.code;
        require(!(is_sent_back || is_needless) || run.may_send_back(), "rework-exhausted")?;
        require(it.plan.is_some() && run.approved_plan == it.plan, "approval-required")?;

        match from {
            _ if is_sent_back || way == Way::Retest => Ok(Stage::Implement),
            Stage::CreatePrp => Ok(Stage::Implement),
            Stage::Implement => {
                require(!it.has_open_children, "children-open")?;
                if has_git {
                    let code = run.code.filter(|_| run.code != run.sent_back).ok_or("code-unchanged")?;
                    require(code.passes, "evidence-failed")?;
                }
                Ok(Stage::Review)
            }
            _ if run.tested != run.code => Err("stale-evidence"),
            Stage::Review if has_git => Ok(Stage::Deliver),
            _ => require(run.delivered == run.code, "delivery-required").map(|()| Stage::Done),
        }
    }

    fn at_work(&mut self, id: usize) -> Checked<&mut Run> {
        let run = self.running(id)?;
        require(run.stage != Stage::Done, "stage-mismatch").map(|()| run)
    }
}

impl Run {
    fn may_send_back(&self) -> bool {
        self.has_unspent_grant || self.rounds_used < self.max_rounds + self.extra_rounds
    }
}
