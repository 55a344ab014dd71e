//! What follows an attempt: its files are put in order, and then the gates decide.

use camino::Utf8Path;

use super::{Driver, Stepped};
use crate::engine::Assessed;
use crate::io::repo::{AgentWorktree, files};
use crate::model::attempt::{Attempt, Ending};
use crate::model::campaign::{Event, Text, keys};
use crate::model::digest::Digest;
use crate::model::problem::{Code, PROGRAM, Problem};
use crate::model::request::{Message, Request};
use crate::rules::attempts::Refusal;
use crate::rules::facts::CampaignFacts;
use crate::rules::position::Position;
use crate::runner::note::{Fault, Note};
use crate::runner::progress::Progress;
use crate::text::{BOM, json, lines, one_line, shorten};

/// For a question or a request, as for `ask -F`.
const MAX_FILE_BYTES: u64 = 64 * 1024;

impl Driver<'_> {
    /// Commits what the attempt left in the worktree, or sets it aside.
    pub(super) fn tidy(&self, facts: &CampaignFacts, attempt: &Attempt<'_>, mut note: Note) -> Stepped {
        // If someone has moved the campaign by hand since, leave their worktree alone.
        let is_left =
            facts.campaign.trail.after(attempt.number).any(|record| record.event.departure().is_some());
        let worktree =
            if is_left { None } else { self.workspace.repo.agent_worktree(self.id, &self.lock)? };
        // A note that was lost has no commit to go back to, so the trail supplies it.
        let is_read_only =
            facts.position().is_some_and(|at| at.stage.name == attempt.stage && !at.may_write_code());
        let recorded = if is_read_only { facts.campaign.trail.last_commit() } else { None };
        match (worktree, note.start_commit.as_ref().or(recorded)) {
            (Some(worktree), Some(commit)) => {
                let reference = format!("refs/{PROGRAM}/{}/attempt-{:04}", self.id.branch(), attempt.number);
                if worktree.set_aside(&reference, commit)? {
                    self.report(Progress::SetAside(&reference));
                }
            }
            // Committing half of a merge would make its conflicts look resolved.
            (Some(worktree), None) if !worktree.is_merging() || self.has_finished(&note) => {
                if let Err(problem) = self.commit(&worktree, facts, attempt) {
                    // The gates will refuse the uncommitted work, so tell the next attempt why.
                    self.report(Progress::Warning(&problem));
                    note.commit_fault = Some(Fault::from(&problem));
                }
            }
            _ => {}
        }
        note.is_tidied = true;
        Ok(note.write(&self.folder)?)
    }

    fn commit(
        &self,
        worktree: &AgentWorktree<'_>,
        facts: &CampaignFacts,
        attempt: &Attempt<'_>,
    ) -> Result<(), Problem> {
        worktree.commit_all(&commit_message(facts, attempt, worktree.is_merging()))?;
        let private =
            worktree.squash_private_files(&facts.campaign, &commit_message(facts, attempt, false))?;
        if !private.is_empty() {
            self.report(Progress::Squashed(&private));
        }
        Ok(())
    }

    fn has_finished(&self, note: &Note) -> bool {
        note.end.ending == Ending::Finished && matches!(self.question(), Ok(None))
    }

    /// Records the end of `attempt`, with the question or the move that follows from it.
    pub(super) fn conclude(
        &mut self,
        assessed: &Assessed,
        position: &Position<'_>,
        attempt: &Attempt<'_>,
        mut note: Note,
    ) -> Stepped {
        let Assessed { facts, assessment } = assessed;
        let is_wanted = facts.campaign.bead.status.is_active();
        let was_stopped =
            matches!(note.end.ending, Ending::Interrupted | Ending::Overtaken | Ending::Unavailable);
        if was_stopped || attempt.number < position.visit() || facts.campaign.is_withdrawn() {
            return self.record(position, &note.record());
        }
        let is_repeated = |question: &str| {
            position
                .trail()
                .present_visit()
                .any(|record| record.event == Event::Ask { text: Text::new(question) })
        };
        match self.question() {
            // A question uses no attempt, so count a repeated one as a failure, or it could loop for ever.
            Ok(Some(question)) if is_repeated(&question) => {
                let message = "it asked a question that has been answered".to_owned();
                (note.end.ending, note.error) = (Ending::Failed, message);
            }
            Ok(Some(question)) => return self.ask(facts, position, &question, note),
            Err(problem) => {
                (note.end.ending, note.error) =
                    (Ending::Failed, format!("its question cannot be read: {}", problem.message))
            }
            Ok(None) => {}
        }
        match note.end.ending {
            Ending::Finished if is_wanted && !position.has_news_since(attempt) => {
                self.leave(assessed, position, Some(note))
            }
            Ending::Finished => self.record(position, &note.record()),
            _ => self.record_setback(facts, position, note, &assessment.blockers),
        }
    }

    fn question(&self) -> Result<Option<String>, Problem> {
        self.read_agent_file(&self.id.question_file())
    }

    /// A file in the campaign's folder as plain text with plain line ends, unless it is blank.
    pub(super) fn read_agent_file(&self, path: &Utf8Path) -> Result<Option<String>, Problem> {
        let text = files::read_as_typed(&self.workspace.repo.confine(path)?, path.as_str(), MAX_FILE_BYTES)?;
        let text = anstream::adapter::strip_str(&text.unwrap_or_default()).to_string();
        let lines: Vec<&str> = lines(text.trim_start_matches(BOM).trim()).map(|(_, line)| line).collect();
        Ok((!lines.is_empty()).then(|| lines.join("\n")))
    }

    fn ask(
        &mut self,
        facts: &CampaignFacts,
        position: &Position<'_>,
        question: &str,
        mut note: Note,
    ) -> Stepped {
        note.end.ending = Ending::Asked;
        let request = Request::Ask { campaign: self.id.clone(), message: Message::of(question) };
        match self.execute(facts, &request, note.session.clone(), Some(&note)) {
            Ok(_) => Ok(()),
            Err(refusal) => match Refusal::of(&refusal, None) {
                // The bead must be opened first, and the next attempt then asks again.
                Refusal::Outdated if !facts.campaign.bead.status.is_active() => {
                    self.record(position, &note.record())
                }
                Refusal::Outdated => Ok(()),
                Refusal::Person(problem) if problem.code == Code::TextInvalid => {
                    (note.end.ending, note.error) =
                        (Ending::Failed, format!("its question was refused: {}", problem.message));
                    self.record_setback(facts, position, note, &[])
                }
                _ => Err(refusal.into()),
            },
        }
    }

    /// Records an attempt that left work undone, with a fingerprint to detect a lack of progress.
    pub(super) fn record_setback(
        &self,
        facts: &CampaignFacts,
        position: &Position<'_>,
        mut note: Note,
        blockers: &[Problem],
    ) -> Stepped {
        let written =
            [self.id.verdict_file(), self.id.request_file()].map(|path| self.read_agent_file(&path).ok());
        // A message may hold a time or a temporary path, so only the codes are compared.
        let codes: Vec<Code> = blockers.iter().map(|blocker| blocker.code).collect();
        let commit = facts.readable_branch().map(|branch| &branch.commit);
        let state = json(&(commit, facts.artifact_digest(&position.stage.name), written, codes));
        note.end.fingerprint = Some(Digest::of(&state).short().to_owned());
        self.record(position, &note.record())
    }
}

fn commit_message(facts: &CampaignFacts, attempt: &Attempt<'_>, is_merge: bool) -> String {
    let campaign = &facts.campaign;
    let feature = campaign.get(keys::FEATURE).unwrap_or(campaign.bead.title.as_str().into());
    let subject = if is_merge {
        format!("Merge the base into {}", campaign.id().branch())
    } else {
        shorten(&one_line(&feature), 72)
    };
    format!(
        "{subject}\n\nWritten by {} in the {} stage of {}.",
        attempt.start.agent,
        attempt.stage,
        campaign.id()
    )
}
