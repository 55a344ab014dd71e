//! Gives each campaign that can move a turn, `jobs` at a time, and wakes those that rest.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::driver::{self, Halt};
use super::policy::RunPolicy;
use super::progress::{Outcome, Progress, Standing};
use super::survey::{self, Row};
use super::{Run, Selection, Summary, attention};
use crate::io::changes::Changes;
use crate::io::repo::Repo;
use crate::model::id::BeadId;
use crate::model::problem::{Code, Next, Problem};

const TICK: Duration = Duration::from_millis(250);

/// A watch waits `IDLE_TO_BUSY` times as long as its last survey took, within these limits. The upper limit
/// covers a survey that was slow only because the tracker was busy.
const MIN_SURVEY_INTERVAL: Duration = Duration::from_secs(10);
const MAX_SURVEY_INTERVAL: Duration = Duration::from_secs(90);
const IDLE_TO_BUSY: u32 = 30;
const FETCH_INTERVAL: Duration = Duration::from_secs(120);

/// A watch retries a refused or failed campaign, doubling the delay between these limits.
const FIRST_RETRY: Duration = Duration::from_secs(5);
const MAX_RETRY: Duration = Duration::from_secs(15 * 60);

struct Entry {
    row: Row,
    state: State,
    retry_delay: Duration,
    /// The failures of tools or agents that ended its last turn.
    failures: Vec<Problem>,
    reported: Option<Standing>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Queued,
    /// `is_outdated` if someone else has changed it since.
    Working {
        is_outdated: bool,
    },
    /// Idle until the campaign changes.
    Resting,
    /// Idle until `at`, or until the campaign changes. Without `--watch`, only a held one is retried.
    Retrying {
        at: Timestamp,
        is_held: bool,
    },
}

/// How a turn ended, and the campaign as it was last read.
type Turn = (BeadId, Halt, Option<Row>);

struct Scheduler<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    run: &'env Run<'env>,
    repo: &'env Repo,
    policy: &'env RunPolicy,
    entries: BTreeMap<BeadId, Entry>,
    turns: Sender<Turn>,
    is_watching: bool,
    next_survey: Instant,
    next_fetch: Instant,
}

pub fn run(run: &Run<'_>, repo: &Repo, policy: &RunPolicy, mut changes: Changes, rows: Vec<Row>) -> Summary {
    let (turns, ended_turns) = mpsc::channel();
    thread::scope(|scope| {
        let mut scheduler = Scheduler {
            scope,
            run,
            repo,
            policy,
            entries: BTreeMap::new(),
            turns,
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
                return scheduler.summary();
            }
            if was_busy && !is_busy {
                run.frontend.idle();
            }
            was_busy = is_busy;
            if let Ok(turn) = ended_turns.recv_timeout(TICK) {
                scheduler.end_turn(turn);
            }
        }
    })
}

impl Entry {
    fn is_busy(&self) -> bool {
        matches!(self.state, State::Queued | State::Working { .. } | State::Retrying { is_held: true, .. })
    }

    fn wake(&mut self) {
        self.state = match self.state {
            State::Working { .. } => State::Working { is_outdated: true },
            _ => State::Queued,
        };
    }

    fn retry_later(&mut self) -> State {
        let at = Timestamp::now().saturating_add(self.retry_delay).unwrap_or(Timestamp::MAX);
        self.retry_delay = (self.retry_delay * 2).min(MAX_RETRY);
        State::Retrying { at, is_held: false }
    }
}

impl Scheduler<'_, '_> {
    /// Acts on a fresh reading of a campaign.
    fn update_row(&mut self, row: Row) {
        let (id, can_move) = (row.id().clone(), row.can_move);
        let known = self.entries.remove(&id);
        let state = match &known {
            Some(Entry { state: state @ (State::Queued | State::Working { .. }), .. }) => *state,
            Some(Entry { state: state @ State::Retrying { .. }, row: old, .. })
                if can_move && old.standing.revision == row.standing.revision =>
            {
                *state
            }
            _ if can_move => State::Queued,
            _ => State::Resting,
        };
        let entry = match known {
            Some(entry) if entry.state == state && state != State::Resting => entry,
            known => {
                let reported = known.and_then(|entry| entry.reported);
                Entry { row, state, retry_delay: FIRST_RETRY, failures: Vec::new(), reported }
            }
        };
        self.entries.insert(id.clone(), entry);
        if state == State::Resting {
            self.announce(&id);
        }
    }

