//! The output of `bd export`: one JSON object to a line, read as a stream.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io::{BufRead, Read};

use serde::Deserialize;

use super::Beads;
use super::row::{CampaignCollector, Row};
use crate::model::problem::{Code, Next, Place, Problem};
use crate::text::{is_utf16, shorten};

const MAX_LINE_BYTES: u64 = 32 << 20;

/// The same beads that [`super::Tracker::every_campaign`] gives. `file` names the input in problems.
pub fn campaigns(file: &str, mut input: impl BufRead) -> Beads {
    let mut collector = CampaignCollector::default();
    // A union merge repeats beads. Each has its first line here, and that line's hash.
    let (mut seen, hasher) = (HashMap::new(), RandomState::new());
    let mut bytes = Vec::new();
    for line in 1.. {
        bytes.clear();
        let read = input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes);
        if read.map_err(|error| Problem::io("read", file, &error))? == 0 {
            break;
        }
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
        let cause = match (json, serde_json::from_slice::<Row>(json)) {
            _ if bytes.len() as u64 == MAX_LINE_BYTES => {
                format!("the line is longer than {MAX_LINE_BYTES} bytes")
            }
            ([b'{', ..], Ok(row)) => {
                let hash = hasher.hash_one(json);
                match *seen.entry(row.id.clone()).or_insert((line, hash)) {
                    (first, other) if other != hash => {
                        format!("{} differs from line {first}", shorten(&row.id, 100))
                    }
                    (first, _) => {
                        if first == line {
                            collector.add(row);
                        }
                        continue;
                    }
                }
            }
            _ if json.is_empty() || is_another_kind(json) => continue,
            _ if is_utf16(json) => "the file is UTF-16".to_owned(),
            ([b'{', ..], Err(error)) => shorten(&error.to_string().replace("line 1 ", ""), 200),
            _ => "this line is not a JSON object".to_owned(),
        };
        let fix =
            Next::advice("Write the export again with `bd export -o FILE`, and pass that file unchanged");
        let message = format!("expected one bead to a line, as `bd export` prints them: {cause}");
        return Err(
            Problem::new(Code::ExportInvalid, message, fix).at(Place { line, ..Place::start_of(file) })
        );
    }
    Ok(collector.campaigns())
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
