//! What `run` does next with a campaign, and what it makes of a refusal.

use crate::model::attempt::{Attempt, Ending};
use crate::model::campaign::Campaign;
use crate::model::policy::Policy;
use crate::model::problem::{Action, Code, Diagnostics, Exit, Next, Problem, Who};
use crate::model::request::{Repair, Request};
use crate::rules::assessment::Assessment;
use crate::rules::facts::CampaignFacts;
use crate::rules::moves::{self, NextMove};
use crate::rules::position::Position;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RunAction {
    Init,
    Attempt,
    /// Try to leave the stage. If it is one that delivers, deliver first.
    Leave,
    /// A fix that takes no judgment.
    Fix(Request),
    /// Something that neither the runner nor an agent in its sandbox can clear.
    Blocked(Problem),
    /// Nothing to do: the campaign is finished, or waits for a person or another campaign.
    Rest,
}

impl RunAction {
    pub fn choose(
        facts: &CampaignFacts,
        assessment: &Assessment,
        policy: &Policy,
        may_publish: bool,
    ) -> Self {
        match (&assessment.next, facts.position()) {
            (NextMove::Init, _) => Self::Init,
            (NextMove::Fix(problem), _) if problem.code == Code::InitUnfinished => Self::Init,
            (NextMove::Fix(problem), _) if is_about_status(problem) => Self::reopen(&facts.campaign, problem),
            (NextMove::Fix(problem), _) => mechanical_fix(problem).map_or(Self::Rest, Self::Fix),
            (NextMove::Work { .. }, Some(position)) => Self::work(facts, &position, &assessment.blockers),
            (NextMove::Deliver, Some(position)) if needs_request(&position, policy) => Self::Attempt,
            (NextMove::Deliver | NextMove::Advance { .. }, _) => Self::Leave,
            (NextMove::Publish { .. }, _) if may_publish => Self::Leave,
            // An artifact may look complete although its writer was cut short, or had a question.
            (NextMove::Approve { stage, .. }, Some(position))
                if *stage == position.stage.name
                    && position
                        .last_attempt_of_visit()
                        .is_some_and(|last| is_unfinished(&position, &last)) =>
            {
                Self::Attempt
            }
            _ => Self::Rest,
        }
    }

    /// Undoes only what `bd` did by itself. Any other change of status may be a person's way to stop the work.
    fn reopen(campaign: &Campaign, problem: &Problem) -> Self {
        if campaign.bead.is_closed_with_its_children() {
            Self::Fix(moves::repair(campaign.id(), Repair::Reopen))
        } else {
            Self::Blocked(problem.clone().fixed_by(problem.fix.clone().by(Who::Person)))
        }
    }

    fn work(facts: &CampaignFacts, position: &Position<'_>, blockers: &[Problem]) -> Self {
        let is_broken = |blocker: &&Problem| {
            matches!(blocker.code, Code::WorktreeBlocked | Code::BranchMissing)
                || blocker.code.exit() > Exit::Refused
        };
        let is_artifact_missing = facts.artifact(&position.stage.name).is_some_and(|it| it.digest.is_none());
        let needs_attempt = match position.last_attempt_of_visit() {
            Some(last) => leaves_work(position, &last),
            None => {
                position.is_for_writing_code()
                    || is_artifact_missing
                    || blockers.iter().any(|blocker| is_agents_work(blocker, position))
            }
        };
        if let Some(broken) = blockers.iter().find(is_broken) {
            Self::Blocked(broken.clone())
        } else if let Some(fix) = blockers.iter().find_map(mechanical_fix) {
            Self::Fix(fix)
        } else if position.stage.has_evidence() && !position.in_worktree() {
            Self::Blocked(has_no_worktree(position))
        } else if needs_attempt {
            Self::Attempt
        } else {
            Self::Leave
        }
    }
}

/// Whose move it is after the engine has refused one of the runner's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// Someone else changed the campaign, so it must be read again.
    Outdated,
    Fix(Request),
    /// The next attempt's work.
    Work(Vec<Problem>),
    Person(Problem),
    /// The tracker, git or a lock failed.
    Failure,
}

