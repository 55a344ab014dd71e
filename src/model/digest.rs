//! SHA-256 digests of text. They ignore a byte-order mark and the style of line ends.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::text::BOM;

/// The prefix also keeps `bd` from taking a digest made of digits for a number.
const PREFIX: &str = "sha256:";
const SHORT_DIGITS: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[serde(transparent)]
pub struct Digest(String);

impl Digest {
    pub fn of(text: &str) -> Self {
        Self::ignoring(text, [])
    }

    /// Leaves out a byte-order mark, the style of line ends, and the `ignored` ranges, which ascend.
    pub fn ignoring(text: &str, ignored: impl IntoIterator<Item = Range<usize>>) -> Self {
        let mut hasher = Sha256::new();
        let mut start = text.len() - text.trim_start_matches(BOM).len();
        for gap in ignored.into_iter().chain(std::iter::once(text.len()..text.len())) {
            let mut kept = text.get(start..gap.start).unwrap_or_default();
            while let Some((line, rest)) = kept.split_once('\r') {
                hasher.update(line);
                hasher.update("\n");
                kept = rest.strip_prefix('\n').unwrap_or(rest);
            }
            hasher.update(kept);
            start = gap.end;
        }
        Self(format!("{PREFIX}{}", hex::encode(hasher.finalize())))
    }

    /// The first digits, to show a person.
    pub fn short(&self) -> &str {
        self.0.trim_start_matches(PREFIX).get(..SHORT_DIGITS).unwrap_or(&self.0)
    }

    /// Whether `written` is this digest, whole or short, with or without its prefix.
    pub fn is(&self, written: &str) -> bool {
        let bare = |digest: &str| digest.trim().trim_start_matches(PREFIX).to_ascii_lowercase();
        let written = bare(written);
        written.len() >= SHORT_DIGITS && bare(&self.0).starts_with(&written)
    }

    /// A stored digest may hold anything, so only its letters and digits name a file.
    pub fn file_name(&self) -> String {
        self.0.replace(|c: char| !c.is_ascii_alphanumeric(), "-")
    }
}
