//! Takes one campaign as far as it goes without a person.
//!
//! Each step takes the campaign's lock, reads it, decides one thing and writes it. Nothing is carried from
//! one step to the next but the trail and the attempt's note, so a restart needs no code of its own.

use std::cell::Cell;

use super::halt::{Halt, passing};
use super::policy::RunPolicy;
use super::rules::Task;
use super::step::Step;
use super::survey::Row;
use super::{Run, sharing};
use crate::model::campaign::Campaign;
use crate::model::campaign::shared::HaltNote;
use crate::model::id::BeadId;
use crate::model::problem::{Code, Next, Problem};
use crate::model::session::{Caller, SessionId};
use crate::sys::waker::Waker;
use crate::workspace::{AgentWorktree, Observed, Page, RunFolder, RunLock, Workspace, Writer};

/// The most steps in a row that add nothing to the trail. More would be an endless loop.
const MAX_STEPS_IN_PLACE: usize = 12;
const MAX_LOST_RACES: usize = 100;

pub struct Driver<'a> {
    pub run: &'a Run<'a>,
    pub id: &'a BeadId,
    pub workspace: Workspace,
    /// Woken when another process has changed the campaign.
    pub waker: &'a Waker,
    pub policy: RunPolicy,
    pub folder: RunFolder,
    pub lock: RunLock,
    /// Whether `prepare` has just run, so that the next step starts its agent however that went.
    pub has_prepared: Cell<bool>,
    /// Whether the turn before this one never ended.
    pub was_cut_short: Cell<bool>,
    /// The campaign as the last step read it back, if that step may have been the last.
    pub read_back: Cell<Option<Campaign>>,
}

/// Drives the campaign until it halts. Returns why, and the campaign as it was last read.
pub fn drive(run: &Run<'_>, id: &BeadId, waker: &Waker) -> (Halt, Option<Row>) {
    let driver = match Driver::new(run, id, waker) {
        Ok(driver) => driver,
        Err(halt) => return (halt, None),
    };
    let (halt, observed) = driver.step_until_halt();
    if !matches!(halt, Halt::Held(..)) {
        run.resolving.give_up(id);
    }
    if let Some(observed) = &observed {
        sharing::give_up_claim(&driver, observed, halt.problem());
    }
    if !matches!(halt, Halt::Failed(_)) {
        driver.folder.end_turn();
    }
    if let Some((problem, observed)) = halt.problem().zip(observed.as_ref())
        && let Err(unwritten) = driver.folder.note_halt(&halt_note(observed, problem, run.screen.page))
    {
        driver.warn(&unwritten);
    }
    (halt, observed.map(|observed| Row::of(&observed, run, &driver.workspace.repo)))
}

pub fn halt_note(observed: &Observed<'_>, problem: &Problem, page: Page<'_>) -> HaltNote {
    HaltNote {
        next_record: observed.facts.campaign.trail.next_number(),
        code: problem.code.to_string(),
        message: problem.message.clone(),
        fix: page.say(&problem.fix),
    }
}

impl<'a> Driver<'a> {
    /// Policy is read anew, since a person may have changed it during a long watch.
    fn new(run: &'a Run<'a>, id: &'a BeadId, waker: &'a Waker) -> Result<Self, Halt> {
        let mut workspace = run.workspace.reloaded();
        let folder = RunFolder::of(&workspace.repo, id);
        let taken = || Halt::Taken(passing(Code::CampaignRunning, "another `run` is working on it"));
        let lock = folder.lock()?.ok_or_else(taken)?;
        let policy = RunPolicy::read(workspace.policy()?, run.options)?;
        workspace.claimant = sharing::claimant(&workspace, &policy)?;
        let was_cut_short = folder.begin_turn()?.into();
        Ok(Self {
            run,
            id,
            workspace,
            waker,
            policy,
            folder,
            lock,
            has_prepared: false.into(),
            was_cut_short,
            read_back: None.into(),
        })
    }

    fn step_until_halt(&self) -> (Halt, Option<Observed<'_>>) {
        let (mut revision, mut steps_in_place, mut lost_races) = (0, 0, 0);
        loop {
            let (writer, observed) = match self.read() {
                Ok(read) => read,
                Err(problem) => return (problem.into(), None),
            };
            let now = observed.facts.campaign.trail.next_number();
            (revision, steps_in_place) = (now, if now == revision { steps_in_place + 1 } else { 0 });
            if steps_in_place > MAX_STEPS_IN_PLACE {
                let message =
                    format!("`run` has tried {steps_in_place} times to move it, and it is still as it was");
                return (Problem::new(Code::ChangedMeanwhile, message, Next::REPEAT).into(), Some(observed));
            }
            match (Step { driver: self, writer, observed: &observed }).take() {
                Ok(()) => {
                    if let Some(idle) = self.idle_after_write() {
                        return (Halt::Idle, Some(idle));
                    }
                }
                // Another clone has got further, so this is no endless loop.
                Err(Halt::Failed(refusal)) if refusal.has_lost_a_race() && lost_races < MAX_LOST_RACES => {
                    (lost_races, steps_in_place) = (lost_races + 1, 0)
                }
                Err(Halt::Failed(refusal)) if refusal.is_outdated() => {}
                Err(Halt::Idle) => return (Halt::Idle, Some(observed)),
                // The step may have recorded an attempt's end.
                Err(halt) => return (halt, Some(self.read().map_or(observed, |(_, observed)| observed))),
            }
        }
    }

    /// A read-back may show that there is nothing left to do. It never leads to a move.
    fn idle_after_write(&self) -> Option<Observed<'_>> {
        let observed = self.workspace.observe_campaign(self.read_back.take()?).ok()?;
        (self.task(&observed) == Ok(None)).then_some(observed)
    }

    /// The writer takes the repository's lock only to write, so that campaigns are read side by side.
    pub fn read(&self) -> Result<(Writer<'_>, Observed<'_>), Problem> {
        let (writer, mut observed) =
            (self.workspace.lock_campaign(self.id)?, self.workspace.observe_to_write(self.id)?);
        // What halted another clone's `run` may have been put right.
        observed.facts.last_halt = None;
        Ok((writer, observed))
    }

    pub fn task(&self, observed: &Observed<'_>) -> Result<Option<Task>, Problem> {
        Task::next(&observed.facts, &observed.assess(), observed.policy, self.run.options.allow_publish)
    }

    pub fn worktree(&self) -> Result<Option<AgentWorktree<'_>>, Problem> {
        AgentWorktree::open(&self.workspace.repo, self.id, &self.lock.agent)
    }

    pub fn say(&self, what: &str) {
        self.run.screen.say(self.id, what);
    }

    pub fn warn(&self, warning: &Problem) {
        self.run.screen.warn_about(self.id, warning);
    }

    /// Our moves pass the same rules as anyone's, as `session` or else as a new one.
    pub fn caller(&self, session: Option<&SessionId>) -> Caller {
        let session = session.cloned().unwrap_or_else(SessionId::random);
        Caller { started_session: Some(session.to_string()), ..self.run.caller.clone() }
    }

    pub fn announce(&self, what: Option<&str>, warnings: &[Problem]) {
        if let Some(what) = what {
            self.say(what);
        }
        // Under `run`, the base gains code whenever another campaign lands.
        for warning in warnings.iter().filter(|it| it.code != Code::BaseGainedCode) {
            self.warn(warning);
        }
    }
}
