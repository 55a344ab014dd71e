//! What `deliver` reports.

use serde::Serialize;

use crate::git::Commit;
use crate::model::policy::Mode;
use crate::stages::report::{Advanced, Review};

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum DeliverReport {
    Shipped(Box<Shipped>),
    /// `--finish` again, when the campaign has left the stage.
    Repeated(Advanced),
}

#[derive(Debug, Serialize)]
pub struct Shipped {
    /// `pending` or `delivered`.
    pub delivery: &'static str,
    pub mode: Mode,
    pub branch: String,
    pub commit: Commit,
    pub url: Option<String>,
    pub merge: Option<String>,
    pub target: String,
    pub title: Option<String>,
    pub summary: Option<String>,
    pub review: Option<Box<Review>>,
}

impl Shipped {
    pub fn is_pending(&self) -> bool {
        self.delivery == "pending"
    }
}
