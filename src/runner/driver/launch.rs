//! Running the agent of an attempt whose start is recorded.

use std::fs;
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use jiff::Timestamp;

use super::{CONTEXT_FILE, Driver, Halt, Stepped};
use crate::engine::{Assessed, Details, Report, external_gates};
use crate::harness::{FailureKind, Launch};
use crate::io::changes::Changes;
use crate::model::attempt::{Attempt, Ending, Total};
use crate::model::campaign::{BeadStatus, Campaign};
use crate::model::problem::{Code, Next, Problem, Who};
use crate::model::request::Request;
use crate::model::session::{Caller, SessionId};
use crate::rules::attempts::{Limits, Step, is_agents_work};
use crate::rules::stages::Position;
use crate::runner::agent::{Agent, Subject};
use crate::runner::note::{Fault, Note};
use crate::runner::progress::{Briefing, Progress};
use crate::runner::supervise::{Supervised, Supervision, Supervisor};
use crate::runner::transcript::Transcript;

/// A refusal that no attempt earned, with the number of the attempt that is to hear it.
pub(super) const REFUSAL_FILE: &str = "refusal.json";

/// How often to ask the tracker whether `bd` itself was used to pause the campaign.
const RECHECK: Duration = Duration::from_secs(60);

impl Driver<'_> {
    /// `limited` is the attempt's note, if it has been launched before and met a limit.
    pub(super) fn launch_or_drop(
        &mut self,
        assessed: &Assessed,
        position: &Position<'_>,
        attempt: &Attempt<'_>,
        limited: Option<Note>,
        step: &Step,
    ) -> Stepped {
        let agent = self.casting.installed_agent(&position.stage.name).map_err(Halt::Unavailable)?.clone();
        let wanted = self.casting.start(&agent, position.campaign, position.walk, position.stage);
        let is_wanted = *step == Step::Attempt
            && attempt.number > position.visit()
            && (&wanted.agent, wanted.choice()) == (&attempt.start.agent, attempt.start.choice())
            && self.casting.limits().dollars_left(position.trail()).is_none_or(|left| {
                left > limited.as_ref().and_then(|it| it.end.usage.cost_usd).unwrap_or(0.0)
            });
        match limited {
            _ if is_wanted => self.launch(assessed, position, attempt, &agent, limited),
            Some(note) if !note.is_tidied => self.tidy(&assessed.facts, attempt, note),
            Some(note) => self.record(position, &note.entry()),
            None => self.record(position, &Note::new(attempt, Ending::Overtaken).entry()),
        }
    }

    fn launch(
        &mut self,
        assessed: &Assessed,
        position: &Position<'_>,
        attempt: &Attempt<'_>,
        agent: &Agent,
        limited: Option<Note>,
    ) -> Stepped {
        self.check_not_held(agent.name())?;
        let facts = &assessed.facts;
        if facts.readable_branch().is_some_and(|branch| branch.needs_worktree) {
            return Ok(self.engine().rebuild_worktree(self.id)?);
        }
        // From before the campaign is read for the prompt, so that no change can fall between.
        let mut changes = Changes::listen(&self.workspace.repo.state_folder());
        let context = self
            .engine()
            .execute(&Caller::default(), &Request::Context { campaign: self.id.clone(), session: None })?;
        if let Err(halt) = self.ready_the_folders(position) {
            return self.give_up(position, Note::new(attempt, Ending::Unavailable), halt);
        }
        if changes.take().contains(self.id) || context.stage.as_deref() != Some(attempt.stage) {
            self.memory.forget();
            return Ok(());
        }

        let is_earlier =
            |other: &Attempt<'_>| other.number < attempt.number && other.session == attempt.session;
        let mut resumes = agent.harness().is_some()
            && (limited.is_some() || position.trail().attempts().iter().any(is_earlier));
        let mut note = limited.unwrap_or_else(|| {
            let mut note = Note::new(attempt, Ending::Interrupted);
            note.start_commit =
                facts.readable_branch().filter(|_| !position.may_write_code()).map(|it| it.commit.clone());
            note
        });
        let (start, ordinal) = (attempt.start, Limits::used_attempts(position.trail()).len());
        self.report(Progress::Started {
            stage: attempt.stage,
            start,
            ordinal,
            allowed: self.casting.policy.max_attempts,
            resumes,
        });

        let mut watch =
            Watch { driver: self, attempt, changes, last_read: Instant::now(), note: note.clone() };
        let mut supervised = watch.supervise(position, agent, &context, &mut note, resumes)?;
        let is_account =
            supervised.observation.failure.as_ref().is_some_and(|it| it.kind == FailureKind::Account);
        if resumes && supervised.ending == Ending::Unavailable && !is_account {
            // The harness no longer has that session.
            (note.session, resumes) = (Some(SessionId::random()), false);
            supervised = watch.supervise(position, agent, &context, &mut note, resumes)?;
        }
        self.memory.forget();
        let transcript = self.folder.transcript(attempt.number);
        self.report(Progress::Ended { end: &note.end, error: &note.error, transcript: &transcript });

        let now = Timestamp::now();
        match supervised.ending {
            Ending::Limited => {
                let reset =
                    supervised.observation.limit_ends.and_then(|end| Timestamp::from_second(end).ok());
                self.run.holds.limit(agent.name(), reset, now);
                self.check_not_held(agent.name())
            }
            Ending::Unavailable => {
                let problem = is_unavailable(agent, &note.error, is_account, &transcript);
                self.run.holds.give_up(agent.name(), problem.clone());
                self.tidy(facts, attempt, note.clone())?;
                self.give_up(position, note, Halt::Unavailable(problem))
            }
            ending => {
                self.run.holds.recover(agent.name(), now);
                // Whoever overtook it may have moved the campaign, so that is read first.
                if ending == Ending::Overtaken { Ok(()) } else { self.tidy(facts, attempt, note) }
            }
        }
    }

    /// Any other trouble leaves the attempt open, so that trying again adds nothing to the trail.
    fn give_up(&self, position: &Position<'_>, note: Note, halt: Halt) -> Stepped {
        if let Halt::Unavailable(_) = halt {
            self.record(position, &note.entry())?;
        }
        Err(halt)
    }

    /// Prepares the worktree, starts a merge that is due, and removes the files that only count if
    /// this attempt writes them.
    fn ready_the_folders(&self, position: &Position<'_>) -> Stepped {
        let repo = &self.workspace.repo;
        if let Some(worktree) = repo.agent_worktree(self.id, &self.lock)? {
            external_gates::prepare_worktree(repo, self.workspace.policy()?, self.id).map_or(
                Ok(()),
                |problem| {
                    // Once an agent has changed the worktree, the next one may be the one to repair it.
                    let is_untouched = position
                        .trail()
                        .attempts()
                        .iter()
                        .all(|it| it.stage != position.stage.name || it.end.is_none() || !it.counts());
                    if is_untouched && position.may_write_code() {
                        Err(Halt::Unavailable(problem))
                    } else {
                        Ok(self.run.frontend.warn(&problem))
                    }
                },
            )?;
            if let Some((_, commit)) = position.required_merge().filter(|_| position.may_write_code())
                && worktree.start_merge(commit)?
            {
                self.report(Progress::MergeStarted);
            }
        }
        let folder = repo.confine(&self.id.folder())?;
        fs::create_dir_all(&folder).map_err(|error| Problem::io("create", &folder, &error))?;
        for path in [self.id.verdict_file(), self.id.question_file(), self.id.request_file()]
            .map(|it| repo.root.join(it))
        {
            let removed = crate::io::repo::files::unlink(&path).or_else(|_| fs::remove_dir_all(&path));
            removed.map_err(|error| Problem::io("remove", &path, &error))?;
        }
        Ok(())
    }

    /// What the agent must hear of the attempts before it.
    fn setbacks(&self, position: &Position<'_>, attempt: &Attempt<'_>) -> (Vec<Fault>, Option<Note>) {
        let earlier = position
            .trail()
            .attempts()
            .into_iter()
            .rev()
            .filter(|it| (position.visit()..attempt.number).contains(&it.number));
        let notes: Vec<Note> = earlier.filter_map(|it| Note::read(&self.folder, &it)).take(3).collect();
        let unearned = self
            .folder
            .read(REFUSAL_FILE)
            .and_then(|text| serde_json::from_str::<(usize, Vec<Fault>)>(&text).ok());
        let faults = match unearned {
            Some((number, faults)) if number == attempt.number => faults,
            _ => notes
                .iter()
                .map(|note| note.faults.clone())
                .find(|faults| !faults.is_empty())
                .unwrap_or_default(),
        };
        (faults, notes.into_iter().next())
    }
}

