//! One bead as `bd` prints it. `show`, `list` and `export` each give the relatives another way.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::model::campaign::{Bead, BeadStatus, DEFAULT_PRIORITY, Metadata, Relative};
use crate::model::id::BeadId;

const PARENT_CHILD: &str = "parent-child";
const BLOCKS: &str = "blocks";

#[derive(Deserialize)]
pub struct Row {
    pub id: String,
    status: BeadStatus,
    title: Option<String>,
    description: Option<String>,
    issue_type: Option<String>,
    priority: Option<Value>,
    created_at: Option<String>,
    metadata: Option<Value>,
    parent: Option<String>,
    dependencies: Option<Vec<Edge>>,
    dependents: Option<Vec<Edge>>,
    dependent_count: Option<u64>,
}

/// The bead at an edge's other end (`show`), or the bare edge (`list`, `export`).
#[derive(Deserialize)]
struct Edge {
    id: Option<Value>,
    depends_on_id: Option<String>,
    status: Option<BeadStatus>,
    dependency_type: Option<String>,
    r#type: Option<String>,
}

impl Edge {
    fn is(&self, kind: &str) -> bool {
        self.dependency_type.as_deref().or(self.r#type.as_deref()) == Some(kind)
    }

    fn relative(&self) -> Option<Relative> {
        let id = self.depends_on_id.as_deref().or_else(|| self.id.as_ref()?.as_str())?;
        Some(Relative { id: id.parse().ok()?, closed: self.status == Some(BeadStatus::Closed) })
    }
}

fn relatives(edges: Option<&Vec<Edge>>, kind: &str) -> impl Iterator<Item = Relative> {
    edges.into_iter().flatten().filter(move |edge| edge.is(kind)).filter_map(Edge::relative)
}

impl Row {
    pub fn only_counts_dependents(&self) -> bool {
        self.dependents.is_none() && self.dependent_count.is_some()
    }

    pub fn is_closed(&self) -> bool {
        self.status == BeadStatus::Closed
    }

    /// A bead can have several.
    pub fn parents(&self) -> impl Iterator<Item = BeadId> {
        relatives(self.dependencies.as_ref(), PARENT_CHILD).map(|parent| parent.id)
    }

    /// `None` if the id is not one that could be passed back to `bd`.
    pub fn into_bead(self) -> Option<Bead> {
        let named = self.parent.and_then(|id| id.parse::<BeadId>().ok());
        let edge = relatives(self.dependencies.as_ref(), PARENT_CHILD)
            .find(|parent| named.as_ref().is_none_or(|id| *id == parent.id));
        let others = self.dependencies.iter().flatten().filter(|edge| !edge.is(PARENT_CHILD));
        let priority = self.priority.and_then(|number| number.as_u64()?.try_into().ok());
        Some(Bead {
            id: self.id.parse().ok()?,
            title: self.title.unwrap_or_default(),
            description: self.description.unwrap_or_default(),
            kind: self.issue_type.unwrap_or_default(),
            status: self.status,
            priority: priority.unwrap_or(DEFAULT_PRIORITY),
            created_at: self.created_at.unwrap_or_default(),
            parent: edge.or(named.map(Relative::open)),
            children: relatives(self.dependents.as_ref(), PARENT_CHILD).collect(),
            blockers: relatives(self.dependencies.as_ref(), BLOCKS).collect(),
            depends_on: others.filter_map(|edge| Some(edge.relative()?.id)).collect(),
            metadata: match self.metadata {
                None => Metadata::default(),
                Some(Value::Object(entries)) => Metadata::Keys(BTreeMap::from_iter(entries)),
                Some(_) => Metadata::Foreign,
            },
        })
    }
}
