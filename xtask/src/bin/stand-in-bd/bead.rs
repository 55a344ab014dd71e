//! A bead, as it is stored and as it starts every row of output.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::reply::{Outcome, refuse};

pub const PARENT_CHILD: &str = "parent-child";
pub const BLOCKS: &str = "blocks";

const STATUSES: [&str; 7] = ["open", "in_progress", "blocked", "deferred", "closed", "pinned", "hooked"];
const TYPES: [&str; 9] =
    ["bug", "feature", "task", "epic", "chore", "decision", "molecule", "message", "gate"];
const MAX_TITLE_BYTES: usize = 500;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Bead {
    pub id: String,
    pub title: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub notes: String,
    pub status: String,
    pub priority: u8,
    pub issue_type: String,
    pub created_at: String,
    pub updated_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closed_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub close_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub defer_until: Option<String>,
    /// Usually an object, but `create` takes any JSON.
    #[serde(skip_serializing_if = "is_blank")]
    pub metadata: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<Edge>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Edge {
    pub issue_id: String,
    pub depends_on_id: String,
    #[serde(rename = "type")]
    pub kind: String,
}

impl Bead {
    pub fn is_closed(&self) -> bool {
        self.status == "closed"
    }

    /// The first parent: a bead can have several.
    pub fn parent(&self) -> Option<&str> {
        self.targets(PARENT_CHILD).next()
    }

    /// The ids at the far end of this bead's edges of one kind.
    pub fn targets(&self, kind: &str) -> impl Iterator<Item = &str> {
        let edges = self.dependencies.iter().filter(move |edge| edge.kind == kind);
        edges.map(|edge| edge.depends_on_id.as_str())
    }

    pub fn edge_to(&self, id: &str) -> Option<&Edge> {
        self.dependencies.iter().find(|edge| edge.depends_on_id == id)
    }

    pub fn link(&mut self, target: &str, kind: &str) {
        self.dependencies.push(Edge {
            issue_id: self.id.clone(),
            depends_on_id: target.to_owned(),
            kind: kind.to_owned(),
        });
    }

    pub fn unlink(&mut self, target: &str) {
        self.dependencies.retain(|edge| edge.depends_on_id != target);
    }

    pub fn set_status(&mut self, status: &str) {
        status.clone_into(&mut self.status);
        self.closed_at = self.is_closed().then(now);
        self.close_reason = None;
    }

    pub fn validate(&self) -> Outcome<()> {
        let Self { title, status, issue_type, .. } = self;
        if title.is_empty() {
            refuse!("title cannot be empty");
        }
        if title.len() > MAX_TITLE_BYTES {
            refuse!("title must be {MAX_TITLE_BYTES} characters or less (got {})", title.len());
        }
        if !TYPES.contains(&issue_type.as_str()) {
            refuse!("invalid issue type: {issue_type}");
        }
        validate_status(status)
    }
}

pub fn validate_status(status: &str) -> Outcome<()> {
    if !STATUSES.contains(&status) {
        refuse!("invalid status {status:?} (valid: {})", STATUSES.join(", "));
    }
    Ok(())
}

pub fn now() -> String {
    format!("{:.0}", Timestamp::now())
}

fn is_blank(metadata: &Value) -> bool {
    metadata.is_null() || metadata.as_object().is_some_and(serde_json::Map::is_empty)
}
