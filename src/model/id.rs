//! The ids of beads and commits.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Safe as a command-line value, as a folder's name, and in a branch's name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct BeadId(String);

impl BeadId {
    /// Stands for the epic that the user is to choose.
    pub fn any_epic() -> Self {
        Self("EPIC".to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether `bd` may take `fragment` for this id.
    pub fn answers_to(&self, fragment: &Self) -> bool {
        let end = fragment.0.rsplit('-').next().unwrap_or_default();
        self.0.to_lowercase().contains(&end.to_lowercase())
    }
}

impl FromStr for BeadId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let id = text.trim();
        let plain = id.chars().all(|c| c.is_alphanumeric() || "-_.+".contains(c));
        if plain && id.len() <= 255 && !id.starts_with('-') && !id.split('.').any(str::is_empty) {
            Ok(Self(id.to_owned()))
        } else {
            Err("expected a bead id such as app-7.1")
        }
    }
}

impl fmt::Display for BeadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A full commit id, which git cannot mistake for an option or a name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Commit(String);

impl Commit {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        &self.0[..10]
    }
}

impl TryFrom<String> for Commit {
    type Error = &'static str;

    fn try_from(id: String) -> Result<Self, Self::Error> {
        let valid = matches!(id.len(), 40 | 64) && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        valid.then_some(Self(id)).ok_or("expected a full commit id")
    }
}

impl FromStr for Commit {
    type Err = &'static str;

    fn from_str(id: &str) -> Result<Self, Self::Err> {
        id.to_owned().try_into()
    }
}