    /// Another process has changed `id`.
    fn on_change(&mut self, id: &BeadId) {
        match self.entries.get_mut(id) {
            Some(entry) => entry.wake(),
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

    fn give_turns(&mut self) {
        let now = Timestamp::now();
        let is_due = |state| match state {
            State::Queued => true,
            State::Retrying { at, is_held } => at <= now && (is_held || self.is_watching),
            State::Working { .. } | State::Resting => false,
        };
        let working =
            self.entries.values().filter(|entry| matches!(entry.state, State::Working { .. })).count();
        let mut due: Vec<&mut Entry> =
            self.entries.values_mut().filter(|entry| is_due(entry.state)).collect();
        due.sort_by(|a, b| a.row.order.cmp(&b.row.order));
        for entry in due.into_iter().take(self.policy.jobs.saturating_sub(working)) {
            entry.state = State::Working { is_outdated: false };
            let (run, id, turns) = (self.run, entry.row.id().clone(), self.turns.clone());
            let take_turn = move || {
                // A bug must cost one campaign its turn, and not leave the run waiting for it.
                let driven =
                    std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| driver::drive(run, &id)));
                let bug = || {
                    Problem::new(
                        Code::Interrupted,
                        "`run` met a bug of its own; please report it",
                        Next::REPEAT,
                    )
                };
                let (halt, row) = driven.unwrap_or_else(|_| (bug().into(), None));
                turns.send((id, halt, row)).ok();
            };
            if let Err(error) = thread::Builder::new().spawn_scoped(self.scope, take_turn) {
                let problem = Problem::io("start a thread for", entry.row.id(), &error);
                self.turns.send((entry.row.id().clone(), problem.into(), None)).ok();
            }
        }
    }

    fn end_turn(&mut self, (id, halt, row): Turn) {
        let Some(entry) = self.entries.get_mut(&id) else { return };
        if let Some(row) = row {
            if row.standing.revision != entry.row.standing.revision {
                entry.retry_delay = FIRST_RETRY;
            }
            entry.row = row;
        }
        let (standing, is_outdated) =
            (entry.row.standing.clone(), entry.state == State::Working { is_outdated: true });
        entry.failures.clear();
        (entry.row.standing, entry.state) = match halt {
            Halt::AsAssessed => (standing, State::Resting),
            Halt::Refused(problem) => (standing.because(Outcome::NeedsPerson, problem), entry.retry_later()),
            Halt::Held { agent, until } => {
                (standing.held(&agent, until), State::Retrying { at: until, is_held: true })
            }
            Halt::Taken => {
                let problem = Problem::new(
                    Code::CampaignRunning,
                    "another `run` is working on it",
                    Next::advice("Nothing is needed"),
                );
                entry.retry_delay = FIRST_RETRY;
                (standing.because(Outcome::Waiting, problem), entry.retry_later())
            }
            Halt::Unavailable(problem) => {
                // Let running turns finish, but stop watching: every later start would fail too.
                self.is_watching = false;
                entry.failures.push(problem.clone());
                (standing.because(Outcome::NeedsPerson, problem), State::Resting)
            }
            Halt::Failed(failure) => {
                entry.failures = failure.problems;
                // A second failure in a row is unlikely to pass by itself.
                let outcome = if entry.retry_delay > FIRST_RETRY || !self.is_watching {
                    Outcome::NeedsPerson
                } else {
                    Outcome::Waiting
                };
                let cause = entry.failures.last().cloned();
                (
                    cause.into_iter().fold(standing, |standing, cause| standing.because(outcome, cause)),
                    entry.retry_later(),
                )
            }
        };
        if is_outdated && entry.failures.is_empty() {
            entry.state = State::Queued;
            return;
        }
        let is_done = entry.row.standing.outcome == Outcome::Done;
        self.announce(&id);
        if is_done {
            self.wake_dependents(&id);
        }
    }

    fn announce(&mut self, id: &BeadId) {
        let Some(entry) = self.entries.get_mut(id) else { return };
        let standing = entry.row.standing.clone();
        let is_news = entry.reported.replace(standing.clone()).is_none_or(|last| {
            let is_still_held = standing.code == Some(Code::AgentLimited) && last.message != standing.message;
            (last.outcome, last.code, last.revision, last.next.is_some())
                != (standing.outcome, standing.code, standing.revision, standing.next.is_some())
                || is_still_held
        });
        self.run.frontend.report(id, Progress::Rests { standing: &standing, is_news });
        if let Some(command) = &self.policy.attention
            && is_news
            && standing.needs_person()
        {
            let (run, repo) = (self.run, self.repo);
            let tell = move || attention::tell(run, repo, command, &standing);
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
            summary.campaigns.push(row.standing);
            let new: Vec<Problem> =
                failures.into_iter().filter(|it| !summary.failures.contains(it)).collect();
            summary.failures.extend(new);
        }
        summary
    }
}
