//! A bead, as much of one as the rules need, and the two ways to write one.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::keys;
use super::shared::Remote;
use crate::model::id::BeadId;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum BeadStatus {
    Open,
    InProgress,
    Deferred,
    Closed,
    #[serde(untagged)]
    #[strum(transparent)]
    Other(String),
}

impl BeadStatus {
    /// Whether a running campaign may have this status.
    pub fn is_active(&self) -> bool {
        matches!(self, Self::Open | Self::InProgress)
    }
}

pub const EPIC: &str = "epic";

/// What `bd` gives a new bead.
pub const DEFAULT_PRIORITY: u8 = 2;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bead {
    pub id: BeadId,
    pub title: String,
    pub description: String,
    pub kind: String,
    pub status: BeadStatus,
    /// From 0, the most urgent, to 4.
    pub priority: u8,
    pub created_at: String,
    pub parent: Option<Relative>,
    pub children: Vec<Relative>,
    /// The beads that it waits for, by a `blocks` edge.
    pub blockers: Vec<Relative>,
    /// Every bead that it has an edge to, other than a parent. This includes the blockers.
    pub depends_on: Vec<BeadId>,
    pub metadata: Metadata,
    /// Set once the bead has been compared with its ref on the remote.
    pub remote: Option<Box<Remote>>,
}

/// A parent, a child or a blocker.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relative {
    pub id: BeadId,
    /// Also false if `bd` did not report the relative's status.
    pub closed: bool,
}

impl Relative {
    pub fn open(id: BeadId) -> Self {
        Self { id, closed: false }
    }
}

impl Bead {
    pub fn parent_id(&self) -> Option<&BeadId> {
        self.parent.as_ref().map(|parent| &parent.id)
    }

    pub fn pointer(&self) -> Option<Cow<'_, str>> {
        self.metadata.text(keys::POINTER)
    }

    pub fn is_closed(&self) -> bool {
        self.status == BeadStatus::Closed
    }

    pub fn is_initialized(&self) -> bool {
        self.metadata.keys().any(keys::is_pipeline)
    }

    /// Some releases of `bd` close an epic along with its last child. Only `show` lists closed children.
    pub fn is_closed_with_its_children(&self) -> bool {
        self.is_closed() && !self.children.is_empty() && self.children.iter().all(|child| child.closed)
    }

    pub fn open_blockers(&self) -> impl Iterator<Item = &BeadId> {
        self.blockers.iter().filter(|blocker| !blocker.closed).map(|blocker| &blocker.id)
    }

    /// Whether the bead has a pointer or pipeline state, or once had a pointer.
    pub fn is_campaign(&self) -> bool {
        self.metadata
            .keys()
            .any(|key| key == keys::POINTER || key == keys::WITHDRAWN_BRIEF || keys::is_pipeline(key))
    }

    /// Whether both have the same status, parent and reserved keys.
    pub fn agrees_with(&self, other: &Self) -> bool {
        self.status == other.status
            && self.parent_id() == other.parent_id()
            && self.metadata.reserved().eq(other.metadata.reserved())
    }

    pub fn apply(&mut self, change: &Change) {
        if let Some(status) = &change.status {
            self.status = status.clone();
        }
        if let Some(parent) = &change.parent {
            self.parent = Some(Relative::open(parent.clone()));
        }
        self.metadata.apply(change);
    }
}

/// A bead's metadata. `bd` stores any JSON here; everything that we write is a string.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Metadata {
    Keys(BTreeMap<String, Value>),
    /// Not an object, so a write would destroy it.
    Foreign,
}

impl Default for Metadata {
    fn default() -> Self {
        Self::Keys(BTreeMap::new())
    }
}

impl Metadata {
    pub fn entries(&self) -> &BTreeMap<String, Value> {
        static NONE: BTreeMap<String, Value> = BTreeMap::new();
        match self {
            Self::Keys(entries) => entries,
            Self::Foreign => &NONE,
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.entries().keys().map(String::as_str)
    }

    /// The value as text, even if `bd` has turned it into a number.
    pub fn text(&self, key: &str) -> Option<Cow<'_, str>> {
        match self.entries().get(key)? {
            Value::String(text) => Some(text.into()),
            other => Some(other.to_string().into()),
        }
    }

    pub fn apply(&mut self, change: &Change) {
        let Self::Keys(entries) = self else { return };
        for (key, value) in &change.metadata {
            match value {
                Some(value) => entries.insert(key.clone(), value.as_str().into()),
                None => entries.remove(key),
            };
        }
    }

    pub(super) fn reserved(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.entries().iter().filter(|(key, _)| keys::is_reserved(key))
    }
}

/// One `bd update`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Change {
    pub status: Option<BeadStatus>,
    pub parent: Option<BeadId>,
    /// `None` removes the key.
    pub metadata: BTreeMap<String, Option<String>>,
}

impl Change {
    #[must_use]
    pub fn status(self, status: BeadStatus) -> Self {
        Self { status: Some(status), ..self }
    }

    #[must_use]
    pub fn parent(self, parent: &BeadId) -> Self {
        Self { parent: Some(parent.clone()), ..self }
    }

    #[must_use]
    pub fn set(self, key: &str, value: impl ToString) -> Self {
        self.put(key, Some(value.to_string()))
    }

    /// `None` leaves the key as it is.
    #[must_use]
    pub fn set_if(self, key: &str, value: Option<impl ToString>) -> Self {
        match value {
            Some(value) => self.set(key, value),
            None => self,
        }
    }

    #[must_use]
    pub fn unset(self, key: &str) -> Self {
        self.put(key, None)
    }

    #[must_use]
    pub fn put(mut self, key: &str, value: Option<String>) -> Self {
        self.metadata.insert(key.to_owned(), value);
        self
    }

    /// The part of this change that `bead` still lacks, if any.
    pub fn missing_from(mut self, bead: &Bead) -> Option<Self> {
        self.status.take_if(|status| *status == bead.status);
        self.parent.take_if(|parent| bead.parent_id() == Some(parent));
        self.metadata.retain(|key, value| bead.metadata.text(key).as_deref() != value.as_deref());
        (self != Self::default()).then_some(self)
    }
}

/// One `bd create`, of an open epic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewCampaign {
    pub title: String,
    pub description: String,
    /// Only the epic that `setup` makes has none.
    pub parent: Option<BeadId>,
    pub metadata: Metadata,
}

impl NewCampaign {
    /// The bead to expect, once the tracker has named it.
    pub fn as_bead(&self, id: BeadId) -> Bead {
        Bead {
            id,
            title: self.title.clone(),
            description: self.description.clone(),
            kind: EPIC.to_owned(),
            status: BeadStatus::Open,
            priority: DEFAULT_PRIORITY,
            created_at: String::new(),
            parent: self.parent.clone().map(Relative::open),
            children: Vec::new(),
            blockers: Vec::new(),
            depends_on: Vec::new(),
            remote: None,
            metadata: self.metadata.clone(),
        }
    }
}
