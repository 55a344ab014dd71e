//! The output of `bd export`: one JSON object to a line, read as a stream.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io::{BufRead, Read};

use serde::Deserialize;

use super::Beads;
use super::listing::Listing;
use super::output::RawBead;
use crate::model::problem::{Code, Next, Problem};
use crate::text::{Place, is_utf16, shorten};

const MAX_LINE_BYTES: u64 = 32 << 20;

/// The same beads that [`super::Tracker::every_campaign`] gives. `file` names the input in problems.
pub fn campaigns(file: &str, mut input: impl BufRead) -> Beads {
    let (mut listing, mut bytes) = (Listing::default(), Vec::new());
    // A union merge repeats beads. Each has its first line here, and that line's hash.
    let (mut seen, hasher) = (HashMap::new(), RandomState::new());
    for line in 1.. {
        let refuse = |cause: String| invalid(&cause).at(Place { line, ..Place::start_of(file) });
        bytes.clear();
        let read = input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes);
        match read.map_err(|error| Problem::io("read", file, &error))? as u64 {
            0 => break,
            MAX_LINE_BYTES => return Err(refuse(format!("the line is longer than {MAX_LINE_BYTES} bytes"))),
            _ => {}
        }
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
        let Some(row) = parse(json).map_err(refuse)? else { continue };
        let hash = hasher.hash_one(json);
        let (first, first_hash) = *seen.entry(row.id.clone()).or_insert((line, hash));
        if first_hash != hash {
            return Err(refuse(format!("{} differs from line {first}", shorten(&row.id, 100))));
        }
        if first == line {
            listing.add(row);
        }
    }
    Ok(listing.into_campaigns())
}

/// `None` for a blank line, or a record that is no bead.
fn parse(json: &[u8]) -> Result<Option<RawBead>, String> {
    match (json, serde_json::from_slice(json)) {
        ([b'{', ..], Ok(row)) => Ok(Some(row)),
        _ if json.is_empty() || is_another_kind(json) => Ok(None),
        _ if is_utf16(json) => Err("the file is UTF-16".to_owned()),
        ([b'{', ..], Err(error)) => Err(shorten(&error.to_string().replace("line 1 ", ""), 200)),
        _ => Err("this line is not a JSON object".to_owned()),
    }
}

fn invalid(cause: &str) -> Problem {
    let fix = Next::advice("Write the export again with `bd export -o FILE`, and pass that file unchanged");
    let message = format!("expected one bead to a line, as `bd export` prints them: {cause}");
    Problem::new(Code::ExportInvalid, message, fix)
}

/// Exports also hold memories and a header.
fn is_another_kind(json: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Tagged {
        _type: Option<String>,
        _schema: Option<serde::de::IgnoredAny>,
    }
    serde_json::from_slice(json).is_ok_and(|Tagged { _type: kind, _schema: header }| {
        header.is_some() || kind.is_some_and(|kind| kind != "issue")
    })
}
