//! The subcommands of `repair`.

use super::Request;
use crate::model::id::BeadId;
use crate::model::problem::{Next, Who};

const MAX_REASON_BYTES: usize = 2000;

#[derive(Clone, Debug, PartialEq, Eq, clap::Subcommand)]
pub enum RepairCommand {
    #[command(flatten)]
    Campaign(Repair),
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
}

#[derive(Clone, Debug, PartialEq, Eq, clap::Subcommand)]
pub enum Repair {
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
        campaign: BeadId,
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
        campaign: BeadId,
        /// The new parent, as the user confirmed it
        #[arg(long, value_name = "EPIC")]
        parent: BeadId,
    },
    /// Open a campaign that bd itself claimed or closed
    #[command(after_help = "Example:\n  pipeline-transition repair reopen --campaign app-7.1")]
    Reopen(BeadId),
    /// Bring back an approved brief, artifacts, verdicts or a worktree that were deleted
    #[command(after_help = "Example:\n  pipeline-transition repair restore --campaign app-7.1")]
    Restore(BeadId),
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
        campaign: BeadId,
        /// Another of the manifest's walks, or `full`
        #[arg(long, value_name = "NAME")]
        walk: Option<String>,
    },
}

impl Repair {
    pub fn campaign(&self) -> &BeadId {
        match self {
            Self::Withdraw(it) | Self::Reapprove(it) | Self::Resync(it) => &it.campaign,
            Self::Reopen(campaign) | Self::Restore(campaign) => campaign,
            Self::Relink { campaign, .. }
            | Self::Reparent { campaign, .. }
            | Self::Repin { campaign, .. } => campaign,
        }
    }

    pub fn by(self, who: Who) -> Next {
        Request::from(self).by(who)
    }
}

impl From<Repair> for Request {
    fn from(repair: Repair) -> Self {
        Self::Repair(RepairCommand::Campaign(repair))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, clap::Args)]
pub struct Reasoned {
    #[command(flatten)]
    pub campaign: BeadId,
    /// Why, for the record
    #[arg(long, value_name = "R", allow_hyphen_values = true, value_parser = reason)]
    pub reason: String,
}

impl Reasoned {
    pub fn new(campaign: &BeadId, reason: &str) -> Self {
        Self { campaign: campaign.clone(), reason: reason.to_owned() }
    }
}

fn reason(text: &str) -> Result<String, String> {
    let reason = text.trim();
    if reason.is_empty() || reason.len() > MAX_REASON_BYTES {
        return Err(format!("expected a reason of 1 to {MAX_REASON_BYTES} bytes"));
    }
    Ok(reason.to_owned())
}
