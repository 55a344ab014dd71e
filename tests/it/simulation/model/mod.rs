//! The specification as plain data and conditions. It uses nothing of the product.

mod boundary;
mod code;
mod edits;
mod health;
mod people;
mod stages;

use std::collections::{BTreeMap, BTreeSet};

pub use code::{Code, Delivery, Move, Tip};
pub use health::Health;

use super::action::{Command, PARENTS, Path, Request, Session, Verb};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Model {
    /// `None` if the walk has no worktree, verifier or delivery.
    pub delivery: Option<Delivery>,
    /// The manifest's.
    pub max_rounds: usize,
    pub briefs: BTreeMap<Path, Brief>,
    /// Where an `init` has begun: of which campaign, and on what.
    pub markers: BTreeMap<Path, (usize, Content)>,
    pub archived: Vec<(Path, Brief)>,
    /// The interviewers of withdrawn campaigns, by the path and by the feature of the brief.
    pub noted: BTreeMap<String, BTreeSet<Session>>,
    pub campaigns: Vec<Campaign>,
    pub closed_parents: [bool; PARENTS],
    pub is_blocker_closed: bool,
    /// How often a delivery has had to merge the base.
    pub merged_landings: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Brief {
    pub content: Content,
    pub is_approved: bool,
}

/// Each number is that of the step that wrote it, so no two texts are alike by chance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Content {
    pub feature: u64,
    pub revision: u64,
    pub is_complete: bool,
}

impl Content {
    /// What `new` writes. No step has its number.
    pub const NEW: Self = Self { feature: 0, revision: 0, is_complete: true };
}

/// Or a bead that could become one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Campaign {
    pub status: Status,
    pub parent: Option<usize>,
    pub pointer: Option<Path>,
    pub withdrawn_from: Option<Path>,
    pub feature: Option<u64>,
    /// What the last handoff named.
    draft: Option<Content>,
    /// Whether its ref has the brief that the bead names.
    pub is_kept: bool,
    pub producer: Option<Session>,
    /// The producer, and all before it.
    pub interviewers: BTreeSet<Session>,
    pub has_children: bool,
    pub has_open_children: bool,
    /// Whether it depends on the blocker.
    pub waits: bool,
    pub plan: Option<u64>,
    /// Whether the last handoff was a `new` that asked for no planner.
    pub waives_plan: bool,
    pub has_branch: bool,
    pub has_worktree: bool,
    pub run: Option<Run>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    #[default]
    Open,
    InProgress,
    Deferred,
    Closed,
}

/// A campaign's life from `init` on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    pub stage: Stage,
    pub is_forged: bool,
    pub records: usize,
    pub visit: usize,
    started_by: Session,
    /// The session that led up to this visit, where that counts as work.
    entered_by: Option<Session>,
    worked_on: BTreeSet<(Stage, Session)>,
    left_the_plan: BTreeSet<Session>,
    exits: Vec<Exit>,
    approved_brief: Option<Content>,
    earlier_briefs: Vec<Content>,
    /// With the brief that it was approved against.
    approved_plan: Option<(u64, Content)>,
    rejected_plan: Option<u64>,
    has_question: bool,
    max_rounds: usize,
    rounds_used: usize,
    extra_rounds: usize,
    has_unspent_grant: bool,

    pub tip: Tip,
    tested: Tip,
    /// In this visit.
    taken_as_is: Option<Tip>,
    sent_back: Option<u64>,
    /// In this visit.
    delivered: Option<Tip>,
    /// The number of the last delivery's record.
    delivery_record: usize,
    /// The revision of the campaign's file that the base has.
    pub on_base: Option<u64>,
    /// The worst of the base's moves that the branch has not merged.
    pub behind: Option<Move>,
    /// The revisions that fail once the base is merged.
    forbidden: BTreeSet<u64>,
    must_merge: bool,
}

/// All that tells one `advance` from another.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Exit {
    from: Stage,
    by: Option<Session>,
    is_retest: bool,
    /// The visit that it names, and whether it approves.
    verdict: Option<(usize, bool)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Stage {
    #[default]
    CreatePrp,
    Implement,
    Review,
    Deliver,
    Done,
}