impl Refusal {
    /// `position` is absent before `init`.
    pub fn of(diagnostics: &Diagnostics, position: Option<&Position<'_>>) -> Self {
        let problems = &diagnostics.problems;
        let is_outdated = |problem: &Problem| {
            matches!(problem.code, Code::ChangedMeanwhile | Code::StageMismatch | Code::CampaignPaused)
                || is_about_status(problem)
        };
        let is_work = |problem: &&Problem| position.is_some_and(|position| is_agents_work(problem, position));
        let work: Vec<Problem> = problems.iter().filter(is_work).cloned().collect();
        if diagnostics.exit() > Exit::Usage {
            Self::Failure
        } else if problems.iter().any(is_outdated) {
            Self::Outdated
        } else if let Some(fix) = problems.iter().find_map(mechanical_fix) {
            Self::Fix(fix)
        } else if !work.is_empty() {
            Self::Work(work)
        } else {
            problems.first().cloned().map_or(Self::Failure, Self::Person)
        }
    }
}

/// Whether an agent that can only change this stage's files could clear `problem`.
pub fn is_agents_work(problem: &Problem, position: &Position<'_>) -> bool {
    let is_in_reach = match problem.code {
        Code::ArtifactMissing
        | Code::ArtifactUnchanged
        | Code::SectionMissing
        | Code::SectionEmpty
        | Code::SectionDuplicate
        | Code::FileNotRegular
        | Code::FileTooLarge
        | Code::FileEncoding
        | Code::VerdictRequired
        | Code::VerdictInvalid
        | Code::VerdictStale
        | Code::RequestInvalid => true,
        Code::HookBlocked => position.may_write_code() || position.stage.artifact.is_some(),
        Code::UncommittedChanges
        | Code::PrivateFile
        | Code::NestedRepository
        | Code::CodeUnchanged
        | Code::MergeRequired
        | Code::EvidenceFailed
        | Code::PrepareFailed => position.may_write_code(),
        _ => false,
    };
    is_in_reach && problem.fix.who != Who::Person
}

fn is_about_status(problem: &Problem) -> bool {
    matches!(problem.code, Code::CampaignClosed | Code::CampaignNotOpen)
}

/// The fixes that lose nothing, and that any agent would run as printed.
fn mechanical_fix(problem: &Problem) -> Option<Request> {
    let Next { action: Action::Run(request), who: Who::Agent } = &problem.fix else { return None };
    let is_mechanical = match &**request {
        Request::Advance(advance) => advance.retest,
        Request::Repair(_, repair) => *repair == Repair::Restore,
        _ => false,
    };
    is_mechanical.then(|| (**request).clone())
}

fn is_unfinished(position: &Position<'_>, attempt: &Attempt<'_>) -> bool {
    attempt.ending() != Some(Ending::Finished) || position.has_news_since(attempt)
}

fn leaves_work(position: &Position<'_>, attempt: &Attempt<'_>) -> bool {
    // A finished attempt has a fingerprint only if the gates refused it.
    is_unfinished(position, attempt) || attempt.end.is_some_and(|end| end.fingerprint.is_some())
}

/// Whether an agent must still write the title and summary of a pull or merge request.
fn needs_request(position: &Position<'_>, policy: &Policy) -> bool {
    let has_words = position.trail().last_delivery().is_some_and(|last| last.delivery.request.is_some());
    let opens_request = policy.mode().is_ok_and(|mode| mode.forge().is_some());
    match position.last_attempt_of_visit() {
        Some(last) => opens_request && leaves_work(position, &last),
        None => opens_request && !has_words,
    }
}

fn has_no_worktree(position: &Position<'_>) -> Problem {
    let message = format!(
        "{} works on the code in your own checkout, which `run` never lets an agent change; \
         start a session for it yourself, or give the stage `worktree: true`",
        position.stage.name
    );
    Problem::new(Code::WorktreeMissing, message, position.context(Who::Agent))
}
