//! The specification as plain data and conditions. It uses nothing of the product.

mod boundary;
mod edits;
mod health;
mod stages;

pub use health::Health;

use std::collections::{BTreeMap, BTreeSet};

use super::action::{Command, PARENTS, Path, Request, Session, Verb};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Model {
    /// Whether the walk has a worktree, a verifier and delivery.
    pub has_git: bool,
    /// The manifest's.
    pub max_rounds: usize,
    pub briefs: BTreeMap<Path, Brief>,
    /// Where an `init` has begun: of which campaign, and on what.
    pub markers: BTreeMap<Path, (usize, Content)>,
    pub archived: Vec<(Path, Content)>,
    pub campaigns: Vec<Campaign>,
    pub closed_parents: [bool; PARENTS],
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

/// Or a bead that could become one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Campaign {
    pub status: Status,
    pub parent: Option<usize>,
    pub pointer: Option<Path>,
    pub withdrawn_from: Option<Path>,
    pub feature: Option<u64>,
    pub producer: Option<Session>,
    /// The producer, and all before it.
    pub interviewers: BTreeSet<Session>,
    pub has_children: bool,
    pub has_open_children: bool,
    pub plan: Option<u64>,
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
    entered_by: Session,
    exits: BTreeSet<(Stage, Session)>,
    approved_brief: Option<Content>,
    approved_plan: Option<u64>,
    max_rounds: usize,
    rounds_used: usize,
    extra_rounds: usize,
    has_unspent_grant: bool,
    /// Each is `None` while it is the base's.
    code: Option<Code>,
    tested: Option<Code>,
    sent_back: Option<Code>,
    delivered: Option<Code>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Code {
    revision: u64,
    passes: bool,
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
        match command.verb {
            Verb::Handoff { park, brief, parent, reuse } => course.handoff(park, brief, parent, reuse),
            Verb::Abandon(brief) => course.abandon(brief),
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
            Verb::On(id, Request::ExtraRound) => course.grant_a_round(id),
            Verb::On(id, Request::Advance(from, way)) => course.advance(id, from, way),
            Verb::On(id, Request::Deliver) => course.deliver(id),
        }?;
        Ok(course)
    }

    pub fn linked(&self, brief: Path) -> Option<usize> {
        self.campaigns.iter().position(|campaign| campaign.pointer == Some(brief))
    }

    pub fn stage_of(&self, id: usize) -> Stage {
        self.campaigns[id].run.as_ref().map_or(Stage::CreatePrp, |run| run.stage)
    }

    fn brief(&self, path: Path) -> Checked<Brief> {
        self.briefs.get(path).copied().ok_or("brief-missing")
    }

    fn is_marked(&self, id: usize, path: Path) -> bool {
        self.brief(path).is_ok_and(|brief| self.markers.get(path) == Some(&(id, brief.content)))
    }
}

impl Campaign {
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

    /// What every command after entry needs.
    fn running(&mut self, id: usize) -> Checked<&mut Run> {
        let path = self.campaign(id).sound()?;
        let approved = self.run(id)?.approved_brief;
        self.campaign(id).live()?;
        let brief = self.goal.brief(path)?;
        require(Some(brief.content) == approved, "brief-changed")?;
        require(brief.is_approved, "brief-not-approved")?;
        self.run(id)
    }
}
