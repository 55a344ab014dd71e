//! Gives each campaign that can move a turn, `jobs` at a time, and wakes those that rest.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::mpsc::Sender;
use std::sync::{Arc, mpsc};
use std::thread::Scope;
use std::time::{Duration, Instant};
use std::{io, panic, thread};

use jiff::Timestamp;

use super::halt::Halt;
use super::holds::after;
use super::report::{RunOutcome, RunStatus, Summary};
use super::survey::Row;
use super::{Run, attention, driver, survey};
use crate::model::id::BeadId;
use crate::model::problem::{Code, Next, Problem};
use crate::sys::waker::Waker;
use crate::workspace::changes::Changes;

/// A retry is due by the wall clock, which runs on while the machine sleeps.
const MAX_SLEEP: Duration = Duration::from_secs(60);

/// A watch waits `IDLE_TO_BUSY` times as long as its last survey took, within these limits. The upper limit
/// covers a survey that was slow only because the tracker was busy.
const MIN_SURVEY_INTERVAL: Duration = Duration::from_secs(10);
const MAX_SURVEY_INTERVAL: Duration = Duration::from_secs(90);
const IDLE_TO_BUSY: u32 = 30;
const FETCH_INTERVAL: Duration = Duration::from_secs(120);

/// How a turn ended, and the campaign as it was last read.
type Turn = (BeadId, Halt, Option<Row>);

struct Scheduler<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    run: &'env Run<'env>,
    entries: BTreeMap<BeadId, Entry>,
    turns: Sender<Turn>,
    /// Woken when a turn has ended.
    waker: &'env Waker,
    next_survey: Instant,
    next_fetch: Instant,
}

pub fn run(run: &Run<'_>, mut changes: Changes, rows: Vec<Row>) -> Result<Summary, Problem> {
    let waker = Waker::new().map_err(|error| Problem::io("open", "a socket", &error))?;
    let (turns, ended_turns) = mpsc::channel();
    thread::scope(|scope| {
        let mut scheduler = Scheduler {
            scope,
            run,
            entries: BTreeMap::new(),
            turns,
            waker: &waker,
            next_survey: Instant::now() + 2 * MIN_SURVEY_INTERVAL,
            next_fetch: Instant::now() + FETCH_INTERVAL,
        };
        rows.into_iter().for_each(|row| scheduler.update_row(row));
        let mut was_busy = true;
        loop {
            changes.take().iter().for_each(|id| scheduler.on_change(id));
            if run.options.watch && Instant::now() >= scheduler.next_survey {
                scheduler.survey();
            }
            scheduler.give_turns();
            let is_busy = scheduler.entries.values().any(Entry::is_busy);
            if !is_busy && !run.options.watch {
                return Ok(scheduler.summary());
            }
            if was_busy && !is_busy {
                run.screen.idle();
            }
            was_busy = is_busy;
            changes.wait(&waker, scheduler.until_next_task());
            ended_turns.try_iter().for_each(|turn| scheduler.end_turn(turn));
        }
    })
}

impl Scheduler<'_, '_> {
    /// Acts on a fresh reading of a campaign.
    fn update_row(&mut self, row: Row) {
        let id = row.id().clone();
        let entry = Entry::updated(self.entries.remove(&id), row);
        let is_idle = entry.state == State::Idle;
        self.entries.insert(id.clone(), entry);
        if is_idle {
            self.announce(&id);
        }
    }

    /// Another process has changed `id`.
    fn on_change(&mut self, id: &BeadId) {
        match self.entries.get_mut(id) {
            Some(entry) => {
                entry.wake();
                entry.waker.iter().for_each(|waker| waker.wake());
            }
            None if self.run.options.takes_all() => self.next_survey = Instant::now(),
            None => {}
        }
        self.wake_dependents(id);
    }

    fn wake_dependents(&mut self, id: &BeadId) {
        for entry in self.entries.values_mut() {
            // Wake a busy dependent too: it may have read the old state, and be about to wait.
            if entry.row.blockers.contains(id) && (entry.row.is_waiting || entry.is_busy()) {
                entry.wake();
            }
        }
    }

    /// Finds what nobody announced: a change by `bd` or git, or to a file.
    fn survey(&mut self) {
        let workspace = self.run.workspace.reloaded();
        if Instant::now() >= self.next_fetch {
            survey::fetch(self.run, &workspace, self.entries.values().map(|entry| &entry.row)).ok();
            self.next_fetch = Instant::now() + FETCH_INTERVAL;
        }
        let (start, known) = (Instant::now(), Vec::from_iter(self.entries.keys().cloned()));
        let read = survey::read(self.run, &workspace, &known);
        // A person in another clone may have paused what an agent here is at work on.
        if workspace.shares() == Ok(true) {
            self.entries.values().flat_map(|entry| &entry.waker).for_each(|waker| waker.wake());
        }
        workspace.view.warnings().iter().for_each(|warning| self.run.screen.warn(warning));
        self.next_survey =
            Instant::now() + (start.elapsed() * IDLE_TO_BUSY).clamp(MIN_SURVEY_INTERVAL, MAX_SURVEY_INTERVAL);
        match read {
            Ok(rows) => rows.into_iter().for_each(|row| self.update_row(row)),
            Err(problem) => self.run.screen.warn(&problem),
        }
    }

