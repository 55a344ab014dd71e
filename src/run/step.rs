//! One step: it decides one thing about a campaign that it has locked and read, and writes that.

use super::driver::Driver;
use super::halt::{Halt, is_final};
use super::note::{Fault, LastRefusal, Note};
use super::rules::Task;
use super::{answers, attempt, base, rules, sharing};
use crate::deliver::DeliverReport;
use crate::model::attempt::Ending;
use crate::model::campaign::{Campaign, Record};
use crate::model::manifest::DONE;
use crate::model::policy::Mode;
use crate::model::problem::{Code, Diagnostics, Exit, Problem};
use crate::model::request::{Advance, Deliver, Repair};
use crate::model::session::Caller;
use crate::model::walk::Gate;
use crate::rules::assessment::{Assessment, Decision, NextMove};
use crate::rules::plan::Plan;
use crate::rules::position::Position;
use crate::rules::{clones, gates};
use crate::stages::advance;
use crate::verify::commit_hooks::Rewrite;
use crate::workspace::{Observed, Writer};
use crate::{deliver, entry, repair};

/// `Ok` means that the driver reads the campaign again and takes another step.
pub type Stepped = Result<(), Halt>;

/// Dropping it releases the campaign's lock. Where a method takes `ended`, that is an attempt whose end is
/// still to be recorded.
pub struct Step<'a> {
    pub driver: &'a Driver<'a>,
    pub writer: Writer<'a>,
    pub observed: &'a Observed<'a>,
}

impl<'a> Step<'a> {
    pub fn take(mut self) -> Stepped {
        let Self { driver, observed, .. } = self;
        let (run, repo, facts) = (driver.run, &driver.workspace.repo, &observed.facts);
        let campaign = &facts.campaign;
        run.screen.at(driver.id, &campaign.stage().unwrap_or_default(), campaign.trail.total());
        if campaign.is_done() && driver.was_cut_short.take() || observed.has_spare_worktree(repo) {
            driver.announce(None, &self.writer.apply(observed.clean_up(repo)?)?.report.warnings);
            return Ok(());
        }
        let (task, is_elsewhere) = (driver.task(observed), clones::is_at_work_elsewhere(facts));
        let open_attempt = campaign.trail.open_attempt().filter(|_| !is_elsewhere);
        if run.is_ending && (open_attempt.is_none() || !repo.has_claim(campaign.shared())) {
            return Err(Halt::Idle);
        }
        let has_work = open_attempt.is_some() || matches!(task, Ok(Some(_))) || repo.was_taken_over(campaign);
        if has_work && sharing::lacks_claim(&driver.workspace, campaign) || campaign.is_out_of_step() {
            return if is_elsewhere { Err(Halt::Idle) } else { sharing::claim(self) };
        }
        // An attempt that an interrupted `init` of an earlier release began must wait for that `init`.
        if let Some(open) = open_attempt
            && task != Ok(Some(Task::Init))
        {
            return attempt::continue_open(self, &open, task == Ok(Some(Task::Attempt)) && !run.is_ending);
        }
        match task {
            Ok(task) => self.perform(task.ok_or(Halt::Idle)?, None),
            Err(problem) if problem.code.exit() == Exit::Refused => Err(Halt::Blocked(problem)),
            Err(problem) => Err(problem.into()),
        }
    }

