//! Gives each campaign that can move a turn, `jobs` at a time, and wakes those that rest.

mod entry;

use std::collections::BTreeMap;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::driver::{self, Halt};
use super::policy::RunPolicy;
use super::progress::{Progress, RunOutcome};
use super::survey::{self, Row};
use super::{Run, Selection, Summary, attention};
use crate::io::bell::Bell;
use crate::io::changes::Changes;
use crate::io::repo::Repo;
use crate::model::id::BeadId;
use crate::model::problem::{Code, Next, Problem};
use entry::{Entry, State};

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
    repo: &'env Repo,
    policy: &'env RunPolicy,
    entries: BTreeMap<BeadId, Entry>,
    turns: Sender<Turn>,
    /// Rings when a turn has ended.
    bell: &'env Bell,
    is_watching: bool,
    next_survey: Instant,
    next_fetch: Instant,
}

pub fn run(
    run: &Run<'_>,
    repo: &Repo,
    policy: &RunPolicy,
    mut changes: Changes,
    rows: Vec<Row>,
) -> Result<Summary, Problem> {
    let bell = Bell::new().map_err(|error| Problem::io("open", "a socket", &error))?;
    let (turns, ended_turns) = mpsc::channel();
    thread::scope(|scope| {
        let mut scheduler = Scheduler {
            scope,
            run,
            repo,
            policy,
            entries: BTreeMap::new(),
            turns,
            bell: &bell,
            is_watching: run.options.watch,
            next_survey: Instant::now() + 2 * MIN_SURVEY_INTERVAL,
            next_fetch: Instant::now() + FETCH_INTERVAL,
        };
        rows.into_iter().for_each(|row| scheduler.update_row(row));
        let mut was_busy = true;
        loop {
            changes.take().iter().for_each(|id| scheduler.on_change(id));
            if scheduler.is_watching && Instant::now() >= scheduler.next_survey {
                scheduler.survey();
            }
            scheduler.give_turns();
            let is_busy = scheduler.entries.values().any(Entry::is_busy);
            if !is_busy && !scheduler.is_watching {
                return Ok(scheduler.summary());
            }
            if was_busy && !is_busy {
                run.frontend.idle();
            }
            was_busy = is_busy;
            changes.wait(&bell, scheduler.until_next_task());
            ended_turns.try_iter().for_each(|turn| scheduler.end_turn(turn));
        }
    })
}

impl Scheduler<'_, '_> {
    /// Acts on a fresh reading of a campaign.
    fn update_row(&mut self, row: Row) {
        let id = row.id().clone();
        let entry = Entry::updated(self.entries.remove(&id), row);
        let is_resting = entry.state == State::Resting;
        self.entries.insert(id.clone(), entry);
        if is_resting {
            self.announce(&id);
        }
    }

    /// Another process has changed `id`.
    fn on_change(&mut self, id: &BeadId) {
        match self.entries.get_mut(id) {
            Some(entry) => {
                entry.wake();
                entry.bell.iter().for_each(|bell| bell.ring());
            }
            None if self.run.options.campaigns == Selection::All => self.next_survey = Instant::now(),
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
        let workspace = (self.run.open_workspace)();
        if Instant::now() >= self.next_fetch {
            survey::fetch(self.run, &workspace, self.entries.values().map(|entry| &entry.row)).ok();
            self.next_fetch = Instant::now() + FETCH_INTERVAL;
        }
        let (start, known) = (Instant::now(), Vec::from_iter(self.entries.keys().cloned()));
        let read = survey::read(self.run, &workspace, &known);
        self.next_survey =
            Instant::now() + (start.elapsed() * IDLE_TO_BUSY).clamp(MIN_SURVEY_INTERVAL, MAX_SURVEY_INTERVAL);
        match read {
            Ok(rows) => rows.into_iter().for_each(|row| self.update_row(row)),
            Err(problem) => self.run.frontend.warn(&problem),
        }
    }

    /// How long until a survey or a retry is due.
    fn until_next_task(&self) -> Duration {
        // With every job taken, a retry must wait for a turn to end.
        let retries = self.entries.values().filter_map(|entry| entry.retry_time(self.is_watching));
        let retry = if self.free_jobs() > 0 { retries.min() } else { None };
        let retry = retry.map(|at| Timestamp::now().duration_until(at).try_into().unwrap_or_default());
        let survey = self.is_watching.then(|| self.next_survey.saturating_duration_since(Instant::now()));
        retry.into_iter().chain(survey).fold(MAX_SLEEP, Duration::min)
    }

    fn free_jobs(&self) -> usize {
        let working = self.entries.values().filter(|entry| matches!(entry.state, State::Working { .. }));
        self.policy.jobs.saturating_sub(working.count())
    }

    fn give_turns(&mut self) {
        let now = Timestamp::now();
        let is_due = |it: &&Entry| {
            it.state == State::Queued || it.retry_time(self.is_watching).is_some_and(|at| at <= now)
        };
        let mut due: Vec<&Row> = self.entries.values().filter(is_due).map(|entry| &entry.row).collect();
        due.sort_by_key(|row| &row.order);
        let due: Vec<BeadId> = due.into_iter().take(self.free_jobs()).map(|row| row.id().clone()).collect();
        for id in due {
            let bell = self.start_driver(&id);
            if let Err(error) = &bell {
                let problem = Problem::io("start a thread for", &id, error);
                self.turns.send((id.clone(), problem.into(), None)).ok();
                self.bell.ring();
            }
            if let Some(entry) = self.entries.get_mut(&id) {
                (entry.state, entry.bell) = (State::Working { is_outdated: false }, bell.ok());
            }
        }
    }

    /// Returns the bell that wakes the driver.
    fn start_driver(&self, id: &BeadId) -> io::Result<Arc<Bell>> {
        let (run, id, turns, our_bell) = (self.run, id.clone(), self.turns.clone(), self.bell);
        let bell = Arc::new(Bell::new()?);
        let its_bell = Arc::clone(&bell);
        thread::Builder::new().spawn_scoped(self.scope, move || {
            // A bug must cost one campaign its turn, and not leave the run waiting for it.
            let driven = panic::catch_unwind(AssertUnwindSafe(|| driver::drive(run, &id, &its_bell)));
            let (halt, row) = driven.unwrap_or_else(|_| {
                let message = "`run` met a bug of its own; please report it";
                (Problem::new(Code::Interrupted, message, Next::REPEAT).into(), None)
            });
            turns.send((id, halt, row)).ok();
            our_bell.ring();
        })?;
        Ok(bell)
    }

    fn end_turn(&mut self, (id, halt, row): Turn) {
        let Some(entry) = self.entries.get_mut(&id) else { return };
        // Let running turns finish, but stop watching: every later start would fail too.
        self.is_watching &= !matches!(halt, Halt::Unavailable(_));
        entry.end_turn(halt, row, self.is_watching);
        if entry.state == State::Queued {
            return;
        }
        let is_done = entry.row.status.outcome == RunOutcome::Done;
        self.announce(&id);
        if is_done {
            self.wake_dependents(&id);
        }
    }

    fn announce(&mut self, id: &BeadId) {
        let Some(entry) = self.entries.get_mut(id) else { return };
        let (is_news, status) = (entry.note_report(), entry.row.status.clone());
        self.run.frontend.report(id, Progress::Rests { status: &status, is_news });
        if let Some(command) = &self.policy.attention
            && is_news
            && status.needs_person()
        {
            let (run, repo) = (self.run, self.repo);
            let tell = move || attention::tell(run, repo, command, &status);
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
