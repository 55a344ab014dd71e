//! A bead's id.

use std::str::FromStr;

use serde::Serialize;

/// Safe as a command-line value, as a folder's name, and in a branch's name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, derive_more::Display)]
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