    pub fn position(&self) -> Result<Position<'a>, Halt> {
        self.observed.facts.position().ok_or(Halt::Idle)
    }

    pub fn apply(mut self, plan: Plan) -> Stepped {
        self.writer.apply(plan)?;
        Ok(())
    }

    /// Returns the campaign as it was read back.
    pub fn append(mut self, record: Record) -> Result<Option<Campaign>, Halt> {
        let plan = rules::append(&self.position()?, record)?;
        Ok(self.writer.apply(plan)?.campaign)
    }

    pub fn record_end(self, note: &Note) -> Stepped {
        let end = note.record(self.observed);
        self.append(end).map(drop)
    }

    fn perform(self, task: Task, ended: Option<Note>) -> Stepped {
        let Self { driver, observed, .. } = self;
        // The agent must hear why the last attempt was refused, which only the clone that made it was told.
        let lacks_faults =
            |at: Position<'_>| at.was_refused() && LastRefusal::read(&driver.folder, at.visit()).is_empty();
        match task {
            Task::Attempt if !observed.facts.position().is_some_and(lacks_faults) => attempt::start(self),
            Task::Attempt | Task::Leave => self.leave(ended),
            Task::Retest(request) => {
                if request.merge.is_some() {
                    driver.run.resolving.wait(&self, true)?;
                }
                Ok(self.advance(&request, &driver.caller(None), ended.as_ref())?)
            }
            Task::Init => {
                drop(self);
                let report = entry::init::run(&driver.workspace, &driver.caller(None), driver.id, None)?;
                let stage = report.stage.as_deref().unwrap_or_default();
                driver.announce(Some(&format!("is at {stage}, and its brief is approved")), &report.warnings);
                Ok(())
            }
            Task::Repair(repair) => {
                drop(self);
                let report = repair::run(&driver.workspace, &driver.caller(None), &repair)?;
                let outcome = match repair {
                    Repair::Reopen(_) => "is open",
                    _ => "is brought up to date in this checkout",
                };
                driver.announce(Some(outcome), &report.warnings);
                Ok(())
            }
        }
    }

    /// Asks the gates.
    pub fn leave(self, ended: Option<Note>) -> Stepped {
        let (driver, observed, position) = (self.driver, self.observed, self.position()?);
        let Assessment { next, blockers, .. } = observed.assess();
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
        if ended.is_some() && (delivers || waits) {
            return self.end_without_fault(ended).map(|campaign| driver.read_back.set(campaign));
        }

        if delivers {
            driver.run.resolving.wait(&self, false)?;
        }
        driver.run.screen.doing(driver.id, "asking the gates");
        let last = position.last_attempt_of_visit();
        let session =
            ended.as_ref().and_then(|note| note.session.as_ref()).or(last.and_then(|last| last.session));
        let caller = driver.caller(session);
        let outcome = if delivers {
            self.deliver(&caller)
        } else {
            let file = gates::verdict_file(&observed.facts);
            let has_finished = last.is_some_and(|last| last.ending().is_none_or(|it| it == Ending::Finished));
            let has_verdict = position.stage.has(&Gate::Verdict) && has_finished && file.exists();
            if has_verdict {
                answers::date_verdict(&driver.workspace.repo, &position)?;
            }
            let request = Advance { verdict: has_verdict.then_some(file), ..position.advance() };
            self.advance(&request, &caller, ended.as_ref())
        };
        match outcome {
            Err(refusal) if is_final(&refusal) => {
                let (writer, now) = driver.read()?;
                if now.facts.position().is_none()
                    || !now.facts.campaign.bead.agrees_with(&position.campaign.bead)
                {
                    return Ok(());
                }
                Step { driver, writer, observed: &now }.pass_on(&refusal.problems, ended)
            }
            outcome => Ok(outcome?),
        }
    }

    /// Passes what the gates refused to whoever can clear it.
    fn pass_on(self, problems: &[Problem], ended: Option<Note>) -> Stepped {
        let Self { driver, observed, .. } = self;
        let (screen, repo, position) = (&driver.run.screen, &driver.workspace.repo, self.position()?);
        if problems.iter().any(|it| it.code == Code::CommitRewritten)
            && let Some(rewrite) = Rewrite::last(repo, driver.id)
            && let Some(worktree) = driver.worktree()?
            && worktree.take(&rewrite.tip, &rewrite.tree)?
        {
            screen.doing(driver.id, "taking what the pre-commit hook rewrote");
            return Ok(());
        }
        let base_failing = problems.iter().find(|it| it.code == Code::BaseFailing);
        if let Some(failing) = base_failing.filter(|_| !base::may_try_anyway(position.trail())) {
            self.end_without_fault(ended)?;
            let tips = base::tips(repo, observed);
            let is_fixed = base::take_in_fix(driver, observed, &tips)?;
            return if is_fixed { Ok(()) } else { Err(Halt::BaseFailing(failing.clone(), tips)) };
        }
        let back_to_code = base_failing.filter(|_| position.stage.has(&Gate::Delivered));
        let back_to_code = back_to_code.map(|_| Task::Retest(Advance { retest: true, ..position.advance() }));
        if let Some(fix) = back_to_code.or_else(|| Task::automatic_fix(problems)) {
            screen.refused(driver.id, problems);
            if let Task::Retest(_) = fix {
                // The agent of the visit that this begins must hear which test failed.
                let visit = position.trail().next_number() + usize::from(ended.is_some());
                LastRefusal { visit, faults: problems.iter().map(Fault::from).collect() }
                    .write(&driver.folder)?;
            }
            return self.perform(fix, ended);
        }

        let work: Vec<Problem> = problems.iter().filter(|it| position.is_agents_work(it)).cloned().collect();
        if work.is_empty() {
            self.end_without_fault(ended)?;
            // If the assessment names what the campaign waits for, report that and not the refusal.
            return match observed.assess().next {
                NextMove::Work { .. }
                | NextMove::Advance
                | NextMove::Deliver
                | NextMove::Decide(Decision::Publish { .. }) => Err(problems.to_vec().into()),
                _ => Ok(()),
            };
        }
        screen.refused(driver.id, &work);
        let uncommitted = ended.as_ref().and_then(|note| note.commit_fault.clone());
        let faults = work.iter().map(Fault::from).chain(uncommitted).collect();
        LastRefusal { visit: position.visit(), faults }.write(&driver.folder)?;
        match ended {
            Some(note) => attempt::record_setback(self, note, &work),
            None => attempt::start(self),
        }
    }

    /// Notes that no agent has anything to fix. Returns the campaign as it was read back, if it was written.
    fn end_without_fault(self, ended: Option<Note>) -> Result<Option<Campaign>, Halt> {
        LastRefusal { visit: self.position()?.visit(), faults: Vec::new() }.write(&self.driver.folder)?;
        match ended.map(|note| note.record(self.observed)) {
            Some(end) => self.append(end),
            None => Ok(None),
        }
    }

    fn advance(self, request: &Advance, caller: &Caller, ended: Option<&Note>) -> Result<(), Diagnostics> {
        let Self { driver, writer, observed } = self;
        let end = ended.map(|note| note.record(observed));
        let report = advance::run_locked(writer, observed, caller, request, end.as_ref())?;
        let (from, to) = (&request.from, report.stage.as_deref().unwrap_or_default());
        let is_back =
            observed.facts.position().is_some_and(|at| at.earlier().iter().any(|stage| stage.name == to));
        let how = if is_back { "sent back" } else { "moved" };
        driver.announce((to != DONE).then_some(&format!("{how} from {from} to {to}")), &report.warnings);
        Ok(())
    }

    fn deliver(self, caller: &Caller) -> Result<(), Diagnostics> {
        let Self { driver, writer, observed } = self;
        let allow_publish = driver.run.options.allow_publish;
        let request = Deliver { allow_publish, finish: true, ..Deliver::new(driver.id) };
        let report = deliver::run_locked(writer, observed, caller, &request)?;
        let delivered = match &report.details {
            DeliverReport::Shipped(it) if !it.is_pending() && it.mode != Mode::None => {
                Some(format!("delivered {} to {}", it.commit.short(), it.url.as_ref().unwrap_or(&it.target)))
            }
            _ => None,
        };
        driver.announce(delivered.as_deref(), &report.warnings);
        driver.read_back.set(report.finished.map(|campaign| *campaign));
        Ok(())
    }
}
