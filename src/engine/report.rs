//! What a command has to say when it succeeds. Text and JSON are two renderings of this.

use camino::Utf8PathBuf;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::model::campaign::verdict::Finding;
use crate::model::campaign::{Base, BeadId, BeadStatus, Campaign, Commit, Record};
use crate::model::digest::Digest;
use crate::model::policy::Mode;
use crate::model::problem::{Next, Problem};
use crate::model::session::SessionId;
use crate::rules::board::{Row, State};
use crate::rules::similarity::Discovery;

#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// Only writers say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed: Option<bool>,
    /// The steps that a dry run would have taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub campaign: Option<BeadId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub brief: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<String>,
    #[serde(flatten)]
    pub details: Option<Details>,
    /// A sentence for people.
    #[serde(skip)]
    pub summary: String,
    #[serde(skip)]
    pub next: Option<Next>,
    #[serde(skip)]
    pub warnings: Vec<Problem>,
    /// What keeps a campaign from leaving its stage.
    #[serde(skip)]
    pub blockers: Option<Vec<Problem>>,
    #[serde(skip)]
    pub board: Option<Vec<Row>>,
}

/// What only one command reports.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Details {
    Abandoned {
        decision: String,
        archived: Utf8PathBuf,
    },
    HandedOff {
        decision: String,
        parent: BeadId,
        status: BeadStatus,
    },
    Entry {
        digest: Digest,
        content: String,
        blocks: Map<String, Value>,
    },
    Assigned(Box<Assignment>),
    Moved {
        from: String,
        visit: Option<usize>,
        workdir: Option<Utf8PathBuf>,
        merge: Option<String>,
    },
    Approved {
        approved: String,
        digest: Option<Digest>,
    },
    Delivered {
        delivery: &'static str,
        mode: Mode,
        branch: String,
        commit: Commit,
        url: Option<String>,
        merge: Option<String>,
    },
    Graph {
        mermaid: String,
    },
    Printed {
        text: String,
    },
    Linted {
        briefs: usize,
    },
    Checked {
        campaigns: usize,
        unlinked_briefs: usize,
    },
    Ancestry {
        state: State,
        delivery: Option<&'static str>,
    },
    Log {
        producers: Vec<SessionId>,
        records: Vec<Numbered>,
        withdrawal: Option<Value>,
    },
    Discovered(Discovery),
}

/// What `context` gives a session.
#[derive(Debug, Serialize)]
pub struct Assignment {
    pub visit: usize,
    /// Why the campaign has come back to this stage.
    pub reason: Option<&'static str>,
    pub workdir: Utf8PathBuf,
    /// The branch that the work started from, and its commit then.
    pub base: Option<Base>,
    /// The artifact to write.
    pub artifact: Option<Utf8PathBuf>,
    pub sections: Vec<String>,
    pub gates: Vec<String>,
    /// Of the last round of review.
    pub findings: Vec<Finding>,
    pub prompt: String,
    /// How a session that a person started leaves the stage.
    pub closing: String,
    /// The brief.
    pub content: String,
    /// Those of the earlier stages.
    pub artifacts: Vec<Document>,
}

#[derive(Debug, Serialize)]
pub struct Document {
    pub stage: String,
    pub path: Utf8PathBuf,
    pub content: String,
}

#[derive(Debug, Serialize)]
pub struct Numbered {
    pub number: usize,
    #[serde(flatten)]
    pub record: Record,
}

impl Report {
    pub fn on(campaign: &Campaign) -> Self {
        Self {
            campaign: Some(campaign.id().clone()),
            brief: campaign.pointer().map(String::from),
            stage: campaign.stage().map(String::from),
            ..Self::default()
        }
    }
}
