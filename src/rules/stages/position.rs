//! Where a campaign stands on its walk, and what its trail says about how it got there.

use camino::{Utf8Path, Utf8PathBuf};

use crate::model::campaign::{Base, BeadId, Campaign, Change, Commit, Delivery, Operation, Record};
use crate::model::digest::Digest;
use crate::model::manifest::{DONE, Gate, Stage, Walk};
use crate::model::problem::{Code, CommandLine, Next, Problem, Who};
use crate::model::session::SessionId;
use crate::rules::moves;

#[derive(Clone, Copy)]
pub struct Position<'a> {
    pub campaign: &'a Campaign,
    pub walk: &'a Walk,
    pub stage: &'a Stage,
    index: usize,
}

/// An earlier stage that vouched for the code.
#[derive(Clone, Copy)]
pub struct Attestation<'a> {
    pub stage: &'a Stage,
    /// The code that it saw. Absent if the trail does not say, and then it vouches for none.
    pub commit: Option<&'a Commit>,
}

impl<'a> Position<'a> {
    /// `None` once the campaign is done.
    pub fn of(campaign: &'a Campaign, walk: &'a Walk) -> Result<Option<Self>, Problem> {
        let name = campaign.stage().unwrap_or_default();
        match walk.position(&name) {
            Some(index) => Ok(Some(Self { campaign, walk, stage: &walk.stages[index], index })),
            None if name == DONE => Ok(None),
            None => {
                let fix = moves::on("repair repin", campaign.id()).by(Who::Person);
                Err(Problem::new(
                    Code::WalkIncompatible,
                    format!("{} is at `{name}`, which is not on its walk", campaign.id()),
                    fix,
                ))
            }
        }
    }

    pub fn id(&self) -> &'a BeadId {
        self.campaign.id()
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

    /// The number of the record that entered this stage. The script wrote none.
    pub fn visit(&self) -> usize {
        self.campaign.trail.entrances().next().map_or(0, |(number, _)| *number)
    }

    /// Why the campaign has come back to this stage, if it has.
    pub fn why_back(&self) -> Option<&'static str> {
        match self.campaign.trail.entrances().next()?.1.operation {
            Operation::Rework => Some("a reviewer asked for changes: deal with the findings"),
            Operation::Retest => Some("the code changed after it passed here: check the change, and go on"),
            _ => None,
        }
    }

    pub fn base(&self) -> Option<&'a Base> {
        self.campaign.trail.base()
    }

    pub fn in_worktree(&self) -> bool {
        self.walk.has_worktree_at(self.index) || self.base().is_some()
    }

    pub fn workdir(&self, root: &Utf8Path) -> Utf8PathBuf {
        if self.in_worktree() { root.join(self.id().worktree()) } else { root.to_owned() }
    }

    pub fn cares_about_code(&self) -> bool {
        self.in_worktree() || self.reached().iter().any(Stage::has_evidence)
    }

    pub fn last_evidence(&self) -> Option<Attestation<'a>> {
        self.earlier().iter().rfind(|stage| stage.has_evidence()).map(|stage| self.attestation(stage))
    }

    /// A verdict before there was any code is on a plan, and vouches for no code.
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

    /// The code that a reviewer last sent back.
    pub fn sent_back(&self) -> Option<&'a Commit> {
        self.campaign.trail.last_of(Operation::Rework)?.commit.as_ref()
    }

    /// The last request for changes, with the visit that made it, while its reviewer is still ahead.
    pub fn last_round(&self) -> Option<(usize, &'a Record)> {
        let mut entrances =
            self.campaign.trail.entrances().skip_while(|(_, record)| record.operation != Operation::Rework);
        let (_, record) = entrances.next()?;
        let reviewer = record.from.as_deref()?;
        let is_open = self.walk.position(reviewer)? >= self.index
            && self.campaign.trail.exits(reviewer).next() == Some(record);
        is_open.then(|| (entrances.next().map_or(0, |(visit, _)| *visit), record))
    }

    /// How often this stage may still send work back.
    pub fn rounds_left(&self) -> usize {
        let Some(rework) = &self.stage.rework else { return 0 };
        let here = self
            .campaign
            .trail
            .latest_first()
            .filter(|record| record.from.as_ref() == Some(&self.stage.name));
        let rounds: Vec<Operation> = here
            .map(|record| record.operation)
            .filter(|it| matches!(it, Operation::Rework | Operation::ExtraRound))
            .collect();
        let used = rounds.iter().filter(|it| **it == Operation::Rework).count();
        let left = rework.max_rounds.saturating_add(rounds.len() - used).saturating_sub(used);
        // A person's grant counts even if `repair repin` has lowered the limit below what was used.
        left.max(usize::from(rounds.first() == Some(&Operation::ExtraRound)))
    }

    pub fn approval(&self, stage: &Stage) -> Option<&'a Digest> {
        let mut approvals =
            self.campaign.trail.latest_first().filter(|record| record.operation == Operation::Approve);
        approvals.find(|record| record.stage.as_ref() == Some(&stage.name))?.digests.artifact.as_ref()
    }

    /// The last delivery, if it was of `commit`.
    pub fn delivery_of(&self, commit: &Commit) -> Option<&'a Delivery> {
        self.campaign
            .trail
            .last_of(Operation::Deliver)
            .filter(|record| record.commit.as_ref() == Some(commit))?
            .delivery
            .as_ref()
    }

    /// A `fresh_session` stage is not for whoever led up to it, or wrote what it judges.
    pub fn check_session(&self, session: &SessionId) -> Option<Problem> {
        let trail = &self.campaign.trail;
        let is_theirs = |record: &Record| record.session.as_ref() == Some(session);
        let authored = self.stage.rework.as_ref().filter(|rework| trail.exits(&rework.to).any(is_theirs));
        let why = match authored {
            _ if !self.stage.fresh_session => return None,
            Some(rework) => format!("worked on {}", rework.to),
            None => trail
                .entrances()
                .next()
                .filter(|(_, record)| is_theirs(record))
                .map(|_| "moved the campaign there".to_owned())?,
        };
        let message = format!(
            "{} of {} needs a fresh session, but {session} {why}; stop here",
            self.stage.name,
            self.id()
        );
        Some(Problem::new(Code::SameSession, message, self.context(Who::FreshSession)))
    }

    pub fn context(&self, who: Who) -> Next {
        moves::on("context", self.id()).by(who)
    }

    /// What someone who has just moved the campaign here, or is looking on, should run.
    pub fn start(&self) -> Next {
        self.context(if self.stage.fresh_session { Who::FreshSession } else { Who::Agent })
    }

    pub fn advance(&self) -> CommandLine {
        moves::on("advance", self.id()).flag("from", &self.stage.name)
    }

    /// The write that appends `record`. It also pins the walk, if the campaign came from the script.
    pub fn append(&self, record: Record) -> Change {
        match record.digests.walk {
            Some(_) => self.campaign.append(&record),
            None => self.campaign.append_pinning(record, self.walk),
        }
    }

    fn attestation(&self, stage: &'a Stage) -> Attestation<'a> {
        let passed = self
            .campaign
            .trail
            .exits(&stage.name)
            .next()
            .filter(|record| record.operation == Operation::Advance);
        let counts = |record: &&Record| !stage.has_evidence() || !record.evidence.is_empty();
        Attestation { stage, commit: passed.filter(counts).and_then(|record| record.commit.as_ref()) }
    }
}
