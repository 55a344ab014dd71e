//! Where a campaign stands on its walk, and what its trail says about how it got there.

use camino::{Utf8Path, Utf8PathBuf};

use super::moves;
use crate::git::Commit;
use crate::model::campaign::{Base, Campaign, Change, Delivered, Departure, Event, Record, Trail};
use crate::model::digest::Digest;
use crate::model::id::BeadId;
use crate::model::manifest::DONE;
use crate::model::problem::{Class, Code, Diagnostics, Next, Problem, Who};
use crate::model::request::Advance;
use crate::model::session::SessionId;
use crate::model::walk::{Gate, Role, Stage, Walk};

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

/// What became of the last approval of a stage's artifact.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approval<'a> {
    Given(&'a Digest),
    /// The brief has been approved anew since.
    Lapsed,
    None,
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

    /// `None` for a campaign that is at no stage of its walk.
    pub fn present(campaign: &'a Campaign, walk: &'a Result<Walk, Diagnostics>) -> Option<Self> {
        let walk = walk.as_ref().ok()?;
        Self::at(campaign, walk, walk.position(&campaign.stage()?)?)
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

    /// The stages that the campaign has left.
    pub fn passed(&self) -> &'a [Stage] {
        if self.campaign.is_done() { self.reached() } else { self.earlier() }
    }

    pub fn later(&self) -> &'a [Stage] {
        &self.walk.stages[self.index + 1..]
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
            event if event.merge().is_some() => {
                Some("the base has moved, and merging it conflicts or fails the tests")
            }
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

    /// Whether an agent's changes in the worktree are committed. If not, they are set aside.
    pub fn may_write_code(&self) -> bool {
        let stage = self.stage;
        let is_for_code =
            stage.worktree || stage.has_evidence() || self.walk.role_of(stage) == Role::Implementation;
        let has_shipped = self.reached().iter().any(|stage| stage.has(&Gate::Delivered));
        self.in_worktree() && is_for_code && !stage.has(&Gate::Verdict) && !has_shipped
    }

    /// Whether an agent that can only change this stage's files could clear `problem`.
    pub fn is_agents_work(&self, problem: &Problem) -> bool {
        problem.fix.who != Who::Person
            && match problem.code.class() {
                Class::Document => self.has_something_to_write(),
                Class::Work => self.may_write_code(),
                Class::Usage | Class::Unavailable | Class::Interrupted | Class::Outdated | Class::Other => {
                    false
                }
            }
    }

    fn has_something_to_write(&self) -> bool {
        self.may_write_code() || self.stage.artifact.is_some() || self.stage.has(&Gate::Verdict)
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
        let tested = self.passed().iter().filter(|stage| stage.has_evidence());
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

    /// The last request for changes, as [`Trail::verdicts`] gives it, until that review is passed or repeated.
    pub fn last_round(&self) -> Option<(usize, &'a Record, &'a Digest)> {
        let (visit, record, digest) = self
            .trail()
            .verdicts()
            .find(|(_, record, _)| matches!(record.event, Event::ChangesRequested(_)))?;
        let reviewer = record.from.as_deref()?;
        let is_open = self.walk.position(reviewer)? >= self.index
            && self.trail().exits(reviewer).next() == Some(record);
        is_open.then_some((visit, record, digest))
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
        self.append_after(None, record)
    }

    /// The same, with the end of the open attempt before it.
    pub fn append_after(&self, attempt_end: Option<&Record>, record: Record) -> Change {
        match record.digests.walk {
            Some(_) => self.campaign.append_all(attempt_end, &record),
            None => self.campaign.append_pinning(record, self.walk),
        }
    }

    /// How `stage` was last left, if that was forward.
    pub fn last_pass(&self, stage: &'a Stage) -> Option<&'a Departure> {
        if let Event::Advance(pass) = &self.trail().exits(&stage.name).next()?.event {
            Some(pass)
        } else {
            None
        }
    }

    fn attestation(&self, stage: &'a Stage) -> Attestation<'a> {
        let pass = self.last_pass(stage).filter(|pass| !stage.has_evidence() || !pass.evidence.is_empty());
        Attestation { stage, commit: pass.and_then(|pass| pass.commit.as_ref()) }
    }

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

    /// Refuses a session that held the interview, worked on the previous stage or the reviewed one, or
    /// moved the campaign here.
    pub fn check_session(&self, session: &SessionId) -> Option<Problem> {
        if !self.stage.fresh_session {
            return None;
        }
        let judged = self.stage.rework.iter().map(|rework| rework.to.as_str());
        let mut barred = judged.chain(self.earlier().last().map(|stage| stage.name.as_str()));
        let has_worked_on =
            |stage: &&str| self.has_record_of(session, stage) || self.has_begun(session, stage);
        let why = match barred.find(has_worked_on) {
            Some(stage) => format!("worked on {stage}"),
            None if self.campaign.was_produced_by(session) => "has seen the interview".to_owned(),
            None => {
                let entrance = self.entrance().filter(|record| record.session.as_ref() == Some(session))?;
                self.stage_worked_on(entrance).map(|_| "moved the campaign there".to_owned())?
            }
        };
        let (stage, id) = (&self.stage.name, self.id());
        let message = format!("{stage} of {id} needs a fresh session, but {session} {why}; stop here");
        Some(Problem::new(Code::SameSession, message, self.context(Who::FreshSession)))
    }

    fn has_record_of(&self, session: &SessionId, stage: &str) -> bool {
        let is_the_work = |record: &Record| {
            record.session.as_ref() == Some(session) && self.stage_worked_on(record) == Some(stage)
        };
        self.trail().latest_first().any(is_the_work)
            || self.trail().attempts().iter().any(|it| it.session == Some(session) && it.stage == stage)
    }

    /// A session that moves an approved campaign into `stage` goes on to work there, and leaves no other
    /// record if a person makes the move out. The session that wrote what was approved has to stop instead.
    fn has_begun(&self, session: &SessionId, stage: &str) -> bool {
        self.trail().latest_first().any(|record| {
            matches!(record.event, Event::Advance(_))
                && record.to == stage
                && record.session.as_ref() == Some(session)
                && record.from.as_ref().is_some_and(|from| !self.has_record_of(session, from))
        })
    }

    /// The stage that `record` shows its session to have worked on.
    fn stage_worked_on<'r>(&self, record: &'r Record) -> Option<&'r str> {
        let from = record.from.as_deref();
        // Such a stage's work ends at the approval, so leaving it does not count as working on it.
        let ends_with_approval = |stage: &Stage| {
            Some(stage.name.as_str()) == from
                && stage.has(&Gate::Approval)
                && !stage.worktree
                && !stage.has(&Gate::Verdict)
        };
        match record.event {
            Event::Init {} => Some(&record.to),
            Event::Advance(_) if self.walk.stages.iter().any(ends_with_approval) => None,
            Event::Advance(_)
            | Event::ChangesRequested(_)
            | Event::Retest(_)
            | Event::Deliver { .. }
            | Event::Ask { .. } => from,
            Event::Approve { .. }
            | Event::ApproveConcerns { .. }
            | Event::ExtraRound { .. }
            | Event::AsIs(_)
            | Event::Reject { .. }
            | Event::Answer { .. }
            | Event::Pause {}
            | Event::Resume { .. }
            | Event::Withdraw { .. }
            | Event::Attempt(_)
            | Event::AttemptEnd(_)
            | Event::Stop { .. }
            | Event::Relink {}
            | Event::Reparent { .. }
            | Event::Reopen {}
            | Event::Reapprove { .. }
            | Event::Resync { .. }
            | Event::Repin {}
            | Event::Lost { .. } => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::story::{BUILT, PLANNED, after, commit};

    #[test]
    fn only_a_request_for_changes_uses_a_round() {
        let round = "changes implement, advance review";
        let three = [round; 3].join(", ");
        for (more, left) in [
            (String::new(), 3),
            (round.to_owned(), 2),
            ("retest implement, advance review".to_owned(), 3),
            ("reject implement, advance review".to_owned(), 3),
            (three.clone(), 0),
            (format!("{three}, extra-round review"), 1),
            (format!("{three}, extra-round review, {round}"), 0),
        ] {
            assert_eq!(after(BUILT, &more, |at| at.rounds_left()), left, "{more}");
        }
    }

    #[test]
    fn a_fresh_stage_refuses_whoever_led_up_to_it() {
        for (start, more, refused) in [
            (PLANNED, "advance implement mover", &["planner"][..]),
            (PLANNED, "ask create-prp other, advance implement mover", &["planner", "other"]),
            (BUILT, "", &["mover", "builder"]),
            (PLANNED, "advance implement planner, advance review builder", &["builder"]),
            (BUILT, "changes implement reviewer", &["planner", "reviewer"]),
            (BUILT, "changes implement reviewer, advance review other", &["mover", "builder", "other"]),
            (BUILT, "advance deliver reviewer", &[]),
        ] {
            let found: Vec<&str> = after(start, more, |at| {
                let sessions = ["planner", "mover", "builder", "reviewer", "other"].into_iter();
                sessions.filter(|id| at.check_session(&SessionId::stored(id).unwrap()).is_some()).collect()
            });
            assert_eq!(found, refused, "{start}, {more}");
        }
    }

    #[test]
    fn an_approval_lasts_until_its_stage_is_rejected_or_the_brief_changes() {
        for (start, more, expected) in [
            ("init create-prp", "", "none"),
            (PLANNED, "", "given"),
            (PLANNED, "reject create-prp", "none"),
            (PLANNED, "reject create-prp, approve create-prp", "given"),
            (BUILT, "reject implement", "given"),
            (BUILT, "reject create-prp", "none"),
            (BUILT, "reapprove review", "lapsed"),
        ] {
            let found = after(start, more, |at| match at.approval(&at.walk.stages[0]) {
                Approval::Given(_) => "given",
                Approval::Lapsed => "lapsed",
                Approval::None => "none",
            });
            assert_eq!(found, expected, "{start}, {more}");
        }
    }

    #[test]
    fn the_last_pass_of_each_stage_says_which_code_was_tested_and_reviewed() {
        for (more, steps) in [
            ("", &[3][..]),
            ("advance deliver", &[3, 4]),
            ("changes implement", &[]),
            ("changes implement, advance review, advance deliver", &[5, 6]),
            ("advance deliver, retest implement, advance review", &[6]),
        ] {
            let seen: Vec<Commit> =
                after(BUILT, more, |at| at.attestations().filter_map(|it| it.commit.cloned()).collect());
            assert_eq!(seen, steps.iter().copied().map(commit).collect::<Vec<_>>(), "{more}");
        }
    }

    #[test]
    fn code_that_was_sent_back_is_remembered() {
        for (more, step) in [
            ("retest implement", None),
            ("changes implement", Some(4)),
            ("advance deliver, reject implement", Some(5)),
            ("reject create-prp, approve create-prp, advance implement", None),
        ] {
            assert_eq!(after(BUILT, more, |at| at.sent_back().cloned()), step.map(commit), "{more}");
        }
    }

    #[test]
    fn the_manual_names_each_code_that_an_agent_can_clear() {
        use strum::VariantArray;

        let manual = std::include_str!("../../docs/codes.md");
        let topic = |stage| manual.split("\n## ").find(|topic| topic.contains(stage)).unwrap();
        let (anywhere, in_code) = (topic("a stage that writes anything"), topic("a stage that writes code"));
        for &code in Code::VARIANTS {
            let is_listed = |list: &str| list.contains(&format!("- `{code}`"));
            let goes_to_the_agent = |more: &str, who| {
                let problem = Problem::new(code, "It is wrong", Next::advice("Fix it").by(who));
                after(PLANNED, more, |at| at.is_agents_work(&problem))
            };
            assert_eq!(goes_to_the_agent("", Who::Agent), is_listed(anywhere), "{code}");
            assert_eq!(
                goes_to_the_agent("branch implement", Who::Agent),
                is_listed(anywhere) || is_listed(in_code),
                "{code}"
            );
            assert!(!goes_to_the_agent("branch implement", Who::Person), "{code}");
        }
    }
}
