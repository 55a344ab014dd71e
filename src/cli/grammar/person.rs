//! A person's decisions.

use super::{Campaign, Said};
use crate::model::id::Commit;
use crate::model::problem::Problem;
use crate::model::request::{self, Request};

#[derive(Debug, clap::Args)]
pub struct Approve {
    #[command(flatten)]
    campaign: Campaign,
    /// The stage whose artifact you have read [default: the one that awaits approval]
    #[arg(long, value_name = "STAGE")]
    stage: Option<String>,
    /// Refuse unless the artifact still has this digest
    #[arg(long, value_name = "D", conflicts_with = "extra_round")]
    digest: Option<String>,
    /// Allow the stage to send work back once more
    #[arg(long)]
    extra_round: bool,
}

impl Approve {
    pub fn request(self) -> Result<Request, Problem> {
        let Self { campaign, stage, digest, extra_round } = self;
        Ok(Request::Approve(request::Approve { campaign: campaign.required()?, stage, digest, extra_round }))
    }
}

#[derive(Debug, clap::Args)]
pub struct Reject {
    #[command(flatten)]
    said: Said,
    /// Take the text from the request's unresolved comments and failing checks
    #[arg(long)]
    from_request: bool,
    /// The stage to go back to [default: this one at an approval, or else the one that writes the code]
    #[arg(long, value_name = "STAGE")]
    to: Option<String>,
    /// A commit of the base that the branch must merge
    #[arg(long, value_name = "COMMIT", conflicts_with = "to")]
    merge: Option<Commit>,
}

impl Reject {
    pub fn request(self) -> Result<Request, Problem> {
        let Self { said, from_request, to, merge } = self;
        said.request(|campaign, message| {
            Request::Reject(request::Reject { campaign, message, from_request, to, merge })
        })
    }
}