/// The driver, while an agent works.
struct Watch<'a, 'd> {
    driver: &'a Driver<'d>,
    attempt: &'a Attempt<'a>,
    changes: Changes,
    last_read: Instant,
    /// As it is on disk meanwhile.
    note: Note,
}

impl Watch<'_, '_> {
    /// Leaves in `note`, and on disk, how the launch ended.
    fn supervise(
        &mut self,
        position: &Position<'_>,
        agent: &Agent,
        context: &Report,
        note: &mut Note,
        resumes: bool,
    ) -> Result<Supervised, Halt> {
        let (driver, attempt) = (self.driver, self.attempt);
        let Some(Details::Assigned(assignment)) = &context.details else { return Err(Halt::AsAssessed) };
        let session = note.session.clone().unwrap_or_else(SessionId::random);
        let (frontend, policy) = (driver.run.frontend, &driver.casting.policy);
        let (faults, previous) = driver.setbacks(position, attempt);
        let blockers = context.blockers.iter().flatten().filter(|blocker| is_agents_work(blocker, position));
        let prompt = frontend.prompt(&Briefing {
            context,
            assignment,
            position,
            blockers: &Vec::from_iter(blockers.map(Fault::from)),
            faults: &faults,
            previous: previous.as_ref().map(|note| (note.end.ending, note.error.as_str())),
            opens_request: driver.workspace.policy()?.mode()?.forge().is_some(),
        });
        let context_file: Utf8PathBuf = driver.folder.write(CONTEXT_FILE, &frontend.context_json(context))?;

        let left = driver.casting.limits().dollars_left(position.trail());
        let dollars_left = left.map(|left| left - note.end.usage.cost_usd.unwrap_or(0.0));
        let subject = Subject { campaign: driver.id.as_str(), stage: attempt.stage, context: &context_file };
        let places = crate::runner::places::Places::new(
            &driver.workspace,
            position.id(),
            position.walk,
            position.in_worktree(),
        )?;
        let choice = attempt.start.choice();
        let command = agent
            .headless(&Launch { resumes, dollars_left, ..places.launch(agent, &session, &choice) }, subject);
        let transcript = Transcript::new(driver.folder.append_to(&driver.folder.transcript(attempt.number))?);

        (note.end.ending, note.is_tidied, note.session) = (Ending::Interrupted, false, Some(session.clone()));
        note.write(&driver.folder)?;
        self.note = note.clone();
        let supervised = Supervision {
            command: &command,
            harness: agent.harness(),
            prompt,
            timeout: policy.attempt_timeout,
            idle_timeout: policy.idle_timeout(agent),
            transcript,
            run_lock: driver.lock.agent.file(),
        }
        .run(self);

        let Supervised { ending, observation, elapsed, error } = &supervised;
        let in_session = position.trail().attempts().into_iter().filter(|it| it.session == Some(&session));
        let earlier =
            if resumes { Total::of(in_session).usage() + note.end.usage } else { Default::default() };
        note.end.ending = *ending;
        note.end.usage = note.end.usage + observation.usage(earlier);
        note.end.seconds = Some(note.end.seconds.unwrap_or(0) + elapsed.as_secs_f64().round() as u64);
        note.end.model = observation.model.clone();
        note.session = observation.session.clone().or(Some(session));
        (note.error, note.denials) = (error.clone(), observation.denials.clone());
        note.write(&driver.folder)?;
        Ok(supervised)
    }

