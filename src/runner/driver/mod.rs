//! Takes one campaign as far as it goes without a person.
//!
//! Each step reads the campaign, decides one thing and writes it. Nothing is carried from one step
//! to the next but the trail and the attempt's [`Note`], so a restart needs no code of its own.

mod conclude;
mod launch;
mod moves;
mod watch;

use jiff::Timestamp;

use super::Run;
use super::cache::CachingTracker;
use super::holds::Hold;
use super::note::{LastRefusal, Note};
use super::progress::Progress;
use super::selector::AgentSelector;
use super::survey::Row;
use crate::engine::{Assessed, LastHalt, Workspace};
use crate::io::bell::Bell;
use crate::io::lease::Lease;
use crate::io::repo::{RunFolder, RunLock};
use crate::model::attempt::{Ending, Start};
use crate::model::campaign::{Campaign, Event};
use crate::model::id::BeadId;
use crate::model::problem::{Code, Diagnostics, Next, Problem};
use crate::model::session::SessionId;
use crate::rules::attempts::{NewRecord, Refusal, RunAction, Stop, check_room};
use crate::rules::facts::CampaignFacts;
use crate::rules::position::Position;
use crate::text::{one_line, shorten};

/// The most steps in a row that add nothing to the trail. More would be an endless loop.
const MAX_STEPS_IN_PLACE: usize = 8;

const MAX_FAILURE_BYTES: usize = 400;

/// What `PIPELINE_CONTEXT` names.
pub const CONTEXT_FILE: &str = "context.json";

/// Why the driver stops working on a campaign.
#[derive(Clone, Debug)]
pub enum Halt {
    /// It is finished, or waits for what its assessment names.
    AsAssessed,
    /// Only a person can clear this.
    Refused(Problem),
    /// Its agent has met a limit.
    Held { agent: String, until: Timestamp },
    /// Another `run` has it.
    Taken,
    /// No attempt can start until a person has repaired the agent or `prepare`.
    Unavailable(Problem),
    /// The tracker, git or a lock failed. A retry may succeed.
    Failed(Diagnostics),
}

impl From<Problem> for Halt {
    fn from(problem: Problem) -> Self {
        Diagnostics::from(problem).into()
    }
}

impl From<Diagnostics> for Halt {
    fn from(diagnostics: Diagnostics) -> Self {
        match Refusal::of(&diagnostics, None) {
            Refusal::Person(problem) if problem.code == Code::PrepareFailed => Self::Unavailable(problem),
            Refusal::Person(problem) => Self::Refused(problem),
            _ => Self::Failed(diagnostics),
        }
    }
}

/// `Ok` means that the driver reads the campaign again and takes another step.
type Stepped = Result<(), Halt>;

struct Driver<'a> {
    run: &'a Run<'a>,
    id: &'a BeadId,
    workspace: Workspace,
    /// Rings when another process has changed the campaign.
    bell: &'a Bell,
    selector: AgentSelector,
    folder: RunFolder,
    lock: RunLock,
    /// Whether the turn before this one never ended.
    was_cut_short: bool,
}

/// Drives the campaign until it halts. Returns why, and the campaign as it was last read.
pub fn drive(run: &Run<'_>, id: &BeadId, bell: &Bell) -> (Halt, Option<Row>) {
    let mut driver = match Driver::new(run, id, bell) {
        Ok(driver) => driver,
        Err(halt) => return (halt, None),
    };
    let (halt, assessed) = driver.step_until_halt();
    if !matches!(halt, Halt::Failed(_)) {
        driver.folder.end_turn();
    }
    if let Some(assessed) = &assessed {
        driver.keep_for_status(&halt, &assessed.facts.campaign);
    }
    let policy = driver.workspace.policy().ok();
    (
        halt,
        assessed
            .zip(policy)
            .map(|(assessed, policy)| Row::of(&assessed, run, &driver.workspace.repo, policy)),
    )
}

impl<'a> Driver<'a> {
    /// Policy is read anew, since a person may have changed it during a long watch.
    fn new(run: &'a Run<'a>, id: &'a BeadId, bell: &'a Bell) -> Result<Self, Halt> {
        let mut workspace = (run.open_workspace)();
        let folder = workspace.repo.run_folder(id);
        let lock = folder.lock()?.ok_or(Halt::Taken)?;
        let was_cut_short = folder.begin_turn()?;
        let selector = AgentSelector::new(workspace.policy()?, run.options)?;
        workspace.repo.lease = Lease::keeping();
        workspace.tracker =
            Box::new(CachingTracker::new(workspace.tracker, id.clone(), workspace.repo.lease.clone()));
        Ok(Self { run, id, workspace, bell, selector, folder, lock, was_cut_short })
    }

    fn step_until_halt(&mut self) -> (Halt, Option<Assessed>) {
        let (mut revision, mut steps_in_place) = (0, 0);
        loop {
            let assessed = match self.read() {
                Ok(assessed) => assessed,
                Err(problem) => return (problem.into(), None),
            };
            let now = assessed.facts.campaign.trail.next_number();
            (revision, steps_in_place) = (now, if now == revision { steps_in_place + 1 } else { 0 });
            if steps_in_place > MAX_STEPS_IN_PLACE {
                let message =
                    format!("`run` has tried {steps_in_place} times to move it, and it is still as it was");
                return (Problem::new(Code::ChangedMeanwhile, message, Next::REPEAT).into(), Some(assessed));
            }
            match self.step(&assessed) {
                Ok(()) => {}
                Err(halt @ (Halt::AsAssessed | Halt::Failed(_))) => return (halt, Some(assessed)),
                // The step may have recorded an attempt's end.
                Err(halt) => return (halt, self.read().ok().or(Some(assessed))),
            }
        }
    }