impl Stage {
    pub const WORKING: [Self; 4] = [Self::CreatePrp, Self::Implement, Self::Review, Self::Deliver];
}

/// The code of one problem that the product must report.
type Checked<T = ()> = Result<T, &'static str>;

fn require(condition: bool, code: &'static str) -> Checked {
    condition.then_some(()).ok_or(code)
}

/// Where a command leads, and where an interruption may leave it instead.
#[derive(Debug)]
pub struct Course {
    pub goal: Model,
    pub waypoints: Vec<Model>,
    by: Option<Session>,
}

impl Model {
    pub fn predict(&self, command: Command) -> Checked<Course> {
        let mut course = Course { goal: self.clone(), waypoints: Vec::new(), by: command.by };
        if let Verb::On(id, request) = command.verb
            && !matches!(
                request,
                Request::EntryContext(_) | Request::Relink(_) | Request::Withdraw | Request::Cancel
            )
        {
            course.write_back(id);
        }
        match command.verb {
            Verb::New { plan, parent, waits } => course.start_from_words(plan, parent, waits),
            Verb::Handoff { park, brief, parent, reuse, waits } => {
                course.handoff(command.by.unwrap_or("person"), park, brief, parent, reuse, waits, false)
            }
            Verb::Abandon(brief) => course.archive(brief, true),
            Verb::Archive(brief) => course.archive(brief, false),
            Verb::Redraft(brief) => course.redraft(brief),
            Verb::On(id, Request::Init) => course.init(id),
            Verb::On(id, Request::EntryContext(brief)) => course.entry_context(id, brief),
            Verb::On(id, Request::Withdraw) => course.withdraw(id),
            Verb::On(id, Request::Relink(brief)) => course.relink(id, brief),
            Verb::On(id, Request::Reparent(parent)) => course.reparent(id, parent),
            Verb::On(id, Request::Reopen) => course.reopen(id),
            Verb::On(id, Request::Reapprove) => course.reapprove(id),
            Verb::On(id, Request::Resync) => course.resync(id),
            Verb::On(id, Request::Repin) => course.repin(id),
            Verb::On(id, Request::Approve) => course.approve(id),
            Verb::On(id, Request::AsIs) => course.overrule(id),
            Verb::On(id, Request::ExtraRound) => course.grant_a_round(id),
            Verb::On(id, Request::Advance(from, way)) => course.advance(id, from, way),
            Verb::On(id, Request::Deliver { finish }) => course.deliver(id, finish),
            Verb::On(id, Request::Merge) => course.merge(id),
            Verb::On(id, Request::Restore) => course.restore(id),
            Verb::On(id, Request::Reject { to_the_plan }) => course.reject(id, to_the_plan),
            Verb::On(id, Request::Ask) => course.ask(id),
            Verb::On(id, Request::Answer) => course.answer(id),
            Verb::On(id, Request::Pause) => course.pause(id),
            Verb::On(id, Request::Resume { with_a_note }) => course.resume(id, with_a_note),
            Verb::On(id, Request::Cancel) => course.person().and_then(|()| course.withdraw(id)),
        }?;
        Ok(course)
    }

    pub fn has_git(&self) -> bool {
        self.delivery.is_some()
    }

    pub fn linked(&self, brief: Path) -> Option<usize> {
        self.campaigns.iter().position(|campaign| campaign.pointer == Some(brief))
    }

    pub fn stage_of(&self, id: usize) -> Stage {
        self.campaigns[id].run.as_ref().map_or(Stage::CreatePrp, |run| run.stage)
    }

    pub fn is_held_up(&self, id: usize) -> bool {
        self.campaigns[id].waits && !self.is_blocker_closed
    }

    fn brief(&self, path: Path) -> Checked<Brief> {
        self.briefs.get(path).copied().ok_or("brief-missing")
    }

    /// The brief that the campaign's ref has.
    fn kept(&self, id: usize) -> Option<Brief> {
        let it = &self.campaigns[id];
        let content = it.run.as_ref().map_or(it.draft, |run| run.approved_brief).filter(|_| it.is_kept)?;
        Some(Brief { content, is_approved: it.run.is_some() })
    }

