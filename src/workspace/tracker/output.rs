//! Parses `bd`'s output from 0.59 on. It goes by the JSON's shape, never by the version.

use std::collections::BTreeMap;
use std::io::{BufReader, Read};

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error as _, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Error, Result, Value};

use super::listing::Listing;
use crate::model::campaign::{Bead, BeadStatus, DEFAULT_PRIORITY, Metadata, Relative};
use crate::model::id::BeadId;

/// The beads that `list` or `update` printed.
pub fn beads(stdout: impl Read) -> Result<Vec<Bead>> {
    let mut beads = Vec::new();
    each_row(stdout, |row| beads.extend(row.into_bead()))?;
    Ok(beads)
}

/// What `show` printed.
pub fn rows(stdout: &[u8]) -> Result<Vec<RawBead>> {
    let mut rows = Vec::new();
    each_row(stdout, |row| rows.push(row))?;
    Ok(rows)
}

pub fn listing(stdout: impl Read) -> Result<Listing> {
    let mut listing = Listing::default();
    each_row(stdout, |row| listing.add(row))?;
    Ok(listing)
}

/// The `error` that a failed command printed, if it did.
pub fn error(stdout: &[u8]) -> Option<String> {
    payload(stdout).ok()?["error"].as_str().map(str::to_owned)
}

/// The id that `create` printed.
pub fn created(stdout: &[u8]) -> Result<BeadId> {
    let row = RawBead::deserialize(payload(stdout)?)?;
    row.into_bead().map(|bead| bead.id).ok_or_else(|| Error::custom("the new bead has no usable id"))
}

/// One at a time, so that a large listing is never in memory whole.
fn each_row(stdout: impl Read, mut take: impl FnMut(RawBead)) -> Result<()> {
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(stdout));
    Rows(&mut take).deserialize(&mut json)?;
    json.end()
}

/// A list of rows, or an envelope around one.
struct Rows<'a>(&'a mut dyn FnMut(RawBead));

impl<'de> DeserializeSeed<'de> for Rows<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> std::result::Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Rows<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a list of beads")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut rows: A) -> std::result::Result<(), A::Error> {
        while let Some(row) = rows.next_element()? {
            self.0(row);
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut envelope: A) -> std::result::Result<(), A::Error> {
        let mut found = Err(A::Error::missing_field("data"));
        while let Some(key) = envelope.next_key::<String>()? {
            match key.as_str() {
                "data" => found = Ok(envelope.next_value_seed(Rows(self.0))?),
                _ => drop(envelope.next_value::<IgnoredAny>()?),
            }
        }
        found
    }
}

/// The answer, out of its envelope if it has one.
fn payload(stdout: &[u8]) -> Result<Value> {
    let mut answer: Value = serde_json::from_slice(stdout)?;
    Ok(answer.get_mut("data").map(Value::take).unwrap_or(answer))
}

const PARENT_CHILD: &str = "parent-child";
const BLOCKS: &str = "blocks";

#[derive(Deserialize)]
pub struct RawBead {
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

impl RawBead {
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
            remote: None,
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

#[cfg(test)]
mod tests {
    use super::*;

    /// An answer as it is printed through 1.0.2, from 1.0.3, and in the envelope that 2.0 is to impose.
    fn in_every_wrapping(answer: &str) -> [String; 3] {
        let versioned = match answer.strip_prefix('{') {
            Some(fields) => format!(r#"{{"schema_version":1,{fields}"#),
            None => answer.to_owned(),
        };
        [answer.to_owned(), versioned, format!(r#"{{"data":{answer},"schema_version":1}}"#)]
    }

    #[test]
    fn a_shown_bead_is_read_from_every_release() {
        let child = r#""dependents":[{"id":"app-1.1","status":"open","dependency_type":"parent-child"}]"#;
        for (release, fields, only_counts, children) in [
            ("through 1.0.4", child.to_owned(), false, 1),
            ("1.0.5", r#""dependent_count":1"#.to_owned(), true, 0),
            ("1.0.5, when asked", format!(r#""dependent_count":1,{child}"#), false, 1),
            ("1.2.1", format!(r#""revision":1,{child}"#), false, 1),
            ("1.3", format!(r#""revision":"1",{child}"#), false, 1),
        ] {
            for text in in_every_wrapping(&format!(r#"[{{"id":"app-1","status":"open",{fields}}}]"#)) {
                let row = rows(text.as_bytes()).unwrap().remove(0);
                assert_eq!(row.only_counts_dependents(), only_counts, "{release}: {text}");
                assert_eq!(row.into_bead().unwrap().children.len(), children, "{release}: {text}");
            }
        }
    }

    #[test]
    fn a_new_id_and_an_error_are_read_from_every_release() {
        for text in in_every_wrapping(r#"{"id":"app-1","status":"open"}"#) {
            assert_eq!(created(text.as_bytes()).unwrap().as_str(), "app-1", "{text}");
            assert_eq!(error(text.as_bytes()), None, "{text}");
        }
        for text in in_every_wrapping(r#"{"error":"the disk is full"}"#) {
            assert_eq!(error(text.as_bytes()).as_deref(), Some("the disk is full"), "{text}");
            assert!(created(text.as_bytes()).is_err() && beads(text.as_bytes()).is_err(), "{text}");
        }
    }
}
