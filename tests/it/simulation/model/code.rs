//! A campaign's branch, the base that moves under it, and delivery.

use super::{Checked, Course, Model, Run, Stage, require};
use crate::simulation::action::Way;

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Delivery {
    None,
    Local,
    Push,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tip {
    /// `None` until the campaign has written any.
    pub code: Option<Code>,
    /// How often the branch has merged the base.
    merges: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Code {
    pub revision: u64,
    pub passes: bool,
}

/// What a commit on the base means for one campaign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Move {
    Harmless,
    /// It merges cleanly, and then the campaign's present revision fails.
    FailsTheCode,
    Conflicts,
}

impl Tip {
    pub fn code_revision(self) -> Option<u64> {
        self.code.map(|code| code.revision)
    }
}

impl Model {
    pub(super) fn lands(&self) -> bool {
        matches!(self.delivery, Some(Delivery::Local | Delivery::Push))
    }

    /// The base has moved.
    pub(super) fn leave_behind_all_but(&mut self, id: usize) {
        let others =
            self.campaigns.iter_mut().enumerate().filter(|(other, it)| *other != id && it.has_branch);
        for run in others.filter_map(|(_, it)| it.run.as_mut()) {
            run.behind.get_or_insert(Move::Harmless);
        }
    }
}

impl Course {
    pub(super) fn deliver(&mut self, id: usize, finish: bool) -> Checked {
        if self.goal.delivery == Some(Delivery::Push) {
            self.person()?;
        }
        let has_just_finished =
            |run: &mut Run| run.stage == Stage::Done && run.records == run.delivery_record + 1;
        if finish && self.run(id).is_ok_and(has_just_finished) {
            return self.advance(id, Stage::Deliver, Way::Forward);
        }
        self.ship(id)?;
        if finish {
            // If the stage cannot be left, that is only a warning.
            self.advance(id, Stage::Deliver, Way::Forward).ok();
        }
        Ok(())
    }

    pub(super) fn merge(&mut self, id: usize) -> Checked {
        self.person()?;
        let has_git = self.goal.has_git();
        let run = self.entered(id)?;
        let (is_done, is_unmerged) = (run.stage == Stage::Done, has_git && !run.has_landed());
        self.campaign(id).unpaused()?;
        require(is_done, "stage-mismatch")?;
        if is_unmerged {
            self.land(id)?;
        }
        self.clear_up(id)
    }

    fn land(&mut self, id: usize) -> Checked {
        let run = self.run(id)?;
        let (Code { revision, passes }, is_behind) = (run.tip.code.unwrap(), run.behind.is_some());
        if is_behind {
            let merges_well = run.behind != Some(Move::Conflicts) && !run.forbidden.contains(&revision);
            require(merges_well && passes, "base-moved")?;
        }
        require(passes, "evidence-failed")?;
        run.on_base = Some(revision);
        self.goal.merged_landings += usize::from(is_behind);
        self.goal.leave_behind_all_but(id);
        self.waypoint();
        Ok(())
    }

    fn ship(&mut self, id: usize) -> Checked {
        let (plan, lands) = (self.campaign(id).plan, self.goal.lands());
        let run = self.at_work(id)?;
        require(run.stage == Stage::Deliver, "stage-mismatch")?;
        require(!run.has_question, "question-open")?;
        require(run.has_approval_of(plan), "approval-required")?;
        require(run.tested.code_revision() == run.tip.code_revision(), "stale-evidence")?;

        let (passes, must_land) = (run.tip.code.unwrap().passes, lands && !run.has_landed());
        if must_land {
            self.land(id)?;
        }
        require(passes, "evidence-failed")?;
        let run = self.run(id)?;
        if run.delivered.replace(run.tip) != Some(run.tip) {
            run.records += 1;
            run.delivery_record = run.records;
        }
        Ok(())
    }
}

impl Run {
    pub(super) fn has_landed(&self) -> bool {
        self.tip.code.is_some() && self.tip.code_revision() == self.on_base
    }

    pub(super) fn pass_the_test(&self) -> Checked {
        require(!self.must_merge, "merge-required")?;
        let code =
            self.own_code().filter(|code| Some(code.revision) != self.sent_back).ok_or("code-unchanged")?;
        require(code.passes, "evidence-failed")
    }

    pub(super) fn move_base(&mut self, how: Move, step: u64) -> Option<()> {
        match how {
            Move::Harmless => {}
            Move::FailsTheCode => self.forbidden.insert(self.own_code()?.revision).then_some(())?,
            Move::Conflicts => self.on_base = Some(self.own_code().and(Some(step))?),
        }
        self.behind = self.behind.max(Some(how));
        Some(())
    }

    /// Resolving a conflict is new work.
    pub(super) fn merge_base(&mut self, step: u64) -> Option<()> {
        let mut code = self.own_code()?;
        match self.behind.take()? {
            Move::Conflicts => code = Code { revision: step, passes: true },
            Move::Harmless | Move::FailsTheCode => code.passes &= !self.forbidden.contains(&code.revision),
        }
        (self.tip, self.must_merge) = (Tip { code: Some(code), merges: self.tip.merges + 1 }, false);
        Some(())
    }

    /// Code that the base lacks.
    fn own_code(&self) -> Option<Code> {
        if self.has_landed() { None } else { self.tip.code }
    }
}
