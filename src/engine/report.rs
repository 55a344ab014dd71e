//! What a command has to say when it succeeds. Text and JSON are two renderings of this.

use std::sync::Arc;

use camino::Utf8PathBuf;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Map, Value};

use super::Board;
use super::log::LogEntry;
use super::overview::{Overview, Review};
use crate::model::campaign::verdict::Finding;
use crate::model::campaign::{Base, BeadStatus, Campaign, Record};
use crate::model::digest::Digest;
use crate::model::id::{BeadId, Commit};
use crate::model::policy::Mode;
use crate::model::problem::{Next, Problem};
use crate::model::session::SessionId;
use crate::rules::facts::RequiredMerge;
use crate::rules::phase::Phase;
use crate::rules::similarity::Discovery;
use crate::rules::stages::feedback;

#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// Whether anything was written. Absent for a command that only reads.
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
    /// Where `next` must run, if the caller's own folder is gone.
    #[serde(skip)]
    pub folder: Option<Utf8PathBuf>,
    #[serde(skip)]
    pub warnings: Vec<Problem>,
    /// What keeps a campaign from leaving its stage.
    #[serde(skip)]
    pub blockers: Option<Vec<Problem>>,
    #[serde(skip)]
    pub board: Option<Board>,
}

/// What only one command reports.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Details {
    Archived {
        #[serde(skip_serializing_if = "Option::is_none")]
        decision: Option<String>,
        archived: Utf8PathBuf,
    },
    HandedOff {
        decision: String,
        parent: BeadId,
        status: BeadStatus,
    },
    Entry {
        digest: Digest,
        content: Arc<String>,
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
        target: String,
        title: Option<String>,
        summary: Option<String>,
        review: Option<Box<Review>>,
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
    Status {
        state: Phase,
        delivery: Option<&'static str>,
        #[serde(flatten)]
        overview: Option<Box<Overview>>,
    },
    Log {
        producers: Vec<SessionId>,
        records: Vec<Numbered>,
        withdrawal: Option<Value>,
        /// Whether `--since` has left any record out.
        #[serde(skip)]
        is_filtered: bool,
    },
    Timeline {
        records: Vec<LogEntry>,
        #[serde(skip)]
        since: Option<Timestamp>,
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
    /// What the campaign was sent back to merge.
    pub merge: Option<RequiredMerge>,
    /// The artifact to write.
    pub artifact: Option<Utf8PathBuf>,
    pub verdict_file: Utf8PathBuf,
    /// Where an agent that cannot run our commands leaves a question, and the words of a request.
    pub question_file: Utf8PathBuf,
    pub request_file: Utf8PathBuf,
    pub sections: Vec<String>,
    pub gates: Vec<String>,
    /// The findings of the last round of review.
    pub findings: Vec<Finding>,
    #[serde(skip)]
    pub findings_file: Option<Utf8PathBuf>,
    pub feedback: Vec<Remark>,
    pub prompt: String,
    /// How a session that a person started leaves the stage.
    pub closing: String,
    #[serde(skip)]
    pub brief_file: Utf8PathBuf,
    /// The brief.
    pub content: String,
    /// A diff, if a person has approved a changed brief.
    pub brief_changes: Option<String>,
    /// The artifacts of the earlier stages.
    pub artifacts: Vec<Document>,
}

/// A rejection, a question, an answer or a note.
#[derive(Debug, Serialize)]
pub struct Remark {
    pub kind: feedback::Kind,
    pub text: String,
    pub actor: String,
    pub time: String,
    /// Where a long text is kept.
    #[serde(skip)]
    pub file: Option<Utf8PathBuf>,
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
