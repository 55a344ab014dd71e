//! After entry: where a campaign stands on its walk, and what lets it move.

pub mod advance;
pub mod approve;
pub mod code;
pub mod deliver;
pub mod external_gates;
pub mod gates;
mod position;
mod request;

pub use position::Position;

use camino::Utf8PathBuf;

use super::briefs::LinkedBrief;
use super::{entry, moves};
use crate::model::brief::Brief;
use crate::model::campaign::Campaign;
use crate::model::digest::Digest;
use crate::model::manifest::Walk;
use crate::model::problem::{Code, Diagnostics, Problem};
use crate::text::markdown;
use code::Snapshot;

/// All that was observed of one campaign.
pub struct CampaignFacts {
    pub campaign: Campaign,
    pub linked_brief: LinkedBrief,
    pub walk: Result<Walk, Diagnostics>,
    /// Those of the present stage and the earlier ones.
    pub artifacts: Vec<Artifact>,
    /// Absent until the walk cares about code.
    pub code: Option<Result<Snapshot, Problem>>,
}

pub struct Artifact {
    pub stage: String,
    /// Absolute, because the work may be in another folder.
    pub path: Utf8PathBuf,
    pub text: Result<Option<String>, Problem>,
}

impl Artifact {
    pub fn content(&self) -> Option<&str> {
        self.text.as_ref().ok()?.as_deref()
    }

    /// Ticking a task box is progress, not a change of plan.
    pub fn digest(&self) -> Option<Digest> {
        self.content().map(|text| Digest::ignoring(text, markdown::task_marks(text)))
    }
}

impl CampaignFacts {
    /// Checks what every command after entry needs. The position is absent once the campaign is done.
    pub fn check(&self, diagnostics: &mut Diagnostics) -> Option<(&Brief, Option<Position<'_>>)> {
        let brief = entry::running(&self.campaign, &self.linked_brief, diagnostics);
        let walk = diagnostics.check(self.walk.as_ref().map_err(Clone::clone))?;
        let is_sound =
            self.campaign.is_initialized() && super::audit::disagreements(&self.campaign).is_empty();
        let position = diagnostics.check(is_sound.then(|| Position::of(&self.campaign, walk))?)?;
        Some((brief?, position))
    }

    /// The same, for a command that has nothing to do once the campaign is done.
    pub fn check_unfinished(&self, diagnostics: &mut Diagnostics) -> Option<(&Brief, Position<'_>)> {
        let (brief, position) = self.check(diagnostics)?;
        let message = format!("{} is done, so it has no stage left to work on", self.campaign.id());
        let done = || Problem::new(Code::StageMismatch, message, moves::onward(&self.campaign));
        Some((brief, diagnostics.check(position.ok_or_else(done))?))
    }

    /// Unchecked, and absent for a campaign that is at no stage.
    pub fn position(&self) -> Option<Position<'_>> {
        self.campaign.stage()?;
        Position::of(&self.campaign, self.walk.as_ref().ok()?).ok()?
    }

    pub fn artifact(&self, stage: &str) -> Option<&Artifact> {
        self.artifacts.iter().find(|artifact| artifact.stage == stage)
    }

    pub fn snapshot(&self) -> Option<&Snapshot> {
        self.code.as_ref()?.as_ref().ok()
    }
}
