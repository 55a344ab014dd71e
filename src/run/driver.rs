//! Takes one campaign as far as it goes without a person.
//!
//! Each step takes the campaign's lock, reads it, decides one thing and writes it. Nothing is carried from
//! one step to the next but the trail and the attempt's [`Note`], so a restart needs no code of its own.

use std::cell::Cell;

use super::halt::{Halt, is_final};
use super::note::{Fault, LastRefusal, Note};
use super::policy::RunPolicy;
use super::rules::Task;
use super::survey::Row;
use super::{Run, answers, attempt, base, sharing};
use crate::deliver::DeliverReport;
use crate::model::attempt::Ending;
use crate::model::campaign::Campaign;
use crate::model::campaign::shared::HaltNote;
use crate::model::id::BeadId;
use crate::model::manifest::DONE;
use crate::model::policy::Mode;
use crate::model::problem::{Code, Diagnostics, Exit, Next, Problem};
use crate::model::request::{Advance, Deliver, Repair};
use crate::model::session::{Caller, SessionId};
use crate::model::walk::Gate;
use crate::rules::assessment::{Assessment, Decision, NextMove};
use crate::rules::{clones, gates};
use crate::stages::advance;
use crate::sys::waker::Waker;
use crate::verify::commit_hooks::Rewrite;
use crate::workspace::{AgentWorktree, Observed, Page, RunFolder, RunLock, Workspace, Writer};
use crate::{deliver, entry, repair};

/// The most steps in a row that add nothing to the trail. More would be an endless loop.
const MAX_STEPS_IN_PLACE: usize = 12;
const MAX_LOST_RACES: usize = 100;

/// `Ok` means that the driver reads the campaign again and takes another step.
pub(super) type Stepped = Result<(), Halt>;

pub(super) struct Driver<'a> {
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
    was_cut_short: Cell<bool>,
    /// The campaign as the last step read it back, if that step may have been the last.
    read_back: Cell<Option<Campaign>>,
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
        driver.give_up_claim(observed, halt.problem());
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