    /// The same, if it stands in for a file that is an earlier version, or is missing and has not merely moved.
    fn stand_in(&self, id: usize) -> Option<Brief> {
        let it = &self.campaigns[id];
        let kept = self.kept(id).filter(|_| it.status != Status::Closed)?;
        let is_the_same = |other: Content| match it.run {
            Some(_) => other == kept.content,
            None => other.feature == kept.content.feature,
        };
        match self.briefs.get(it.pointer?) {
            Some(found) => {
                !is_the_same(found.content) && it.run.as_ref()?.earlier_briefs.contains(&found.content)
            }
            None => !self
                .briefs
                .iter()
                .any(|(path, brief)| self.linked(path).is_none() && is_the_same(brief.content)),
        }
        .then_some(kept)
    }

    fn brief_of(&self, id: usize, path: Path) -> Checked<Brief> {
        self.stand_in(id).map_or_else(|| self.brief(path), Ok)
    }

    fn is_marked(&self, id: usize, path: Path) -> bool {
        self.brief_of(id, path).is_ok_and(|brief| self.markers.get(path) == Some(&(id, brief.content)))
    }
}

impl Campaign {
    pub fn needs_a_plan(&self) -> bool {
        self.plan.is_none() || self.run.as_ref().is_some_and(|run| run.rejected_plan == self.plan)
    }

    fn unpaused(&self) -> Checked {
        require(self.status != Status::Deferred || self.run.is_none(), "campaign-paused")
    }

    /// Its brief's path, if nobody has tampered with its state.
    fn sound(&self) -> Checked<Path> {
        require(!self.run.as_ref().is_some_and(|run| run.is_forged), "state-forged")?;
        self.pointer.ok_or("pointer-missing")
    }

    fn live(&self) -> Checked {
        match self.status {
            Status::Closed => require(self.is_done(), "campaign-closed"),
            Status::InProgress => require(self.run.is_some(), "campaign-not-open"),
            Status::Open | Status::Deferred => Ok(()),
        }
    }

    fn is_done(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.stage == Stage::Done)
    }

    fn record(&mut self) {
        self.run.iter_mut().for_each(|run| run.records += 1);
    }
}

impl Course {
    /// An interruption may leave things as they now stand.
    fn waypoint(&mut self) {
        self.waypoints.push(self.goal.clone());
    }

    /// Any write first puts the ref's brief in place.
    fn write_back(&mut self, id: usize) {
        self.goal.briefs.extend(self.goal.campaigns[id].pointer.zip(self.goal.stand_in(id)));
        self.waypoint();
    }

    fn session(&self) -> Checked<Session> {
        self.by.ok_or("session-missing")
    }

    fn person(&self) -> Checked {
        require(self.by.is_none(), "person-required")
    }

    fn campaign(&mut self, id: usize) -> &mut Campaign {
        &mut self.goal.campaigns[id]
    }

    fn run(&mut self, id: usize) -> Checked<&mut Run> {
        self.campaign(id).run.as_mut().ok_or("not-initialized")
    }

    /// What every command after entry needs. The brief of finished work no longer matters.
    fn entered(&mut self, id: usize) -> Checked<&mut Run> {
        let path = self.campaign(id).sound()?;
        let approved = self.run(id)?.approved_brief;
        self.campaign(id).live()?;
        if !self.campaign(id).is_done() {
            let brief = self.goal.brief_of(id, path)?;
            require(Some(brief.content) == approved, "brief-changed")?;
            require(brief.is_approved, "brief-not-approved")?;
        }
        self.run(id)
    }

    fn at_a_stage(&mut self, id: usize) -> Checked<&mut Run> {
        let run = self.entered(id)?;
        require(run.stage != Stage::Done, "stage-mismatch").map(|()| run)
    }

    fn at_work(&mut self, id: usize) -> Checked<&mut Run> {
        self.at_a_stage(id)?;
        self.campaign(id).unpaused()?;
        self.run(id)
    }
}
