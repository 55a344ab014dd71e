//! Someone's words in an audit record. Some releases of `bd` cannot update a bead past 64 KiB, so
//! a long text is kept in a file, and the record has its digest. A text that may be secret is too.

use serde::{Deserialize, Serialize};

use crate::model::digest::Digest;

const MAX_INLINE_BYTES: usize = 400;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Text {
    Inline(String),
    Kept { digest: Digest },
}

impl Text {
    pub fn new(text: &str) -> Self {
        if text.len() <= MAX_INLINE_BYTES {
            Self::Inline(text.to_owned())
        } else {
            Self::Kept { digest: Digest::of(text) }
        }
    }

    pub fn digest(&self) -> Digest {
        match self {
            Self::Inline(text) => Digest::of(text),
            Self::Kept { digest } => digest.clone(),
        }
    }

    /// The text, or a placeholder if it is not inline.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Inline(text) => text,
            Self::Kept { .. } => "(a text that is kept only in the clone where it was written)",
        }
    }
}
