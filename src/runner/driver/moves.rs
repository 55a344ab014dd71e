//! The moves that `run` makes without an agent. They pass the same rules as anyone's.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Driver, Halt, Stepped, start_record};
use crate::engine::{Assessed, Outcome};
use crate::model::attempt::Ending;
use crate::model::campaign::Campaign;
use crate::model::problem::{Code, Diagnostics, Next, Problem};
use crate::model::request::{Advance, Deliver, Request};
use crate::model::session::{Caller, SessionId};
use crate::model::walk::{Gate, Stage, Walk};
use crate::rules::attempts::{ExtraRecords, NewRecord, Refusal, check_room};
use crate::rules::facts::CampaignFacts;
use crate::rules::moves::NextMove;
use crate::rules::position::Position;
use crate::rules::stages::{description, gates};
use crate::runner::note::{Fault, LastRefusal, Note};
use crate::runner::progress::Progress;

impl Driver<'_> {
    pub(super) fn init(&mut self, facts: &CampaignFacts) -> Stepped {
        let request = Request::Init { campaign: self.id.clone(), session: None };
        self.request(facts, &request, None)
    }

    /// `ended` is an attempt whose end is still to be recorded.
    pub(super) fn request(
        &mut self,
        facts: &CampaignFacts,
        request: &Request,
        ended: Option<&Note>,
    ) -> Stepped {
        self.execute(facts, request, None, ended)
            .map_or_else(|refusal| self.unless_outdated(refusal), |_| Ok(()))
    }

    /// Asks the gates, and acts on a refusal.
    pub(super) fn leave(
        &mut self,
        assessed: &Assessed,
        position: &Position<'_>,
        ended: Option<Note>,
    ) -> Stepped {
        let facts = &assessed.facts;
        let worker = position.last_attempt_of_visit().and_then(|last| last.session);
        let session = ended.as_ref().and_then(|note| note.session.as_ref()).or(worker).cloned();
        self.report(Progress::Doing("asking the gates"));
        let outcome = self.exit_request(assessed, position).map_err(Diagnostics::from);
        let Err(refusal) = outcome.and_then(|request| self.execute(facts, &request, session, ended.as_ref()))
        else {
            return Ok(());
        };

        match (Refusal::of(&refusal, Some(position)), ended) {
            (Refusal::Outdated, _) => Ok(()),
            (Refusal::Failure, _) => Err(Halt::Failed(refusal)),
            (Refusal::Fix(request), ended) => {
                self.report(Progress::Refused(&refusal.problems));
                self.request(facts, &request, ended.as_ref())?;
                self.keep_for_rework(position, &refusal.problems)
            }
            (Refusal::Work(problems), ended) => {
                self.report(Progress::Refused(&problems));
                let uncommitted = ended.as_ref().and_then(|note| note.commit_fault.clone());
                let faults = problems.iter().map(Fault::from).chain(uncommitted).collect();
                LastRefusal { visit: position.visit(), faults }.write(&self.folder)?;
                match ended {
                    Some(note) => self.record_setback(facts, position, note, &problems),
                    None => self.start(position),
                }
            }
            (Refusal::Person(problem), ended) => {
                LastRefusal { visit: position.visit(), faults: Vec::new() }.write(&self.folder)?;
                ended.map_or(Ok(()), |note| self.record(position, &note.record()))?;
                // If the assessment already names the person's move, report that and not the refusal.
                let is_foreseen = !matches!(
                    assessed.assessment.next,
                    NextMove::Work { .. }
                        | NextMove::Advance { .. }
                        | NextMove::Deliver
                        | NextMove::Publish { .. }
                );
                if is_foreseen { Ok(()) } else { Err(problem.into()) }
            }
        }
    }

    /// If `problems` have sent the campaign back from `left`, the next agent must hear which test failed.
    fn keep_for_rework(&self, left: &Position<'_>, problems: &[Problem]) -> Stepped {
        let visit = self.workspace.campaign_between_writes(self.id)?.trail.visit();
        if visit != left.visit() {
            LastRefusal { visit, faults: problems.iter().map(Fault::from).collect() }.write(&self.folder)?;
        }
        Ok(())
    }

    /// The request that leaves the stage, with what an agent wrote for it.
    fn exit_request(&self, assessed: &Assessed, position: &Position<'_>) -> Result<Request, Problem> {
        let Assessed { facts, assessment } = assessed;
        let has_finished = position
            .last_attempt_of_visit()
            .is_some_and(|last| last.ending().is_none_or(|it| it == Ending::Finished));
        let deliver =
            Deliver { allow_publish: self.run.options.allow_publish, finish: true, ..Deliver::new(self.id) };
        Ok(match assessment.next {
            NextMove::Deliver if has_finished && self.workspace.policy()?.mode()?.forge().is_some() => {
                let (title, summary) = self.request_words()?;
                Request::Deliver(Deliver { title: Some(title), summary: Some(summary), ..deliver })
            }
            NextMove::Deliver => Request::Deliver(deliver),
            NextMove::Publish { .. } if deliver.allow_publish => Request::Deliver(deliver),
            _ => {
                let file = gates::verdict_file(facts);
                let has_verdict = position.stage.has(&Gate::Verdict) && has_finished && file.exists();
                Request::Advance(Advance { verdict: has_verdict.then_some(file), ..position.advance() })
            }
        })
    }

    fn request_words(&self) -> Result<(String, String), Problem> {
        let path = self.id.request_file();
        let text = self.read_agent_file(&path)?.unwrap_or_default();
        description::parse(&text).ok_or_else(|| {
            let message = format!(
                "expected a title, a blank line and a summary in {}",
                self.workspace.repo.root.join(&path)
            );
            Problem::new(Code::RequestInvalid, message, Next::advice("Write them there"))
        })
    }

    /// Makes `request` as `session`, or else as a new one. The end of the last attempt and the start of
    /// the next go into the same write.
    pub(super) fn execute(
        &mut self,
        facts: &CampaignFacts,
        request: &Request,
        session: Option<SessionId>,
        ended: Option<&Note>,
    ) -> Outcome {
        let started_session = Some(session.unwrap_or_else(SessionId::random).to_string());
        let caller = Caller { started_session, ..self.run.caller.clone() };
        let start = facts.walk.as_ref().ok().map(|walk| Box::new(self.next_start(walk.clone())) as _);
        self.workspace.extra_records = ExtraRecords { end: ended.map(Note::record), start };
        let outcome = self.workspace.execute(&caller, request);
        self.workspace.extra_records = ExtraRecords::default();

        if let Ok(report) = &outcome {
            let is_earlier = |stage: &Stage| report.stage.as_ref() == Some(&stage.name);
            let is_back = facts.position().is_some_and(|position| position.earlier().iter().any(is_earlier));
            self.report(Progress::Moved { report, is_back });
            // Under `run`, the base gains code whenever another campaign lands.
            for warning in report.warnings.iter().filter(|it| it.code != Code::BaseGainedCode) {
                self.report(Progress::Warning(warning));
            }
        }
        outcome
    }

    /// The start of an attempt at a stage that has just been entered, if it is sure to need one.
    fn next_start(&self, walk: Walk) -> impl Fn(&Campaign) -> Option<NewRecord> + Send + Sync + use<> {
        let (selector, holds) = (self.selector.clone(), Arc::clone(&self.run.holds));
        let folder = self.workspace.repo.root.join(self.id.folder());
        let is_registered =
            self.workspace.policy().is_ok_and(|policy| policy.gaps(walk.commands()).is_empty());
        move |campaign| {
            let position = Position::of(campaign, &walk).ok()??;
            let stage = position.stage;
            let lacks_artifact = stage.artifact.as_ref().is_some_and(|name| !folder.join(name).exists());
            let is_needed = position.is_for_writing_code() || stage.has(&Gate::Verdict) || lacks_artifact;
            let agent = selector.installed_agent(&stage.name).ok()?;
            let is_allowed = selector.limits().reached(&campaign.trail).is_none()
                && holds.on(agent.name(), Timestamp::now()).is_none();
            (is_needed && is_allowed && check_room(campaign).is_none() && is_registered).then(|| {
                start_record(
                    &position,
                    selector.start(agent, campaign, &walk, stage),
                    agent.harness().is_some(),
                )
            })
        }
    }
}