    /// How long until a survey or a retry is due.
    fn until_next_task(&self) -> Duration {
        // With every job taken, a retry must wait for a turn to end.
        let retries = self.entries.values().filter_map(Entry::retry_time);
        let retry = if self.free_jobs() > 0 { retries.min() } else { None };
        let retry = retry.map(|at| Timestamp::now().duration_until(at).try_into().unwrap_or_default());
        let survey =
            self.run.options.watch.then(|| self.next_survey.saturating_duration_since(Instant::now()));
        retry.into_iter().chain(survey).fold(MAX_SLEEP, Duration::min)
    }

    fn free_jobs(&self) -> usize {
        let working = self.entries.values().filter(|entry| matches!(entry.state, State::Working { .. }));
        self.run.policy.jobs.saturating_sub(working.count())
    }

    fn give_turns(&mut self) {
        let now = Timestamp::now();
        let is_due = |it: &&Entry| it.state == State::Queued || it.retry_time().is_some_and(|at| at <= now);
        let mut due: Vec<&Row> = self.entries.values().filter(is_due).map(|entry| &entry.row).collect();
        due.sort_by_key(|row| &row.order);
        let due: Vec<BeadId> = due.into_iter().take(self.free_jobs()).map(|row| row.id().clone()).collect();
        for id in due {
            let waker = self.start_driver(&id);
            if let Err(error) = &waker {
                let problem = Problem::io("start a thread for", &id, error);
                self.turns.send((id.clone(), problem.into(), None)).ok();
                self.waker.wake();
            }
            if let Some(entry) = self.entries.get_mut(&id) {
                (entry.state, entry.waker) = (State::Working { is_outdated: false }, waker.ok());
            }
        }
    }

    /// Returns the waker that wakes the driver.
    fn start_driver(&self, id: &BeadId) -> io::Result<Arc<Waker>> {
        let (run, id, turns, our_waker) = (self.run, id.clone(), self.turns.clone(), self.waker);
        let waker = Arc::new(Waker::new()?);
        let its_waker = Arc::clone(&waker);
        thread::Builder::new().spawn_scoped(self.scope, move || {
            // A bug must cost one campaign its turn, and not leave the run waiting for it.
            let driven = panic::catch_unwind(AssertUnwindSafe(|| {
                run.screen.showing_waits(&id, || driver::drive(run, &id, &its_waker))
            }));
            let (halt, row) = driven.unwrap_or_else(|_| {
                let message = "`run` met a bug of its own; please report it";
                (Problem::new(Code::Interrupted, message, Next::REPEAT).into(), None)
            });
            turns.send((id, halt, row)).ok();
            our_waker.wake();
        })?;
        Ok(waker)
    }

    fn end_turn(&mut self, (id, halt, row): Turn) {
        // What the others are held for may have ended with this turn, one way or the other.
        if !matches!(halt, Halt::Held(..)) {
            let held = self.entries.values_mut().filter(|it| matches!(it.state, State::Held(_)));
            held.for_each(Entry::wake);
        }
        let Some(entry) = self.entries.get_mut(&id) else { return };

        entry.end_turn(halt, row, self.run.options.watch);
        if entry.state == State::Queued {
            return;
        }
        let is_done = entry.row.status.outcome == RunOutcome::Done;
        self.announce(&id);
        if is_done {
            self.wake_dependents(&id);
            // It may have fixed the base.
            self.entries.values_mut().filter(|it| !it.row.failing_base.is_empty()).for_each(Entry::wake);
        }
    }

    fn announce(&mut self, id: &BeadId) {
        let Some(entry) = self.entries.get_mut(id) else { return };
        let (is_news, status) = (entry.note_report(), entry.row.status.clone());
        self.run.screen.rests(&status, is_news);
        if let Some(command) = &self.run.policy.attention
            && is_news
            && status.needs_person()
        {
            let run = self.run;
            let tell = move || attention::tell(run, command, &status);
            if thread::Builder::new().spawn_scoped(self.scope, tell.clone()).is_err() {
                tell();
            }
        }
    }

    fn summary(self) -> Summary {
        let mut entries: Vec<Entry> = self.entries.into_values().collect();
        entries.sort_by(|a, b| a.row.order.cmp(&b.row.order));
        let mut summary = Summary::default();
        for Entry { row, failures, .. } in entries {
            summary.campaigns.push(row.status);
            let new: Vec<Problem> =
                failures.into_iter().filter(|it| !summary.failures.contains(it)).collect();
            summary.failures.extend(new);
        }
        summary
    }
}

