//! `approve --as-is`: a person's word stands for ticked tasks and for a verdict, but never for a test.

use super::facts::CampaignFacts;
use super::tasks::Tasks;
use crate::model::campaign::AsIs;
use crate::model::walk::Gate;

impl CampaignFacts {
    /// What a person would accept by taking the work as it is. `None` if no reviewer or task holds it.
    pub fn objection(&self) -> Option<AsIs> {
        let position = self.position()?;
        let is_in_review = position.stage.has(&Gate::Verdict);
        if is_in_review && self.branch.is_none() {
            return Some(AsIs { commit: None, overruled: Some(position.stage.name.clone()) });
        }
        let branch = self.readable_branch().filter(|it| it.has_own_changes)?;
        let overruled = if is_in_review {
            Some(position.stage.name.clone())
        } else {
            position.last_round().and_then(|(_, record, _)| record.from.clone())
        };
        (overruled.is_some() || self.tasks().is_some_and(Tasks::is_unfinished))
            .then(|| AsIs { commit: Some(branch.commit.clone()), overruled })
    }

    /// A person's acceptance. It ends when the code changes, or the work is sent back.
    pub fn taken_as_is(&self) -> Option<&AsIs> {
        let (_, as_is) = self.campaign.trail.last_as_is()?;
        (as_is.commit.as_ref() == self.readable_branch().map(|it| &it.commit)).then_some(as_is)
    }

    /// Whether the present stage's review is waived.
    pub fn is_overruled(&self) -> bool {
        self.taken_as_is()
            .and_then(|it| it.overruled.as_deref())
            .is_some_and(|stage| self.campaign.is_at(stage))
    }
}
