//! Something that a person should see before the work lands. This is a stored format.

use serde::{Deserialize, Serialize};

use crate::model::digest::Digest;
use crate::text::{json, one_line, shorten};

/// A bead has little room.
const MAX_MESSAGE_BYTES: usize = 400;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Concern {
    pub kind: ConcernKind,
    pub message: String,
    /// Of all that it is about, so that an approval ends when that changes.
    pub digest: Digest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ConcernKind {
    BaseTestsFail,
    TestGone,
    TestsCannotFail,
    ChecksChanged,
    OddFile,
    HighFinding,
    ReviewerEdited,
    ConflictUnreviewed,
    TaskUnticked,
}

impl Concern {
    pub fn new(kind: ConcernKind, message: &str, about: &impl Serialize) -> Self {
        Self {
            kind,
            message: shorten(&one_line(message), MAX_MESSAGE_BYTES),
            digest: Digest::of(&json(&(kind, about))),
        }
    }

    /// One to a line, as a Markdown list.
    pub fn list<'a>(concerns: impl IntoIterator<Item = &'a Self>) -> String {
        concerns.into_iter().map(|concern| format!("- {}\n", concern.message)).collect()
    }
}
