//! The driver while an agent works: it briefs the agent, keeps the note, and listens for a person.

use super::{CONTEXT_FILE, Driver, Halt};
use crate::engine::{Details, Report};
use crate::model::attempt::{Attempt, Ending, Total, Usage};
use crate::model::campaign::{Campaign, Event};
use crate::model::session::SessionId;
use crate::rules::attempts::{Limits, is_agents_work};
use crate::rules::position::Position;
use crate::runner::agent::{Agent, AgentCommand, Subject};
use crate::runner::note::{Fault, LastRefusal, Note};
use crate::runner::places::Places;
use crate::runner::progress::{Briefing, Progress};
use crate::runner::supervise::{Supervised, Supervision, Supervisor};
use crate::runner::transcript::Transcript;

pub struct Watch<'a> {
    driver: &'a Driver<'a>,
    position: &'a Position<'a>,
    attempt: &'a Attempt<'a>,
    /// Written to disk after each change.
    note: Note,
}

impl<'a> Watch<'a> {
    pub fn new(
        driver: &'a Driver<'a>,
        position: &'a Position<'a>,
        attempt: &'a Attempt<'a>,
        note: Note,
    ) -> Self {
        Self { driver, position, attempt, note }
    }

    pub fn into_note(self) -> Note {
        self.note
    }

    /// `has_begun` if this attempt has been launched before.
    pub fn run(&mut self, agent: &Agent, context: &Report, has_begun: bool) -> Result<Supervised, Halt> {
        let Self { driver, position, attempt, .. } = *self;
        let resumes = agent.harness().is_some() && (has_begun || self.earlier_in_session().next().is_some());
        driver.report(Progress::Started {
            stage: attempt.stage,
            start: attempt.start,
            ordinal: Limits::used_attempts(position.trail()).len(),
            allowed: driver.selector.policy.max_attempts,
            resumes,
        });
        let supervised = self.supervise(agent, context, resumes)?;
        if resumes
            && supervised.ending == Ending::Unavailable
            && !supervised.observation.is_account_at_fault()
        {
            // The harness no longer has that session.
            self.note.session = None;
            return self.supervise(agent, context, false);
        }
        Ok(supervised)
    }

    fn supervise(&mut self, agent: &Agent, context: &Report, resumes: bool) -> Result<Supervised, Halt> {
        let Driver { folder, selector, lock, bell, workspace, .. } = self.driver;
        let session = self.note.session.get_or_insert_with(SessionId::random).clone();
        let earlier = if resumes {
            Total::of(self.earlier_in_session()).usage() + self.note.end.usage
        } else {
            Usage::default()
        };
        let supervision = Supervision {
            command: &self.command(agent, context, &session, resumes)?,
            harness: agent.harness(),
            prompt: self.prompt(context)?,
            timeout: selector.policy.attempt_timeout,
            idle_timeout: selector.policy.idle_timeout(agent),
            transcript: Transcript::new(folder.append_to(&folder.transcript(self.attempt.number))?),
            run_lock: lock.agent.file(),
            bell,
        };
        (self.note.end.ending, self.note.is_tidied) = (Ending::Interrupted, false);
        self.note.write(folder)?;

        workspace.repo.lease.release();
        let supervised = supervision.run(self);
        self.note.add_launch(&supervised, earlier);
        self.note.write(folder)?;
        Ok(supervised)
    }

    fn earlier_in_session(&self) -> impl Iterator<Item = Attempt<'a>> {
        let attempts = self.position.trail().attempts().into_iter();
        attempts
            .filter(|other| other.number < self.attempt.number && other.session == self.note.session.as_ref())
    }

    fn command(
        &self,
        agent: &Agent,
        context: &Report,
        session: &SessionId,
        resumes: bool,
    ) -> Result<AgentCommand, Halt> {
        let Self { driver, position, attempt, .. } = *self;
        let context = driver.folder.write(CONTEXT_FILE, &driver.run.frontend.context_json(context))?;
        let places = Places::new(&driver.workspace, driver.id, position.walk, position.in_worktree())?;
        let (choice, spent) = (attempt.start.choice(), self.note.end.usage.cost_usd.unwrap_or(0.0));
        let mut launch = places.launch(agent, session, &choice);
        launch.resumes = resumes;
        launch.dollars_left =
            driver.selector.limits().dollars_left(position.trail()).map(|left| left - spent);
        Ok(agent.headless(
            &launch,
            Subject { campaign: driver.id.as_str(), stage: attempt.stage, context: &context },
        ))
    }

    fn prompt(&self, context: &Report) -> Result<String, Halt> {
        let Self { driver, position, attempt, .. } = *self;
        let Some(Details::Assigned(assignment)) = &context.details else { return Err(Halt::AsAssessed) };
        let blockers = context.blockers.iter().flatten().filter(|blocker| is_agents_work(blocker, position));
        let of_visit = position.visit()..attempt.number;
        let previous =
            position.trail().attempts().into_iter().rfind(|other| of_visit.contains(&other.number));
        let error =
            previous.and_then(|previous| Note::read(&driver.folder, &previous)).map(|note| note.error);
        Ok(driver.run.frontend.prompt(&Briefing {
            context,
            assignment,
            position,
            blockers: &Vec::from_iter(blockers.map(Fault::from)),
            faults: &LastRefusal::read(&driver.folder, position.visit()),
            previous: previous
                .and_then(|previous| Some((previous.ending()?, error.as_deref().unwrap_or_default()))),
            opens_request: driver.workspace.policy()?.mode()?.forge().is_some(),
        }))
    }

    fn is_taken_elsewhere(&self, campaign: &Campaign) -> bool {
        let mut since = campaign.trail.after(self.attempt.number).map(|record| &record.event);
        since.any(|event| event.enters_a_stage() || *event == Event::Pause {})
            || campaign.is_withdrawn()
            || !campaign.bead.status.is_active() && !campaign.bead.is_closed_with_its_children()
    }
}

impl Supervisor for Watch<'_> {
    fn show(&mut self, activity: &str) {
        self.driver.report(Progress::Doing(activity));
    }

    /// Saves the session's id, so that it can be resumed even if the runner is killed.
    fn began(&mut self, session: &SessionId) {
        if self.note.session.as_ref() != Some(session) {
            self.note.session = Some(session.clone());
            self.note.write(&self.driver.folder).ok();
        }
    }

    /// If the tracker cannot be read, the agent works on.
    fn is_overtaken(&mut self) -> bool {
        let Driver { workspace, id, .. } = self.driver;
        let read = workspace.campaign_between_writes(id);
        workspace.repo.lease.release();
        read.is_ok_and(|campaign| self.is_taken_elsewhere(&campaign))
    }
}
