//! What a person is asked to decide, with all that they must see to decide it.

use camino::Utf8PathBuf;
use serde::Serialize;

use crate::model::attempt::StopCause;
use crate::model::campaign::Text;
use crate::model::id::Commit;
use crate::model::policy::Policy;
use crate::model::problem::{Code, Problem, Who};
use crate::rules::assessment::Assessment;
use crate::rules::facts::CampaignFacts;
use crate::rules::moves::NextMove;
use crate::rules::phase::Phase;
use crate::rules::stages::grant::Grant;

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Decision {
    Approve {
        artifact: Utf8PathBuf,
    },
    Publish {
        commit: Commit,
        target: String,
        title: Option<String>,
        summary: Option<Text>,
    },
    Answer {
        questions: Vec<Text>,
    },
    Merge {
        base: String,
    },
    /// Whether `run` may try again, after it has stopped.
    Resume {
        cause: StopCause,
        reason: Text,
    },
    /// Damage, or a blocker that only a person can clear.
    Fix {
        code: Code,
        message: String,
    },
}

impl Decision {
    /// A campaign that is parked or paused has none: a person has already decided that it waits.
    pub(super) fn of(facts: &CampaignFacts, assessment: &Assessment, policy: &Policy) -> Option<Self> {
        match &assessment.next {
            NextMove::Approve { stage, .. } => {
                Some(Self::Approve { artifact: facts.artifact(stage)?.path.clone() })
            }
            NextMove::Publish { .. } => {
                let Grant { commit, target, description } = Grant::pending(facts, policy)?;
                let (title, summary) = description.map(|it| (it.title.clone(), it.summary.clone())).unzip();
                Some(Self::Publish { commit: commit.clone(), target, title, summary })
            }
            NextMove::Answer => {
                let questions = facts.campaign.trail.open_questions().into_iter().cloned().collect();
                Some(Self::Answer { questions })
            }
            NextMove::Merge(_) => Some(Self::Merge { base: facts.unmerged.as_ref()?.base.clone() }),
            NextMove::Fix(problem) => (assessment.phase == Phase::Damaged || problem.fix.who == Who::Person)
                .then(|| Self::fix(problem)),
            NextMove::Resume if assessment.phase == Phase::Running => facts
                .campaign
                .trail
                .stop()
                .map(|(cause, reason)| Self::Resume { cause, reason: reason.clone() }),
            NextMove::Continue
            | NextMove::Resume
            | NextMove::Init
            | NextMove::ReadBrief
            | NextMove::Work { .. }
            | NextMove::Advance { .. }
            | NextMove::Deliver
            | NextMove::Wait { .. }
            | NextMove::Nothing => None,
        }
    }

    pub(super) fn fix(problem: &Problem) -> Self {
        Self::Fix { code: problem.code, message: problem.message.clone() }
    }

    /// The texts that may be kept outside the trail.
    pub fn texts_mut(&mut self) -> &mut [Text] {
        match self {
            Self::Publish { summary, .. } => summary.as_mut_slice(),
            Self::Answer { questions } => questions,
            Self::Resume { reason, .. } => std::slice::from_mut(reason),
            Self::Approve { .. } | Self::Merge { .. } | Self::Fix { .. } => &mut [],
        }
    }
}
