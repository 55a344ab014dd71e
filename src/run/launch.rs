//! Running the agent of a recorded attempt, until it and all its children are gone.

use std::collections::BTreeMap;
use std::fs;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use camino::Utf8Path;
use jiff::Timestamp;

use super::agent::{Agent, CONTEXT_FILE};
use super::driver::Driver;
use super::halt::Halt;
use super::holds::Outage;
use super::note::Note;
use super::output::Output;
use super::rules::Limits;
use super::step::Stepped;
use super::transcript::Transcript;
use super::{prompt, settings};
use crate::git::Commit;
use crate::harness::{FailureKind, Launch, Observation};
use crate::model::attempt::{Attempt, Ending, Total, Usage};
use crate::model::campaign;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::model::session::SessionId;
use crate::rules::facts::CampaignFacts;
use crate::rules::position::Position;
use crate::stages::report::Assignment;
use crate::sys::process::{self, Event, Program};
use crate::verify::checkout::pool::Pool;
use crate::workspace::worktree::WorktreeState;
use crate::workspace::{Report, secrets};

/// How often to look for a change to the campaign that nobody announced, such as a `bd defer`.
const RECHECK: Duration = Duration::from_secs(60);

pub type Context = Report<Option<Assignment>>;

/// Briefs the agent, keeps the attempt's note, and listens for a person while it works.
pub struct Launcher<'a> {
    pub driver: &'a Driver<'a>,
    pub position: &'a Position<'a>,
    pub attempt: &'a Attempt<'a>,
    pub agent: &'a Agent,
    pub context: &'a Context,
    /// What the agent must know of the settings that are swapped for the base's.
    pub swapped: Option<String>,
    /// Written to disk after each change.
    note: Note,
}

impl<'a> Launcher<'a> {
    pub fn new(
        driver: &'a Driver<'a>,
        position: &'a Position<'a>,
        attempt: &'a Attempt<'a>,
        agent: &'a Agent,
        context: &'a Context,
    ) -> Self {
        let note = Note::new(attempt, Ending::Unavailable);
        Self { driver, position, attempt, agent, context, swapped: None, note }
    }

    /// Runs the agent to its end. The next step acts on the note. `earlier` is that of an earlier launch.
    pub fn launch(mut self, facts: &CampaignFacts, earlier: Option<Note>) -> Stepped {
        let Self { driver, position, attempt, agent, context, .. } = self;
        let resumes =
            agent.harness().is_some() && (earlier.is_some() || self.earlier_in_session().next().is_some());
        if let Some(earlier) = earlier {
            self.note = earlier;
        } else {
            let read_only = facts.readable_branch().filter(|_| !position.may_write_code());
            self.note.start_commit = read_only.map(|branch| branch.commit.clone());
            self.note.ticked_before = facts.tasks().map(|tasks| tasks.done);
        }

        let (used, allowed) =
            (Limits::used_attempts(position.trail()).len(), driver.policy.limits.max_attempts);
        let (label, session) = (attempt.start.label(), if resumes { ", in the same session" } else { "" });
        driver.run.screen.started(driver.id, attempt.start);
        driver.say(&format!("{}: attempt {used} of {allowed}, by {label}{session}", attempt.stage));
        if let Some(Assignment { merge, present_base: Some(taken_in), .. }) = &context.details {
            let base =
                merge.as_ref().filter(|merge| !merge.is_merged).map_or(taken_in, |merge| &merge.commit);
            self.swapped = settings::swap(driver, base, !position.may_write_code())?;
        }
        let (holds, began, before) = (&driver.run.holds, Timestamp::now(), self.traces());
        let got_nowhere = |this: &Self, seen: &Observation| {
            this.note.end.ending == Ending::Failed && !seen.has_called_a_tool && this.traces() == before
        };
        let seen = holds.while_at_work(agent.name(), || {
            let seen = self.supervise(resumes)?;
            if !resumes || !got_nowhere(&self, &seen) {
                return Ok(seen);
            }
            // The harness may have lost that session, or filled its context. If a new one fails too, it did neither.
            let session = self.note.session.take();
            let afresh = self.supervise(false)?;
            if got_nowhere(&self, &afresh) {
                self.note.session = session;
            }
            Ok::<_, Halt>(afresh)
        });
        // If the agent never began, no later step tidies the worktree.
        let seen = seen.inspect_err(|_| drop(settings::restore(driver)))?;

        let (now, transcript) = (Timestamp::now(), driver.folder.transcript(attempt.number));
        let hold = |is_limit| {
            let reset = seen.limit_ends.filter(|_| is_limit).and_then(|end| Timestamp::from_second(end).ok());
            let outage =
                Outage { problem: unavailable(agent, &self.note.error, &transcript), is_limit, reset };
            holds.hold(agent.name(), driver.id, outage, now);
        };
        match self.note.end.ending {
            Ending::Superseded => {}
            Ending::Limited => hold(true),
            _ if got_nowhere(&self, &seen) => {
                if !holds.fails_only(agent.name(), driver.id) {
                    hold(false);
                    self.note.end.ending = Ending::Unavailable;
                }
            }
            // An outage may have begun while it worked. The next launch shows whether it did.
            Ending::Failed if seen.failure_kind() == Some(FailureKind::Service) && !self.note.was_cut_off => {
                (self.note.end.ending, self.note.was_cut_off) = (Ending::Unavailable, true);
            }
            _ => holds.release(agent.name(), driver.id, began, now),
        }
        self.note.write(&driver.folder)?;
        settings::restore(driver)?;
        driver.run.screen.ended(driver.id, &self.note.end, &self.note.error, &transcript);
        Ok(())
    }

