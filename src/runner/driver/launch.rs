//! Getting ready for an attempt whose start is recorded, and acting on how its agent ends.

use std::fs;

use camino::Utf8Path;
use jiff::Timestamp;

use super::watch::Watch;
use super::{Driver, Halt, Stepped};
use crate::engine::{Assessed, external_gates};
use crate::io::repo::files;
use crate::model::attempt::{Attempt, Ending};
use crate::model::problem::{Code, Next, Problem, Who};
use crate::rules::attempts::RunAction;
use crate::rules::facts::CampaignFacts;
use crate::rules::position::Position;
use crate::runner::agent::Agent;
use crate::runner::note::Note;
use crate::runner::progress::Progress;
use crate::runner::supervise::Supervised;

impl Driver<'_> {
    /// Launches an open attempt, or ends it if it is no longer wanted. `limited` is its note if it met a rate
    /// limit. A relaunch reuses the record, so that repeated limits do not fill the trail.
    pub(super) fn launch_or_drop(
        &self,
        Assessed { facts, .. }: &Assessed,
        position: &Position<'_>,
        attempt: &Attempt<'_>,
        limited: Option<Note>,
        step: &RunAction,
    ) -> Stepped {
        let spent = limited.as_ref().and_then(|note| note.end.usage.cost_usd).unwrap_or(0.0);
        let has_money = self.selector.limits().dollars_left(position.trail()).is_none_or(|left| left > spent);
        if *step == RunAction::Attempt && attempt.number > position.visit() && has_money {
            let agent = self.selector.installed_agent(attempt.stage).map_err(Halt::Unavailable)?;
            let wanted = self.selector.start(agent, position.campaign, position.walk, position.stage);
            if wanted.agent == attempt.start.agent && wanted.choice() == attempt.start.choice() {
                return self.launch(facts, position, attempt, agent, limited);
            }
        }
        match limited {
            Some(note) if !note.is_tidied => self.tidy(facts, attempt, note),
            Some(note) => self.record(position, &note.record()),
            None => self.record(position, &Note::new(attempt, Ending::Overtaken).record()),
        }
    }

    /// A temporary failure leaves the attempt open, so that a retry adds nothing to the trail.
    fn launch(
        &self,
        facts: &CampaignFacts,
        position: &Position<'_>,
        attempt: &Attempt<'_>,
        agent: &Agent,
        limited: Option<Note>,
    ) -> Stepped {
        self.check_not_held(agent.name())?;
        if facts.readable_branch().is_some_and(|branch| branch.needs_worktree) {
            return Ok(self.workspace.rebuild_worktree(self.id)?);
        }
        let has_begun = limited.is_some();
        let note = limited.unwrap_or_else(|| {
            let mut note = Note::new(attempt, Ending::Unavailable);
            if !position.may_write_code() {
                note.start_commit = facts.readable_branch().map(|branch| branch.commit.clone());
            }
            note
        });

        let context = self.workspace.context_of(facts)?;
        context.warnings.iter().for_each(|warning| self.report(Progress::Warning(warning)));
        if let Some(problem) = self.prepare(position) {
            self.record(position, &note.record())?;
            return Err(Halt::Unavailable(problem));
        }
        if !self.is_current(facts)? {
            return Ok(());
        }
        self.bell.clear();
        self.start_any_merge(position)?;
        self.clear_answer_files()?;

        let mut watch = Watch::new(self, position, attempt, note);
        let supervised = watch.run(agent, &context, has_begun)?;
        self.act_on_the_end(facts, position, attempt, agent, watch.into_note(), &supervised)
    }

    fn act_on_the_end(
        &self,
        facts: &CampaignFacts,
        position: &Position<'_>,
        attempt: &Attempt<'_>,
        agent: &Agent,
        note: Note,
        supervised: &Supervised,
    ) -> Stepped {
        let (holds, now) = (&self.run.holds, Timestamp::now());
        let transcript = self.folder.transcript(attempt.number);
        self.report(Progress::Ended { end: &note.end, error: &note.error, transcript: &transcript });
        match note.end.ending {
            Ending::Limited => {
                let reset =
                    supervised.observation.limit_ends.and_then(|end| Timestamp::from_second(end).ok());
                holds.limit(agent.name(), reset, now);
                self.check_not_held(agent.name())
            }
            Ending::Unavailable => {
                let problem = unavailable(agent, supervised, &transcript);
                holds.give_up(agent.name(), problem.clone());
                if self.is_current(facts)? {
                    self.tidy(facts, attempt, note.clone())?;
                    self.record(position, &note.record())?;
                }
                Err(Halt::Unavailable(problem))
            }
            Ending::Overtaken => Ok(()),
            _ => {
                holds.recover(agent.name(), now);
                // If the campaign has changed, the next step tidies by what it then finds.
                if self.is_current(facts)? { self.tidy(facts, attempt, note) } else { Ok(()) }
            }
        }
    }

    /// Runs `prepare`, and returns a failure that a person must fix. After an agent has worked on the stage,
    /// a failure is only a warning, since the next attempt may fix it.
    fn prepare(&self, position: &Position<'_>) -> Option<Problem> {
        let policy = self.workspace.policy().ok()?;
        let problem = external_gates::prepare_worktree(&self.workspace.repo, policy, self.id)?;
        let has_worked =
            |it: &Attempt<'_>| it.stage == position.stage.name && it.end.is_some() && it.counts();
        if position.may_write_code() && !position.trail().attempts().iter().any(has_worked) {
            return Some(problem);
        }
        self.report(Progress::Warning(&problem));
        None
    }

    fn start_any_merge(&self, position: &Position<'_>) -> Result<(), Problem> {
        if let Some((_, commit)) = position.required_merge()
            && position.may_write_code()
            && let Some(worktree) = self.workspace.repo.agent_worktree(self.id, &self.lock)?
            && worktree.start_merge(commit)?
        {
            self.report(Progress::MergeStarted);
        }
        Ok(())
    }

    /// A verdict, a question or a request counts only if this attempt writes it.
    fn clear_answer_files(&self) -> Result<(), Problem> {
        let repo = &self.workspace.repo;
        let folder = repo.confine(&self.id.folder())?;
        fs::create_dir_all(&folder).map_err(|error| Problem::io("create", &folder, &error))?;
        for file in [self.id.verdict_file(), self.id.question_file(), self.id.request_file()] {
            let path = repo.root.join(file);
            let removed = files::unlink(&path).or_else(|_| fs::remove_dir_all(&path));
            removed.map_err(|error| Problem::io("remove", &path, &error))?;
        }
        Ok(())
    }
}

fn unavailable(agent: &Agent, supervised: &Supervised, transcript: &Utf8Path) -> Problem {
    let first = match agent.harness() {
        Some(harness) if supervised.observation.is_account_at_fault() => {
            format!("Sign in with `{}`, or check the account and the model's name", harness.sign_in_command())
        }
        _ => format!("Fix what {transcript} shows"),
    };
    let error = if supervised.error.is_empty() { "it exited before it began" } else { &supervised.error };
    let fix = Next::advice(format!("{first}, then run the same command again")).by(Who::Person);
    Problem::new(Code::AgentUnavailable, format!("{} cannot work: {error}", agent.name()), fix)
}
