//! The interface between the runner and the command line: progress events, prompts and results.

use camino::{Utf8Path, Utf8PathBuf};
use jiff::Timestamp;
use serde::Serialize;

use super::note::Fault;
use crate::engine::{Assessed, Assignment, Report};
use crate::model::attempt::{End, Ending, Start, Total};
use crate::model::id::BeadId;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::rules::campaigns::check_not_stopped;
use crate::rules::moves::NextMove;
use crate::rules::position::Position;

pub trait Frontend: Sync {
    /// For the run as a whole. A campaign's own is a [`Progress::Warning`].
    fn warn(&self, warning: &Problem);

    fn report(&self, campaign: &BeadId, progress: Progress<'_>);

    /// A watch has nothing left to do until something changes.
    fn idle(&self);

    /// A move, as it is printed.
    fn say(&self, next: &Next) -> String;

    /// All that an agent is told.
    fn prompt(&self, briefing: &Briefing<'_>) -> String;

    /// As `context --json` prints it.
    fn context_json(&self, context: &Report) -> String;

    /// For the `attention` command.
    fn status_json(&self, status: &RunStatus) -> String;
}

#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// The runner is at work on the campaign.
    At {
        stage: &'a str,
        total: Total,
    },
    /// What it, or its agent, is doing this moment.
    Doing(&'a str),
    /// A move of the program's own.
    Moved {
        report: &'a Report,
        is_back: bool,
    },
    /// Attempt `ordinal` of `allowed`.
    Started {
        stage: &'a str,
        start: &'a Start,
        ordinal: usize,
        allowed: usize,
        resumes: bool,
    },
    Ended {
        end: &'a End,
        error: &'a str,
        transcript: &'a Utf8Path,
    },
    Refused(&'a [Problem]),
    Warning(&'a Problem),
    /// The commits were made one, to take these files out of them.
    Squashed(&'a [String]),
    MergeStarted,
    /// Edits from a stage that may not change the code are under this ref.
    SetAside(&'a str),
    /// For a dry run.
    WouldStart {
        stage: &'a str,
        command: &'a str,
    },
    /// The runner can do no more for the campaign now. `is_news` is false if this was reported before.
    Rests {
        status: &'a RunStatus,
        is_news: bool,
    },
}

/// What an agent's prompt is made from.
pub struct Briefing<'a> {
    pub context: &'a Report,
    pub assignment: &'a Assignment,
    pub position: &'a Position<'a>,
    /// What the quick gates say now.
    pub blockers: &'a [Fault],
    /// Why the gates refused the work last.
    pub faults: &'a [Fault],
    /// How the attempt before this one ended, with any error.
    pub previous: Option<(Ending, &'a str)>,
    /// Whether delivery opens a pull or merge request.
    pub opens_request: bool,
}

/// Where the runner has left a campaign.
#[derive(Clone, Debug, PartialEq)]
pub struct RunStatus {
    pub campaign: BeadId,
    pub title: String,
    pub stage: Option<String>,
    pub outcome: RunOutcome,
    /// Why it is not done.
    pub code: Option<Code>,
    pub message: Option<String>,
    pub next: Option<Next>,
    /// The file that waits for the person's approval.
    pub to_approve: Option<Utf8PathBuf>,
    /// The attempts that count against a limit.
    pub attempts: usize,
    pub usage: Total,
    /// The number of the trail's next record, which shows whether the campaign has changed.
    pub revision: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RunOutcome {
    Done,
    /// For another campaign, another `run` or the end of a limit.
    Waiting,
    NeedsPerson,
    Stopped,
}

impl RunStatus {
    pub(super) fn of(Assessed { facts, assessment }: &Assessed) -> Self {
        let campaign = &facts.campaign;
        let (blockers, next) = (&assessment.blockers, assessment.next.next(campaign));
        let cause =
            blockers.iter().find(|blocker| Some(&blocker.fix) == next.as_ref()).or(blockers.first()).cloned();
        let stop = check_not_stopped(facts);
        let (outcome, problem) = match &assessment.next {
            NextMove::Nothing if campaign.is_withdrawn() => {
                (RunOutcome::Done, Some(Problem::new(Code::CampaignClosed, "it was cancelled", Next::REPEAT)))
            }
            NextMove::Nothing | NextMove::Merge(_) => (RunOutcome::Done, None),
            NextMove::Resume if stop.is_some() && cause == stop => (RunOutcome::Stopped, stop),
            NextMove::Continue => (
                RunOutcome::NeedsPerson,
                Some(Problem::new(Code::CampaignDeferred, "it is parked", Next::REPEAT)),
            ),
            NextMove::Fix(problem) => (RunOutcome::NeedsPerson, Some(problem.clone())),
            NextMove::Approve { .. } | NextMove::Publish { .. } | NextMove::Answer | NextMove::Resume => {
                (RunOutcome::NeedsPerson, cause)
            }
            NextMove::Wait { .. } => (RunOutcome::Waiting, cause),
            NextMove::Init
            | NextMove::ReadBrief
            | NextMove::Work { .. }
            | NextMove::Advance { .. }
            | NextMove::Deliver => (RunOutcome::Waiting, None),
        };
        let to_approve = match &assessment.next {
            NextMove::Approve { stage, .. } => facts.artifact(stage).map(|artifact| artifact.path.clone()),
            _ => None,
        };
        let (code, message) = problem.map(|problem| (problem.code, problem.message)).unzip();
        Self {
            campaign: campaign.id().clone(),
            title: campaign.bead.title.clone(),
            stage: campaign.stage().map(String::from),
            outcome,
            code,
            message,
            next,
            to_approve,
            attempts: campaign.trail.counted_attempts(),
            usage: campaign.trail.total(),
            revision: campaign.trail.next_number(),
        }
    }

    pub(super) fn because(self, outcome: RunOutcome, problem: Problem) -> Self {
        let next = if outcome == RunOutcome::NeedsPerson { problem.fix.by(Who::Person) } else { problem.fix };
        let (code, message) = (Some(problem.code), Some(problem.message));
        Self { outcome, code, message, next: Some(next), to_approve: None, ..self }
    }

    pub(super) fn held(self, agent: &str, until: Timestamp) -> Self {
        let message =
            format!("{agent} has met a rate limit or an overload, and is tried again at {until:.0}");
        self.because(
            RunOutcome::Waiting,
            Problem::new(Code::AgentLimited, message, Next::advice("Nothing is needed")),
        )
    }

    pub fn problem(&self) -> Option<Problem> {
        Some(Problem::new(self.code?, self.message.as_ref()?, self.next.clone()?).about(&self.campaign))
    }

    /// Work that is done may still be the person's to merge.
    pub fn needs_person(&self) -> bool {
        match self.outcome {
            RunOutcome::Done => self.next.is_some(),
            RunOutcome::Waiting => false,
            RunOutcome::NeedsPerson | RunOutcome::Stopped => true,
        }
    }
}
