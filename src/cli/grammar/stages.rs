//! An agent's commands after entry.

use camino::Utf8PathBuf;

use super::Campaign;
use crate::model::id::Commit;
use crate::model::problem::Problem;
use crate::model::request::{self, Request};

#[derive(Debug, clap::Args)]
pub struct Context {
    #[command(flatten)]
    campaign: Campaign,
    /// Refuse now if the stage would refuse this session [default: the harness's]
    #[arg(long, value_name = "S")]
    session_id: Option<String>,
}

impl Context {
    pub fn request(self) -> Result<Request, Problem> {
        Ok(Request::Context { campaign: self.campaign.required()?, session: self.session_id })
    }
}

#[derive(Debug, clap::Args)]
pub struct Advance {
    #[command(flatten)]
    campaign: Campaign,
    /// The stage that you expect it to leave
    #[arg(long, value_name = "STAGE", alias = "stage")]
    from: String,
    /// This session's id [default: the harness's]
    #[arg(long, value_name = "S")]
    session_id: Option<String>,
    /// The reviewer's verdict, as JSON
    #[arg(long, value_name = "FILE", conflicts_with = "rework")]
    verdict: Option<Utf8PathBuf>,
    /// Go back to have changed code tested again. Uses up no round
    #[arg(long)]
    rework: bool,
    /// With --rework: the commit of the base that the branch must merge
    #[arg(long, value_name = "COMMIT", requires = "rework")]
    merge: Option<Commit>,
    /// Go on to print the next stage's context, if this session may do that stage
    #[arg(long)]
    context: bool,
}

impl Advance {
    pub fn request(self) -> Result<Request, Problem> {
        let Self {
            campaign,
            from,
            session_id: session,
            verdict,
            rework: retest,
            merge,
            context: with_context,
        } = self;
        Ok(Request::Advance(request::Advance {
            campaign: campaign.required()?,
            from,
            session,
            verdict,
            retest,
            merge,
            with_context,
        }))
    }
}

#[derive(Debug, clap::Args)]
pub struct Deliver {
    #[command(flatten)]
    campaign: Campaign,
    /// The request's title [default: the last one given, or the feature]
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    title: Option<String>,
    /// The request's summary [default: the last one given, or one line]
    #[arg(long, value_name = "S", allow_hyphen_values = true)]
    summary: Option<String>,
    /// Let the code leave this machine. Person-only
    #[arg(long)]
    allow_publish: bool,
    /// Refuse unless the commit, target, title and summary still have this digest
    #[arg(long, value_name = "D")]
    digest: Option<String>,
    /// Also leave the stage, as `advance` would
    #[arg(long)]
    finish: bool,
}

impl Deliver {
    pub fn request(self) -> Result<Request, Problem> {
        let Self { campaign, title, summary, allow_publish, digest, finish } = self;
        Ok(Request::Deliver(request::Deliver {
            campaign: campaign.required()?,
            title,
            summary,
            allow_publish,
            digest,
            finish,
        }))
    }
}