    fn is_taken_elsewhere(&self, campaign: &Campaign) -> bool {
        let is_moved = campaign.trail.after(self.attempt.number).any(|record| {
            record.event.enters_a_stage() || record.event == crate::model::campaign::Event::Pause {}
        });
        is_moved || campaign.is_withdrawn() || campaign.bead.status == BeadStatus::Deferred
    }
}

impl Supervisor for Watch<'_, '_> {
    fn show(&mut self, activity: &str) {
        self.driver.report(Progress::Doing(activity));
    }

    /// So that the session can be carried on even if the runner is killed.
    fn began(&mut self, session: &SessionId) {
        if self.note.session.as_ref() != Some(session) {
            self.note.session = Some(session.clone());
            self.note.write(&self.driver.folder).ok();
        }
    }

    /// If the tracker cannot be read, the agent works on.
    fn is_overtaken(&mut self) -> bool {
        if !self.changes.take().contains(self.driver.id) && self.last_read.elapsed() < RECHECK {
            return false;
        }
        self.driver.memory.forget();
        let read = self.driver.read();
        self.last_read = Instant::now();
        read.is_ok_and(|read| self.is_taken_elsewhere(&read.facts.campaign))
    }
}

fn is_unavailable(agent: &Agent, error: &str, is_account: bool, transcript: &camino::Utf8Path) -> Problem {
    let fix = match agent.harness() {
        Some(harness) if is_account => {
            format!(
                "Sign in with `{}`, or check the account and the model's name, then run the same command again",
                harness.sign_in_command()
            )
        }
        _ => format!("Fix what {transcript} shows, then run the same command again"),
    };
    let message = format!(
        "{} cannot work: {}",
        agent.name(),
        if error.is_empty() { "it exited before it began" } else { error }
    );
    Problem::new(Code::AgentUnavailable, message, Next::advice(fix).by(Who::Person))
}
