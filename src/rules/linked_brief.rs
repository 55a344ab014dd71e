//! The brief that a campaign points at, or how to get it back if it is missing.

use camino::Utf8PathBuf;

use super::{campaigns, moves};
use crate::git::Commit;
use crate::model::brief::{Brief, BriefPath};
use crate::model::campaign::Campaign;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::text::shell::CommandLine;

#[derive(Clone, Debug)]
pub enum LinkedBrief {
    Found(Box<Brief>),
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
    /// Whether we kept a copy when it was approved.
    pub has_copy: bool,
    pub elsewhere: Option<Elsewhere>,
    /// Whether this branch ever had it.
    pub was_committed: bool,
}

#[derive(Clone, Debug)]
pub enum Elsewhere {
    /// At `from`, in another worktree of this repository. It belongs at `to`.
    File { from: Utf8PathBuf, to: Utf8PathBuf },
    /// On another branch, on a remote-tracking one, or in a stash.
    Commit { root: Utf8PathBuf, commit: Commit },
}

impl LinkedBrief {
    pub fn found(&self) -> Option<&Brief> {
        match self {
            Self::Found(brief) | Self::Outdated(brief) => Some(brief),
            Self::Missing(_) | Self::Unreadable(_) | Self::Nowhere => None,
        }
    }

    pub fn moved_to(&self) -> Option<&BriefPath> {
        if let Self::Missing(whereabouts) = self { whereabouts.moved_to.as_ref() } else { None }
    }

    pub fn require(&self, campaign: &Campaign) -> Result<&Brief, Problem> {
        let id = campaign.id();
        match (self, campaign.pointer()) {
            (Self::Found(brief) | Self::Outdated(brief), _) => Ok(brief),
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
            (Self::Missing(whereabouts), Some(pointer)) => Err(Problem::new(
                Code::BriefMissing,
                format!("{id} points at {pointer}, which is not in this checkout"),
                whereabouts.way_to_it(campaign, &pointer),
            )),
        }
    }
}

impl Whereabouts {
    /// How to get the brief back. Agents run a fix as printed, so withdrawal is only ever advice.
    pub fn way_to_it(&self, campaign: &Campaign, pointer: &str) -> Next {
        match &self.elsewhere {
            _ if self.has_copy => moves::restore(campaign.id()),
            Some(Elsewhere::File { from, to }) => {
                let make_folder = CommandLine::new("mkdir -p").args(to.parent());
                make_folder.then(&CommandLine::new("cp").arg(from).arg(to)).by(Who::Agent)
            }
            Some(Elsewhere::Commit { root, commit }) => moves::git_in(root)
                .args(["--literal-pathspecs", "restore", "--source", commit.as_str(), "--", pointer])
                .by(Who::Agent),
            None => Next::advice(format!(
                "Copy {pointer} from the clone that has it, or run this there. Only if it is gone for good, \
                 give the campaign up with `repair withdraw`"
            ))
            .by(Who::Person),
        }
    }
}
