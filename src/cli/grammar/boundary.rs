//! `handoff`, `init` and `entry-context`.

use super::Campaign;
use crate::model::difficulty::Difficulty;
use crate::model::id::BeadId;
use crate::model::problem::Problem;
use crate::model::request::{self, Request};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum HandoffDecision {
    /// Archive the brief, and touch no bead
    Abandon,
    /// Keep it for later, as a deferred campaign
    Park,
    /// Make it an open campaign, for a fresh session to start
    Continue,
}

#[derive(Debug, clap::Args)]
#[command(mut_arg("id", |id| id.help("Reuse this bead, or resume this parked campaign")))]
pub struct Handoff {
    /// What the user decided
    #[arg(long, ignore_case = true)]
    decision: HandoffDecision,
    /// The draft brief
    #[arg(long, value_name = "PATH")]
    brief: String,
    /// The epic that governs the campaign, as the user confirmed it
    #[arg(long, value_name = "EPIC")]
    parent: Option<BeadId>,
    /// The user found no duplicate: make a new campaign
    #[arg(long, conflicts_with = "which")]
    create: bool,
    #[command(flatten)]
    campaign: Campaign,
    /// This session's id [default: the harness's]
    #[arg(long, value_name = "S")]
    session_id: Option<String>,
    /// A new campaign's title [default: the brief's feature]
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    title: Option<String>,
    /// A new campaign's description: its purpose, never the design
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    purpose: Option<String>,
    /// One of the manifest's shorter walks, or `full`
    #[arg(long, value_name = "NAME")]
    walk: Option<String>,
    /// How hard the work is, which helps `run` to choose a model: easy, normal, hard or vhard
    #[arg(long, value_name = "LEVEL")]
    difficulty: Option<Difficulty>,
    /// Build it only once the base holds this campaign's work. Repeat it for several
    #[arg(long, value_name = "ID")]
    after: Vec<BeadId>,
}

impl Handoff {
    pub fn request(self) -> Request {
        let Self {
            decision,
            brief,
            parent,
            create,
            campaign,
            session_id,
            title,
            purpose,
            walk,
            difficulty,
            after,
        } = self;
        Request::Handoff(request::Handoff {
            decision: match decision {
                HandoffDecision::Abandon => request::HandoffDecision::Abandon,
                HandoffDecision::Park => request::HandoffDecision::Park,
                HandoffDecision::Continue => request::HandoffDecision::Continue,
            },
            brief,
            parent,
            create,
            campaign: campaign.optional(),
            session: session_id,
            title,
            purpose,
            walk,
            difficulty,
            after,
        })
    }
}

#[derive(Debug, clap::Args)]
pub struct Init {
    #[command(flatten)]
    campaign: Campaign,
    /// This session's id [default: the harness's]
    #[arg(long, value_name = "S")]
    session_id: Option<String>,
}

impl Init {
    pub fn request(self) -> Result<Request, Problem> {
        Ok(Request::Init { campaign: self.campaign.required()?, session: self.session_id })
    }
}

#[derive(Debug, clap::Args)]
pub struct EntryContext {
    #[command(flatten)]
    campaign: Campaign,
    /// Its brief, as `init` reported it
    #[arg(long, value_name = "PATH")]
    brief: String,
}

impl EntryContext {
    pub fn request(self) -> Result<Request, Problem> {
        Ok(Request::EntryContext { campaign: self.campaign.required()?, brief: self.brief })
    }
}
