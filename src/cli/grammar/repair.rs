//! `repair`.

use super::Campaign;
use crate::model::id::BeadId;
use crate::model::problem::Problem;
use crate::model::request::{Repair, Request};

const MAX_REASON_BYTES: usize = 2000;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Drop a campaign, or release a closed one's brief. Person-only once initialized
    #[command(
        after_help = "Example:\n  pipeline-transition repair withdraw --campaign app-7.1 --reason 'no longer needed'"
    )]
    Withdraw(Reasoned),
    /// Point a campaign at its brief's new path
    #[command(
        after_help = "Example:\n  pipeline-transition repair relink --campaign app-7.1 --brief working/grills/saved-search.md"
    )]
    Relink {
        #[command(flatten)]
        campaign: Campaign,
        /// Where the brief is now
        #[arg(long, value_name = "PATH")]
        brief: String,
    },
    /// Move a campaign under another epic
    #[command(
        after_help = "Example:\n  pipeline-transition repair reparent --campaign app-7.1 --parent app-9"
    )]
    Reparent {
        #[command(flatten)]
        campaign: Campaign,
        /// The new parent, as the user confirmed it
        #[arg(long, value_name = "EPIC")]
        parent: BeadId,
    },
    /// Open a campaign that bd itself claimed or closed
    #[command(after_help = "Example:\n  pipeline-transition repair reopen --campaign app-7.1")]
    Reopen(Campaign),
    /// Bring back an approved brief, artifacts, verdicts or a worktree that were deleted
    #[command(after_help = "Example:\n  pipeline-transition repair restore --campaign app-7.1")]
    Restore(Campaign),
    /// Archive an approved brief whose campaign was deleted from the tracker
    #[command(after_help = "Example:\n  pipeline-transition repair archive --brief working/grills/search.md")]
    Archive {
        /// The brief
        #[arg(long, value_name = "PATH")]
        brief: String,
    },
    /// Set a brief back to draft that no finished `init` approved
    #[command(after_help = "Example:\n  pipeline-transition repair redraft --brief working/grills/search.md")]
    Redraft {
        /// The brief
        #[arg(long, value_name = "PATH")]
        brief: String,
    },
    /// Approve a brief as it now stands. Person-only
    #[command(
        after_help = "Example:\n  pipeline-transition repair reapprove --campaign app-7.1 --reason 'narrowed the scope'"
    )]
    Reapprove(Reasoned),
    /// Put a campaign's state back to what its audit trail says. Person-only
    #[command(
        after_help = "Example:\n  pipeline-transition repair resync --campaign app-7.1 --reason 'stage was set by hand'"
    )]
    Resync(Reasoned),
    /// Hold a running campaign to the manifest as it now stands. Person-only
    #[command(after_help = "Example:\n  pipeline-transition repair repin --campaign app-7.1")]
    Repin {
        #[command(flatten)]
        campaign: Campaign,
        /// Another of the manifest's walks, or `full`
        #[arg(long, value_name = "NAME")]
        walk: Option<String>,
    },
}

impl Command {
    pub fn request(self) -> Result<Request, Problem> {
        let (campaign, repair) = match self {
            Self::Withdraw(Reasoned { campaign, reason }) => (campaign, Repair::Withdraw { reason }),
            Self::Relink { campaign, brief } => (campaign, Repair::Relink { brief }),
            Self::Reparent { campaign, parent } => (campaign, Repair::Reparent { parent }),
            Self::Reopen(campaign) => (campaign, Repair::Reopen),
            Self::Restore(campaign) => (campaign, Repair::Restore),
            Self::Archive { brief } => return Ok(Request::Archive { brief }),
            Self::Redraft { brief } => return Ok(Request::Redraft { brief }),
            Self::Reapprove(Reasoned { campaign, reason }) => (campaign, Repair::Reapprove { reason }),
            Self::Resync(Reasoned { campaign, reason }) => (campaign, Repair::Resync { reason }),
            Self::Repin { campaign, walk } => (campaign, Repair::Repin { walk }),
        };
        Ok(Request::Repair(campaign.required()?, repair))
    }
}

#[derive(Debug, clap::Args)]
pub struct Reasoned {
    #[command(flatten)]
    campaign: Campaign,
    /// Why, for the record
    #[arg(long, value_name = "R", allow_hyphen_values = true, value_parser = reason)]
    reason: String,
}

fn reason(text: &str) -> Result<String, String> {
    let reason = text.trim();
    if reason.is_empty() || reason.len() > MAX_REASON_BYTES {
        return Err(format!("expected a reason of 1 to {MAX_REASON_BYTES} bytes"));
    }
    Ok(reason.to_owned())
}
