//! The brief that a campaign points at, or how to get it back if it is missing.

use super::{campaigns, moves};
use crate::model::brief::{Brief, BriefPath};
use crate::model::campaign::Campaign;
use crate::model::problem::{Code, Next, Problem, Who};

#[derive(Clone, Debug)]
pub enum LinkedBrief {
    Found(Box<Brief>),
    /// From the campaign's ref, since the file is missing or is an earlier version.
    Kept(Box<Brief>),
    /// The draft that `init` approved in another checkout. This branch never had it as approved.
    Outdated(Box<Brief>),
    Missing(Whereabouts),
    Unreadable(Problem),
    /// The pointer is absent, or does not resolve to itself.
    Nowhere,
}

/// What is known of a brief that is not where its campaign points.
#[derive(Clone, Debug, Default)]
pub struct Whereabouts {
    /// Another file here that is the same brief.
    pub moved_to: Option<BriefPath>,
    /// Whether this branch ever had it.
    pub was_committed: bool,
}

impl LinkedBrief {
    pub fn found(&self) -> Option<&Brief> {
        match self {
            Self::Found(brief) | Self::Kept(brief) | Self::Outdated(brief) => Some(brief),
            Self::Missing(_) | Self::Unreadable(_) | Self::Nowhere => None,
        }
    }

    /// The warning that this checkout does not have the brief that was read.
    pub fn taken_from_the_ref(&self, campaign: &Campaign, fix: Next) -> Option<Problem> {
        let Self::Kept(brief) = self else { return None };
        let message = format!(
            "{} is missing here, or is an earlier version, so it was read as {} has kept it",
            brief.path,
            campaign.id()
        );
        Some(Problem::new(Code::CheckoutLags, message, fix))
    }

    pub fn moved_to(&self) -> Option<&BriefPath> {
        if let Self::Missing(whereabouts) = self { whereabouts.moved_to.as_ref() } else { None }
    }

    pub fn require(&self, campaign: &Campaign) -> Result<&Brief, Problem> {
        let id = campaign.id();
        match (self, campaign.pointer()) {
            (Self::Found(brief) | Self::Kept(brief) | Self::Outdated(brief), _) => Ok(brief),
            (Self::Unreadable(problem), _) => Err(problem.clone()),
            (_, None) => Err(campaigns::unlinked(campaign)),
            (Self::Nowhere, Some(pointer)) => {
                let message = format!(
                    "expected {id} to point at a Markdown file by its plain path in the repository, found `{pointer}`"
                );
                Err(Problem::new(
                    Code::PointerUnsafe,
                    message,
                    moves::withdraw(campaign, "the pointer was unsafe"),
                ))
            }
            (Self::Missing(Whereabouts { moved_to: Some(path), .. }), Some(pointer)) => Err(Problem::new(
                Code::BriefMissing,
                format!("{id} points at {pointer}, but the brief is now at {path}"),
                moves::relink(id, path),
            )),
            (Self::Missing(_), Some(pointer)) => Err(Problem::new(
                Code::BriefMissing,
                format!("{id} points at {pointer}, which is not in this checkout"),
                way_to(campaign, &pointer),
            )),
        }
    }
}

/// Agents run a fix as printed, so withdrawal is only ever advice.
pub fn way_to(campaign: &Campaign, pointer: &str) -> Next {
    let advice = format!(
        "Copy {pointer} from the checkout or the branch that has it, or run this there. Only if it is gone for good, \
         give the campaign up with `repair withdraw`"
    );
    moves::share_too(campaign).unwrap_or_else(|| Next::advice(advice).by(Who::Person))
}
