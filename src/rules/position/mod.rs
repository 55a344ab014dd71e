//! Where a campaign stands on its walk, and what its trail says about how it got there.

mod approvals;
mod sessions;
#[cfg(test)]
mod tests;

pub use approvals::Approval;

use camino::{Utf8Path, Utf8PathBuf};

use crate::model::campaign::{Base, Campaign, Change, Delivered, Event, Record, Trail};
use crate::model::digest::Digest;
use crate::model::id::{BeadId, Commit};
use crate::model::manifest::DONE;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::model::request::Advance;
use crate::model::walk::{Gate, Stage, Walk};
use crate::rules::moves;

#[derive(Clone, Copy)]
pub struct Position<'a> {
    pub campaign: &'a Campaign,
    pub walk: &'a Walk,
    pub stage: &'a Stage,
    index: usize,
}

/// An earlier stage that tested or reviewed the code.
#[derive(Clone, Copy)]
pub struct Attestation<'a> {
    pub stage: &'a Stage,
    /// The commit that passed the stage. If the trail names none, the stage vouches for no code.
    pub commit: Option<&'a Commit>,
}

impl<'a> Position<'a> {
    /// `None` once the campaign is done.
    pub fn of(campaign: &'a Campaign, walk: &'a Walk) -> Result<Option<Self>, Problem> {
        let name = campaign.stage().unwrap_or_default();
        match walk.position(&name) {
            Some(index) => Ok(Self::at(campaign, walk, index)),
            None if name == DONE => Ok(None),
            None => {
                let message = format!("{} is at `{name}`, which is not on its walk", campaign.id());
                Err(Problem::new(Code::WalkIncompatible, message, moves::repin(campaign.id())))
            }
        }
    }

    /// The stage that a campaign left last, once it is done.
    pub fn at_the_end(campaign: &'a Campaign, walk: &'a Walk) -> Option<Self> {
        Self::at(campaign, walk, walk.stages.len().checked_sub(1)?)
    }

    fn at(campaign: &'a Campaign, walk: &'a Walk, index: usize) -> Option<Self> {
        Some(Self { campaign, walk, stage: walk.stages.get(index)?, index })
    }

