//! What a writer has decided to do: the steps that are still missing, in order.

mod step;

pub use step::Step;

use std::sync::Arc;

use super::facts::Artifact;
use crate::model::brief::{Brief, Marker, Status};
use crate::model::campaign::{Bead, Campaign, Change, Text};
use crate::model::digest::Digest;
use crate::model::id::BeadId;
use crate::model::problem::Problem;

#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Plan {
    /// The bead to update, as it was read. Absent if a step creates it, or none needs it.
    pub bead: Option<Bead>,
    pub steps: Vec<Step>,
    /// Undoes the early steps if the plan fails before any step commits.
    pub rollback: Vec<Step>,
    pub warnings: Vec<Problem>,
}

impl Plan {
    pub fn on(campaign: &Campaign, warnings: Vec<Problem>) -> Self {
        Self { bead: Some(campaign.bead.clone()), warnings, ..Self::default() }
    }

    pub fn then(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    /// Appends `steps` and, if there are any, a read-back, since later steps rely on them.
    pub fn confirmed(mut self, steps: impl IntoIterator<Item = Step>) -> Self {
        let planned = self.steps.len();
        self.steps.extend(steps);
        if self.steps.len() > planned { self.then(Step::ReadBead) } else { self }
    }

    /// Writes what the bead lacks of `change`, if anything, and reads it back.
    pub fn update(self, change: Change, read_back: Step) -> Self {
        match self.bead.as_ref().and_then(|bead| change.missing_from(bead)) {
            Some(missing) => self.then(Step::Update(missing)).then(read_back),
            None => self,
        }
    }

    pub fn keep(self, digest: &Digest, text: &str) -> Self {
        self.then(Step::KeepCopy(digest.clone(), text.to_owned().into()))
    }

    /// Keeps a copy of the brief, as the steps so far leave it.
    pub fn keep_brief(self, brief: &Brief) -> Self {
        let text = self.expected_text(brief);
        self.then(Step::KeepCopy(brief.digest().clone(), text))
    }

    pub fn keep_artifact(self, artifact: &Artifact) -> Self {
        match artifact.digest.as_ref().zip(artifact.content()) {
            Some((digest, text)) => self.keep(digest, text),
            None => self,
        }
    }

    /// Does nothing for a text that is short enough to be in the record.
    pub fn keep_text(self, text: Option<&str>) -> Self {
        match text.map(|text| (Text::new(text), text)) {
            Some((Text::Kept { digest }, text)) => self.then(Step::KeepText(digest, text.to_owned().into())),
            _ => self,
        }
    }

    /// The bead as this plan's updates will leave it.
    pub fn expected_bead(&self) -> Option<Bead> {
        let mut bead = self.bead.clone()?;
        for step in &self.steps {
            if let Step::Update(change) = step {
                bead.apply(change);
            }
        }
        Some(bead)
    }

    /// Appends `later`, which was planned on [`Self::expected_bead`]. If this plan ends with an update and
    /// its read-back, that update is merged into the first of `later`'s, to save a write.
    pub fn followed_by(mut self, mut later: Self) -> Self {
        let first_update = later.steps.iter_mut().find_map(|step| match step {
            Step::Update(change) => Some(change),
            _ => None,
        });
        if let ([.., Step::Update(earlier), Step::ReadBead], Some(change)) = (&self.steps[..], first_update) {
            let mut both = earlier.clone();
            both.status = change.status.take().or(both.status);
            both.parent = change.parent.take().or(both.parent);
            both.metadata.append(&mut change.metadata);
            *change = both;
            self.steps.truncate(self.steps.len() - 2);
        }
        self.steps.append(&mut later.steps);
        self.rollback.splice(..0, later.rollback);
        self.warnings
            .extend(later.warnings.into_iter().filter(|it| !self.warnings.contains(it)).collect::<Vec<_>>());
        self
    }

    /// Notes that `init` has begun. A rollback leaves a draft with no marker, even if it was an
    /// earlier, interrupted run that approved the brief.
    pub fn mark(mut self, brief: &Brief, campaign: &BeadId) -> Self {
        self.rollback.extend(status_change(brief, Status::Draft).map(|(redraft, _)| redraft));
        self.rollback.push(Step::Unmark(brief.path.clone()));
        if brief.is_marked_for(campaign) {
            self
        } else {
            self.then(Step::Mark(brief.path.clone(), Marker::new(campaign, brief)))
        }
    }

    /// Gives the brief `status`, unless it has it. A rollback restores its bytes.
    pub fn set_status(mut self, brief: &Brief, status: Status) -> Self {
        let Some((step, undo)) = status_change(brief, status) else { return self };
        self.rollback.insert(0, undo);
        self.then(step)
    }

    /// Checks that the brief is as the steps so far leave it.
    pub fn read_brief(self, brief: &Brief) -> Self {
        let text = self.expected_text(brief);
        self.then(Step::ReadBrief(brief.path.clone(), text))
    }

    fn expected_text(&self, brief: &Brief) -> Arc<String> {
        let written = self.steps.iter().rev().find_map(|step| match step {
            Step::SetStatus { after, .. } => Some(after),
            _ => None,
        });
        Arc::clone(written.unwrap_or(&brief.text))
    }

    /// Clears the marker that an interrupted `init` left, if there is one.
    pub fn unmark(self, brief: &Brief) -> Self {
        if brief.marker.is_some() { self.then(Step::Unmark(brief.path.clone())) } else { self }
    }
}

/// The step that gives the brief `status`, and the one that undoes it.
fn status_change(brief: &Brief, status: Status) -> Option<(Step, Step)> {
    let old = brief.status().filter(|old| **old != status)?.clone();
    let (before, after) = (Arc::clone(&brief.text), Arc::new(brief.text_with(&status)));
    let step = |status, before, after| Step::SetStatus { brief: brief.path.clone(), status, before, after };
    Some((step(status, before.clone(), after.clone()), step(old, after, before)))
}
