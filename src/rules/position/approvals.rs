//! Which artifacts stand approved, and which were sent back and must change.

use super::Position;
use crate::model::campaign::{Event, Record};
use crate::model::digest::Digest;
use crate::model::walk::{Gate, Stage};

/// What became of the last approval of a stage's artifact.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approval<'a> {
    Given(&'a Digest),
    /// The brief has been approved anew since.
    Lapsed,
    None,
}

impl<'a> Position<'a> {
    /// A rejection back to `stage` or an earlier one ends its approval.
    pub fn approval(&self, stage: &Stage) -> Approval<'a> {
        let index = self.walk.position(&stage.name);
        let ends_it = |record: &Record| {
            matches!(record.event, Event::Reject { .. }) && self.walk.position(&record.to) <= index
        };
        let is_for_it =
            |record: &&Record| matches!(&record.event, Event::Approve { stage: name } if *name == stage.name);
        let Some(record) = self.trail().latest_first().take_while(|record| !ends_it(record)).find(is_for_it)
        else {
            return Approval::None;
        };
        let brief_now = self.trail().last().and_then(|last| last.digests.brief.as_ref());
        if record.digests.brief.as_ref().is_some_and(|then| Some(then) != brief_now) {
            return Approval::Lapsed;
        }
        record.digests.artifact.as_ref().map_or(Approval::None, Approval::Given)
    }

    /// The artifact of `stage` as a person approved it or, with no such gate, as the stage was left.
    pub fn accepted(&self, stage: &'a Stage) -> Option<&'a Digest> {
        if let Approval::Given(digest) = self.approval(stage) {
            return Some(digest);
        }
        let is_passed = self.campaign.is_done() || self.earlier().contains(stage);
        if is_passed { self.trail().exits(&stage.name).next()?.digests.artifact.as_ref() } else { None }
    }

    /// The digest of this stage's artifact when the work was sent back. The artifact must change.
    pub fn sent_back_artifact(&self) -> Option<&'a Digest> {
        let entrance = self.entrance()?;
        if let Event::Reject { .. } = entrance.event {
            return entrance.digests.artifact.as_ref();
        }
        if !self.stage.has(&Gate::Verdict) {
            return None;
        }
        let mut was_sent_back = false;
        let last_review = self.trail().latest_first().find(|record| {
            was_sent_back |= matches!(record.event, Event::ChangesRequested(_) | Event::Reject { .. });
            record.digests.verdict.is_some() && record.from.as_ref() == Some(&self.stage.name)
        });
        if was_sent_back { last_review?.digests.artifact.as_ref() } else { None }
    }

    /// The brief that a person has replaced with the present one.
    pub fn replaced_brief(&self) -> Option<&'a Digest> {
        let mut digests = self.trail().latest_first().filter_map(|record| record.digests.brief.as_ref());
        let present = digests.next()?;
        digests.find(|digest| *digest != present)
    }
}