    fn keep_for_status(&self, halt: &Halt, campaign: &Campaign) {
        let (Halt::Refused(problem) | Halt::Unavailable(problem)) = halt else {
            return LastHalt::clear(&self.folder);
        };
        if let Err(problem) =
            LastHalt::new(campaign, problem, self.run.frontend.say(&problem.fix)).store(&self.folder)
        {
            self.report(Progress::Warning(&problem));
        }
    }

    fn read(&self) -> Result<Assessed, Problem> {
        self.workspace.assess_between_writes(self.id)
    }

    /// Whether the bead is still as in `facts`. If so, the campaign's lock keeps it that way.
    fn is_current(&self, facts: &CampaignFacts) -> Result<bool, Problem> {
        Ok(self.workspace.campaign_between_writes(self.id)?.bead.agrees_with(&facts.campaign.bead))
    }

    fn report(&self, progress: Progress<'_>) {
        self.run.frontend.report(self.id, progress);
    }

    fn step(&mut self, assessed: &Assessed) -> Stepped {
        let Assessed { facts, assessment } = assessed;
        let trail = &facts.campaign.trail;
        let position = facts.position();
        let stage = facts.campaign.stage().unwrap_or_default();
        self.report(Progress::At { stage: &stage, total: trail.total() });

        if facts.campaign.is_done() && std::mem::take(&mut self.was_cut_short) {
            return Ok(self.workspace.clear_up(self.id)?);
        }
        let step =
            RunAction::choose(facts, assessment, self.workspace.policy()?, self.run.options.allow_publish);
        if let Some(attempt) = trail.open_attempt() {
            return match (Note::read(&self.folder, &attempt), position) {
                (Some(note), _) if note.end.ending != Ending::Limited && !note.is_tidied => {
                    self.tidy(facts, &attempt, note)
                }
                (_, None) => Err(Halt::AsAssessed),
                // An `init` recorded this attempt's start and was then interrupted. Finish that first.
                (None, _) if step == RunAction::Init => self.init(facts),
                (Some(note), Some(position)) if note.end.ending != Ending::Limited => {
                    self.conclude(assessed, &position, &attempt, note)
                }
                (note, Some(position)) => self.launch_or_drop(assessed, &position, &attempt, note, &step),
            };
        }
        match (step, position) {
            (RunAction::Init, _) => self.init(facts),
            (RunAction::Fix(request), _) => self.request(facts, &request, None),
            (RunAction::Blocked(problem), _) => Err(problem.into()),
            (RunAction::Attempt, Some(position)) => self.start(&position),
            (RunAction::Leave, Some(position)) => self.leave(assessed, &position, None),
            (RunAction::Rest, _) | (_, None) => Err(Halt::AsAssessed),
        }
    }

    /// Records the start of an attempt, or the stop that forbids one. The next step launches it.
    fn start(&self, position: &Position<'_>) -> Stepped {
        check_room(position.campaign).map_or(Ok(()), Err)?;
        if let Some((cause, reason)) = self.selector.limits().reached(position.trail()) {
            let failure = self.last_failure(position).replace(&format!("{}/", self.workspace.repo.root), "");
            let stop =
                Stop { cause, reason: &reason, failure: &shorten(&one_line(&failure), MAX_FAILURE_BYTES) };
            return self.workspace.stop(position, &stop).or_else(|refusal| self.unless_outdated(refusal));
        }
        let agent = self.selector.installed_agent(&position.stage.name).map_err(Halt::Unavailable)?;
        self.check_not_held(agent.name())?;
        let start = self.selector.start(agent, position.campaign, position.walk, position.stage);
        self.record(position, &start_record(position, start, agent.harness().is_some()))
    }

    /// What kept the last attempt from passing, for the person who must decide.
    fn last_failure(&self, position: &Position<'_>) -> String {
        let Some(note) = position.last_attempt_of_visit().and_then(|last| Note::read(&self.folder, &last))
        else {
            return String::new();
        };
        let denied = note.denials.iter().take(2).map(|denial| {
            format!(
                ". It was denied `{}`, which the rule `{}` would allow",
                shorten(&denial.call, 60),
                shorten(&denial.rule, 80)
            )
        });
        let last = match (note.end.ending, LastRefusal::read(&self.folder, position.visit()).first()) {
            (Ending::Finished, Some(fault)) => format!(". The last refusal: {}", fault.message),
            (Ending::Finished, None) => String::new(),
            (ending, _) => format!(". The last attempt {}", ending.describe(&note.error)),
        };
        denied.chain([last]).collect()
    }

    fn check_not_held(&self, agent: &str) -> Stepped {
        match self.run.holds.on(agent, Timestamp::now()) {
            Some(Hold::Until(until)) => Err(Halt::Held { agent: agent.to_owned(), until }),
            Some(Hold::Unavailable(problem)) => Err(Halt::Unavailable(problem)),
            None => Ok(()),
        }
    }

    /// Writes nothing if someone else has changed the campaign. The next step then decides again.
    fn record(&self, position: &Position<'_>, record: &NewRecord) -> Stepped {
        self.workspace.record(position, record).or_else(|refusal| self.unless_outdated(refusal))
    }

    fn unless_outdated(&self, refusal: Diagnostics) -> Stepped {
        if Refusal::of(&refusal, None) == Refusal::Outdated { Ok(()) } else { Err(refusal.into()) }
    }
}

fn start_record(position: &Position<'_>, start: Start, can_resume: bool) -> NewRecord {
    let resumed = if can_resume { position.session_to_resume(&start).cloned() } else { None };
    NewRecord { event: Event::Attempt(start), session: Some(resumed.unwrap_or_else(SessionId::random)) }
}
