//! Where `run` has left each campaign.

use camino::Utf8PathBuf;
use serde::Serialize;

use crate::model::attempt::Total;
use crate::model::id::BeadId;
use crate::model::problem::{Code, Exit, Next, Problem, Who};
use crate::rules::assessment::{Assessment, Decision, NextMove};
use crate::rules::clones;
use crate::rules::facts::CampaignFacts;
use crate::text::json;
use crate::workspace::{Page, WordedProblem};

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
    /// The file that waits for the person's approval, and why, if they have approved it before.
    pub to_approve: Option<(Utf8PathBuf, Option<&'static str>)>,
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
    pub fn of(facts: &CampaignFacts, assessment: &Assessment) -> Self {
        let campaign = &facts.campaign;
        let (blockers, next) = (&assessment.blockers, assessment.next.next(campaign));
        let cause = blockers.iter().find(|blocker| Some(&blocker.fix) == next.as_ref()).or(blockers.first());
        let cause = cause.map(|problem| (problem.code, problem.message.clone()));
        let (outcome, reason) = match &assessment.next {
            NextMove::Nothing if campaign.is_withdrawn() => {
                (RunOutcome::Done, Some((Code::CampaignClosed, "it was cancelled".to_owned())))
            }
            NextMove::Nothing | NextMove::Decide(Decision::Merge { .. }) => (RunOutcome::Done, None),
            NextMove::Decide(Decision::Resume { .. }) => (RunOutcome::Stopped, cause),
            NextMove::Continue => {
                (RunOutcome::NeedsPerson, Some((Code::CampaignDeferred, "it is parked".to_owned())))
            }
            NextMove::Fix(_) if clones::is_at_work_elsewhere(facts) => (RunOutcome::Waiting, cause),
            NextMove::Decide(_) | NextMove::Resume | NextMove::Fix(_) => (RunOutcome::NeedsPerson, cause),
            NextMove::Wait { .. } => (RunOutcome::Waiting, cause),
            NextMove::Init
            | NextMove::ReadBrief
            | NextMove::Work { .. }
            | NextMove::Advance
            | NextMove::Deliver => (RunOutcome::Waiting, None),
        };
        let to_approve = match &assessment.next {
            NextMove::Decide(Decision::Approve { artifact, reason, .. }) => Some((artifact.clone(), *reason)),
            _ => None,
        };
        let (code, message) = reason.unzip();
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

    pub fn halt(&mut self, outcome: RunOutcome, Problem { code, message, fix, .. }: &Problem) {
        let who = if outcome == RunOutcome::NeedsPerson { Who::Person } else { fix.who };
        (self.outcome, self.next, self.to_approve) = (outcome, Some(fix.clone().by(who)), None);
        (self.code, self.message) = (Some(*code), Some(message.clone()));
    }

    fn problem(&self) -> Option<Problem> {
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

    pub fn worded(&self, page: Page<'_>) -> serde_json::Value {
        serde_json::json!({
            "campaign": self.campaign,
            "title": self.title,
            "stage": self.stage,
            "outcome": self.outcome,
            "code": self.code,
            "message": self.message,
            "next": self.next.as_ref().map(|next| page.say(next)),
            "attempts": self.attempts,
            "usage": self.usage,
        })
    }
}

#[derive(Debug, Default)]
pub struct Summary {
    pub campaigns: Vec<RunStatus>,
    /// What kept the runner itself from going on.
    pub failures: Vec<Problem>,
    pub warnings: Vec<Problem>,
    /// What a dry run would start.
    pub commands: Option<Vec<String>>,
    pub takes_everyones: bool,
}

impl Summary {
    pub fn exit(&self) -> Exit {
        let failed = self.failures.iter().map(|failure| failure.code.exit().max(Exit::Unavailable)).max();
        failed.unwrap_or(if self.stops().next().is_none() { Exit::Done } else { Exit::Refused })
    }

    pub fn json(&self, page: Page<'_>) -> String {
        #[derive(Serialize)]
        struct Object<'a> {
            ok: bool,
            operation: &'static str,
            campaigns: Vec<serde_json::Value>,
            #[serde(skip_serializing_if = "Option::is_none")]
            steps: Option<&'a [String]>,
            #[serde(skip_serializing_if = "Vec::is_empty")]
            problems: Vec<WordedProblem<'a>>,
            warnings: Vec<WordedProblem<'a>>,
        }
        let problems: Vec<Problem> = self.failures.iter().cloned().chain(self.stops()).collect();
        json(&Object {
            ok: self.exit() == Exit::Done,
            operation: "run",
            campaigns: self.campaigns.iter().map(|status| status.worded(page)).collect(),
            steps: self.commands.as_deref(),
            problems: WordedProblem::all(&problems, page),
            warnings: WordedProblem::all(&self.warnings, page),
        }) + "\n"
    }

    fn stops(&self) -> impl Iterator<Item = Problem> {
        self.campaigns
            .iter()
            .filter(|status| status.outcome == RunOutcome::Stopped)
            .filter_map(RunStatus::problem)
    }
}
