//! The operations that only `run` needs.

use super::workspace::stamp;
use super::{Assessed, Outcome, Workspace, context};
use crate::model::campaign::Campaign;
use crate::model::id::BeadId;
use crate::model::problem::{Diagnostics, Problem};
use crate::rules::attempts::{self, NewRecord, Stop};
use crate::rules::facts::CampaignFacts;
use crate::rules::plan::Plan;
use crate::rules::position::Position;
use crate::rules::stages::advance;

impl Workspace {
    /// As [`assess`](Self::assess), at a moment when no writer is halfway through a change.
    pub fn assess_between_writes(&self, id: &BeadId) -> Result<Assessed, Problem> {
        let _lock = self.campaign_lock(id)?;
        self.assess(id)
    }

    /// The same for [`campaign`](Self::campaign).
    pub fn campaign_between_writes(&self, id: &BeadId) -> Result<Campaign, Problem> {
        let _lock = self.campaign_lock(id)?;
        self.campaign(id)
    }

    /// What `context` reports for facts that were just observed.
    pub fn context_of(&self, facts: &CampaignFacts) -> Outcome {
        context::describe(&self.repo, self.policy()?, facts, Ok(None), None)
    }

    /// Appends `record`, unless the campaign is no longer as `seen`.
    pub fn record(&self, seen: &Position<'_>, record: &NewRecord) -> Result<(), Diagnostics> {
        let mut writer = self.campaign_writer(seen.id())?;
        let plan = attempts::append(seen, &self.campaign(seen.id())?, record, &stamp(None, self.policy()?))?;
        writer.apply(plan).map(drop)
    }

    /// The same for a stop.
    pub fn stop(&self, seen: &Position<'_>, stop: &Stop<'_>) -> Result<(), Diagnostics> {
        let mut writer = self.campaign_writer(seen.id())?;
        let plan = attempts::stop(seen, &self.campaign(seen.id())?, stop, &stamp(None, self.policy()?))?;
        writer.apply(plan).map(drop)
    }

    /// Recreates a missing worktree from its branch.
    pub fn rebuild_worktree(&self, id: &BeadId) -> Result<(), Diagnostics> {
        let mut writer = self.campaign_writer(id)?;
        let steps = advance::rebuild(&self.observe(id)?.facts).into_iter().collect();
        writer.apply(Plan { steps, ..Plan::default() }).map(drop)
    }

    /// Removes what an interrupted move to `done` has left of the worktree and the branch.
    pub fn clear_up(&self, id: &BeadId) -> Result<(), Diagnostics> {
        let mut writer = self.campaign_writer(id)?;
        writer.apply(self.observe(id)?.clear_up(&self.repo)?).map(drop)
    }

    pub(super) fn with_extra_records(&self, plan: Plan) -> Result<Plan, Problem> {
        if self.extra_records.is_empty() {
            Ok(plan)
        } else {
            Ok(self.extra_records.add_to(plan, &stamp(None, self.policy()?)))
        }
    }
}