/// A watch retries a refused or failed campaign, doubling the delay between these limits.
const FIRST_RETRY: Duration = Duration::from_secs(5);
const MAX_RETRY: Duration = Duration::from_secs(15 * 60);

struct Entry {
    row: Row,
    state: State,
    retry_delay: Duration,
    /// The failures of tools or agents that ended its last turn.
    failures: Vec<Problem>,
    reported: Option<RunStatus>,
    /// Wakes its driver, while it has one.
    waker: Option<Arc<Waker>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Queued,
    /// `is_outdated` if someone else has changed the campaign since the turn began.
    Working {
        is_outdated: bool,
    },
    /// Idle until the campaign changes.
    Idle,
    /// Idle until then, or until the campaign changes or another's turn ends. The run waits for it.
    Held(Timestamp),
    /// In a watch, idle until then, or until the campaign changes.
    Retrying(Timestamp),
}

impl Entry {
    /// The entry after a fresh reading of the campaign.
    fn updated(known: Option<Self>, row: Row) -> Self {
        let is_unaffected = |known: &Self| match known.state {
            State::Queued | State::Working { .. } => true,
            State::Held(_) | State::Retrying(_) => {
                row.can_move
                    && known.row.status.revision == row.status.revision
                    && known.row.failing_base == row.failing_base
            }
            State::Idle => false,
        };
        match known {
            Some(known) if is_unaffected(&known) => known,
            known => Self {
                state: if row.can_move { State::Queued } else { State::Idle },
                row,
                retry_delay: FIRST_RETRY,
                failures: Vec::new(),
                reported: known.and_then(|known| known.reported),
                waker: None,
            },
        }
    }

    fn is_busy(&self) -> bool {
        matches!(self.state, State::Queued | State::Working { .. } | State::Held(_))
    }

    fn retry_time(&self) -> Option<Timestamp> {
        match self.state {
            State::Held(at) | State::Retrying(at) => Some(at),
            _ => None,
        }
    }

    fn wake(&mut self) {
        self.state = match self.state {
            State::Working { .. } => State::Working { is_outdated: true },
            _ => State::Queued,
        };
    }

    /// `row` is the campaign as the turn last read it.
    fn end_turn(&mut self, halt: Halt, row: Option<Row>, is_watching: bool) {
        if let Some(row) = row {
            if row.status.revision != self.row.status.revision {
                self.retry_delay = FIRST_RETRY;
            }
            self.row = row;
        }
        if let Some(problem) = halt.problem() {
            // A second failure in a row is unlikely to pass by itself.
            let may_pass = matches!(halt, Halt::Failed(_)) && is_watching && self.retry_delay == FIRST_RETRY;
            let outcome = if may_pass { RunOutcome::Waiting } else { RunOutcome::NeedsPerson };
            self.row.status.halt(outcome, problem);
        } else if let Halt::Held(notice, _) | Halt::Taken(notice) = &halt {
            self.row.status.halt(RunOutcome::Waiting, notice);
        }
        match &halt {
            // A move of the base wakes it sooner. What the tests need may also be put right elsewhere.
            Halt::BaseFailing(_, tips) => {
                (self.row.failing_base, self.retry_delay) = (tips.clone(), MAX_RETRY)
            }
            Halt::Taken(_) => self.retry_delay = FIRST_RETRY,
            _ => {}
        }
        let is_outdated = self.state == State::Working { is_outdated: true };
        self.state = match halt {
            Halt::Held(_, until) => State::Held(until),
            _ if halt == Halt::Idle || !is_watching => State::Idle,
            _ => self.retry_later(),
        };
        self.failures = match halt {
            Halt::Unavailable(problem) => vec![problem],
            Halt::Failed(failure) => failure.problems,
            _ => Vec::new(),
        };
        self.waker = None;
        if is_outdated && self.failures.is_empty() {
            self.state = State::Queued;
        }
    }

    /// Notes that the campaign is being reported. False if the last report said the same.
    fn note_report(&mut self) -> bool {
        let status = &self.row.status;
        let gist = |it: &RunStatus| (it.outcome, it.code, it.revision, it.next.is_some());
        self.reported.replace(status.clone()).is_none_or(|last| {
            let is_held_longer = status.code == Some(Code::AgentLimited) && last.message != status.message;
            gist(&last) != gist(status) || is_held_longer
        })
    }

    fn retry_later(&mut self) -> State {
        let at = after(Timestamp::now(), self.retry_delay);
        self.retry_delay = (self.retry_delay * 2).min(MAX_RETRY);
        State::Retrying(at)
    }
}
