//! What has to happen next, and who has to do it.

use crate::model::campaign::Campaign;
use crate::model::digest::Digest;
use crate::model::id::BeadId;
use crate::model::manifest::ENTRY_STAGE;
use crate::model::problem::{Next, Problem, Who};
use crate::model::request::{Advance, Approve, Deliver, Request};
use crate::rules::moves;
use crate::rules::phase::Phase;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NextMove {
    /// The user decides to continue a parked campaign, or one whose handoff never finished.
    Continue,
    Init,
    /// Read the brief that `init` has approved.
    ReadBrief,
    /// An agent does the stage's work. With no blockers, there may be none left to do.
    Work {
        stage: String,
        fresh: bool,
    },
    /// The work is approved or delivered, so only the move is left.
    Advance {
        stage: String,
    },
    Deliver,

    Approve {
        stage: String,
        digest: Digest,
    },
    Publish {
        grant: Digest,
    },
    Answer,
    Resume,
    /// Merge the finished work, in the way given.
    Merge(Next),

    /// Wait for these beads to close, or for their work to be merged.
    Wait {
        on: Vec<BeadId>,
    },
    /// Damage, or a blocker that is no part of the stage's work. Its fix says whose move it is.
    Fix(Problem),
    Nothing,
}

impl NextMove {
    /// The next move, judged from the bead alone.
    pub fn by_bead(campaign: &Campaign) -> Self {
        match Phase::by_bead(campaign) {
            Phase::Running if campaign.is_at(ENTRY_STAGE) && campaign.pointer().is_some() => Self::ReadBrief,
            Phase::Running => {
                Self::Work { stage: campaign.stage().unwrap_or_default().into_owned(), fresh: false }
            }
            Phase::Paused => Self::Resume,
            Phase::Waiting if campaign.pointer().is_some() && campaign.producer().is_some() => Self::Init,
            Phase::Waiting | Phase::Parked => Self::Continue,
            Phase::Damaged | Phase::Draft | Phase::Unmerged | Phase::Done | Phase::Withdrawn => Self::Nothing,
        }
    }

    /// The move as something to run. `None` if there is nothing to do.
    pub fn next(&self, campaign: &Campaign) -> Option<Next> {
        let id = campaign.id();
        Some(match self {
            Self::Continue => moves::continue_parked(campaign, None),
            Self::Init => moves::init(id),
            Self::ReadBrief => moves::entry_context(id, campaign.pointer()?),
            Self::Work { fresh: true, .. } => moves::context(id).by(Who::FreshSession),
            // Delivery starts at `context` too: its prompt says how to write the request.
            Self::Work { fresh: false, .. } | Self::Deliver => moves::context(id),
            Self::Advance { stage } => Request::Advance(Advance::new(id, stage)).by(Who::Agent),
            Self::Approve { digest, .. } => Request::Approve(Approve::awaited(id, digest)).by(Who::Person),
            Self::Publish { grant } => Request::Deliver(Deliver::granted(id, grant)).by(Who::Person),
            Self::Answer => moves::answer(id),
            Self::Resume => moves::resume(id),
            Self::Merge(next) => next.clone(),
            Self::Wait { on } => moves::wait_for(on),
            Self::Fix(problem) => problem.fix.clone(),
            Self::Nothing => return None,
        })
    }
}
