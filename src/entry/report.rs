//! What the entry commands report.

use std::sync::Arc;

use camino::Utf8PathBuf;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::model::campaign::BeadStatus;
use crate::model::digest::Digest;
use crate::model::id::BeadId;

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum HandedOff {
    Linked {
        decision: String,
        parent: BeadId,
        status: BeadStatus,
        #[serde(skip)]
        is_by_a_person: bool,
    },
    Archived {
        #[serde(skip_serializing_if = "Option::is_none")]
        decision: Option<String>,
        archived: Utf8PathBuf,
    },
}

#[derive(Debug, Serialize)]
pub struct ApprovedBrief {
    pub digest: Digest,
    pub content: Arc<String>,
    /// Each block's text by its name, in the manifest's order.
    pub blocks: Map<String, Value>,
}

#[derive(Debug, Serialize)]
pub struct Linted {
    pub briefs: usize,
}