pub(super) fn halt_note(observed: &Observed<'_>, problem: &Problem, page: Page<'_>) -> HaltNote {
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
        let lock = folder.lock()?.ok_or(Halt::Taken)?;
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
            match self.step(writer, &observed) {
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
        let task =
            Task::next(&observed.facts, &observed.assess(), observed.policy, self.run.options.allow_publish);
        (task == Ok(None)).then_some(observed)
    }

    /// The writer takes the repository's lock only to write, so that campaigns are read side by side.
    pub fn read(&self) -> Result<(Writer<'_>, Observed<'_>), Problem> {
        let (writer, mut observed) =
            (self.workspace.lock_campaign(self.id)?, self.workspace.observe_to_write(self.id)?);
        // What halted another clone's `run` may have been put right.
        observed.facts.last_halt = None;
        Ok((writer, observed))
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

    fn step(&self, mut writer: Writer<'_>, observed: &Observed<'_>) -> Stepped {
        let Observed { facts, policy, .. } = observed;
        let trail = &facts.campaign.trail;
        self.run.screen.at(self.id, &facts.campaign.stage().unwrap_or_default(), trail.total());
        if facts.campaign.is_done() && self.was_cut_short.take()
            || observed.has_spare_worktree(&self.workspace.repo)
        {
            self.announce(None, &writer.apply(observed.clean_up(&self.workspace.repo)?)?.report.warnings);
            return Ok(());
        }
        let task = Task::next(facts, &observed.assess(), policy, self.run.options.allow_publish);
        let open_attempt = trail.open_attempt().filter(|_| !clones::is_at_work_elsewhere(facts));
        if self.run.is_ending
            && (open_attempt.is_none() || !self.workspace.repo.has_claim(facts.campaign.shared()))
        {
            return Err(Halt::Idle);
        }
        let has_work = open_attempt.is_some()
            || matches!(task, Ok(Some(_)))
            || self.workspace.repo.was_taken_over(&facts.campaign);
        if has_work && self.lacks_claim(observed) || facts.campaign.is_out_of_step() {
            return if clones::is_at_work_elsewhere(facts) {
                Err(Halt::Idle)
            } else {
                self.claim(writer, observed)
            };
        }
        // An attempt that an interrupted `init` of an earlier release began must wait for that `init`.
        if let Some(open) = open_attempt
            && task != Ok(Some(Task::Init))
        {
            return attempt::continue_open(
                self,
                writer,
                observed,
                &open,
                task == Ok(Some(Task::Attempt)) && !self.run.is_ending,
            );
        }
        let blocked = |problem: Problem| {
            if problem.code.exit() == Exit::Refused { Halt::Blocked(problem) } else { problem.into() }
        };
        match task.map_err(blocked)?.ok_or(Halt::Idle)? {
            Task::Init => {
                drop(writer);
                let report = entry::init::run(&self.workspace, &self.caller(None), self.id, None)?;
                let stage = report.stage.as_deref().unwrap_or_default();
                self.announce(Some(format!("is at {stage}, and its brief is approved")), &report.warnings);
                Ok(())
            }
            // The agent must hear why the last attempt was refused, which only the clone that made it was told.
            Task::Attempt
                if facts.position().is_some_and(|at| at.was_refused())
                    && LastRefusal::read(&self.folder, trail.visit()).is_empty() =>
            {
                self.leave(writer, observed, None)
            }
            Task::Attempt => attempt::start(self, writer, observed),
            Task::Leave => self.leave(writer, observed, None),
            fix => self.fix(writer, observed, &fix, None),
        }
    }

    /// `ended` is an attempt whose end is still to be recorded.
    fn fix(&self, writer: Writer<'_>, observed: &Observed<'_>, fix: &Task, ended: Option<&Note>) -> Stepped {
        match fix {
            Task::Retest(request) => {
                if request.merge.is_some() {
                    self.run.resolving.wait(self, observed, true)?;
                }
                self.advance(writer, observed, request, &self.caller(None), ended)?;
            }
            Task::Repair(repair) => {
                drop(writer);
                let report = repair::run(&self.workspace, &self.caller(None), repair)?;
                let outcome = if matches!(repair, Repair::Reopen(_)) {
                    "is open"
                } else {
                    "is brought up to date in this checkout"
                };
                self.announce(Some(outcome.to_owned()), &report.warnings);
            }
            Task::Init | Task::Attempt | Task::Leave => {}
        }
        Ok(())
    }

    /// Asks the gates. `ended` is an attempt whose end is still to be recorded.
    pub fn leave(&self, writer: Writer<'_>, observed: &Observed<'_>, ended: Option<Note>) -> Stepped {
        let position = observed.facts.position().ok_or(Halt::Idle)?;
        let Assessment { next, blockers, .. } = observed.assess();
        let last = position.last_attempt_of_visit();
        let has_finished = last.is_some_and(|last| last.ending().is_none_or(|it| it == Ending::Finished));
        let session =
            ended.as_ref().and_then(|note| note.session.as_ref()).or(last.and_then(|last| last.session));
        let caller = self.caller(session);
        let delivers = match next {
            NextMove::Deliver | NextMove::Decide(Decision::Publish { .. }) => true,
            // A shared landing is recorded by its push, so the base here may have still to follow.
            NextMove::Advance if position.campaign.shared().is_some() => {
                let landed = position.delivery().map(|it| it.delivery.mode).filter(|mode| mode.merges());
                position.stage.has(&Gate::Delivered)
                    && landed.is_some()
                    && landed == observed.policy.mode().ok()
            }
            _ => false,
        };
        let waits =
            matches!(next, NextMove::Decide(_)) && !blockers.iter().any(|it| position.is_agents_work(it));
        if let Some(note) = &ended
            && (delivers || waits)
        {
            LastRefusal { visit: position.visit(), faults: Vec::new() }.write(&self.folder)?;
            return attempt::record_end(writer, observed, note).map(|campaign| self.read_back.set(campaign));
        }

        if delivers {
            self.run.resolving.wait(self, observed, false)?;
        }
        self.run.screen.doing(self.id, "asking the gates");
        let outcome = if delivers {
            self.deliver(writer, observed, &caller)
        } else {
            let file = gates::verdict_file(&observed.facts);
            let has_verdict = position.stage.has(&Gate::Verdict) && has_finished && file.exists();
            if has_verdict {
                answers::date_verdict(&self.workspace.repo, &position)?;
            }
            let request = Advance { verdict: has_verdict.then_some(file), ..position.advance() };
            self.advance(writer, observed, &request, &caller, ended.as_ref())
        };
        match outcome {
            Err(refusal) if is_final(&refusal) => {
                self.after_refusal(&observed.facts.campaign, &refusal.problems, ended)
            }
            outcome => Ok(outcome?),
        }
    }

    /// Passes the `problems` of the campaign that was `refused` to whoever can clear them.
    fn after_refusal(&self, refused: &Campaign, problems: &[Problem], ended: Option<Note>) -> Stepped {
        let (writer, observed) = self.read()?;
        let Some(position) =
            observed.facts.position().filter(|at| at.campaign.bead.agrees_with(&refused.bead))
        else {
            return Ok(());
        };
        if problems.iter().any(|it| it.code == Code::CommitRewritten)
            && let Some(rewrite) = Rewrite::last(&self.workspace.repo, self.id)
            && let Some(worktree) = self.worktree()?
            && worktree.take(&rewrite.tip, &rewrite.tree)?
        {
            self.run.screen.doing(self.id, "taking what the pre-commit hook rewrote");
            return Ok(());
        }
        let keep = |visit, faults| LastRefusal { visit, faults }.write(&self.folder);
        let base_failing = problems.iter().find(|it| it.code == Code::BaseFailing);
        if let Some(failing) = base_failing.filter(|_| !base::may_try_anyway(position.trail())) {
            keep(position.visit(), Vec::new())?;
            match ended {
                Some(note) => drop(attempt::record_end(writer, &observed, &note)?),
                None => drop(writer),
            }
            let tips = base::tips(&self.workspace.repo, &observed);
            let is_fixed = base::take_in_fix(self, &observed, &tips)?;
            return if is_fixed { Ok(()) } else { Err(Halt::BaseFailing(failing.clone(), tips)) };
        }
        let back_to_code = base_failing.filter(|_| position.stage.has(&Gate::Delivered));
        let back_to_code = back_to_code.map(|_| Task::Retest(Advance { retest: true, ..position.advance() }));
        if let Some(fix) = back_to_code.or_else(|| Task::automatic_fix(problems)) {
            self.run.screen.refused(self.id, problems);
            if let Task::Retest(_) = fix {
                // The agent of the visit that this begins must hear which test failed.
                let visit = position.trail().next_number() + usize::from(ended.is_some());
                keep(visit, problems.iter().map(Fault::from).collect())?;
            }
            return self.fix(writer, &observed, &fix, ended.as_ref());
        }

        let work: Vec<Problem> = problems.iter().filter(|it| position.is_agents_work(it)).cloned().collect();
        if work.is_empty() {
            keep(position.visit(), Vec::new())?;
            ended.map_or(Ok(()), |note| attempt::record_end(writer, &observed, &note).map(drop))?;
            // If the assessment names what the campaign waits for, report that and not the refusal.
            return match observed.assess().next {
                NextMove::Work { .. }
                | NextMove::Advance
                | NextMove::Deliver
                | NextMove::Decide(Decision::Publish { .. }) => Err(problems.to_vec().into()),
                _ => Ok(()),
            };
        }
        self.run.screen.refused(self.id, &work);
        let uncommitted = ended.as_ref().and_then(|note| note.commit_fault.clone());
        keep(position.visit(), work.iter().map(Fault::from).chain(uncommitted).collect())?;
        match ended {
            Some(note) => attempt::record_setback(self, writer, &observed, note, &work),
            None => attempt::start(self, writer, &observed),
        }
    }

    fn advance(
        &self,
        writer: Writer<'_>,
        observed: &Observed<'_>,
        request: &Advance,
        caller: &Caller,
        ended: Option<&Note>,
    ) -> Result<(), Diagnostics> {
        let end = ended.map(|note| note.record(&observed.facts.campaign, observed.policy));
        let report = advance::run_locked(writer, observed, caller, request, end.as_ref())?;
        let (from, to) = (&request.from, report.stage.as_deref().unwrap_or_default());
        let is_back =
            observed.facts.position().is_some_and(|at| at.earlier().iter().any(|stage| stage.name == to));
        let how = if is_back { "sent back" } else { "moved" };
        self.announce((to != DONE).then(|| format!("{how} from {from} to {to}")), &report.warnings);
        Ok(())
    }

    fn deliver(
        &self,
        writer: Writer<'_>,
        observed: &Observed<'_>,
        caller: &Caller,
    ) -> Result<(), Diagnostics> {
        let request =
            Deliver { allow_publish: self.run.options.allow_publish, finish: true, ..Deliver::new(self.id) };
        let report = deliver::run_locked(writer, observed, caller, &request)?;
        let delivered = match &report.details {
            DeliverReport::Shipped(it) if !it.is_pending() && it.mode != Mode::None => {
                Some(format!("delivered {} to {}", it.commit.short(), it.url.as_ref().unwrap_or(&it.target)))
            }
            _ => None,
        };
        self.announce(delivered, &report.warnings);
        self.read_back.set(report.finished.map(|campaign| *campaign));
        Ok(())
    }

    /// Our moves pass the same rules as anyone's, as `session` or else as a new one.
    fn caller(&self, session: Option<&SessionId>) -> Caller {
        let session = session.cloned().unwrap_or_else(SessionId::random);
        Caller { started_session: Some(session.to_string()), ..self.run.caller.clone() }
    }

    fn announce(&self, what: Option<String>, warnings: &[Problem]) {
        if let Some(what) = what {
            self.say(&what);
        }
        // Under `run`, the base gains code whenever another campaign lands.
        for warning in warnings.iter().filter(|it| it.code != Code::BaseGainedCode) {
            self.warn(warning);
        }
    }
}