    pub fn id(&self) -> &'a BeadId {
        self.campaign.id()
    }

    pub fn trail(&self) -> &'a Trail {
        &self.campaign.trail
    }

    pub fn earlier(&self) -> &'a [Stage] {
        &self.walk.stages[..self.index]
    }

    pub fn reached(&self) -> &'a [Stage] {
        &self.walk.stages[..=self.index]
    }

    /// `None` at the last stage.
    pub fn following(&self) -> Option<&'a Stage> {
        self.walk.stages.get(self.index + 1)
    }

    /// The record that entered this stage. The shell script wrote none.
    pub fn entrance(&self) -> Option<&'a Record> {
        self.trail().entrances().next().map(|(_, record)| record)
    }

    pub fn visit(&self) -> usize {
        self.trail().visit()
    }

    /// Why the campaign has come back to this stage, if it has.
    pub fn why_back(&self) -> Option<&'static str> {
        match &self.entrance()?.event {
            Event::ChangesRequested(_) => Some("a reviewer asked for changes: deal with the findings"),
            event if event.merge().is_some() => Some(
                "the base has moved, and merging it conflicts or fails the tests: merge it, and fix that",
            ),
            Event::Retest(_) => Some("the code changed after it passed here: check the change, and go on"),
            Event::Reject { .. } => Some("a person rejected the work: deal with their feedback"),
            _ => None,
        }
    }

    pub fn base(&self) -> Option<&'a Base> {
        self.trail().base()
    }

    pub fn in_worktree(&self) -> bool {
        self.walk.has_worktree_at(self.index) || self.base().is_some()
    }

    /// Whether a move to `stage` makes the campaign's branch.
    pub fn branches_at(&self, stage: &Stage) -> bool {
        self.base().is_none() && (stage.worktree || self.in_worktree())
    }

    pub fn workdir(&self, root: &Utf8Path) -> Utf8PathBuf {
        if self.in_worktree() { root.join(self.id().worktree()) } else { root.to_owned() }
    }

    pub fn cares_about_code(&self) -> bool {
        self.in_worktree() || self.reached().iter().any(Stage::has_evidence)
    }

    /// The stage that writes the code, if the campaign has reached one.
    pub fn code_stage(&self) -> Option<&'a Stage> {
        self.reached().iter().find(|stage| stage.worktree)
    }

    /// The last stage that tested the code. If `deliver` tested it again since, that commit is used.
    pub fn last_evidence(&self) -> Option<Attestation<'a>> {
        let stage = self.earlier().iter().rfind(|stage| stage.has_evidence())?;
        let attestation = self.attestation(stage);
        let retested = self.trail().latest_first().find(|record| !record.event.evidence().is_empty());
        match retested.and_then(Delivered::of) {
            Some(delivered) if attestation.commit.is_some() => {
                Some(Attestation { stage, commit: Some(delivered.tip) })
            }
            _ => Some(attestation),
        }
    }

    /// Every verifier that passed the commit that was tested last, at whichever stage.
    pub fn verifiers_passed(&self) -> Vec<&'a str> {
        let left = if self.campaign.is_done() { self.reached() } else { self.earlier() };
        let tested = left.iter().filter(|stage| stage.has_evidence());
        let last = tested.clone().next_back().map(|stage| self.attestation(stage).commit);
        let mut names = Vec::new();
        for name in
            tested.filter(|stage| Some(self.attestation(stage).commit) == last).flat_map(Stage::verifiers)
        {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// The last stage that reviewed the code. A verdict from before there was code does not count.
    pub fn last_review(&self) -> Option<Attestation<'a>> {
        let with_code = self.earlier().iter().skip_while(|stage| !stage.worktree && !stage.has_evidence());
        with_code.filter(|stage| stage.has(&Gate::Verdict)).last().map(|stage| self.attestation(stage))
    }

    pub fn attestations(&self) -> impl Iterator<Item = Attestation<'a>> + use<'a> {
        self.last_evidence().into_iter().chain(self.last_review())
    }

    /// Where `advance --rework` goes: far enough back for the code to be tested and reviewed again.
    pub fn retest_stage(&self) -> Option<&'a Stage> {
        let stages = self.attestations().map(|attestation| attestation.stage);
        stages.min_by_key(|stage| self.walk.position(&stage.name))
    }

    /// The code that a reviewer or a person last sent back to this stage.
    pub fn sent_back(&self) -> Option<&'a Commit> {
        let is_sent_back = |record: &&Record| match record.event {
            Event::ChangesRequested(_) => true,
            Event::Reject { merge: None, .. } => record.to == self.stage.name,
            _ => false,
        };
        self.trail().latest_first().find(is_sent_back)?.event.commit()
    }

    /// The branch's tip when the campaign was sent back for a merge, and the commit to merge.
    pub fn required_merge(&self) -> Option<(&'a Commit, &'a Commit)> {
        let event = &self.entrance()?.event;
        event.commit().zip(event.merge())
    }

    /// The last request for changes, as its visit and its digest, until that review is passed or repeated.
    pub fn last_round(&self) -> Option<(usize, &'a Digest)> {
        let (visit, record, digest) = self
            .trail()
            .verdicts()
            .find(|(_, record, _)| matches!(record.event, Event::ChangesRequested(_)))?;
        let reviewer = record.from.as_deref()?;
        let is_open = self.walk.position(reviewer)? >= self.index
            && self.trail().exits(reviewer).next() == Some(record);
        is_open.then_some((visit, digest))
    }

    /// How often this stage may still send work back.
    pub fn rounds_left(&self) -> usize {
        let Some(rework) = &self.stage.rework else { return 0 };
        let (mut used, mut granted, mut is_just_granted) = (0, 0, false);
        for record in
            self.trail().latest_first().rev().filter(|it| it.from.as_ref() == Some(&self.stage.name))
        {
            match record.event {
                Event::ChangesRequested(_) => (used, is_just_granted) = (used + 1, false),
                Event::ExtraRound { .. } => (granted, is_just_granted) = (granted + 1, true),
                _ => {}
            }
        }
        let left = rework.max_rounds.saturating_add(granted).saturating_sub(used);
        // A person's grant counts even if `repair repin` has lowered the limit below what was used.
        left.max(usize::from(is_just_granted))
    }

    /// The last delivery of this visit.
    pub fn delivery(&self) -> Option<Delivered<'a>> {
        self.trail().present_visit().find_map(Delivered::of)
    }

    /// The last delivery of this visit, if it was of `tip`.
    pub fn delivery_of(&self, tip: &Commit) -> Option<Delivered<'a>> {
        self.delivery().filter(|delivered| delivered.tip == tip)
    }

    pub fn context(&self, who: Who) -> Next {
        moves::context(self.id()).by(who)
    }

    pub fn advance(&self) -> Advance {
        Advance::new(self.id(), &self.stage.name)
    }

    /// The write that appends `record`. It also pins the walk, if the campaign came from the script.
    pub fn append(&self, record: Record) -> Change {
        match record.digests.walk {
            Some(_) => self.campaign.append(&record),
            None => self.campaign.append_pinning(record, self.walk),
        }
    }

    fn attestation(&self, stage: &'a Stage) -> Attestation<'a> {
        let commit = match self.trail().exits(&stage.name).next().map(|record| &record.event) {
            Some(Event::Advance(left)) if !stage.has_evidence() || !left.evidence.is_empty() => {
                left.commit.as_ref()
            }
            _ => None,
        };
        Attestation { stage, commit }
    }
}
