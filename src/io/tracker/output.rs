//! Parses `bd`'s output from 0.59 on. It goes by the JSON's shape, never by the version.

use std::io::{BufReader, Read};

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error as _, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Error, Result};

use super::relatives::CampaignCollector;
use super::row::Row;
use crate::model::campaign::Bead;
use crate::model::id::BeadId;

/// The beads that `list` or `update` printed.
pub fn beads(stdout: impl Read) -> Result<Vec<Bead>> {
    let mut beads = Vec::new();
    each_row(stdout, |row| beads.extend(row.into_bead()))?;
    Ok(beads)
}

/// What `show` printed.
pub(super) fn rows(stdout: &[u8]) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    each_row(stdout, |row| rows.push(row))?;
    Ok(rows)
}

/// The campaigns in a listing, and what it says of their relatives.
pub(super) fn collect(stdout: impl Read) -> Result<CampaignCollector> {
    let mut collector = CampaignCollector::default();
    each_row(stdout, |row| collector.add(row))?;
    Ok(collector)
}

/// The `error` that a failed command printed, if it did.
pub(super) fn error(stdout: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    struct Failure {
        error: String,
    }

    serde_json::from_slice(payload(stdout).ok()?).ok().map(|Failure { error }| error)
}

/// The campaigns in a listing of the whole tracker.
pub fn campaigns(stdout: impl Read) -> Result<Vec<Bead>> {
    collect(stdout).map(CampaignCollector::campaigns)
}

/// The id that `create` printed.
pub fn created(stdout: &[u8]) -> Result<BeadId> {
    let row: Row = serde_json::from_slice(payload(stdout)?)?;
    row.into_bead().map(|bead| bead.id).ok_or_else(|| Error::custom("the new bead has no usable id"))
}

/// One at a time, so that a large listing is never in memory whole.
fn each_row(stdout: impl Read, mut take: impl FnMut(Row)) -> Result<()> {
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(stdout));
    Rows(&mut take).deserialize(&mut json)?;
    json.end()
}

/// A list of rows, or an envelope around one.
struct Rows<'a>(&'a mut dyn FnMut(Row));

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
fn payload(stdout: &[u8]) -> Result<&[u8]> {
    #[derive(Deserialize)]
    struct Envelope<'a> {
        #[serde(borrow)]
        data: Option<&'a RawValue>,
    }

    if !stdout.trim_ascii_start().starts_with(b"{") {
        return Ok(stdout);
    }
    let Envelope { data } = serde_json::from_slice(stdout)?;
    Ok(data.map_or(stdout, |data| data.get().as_bytes()))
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
