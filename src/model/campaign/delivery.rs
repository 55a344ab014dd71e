//! A delivery, as its audit record stores it.

use serde::{Deserialize, Serialize};

use super::text::Text;
use crate::model::policy::Mode;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Delivery {
    pub mode: Mode,
    /// Waiting for a person to allow publishing.
    pub pending: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<Description>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

impl Delivery {
    pub fn state(&self) -> &'static str {
        if self.pending { "pending" } else { "delivered" }
    }
}

/// The words of a pull or merge request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    pub title: String,
    pub summary: Text,
}