    /// What any work of a command would change. A harness says itself when it calls a tool.
    fn traces(&self) -> (Option<Commit>, BTreeMap<PathBuf, Option<SystemTime>>) {
        let (repo, id) = (&self.driver.workspace.repo, self.driver.id);
        if self.agent.harness().is_some() {
            return Default::default();
        }
        let in_folder = fs::read_dir(repo.root.join(id.folder())).into_iter().flatten().flatten();
        let (mut commit, mut paths) = (None, Vec::from_iter(in_folder.map(|entry| entry.path())));
        if let Ok(WorktreeState::Present(checkout)) = repo.worktree(id).state() {
            paths.extend(
                checkout.edited.iter().chain(&checkout.untracked).map(|it| checkout.folder.join(it).into()),
            );
            commit = checkout.commit;
        }
        let written = |path: &PathBuf| path.symlink_metadata().and_then(|it| it.modified()).ok();
        (commit, paths.iter().map(|path| (path.clone(), written(path))).collect())
    }

    fn earlier_in_session(&self) -> impl Iterator<Item = Attempt<'a>> {
        let attempts = self.position.trail().attempts().into_iter();
        attempts
            .filter(|other| other.number < self.attempt.number && other.session == self.note.session.as_ref())
    }

    /// Starts the agent's process once, and notes how that went.
    fn supervise(&mut self, resumes: bool) -> Result<Observation, Halt> {
        let Driver { workspace, folder, .. } = self.driver;
        let session = self.note.session.get_or_insert_with(SessionId::random).clone();
        let earlier = if resumes {
            Total::of(self.earlier_in_session()).usage() + self.note.end.usage
        } else {
            Usage::default()
        };
        let program = self.program(session, resumes)?;
        let transcript = Transcript::new(folder.append_to(&folder.transcript(self.attempt.number))?);
        (self.note.end.ending, self.note.is_tidied, self.note.is_shared) =
            (Ending::Interrupted, false, false);
        self.note.write(folder)?;

        let (start, mut output) =
            (Instant::now(), Output::new(&workspace.repo, self.agent.harness(), transcript));
        let (process, failure) = self.watch(program, &mut output);
        let (seen, error) = output.finish(failure);
        self.note.error = error;
        self.note.add_launch(&seen, process, start.elapsed(), earlier);
        self.note.write(folder)?;
        Ok(seen)
    }

    fn program(&self, session: SessionId, resumes: bool) -> Result<Program<'a>, Halt> {
        let Self { driver, position, attempt, agent, context, .. } = *self;
        let Driver { workspace, id, policy, .. } = driver;
        let (repo, spent) = (&workspace.repo, self.note.end.usage.cost_usd.unwrap_or(0.0));
        driver
            .folder
            .write(CONTEXT_FILE, &secrets::mask(repo, &context.json("context", driver.run.screen.page)))?;
        let launch = Launch {
            cache: agent.harness().map(|_| Pool::open(repo)?.agent_cache()).transpose()?,
            session,
            resumes,
            dollars_left: policy.limits.dollars_left(position.trail()).map(|left| left - spent),
            ..agent.launch(workspace, id, position.walk, position.in_worktree(), attempt.start.choice())?
        };
        let program = agent.headless(repo, &launch, id, attempt.stage, policy.attempt_timeout);
        let program = agent.confined(program, workspace, &launch)?;
        let prompt = secrets::mask(repo, &prompt::render(self, &launch)?);
        // The keeper holds the lock until the agent is gone, even if we are killed.
        Ok(program.input(prompt).kept_holding(driver.lock.agent.file()).woken_by(driver.waker))
    }

    /// Returns how the process ended, and any failure to run it.
    fn watch(&mut self, program: Program<'_>, output: &mut Output<'_>) -> (Ending, Option<String>) {
        let (driver, start) = (self.driver, Instant::now());
        let idle_timeout = driver.policy.idle_timeout(self.agent);
        let (mut last_output, mut last_check, mut stopped_for) = (start, start, None);
        let ended = program.watch(|event| {
            match event {
                Event::Stdout(chunk) => output.stdout(chunk),
                Event::Stderr(chunk) => output.stderr(chunk),
                Event::Silence | Event::Woken => {}
            }
            if matches!(event, Event::Stdout(_) | Event::Stderr(_)) {
                last_output = Instant::now();
            }
            if stopped_for.is_some() {
                return ControlFlow::Break(());
            }
            if let Some(activity) = output.seen.activity.take() {
                driver.run.screen.doing(driver.id, &activity);
            }
            // Save the session's id, so that it can be resumed even if the runner is killed.
            if output.seen.session.is_some() && output.seen.session != self.note.session {
                self.note.session = output.seen.session.clone();
                self.note.write(&driver.folder).ok();
            }

            let silence_limit = output.seen.silence_limit(idle_timeout).unwrap_or(Duration::MAX);
            if matches!(event, Event::Silence) && last_output.elapsed() >= silence_limit {
                stopped_for = Some(Ending::Idle);
            } else if matches!(event, Event::Woken) || last_check.elapsed() >= RECHECK {
                stopped_for = self.must_stop().then_some(Ending::Superseded);
                last_check = Instant::now();
            }
            let until_idle = silence_limit.saturating_sub(last_output.elapsed());
            match stopped_for {
                Some(_) => ControlFlow::Break(()),
                None => ControlFlow::Continue(until_idle.min(RECHECK.saturating_sub(last_check.elapsed()))),
            }
        });
        match (stopped_for, ended) {
            (Some(why), _) => (why, None),
            (None, Ok(status)) => (if status.success() { Ending::Finished } else { Ending::Failed }, None),
            (None, Err(process::Error::TimedOut { .. })) => (Ending::TimedOut, None),
            (None, Err(failure)) => {
                let ending = if last_output == start { Ending::Failed } else { Ending::Interrupted };
                (ending, Some(format!("it {failure}")))
            }
        }
    }

    /// Whether a person has taken the campaign elsewhere. If the tracker cannot be read, the agent works on.
    fn must_stop(&self) -> bool {
        let Driver { workspace, id, .. } = self.driver;
        let Ok(campaign) = workspace.lock_campaign(id).and_then(|_lock| workspace.campaign(id)) else {
            return false;
        };
        let mut since = campaign.trail.after(self.attempt.number).map(|record| &record.event);
        // Another clone that takes over records this attempt's end.
        since.any(|event| {
            event.enters_a_stage()
                || matches!(event, campaign::Event::Pause {} | campaign::Event::AttemptEnd(_))
        }) || campaign.is_withdrawn()
            || !campaign.bead.status.is_active() && !campaign.bead.is_closed_with_its_children()
    }
}

fn unavailable(agent: &Agent, last_words: &str, transcript: &Utf8Path) -> Problem {
    let sign_in = agent.harness().map(|it| format!(". To sign in, run `{}`", it.sign_in_command));
    let fix = Next::advice(format!("Fix what {transcript} shows{}", sign_in.unwrap_or_default()));
    let error = if last_words.is_empty() { "it fails, and says nothing" } else { last_words };
    let message = format!("{} cannot work: {error}", agent.name());
    Problem::new(Code::AgentUnavailable, message, fix.then_repeat().by(Who::Person))
}
