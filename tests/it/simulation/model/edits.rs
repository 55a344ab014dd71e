//! What an edit does to the model.

use super::{Brief, Campaign, Code, Content, Model, Stage, Status};
use crate::simulation::action::{Edit, Touch};

impl Model {
    /// `None` if the edit does not apply. `step` numbers any new text.
    pub fn edited(&self, edit: Edit, step: u64) -> Option<Self> {
        let mut next = self.clone();
        match edit {
            Edit::WriteBrief(path) => {
                let content = Content { feature: step, revision: step, is_complete: true };
                next.briefs.entry(path).or_insert(Brief { content, is_approved: false });
            }
            Edit::Revise { brief, is_complete } => {
                let content = &mut next.briefs.get_mut(brief)?.content;
                *content = Content { revision: step, is_complete, ..*content };
            }
            Edit::FlipStatus(path) => next.briefs.get_mut(path)?.is_approved ^= true,
            Edit::MoveBrief(from, to) => {
                let brief = next.briefs.remove(from)?;
                next.briefs.insert(to, brief);
            }
            Edit::DeleteBrief(path) => drop(next.briefs.remove(path)),
            Edit::FileAnIdea { parent } => next.campaigns.push(Campaign { parent, ..Campaign::default() }),
            Edit::FlipParent(parent) => next.closed_parents[parent] ^= true,
            Edit::FlipBlocker => next.is_blocker_closed ^= true,
            Edit::SetMaxRounds(max_rounds) => next.max_rounds = max_rounds,
            Edit::On(id, touch) => {
                next.campaigns[id].touch(touch, step)?;
                if matches!(touch, Touch::MoveBase(_)) {
                    next.leave_behind_all_but(id);
                }
            }
        }
        (next != *self).then_some(next)
    }
}

impl Campaign {
    fn touch(&mut self, touch: Touch, step: u64) -> Option<()> {
        let run = self.run.as_mut().filter(|run| run.stage != Stage::Done && self.pointer.is_some());
        let in_worktree = |run: Option<_>| if self.has_worktree { run } else { None };
        match touch {
            Touch::WritePlan => self.plan = Some(step),
            Touch::Commit { passes } => in_worktree(run)?.tip.code = Some(Code { revision: step, passes }),
            Touch::MoveBase(how) => in_worktree(run)?.move_base(how, step)?,
            Touch::MergeBase => in_worktree(run)?.merge_base(step)?,
            Touch::AddChild => (self.has_children, self.has_open_children) = (true, true),
            Touch::CloseChildren => self.has_open_children = false,
            Touch::Claim => self.status = (self.status == Status::Open).then_some(Status::InProgress)?,
            Touch::Close => self.status = Status::Closed,
            Touch::ForgeStage => run?.is_forged = true,
        }
        Some(())
    }
}
