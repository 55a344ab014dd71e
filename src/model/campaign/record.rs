//! One audit record. This is a stored format: fields may be added, and never change meaning.

use serde::{Deserialize, Serialize};

use crate::model::digest::Digest;
use crate::model::policy::Mode;
use crate::model::session::SessionId;

pub const FORMAT: u32 = 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Operation {
    Init,
    Advance,
    /// A verdict sent the work back, which uses up a round.
    Rework,
    /// `advance --rework` went back for fresh evidence.
    Retest,
    Approve,
    ExtraRound,
    Deliver,
    Withdraw,
    Relink,
    Reparent,
    Reopen,
    Reapprove,
    Resync,
    Repin,
    /// Holds the number of a record that was found missing or damaged.
    #[default]
    Lost,
}

impl Operation {
    pub fn enters_a_stage(self) -> bool {
        matches!(self, Self::Init | Self::Advance | Self::Rework | Self::Retest)
    }
}

/// Each record repeats the state that it left behind, so the last one says what must hold now.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    pub v: u32,
    pub operation: Operation,
    pub from: Option<String>,
    pub to: String,
    pub session: Option<SessionId>,
    pub actor: String,
    pub time: String,
    pub brief: String,
    pub digests: Digests,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The stage that an approval is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<String>,
    /// The new parent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<Base>,
    /// The code at the time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<Commit>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<Evidence>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delivery: Option<Delivery>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digests {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub brief: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub walk: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub artifact: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Digest>,
}

/// Who made a move, and when.
#[derive(Clone, Debug, Default)]
pub struct Stamp {
    pub session: Option<SessionId>,
    pub actor: String,
    pub time: String,
}

/// A full commit id, which git cannot mistake for an option or a name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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

/// Where a campaign's branch started.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Base {
    pub branch: String,
    pub commit: Commit,
}

/// A verifier's passing run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    pub verifier: String,
    pub command: Digest,
    pub duration_ms: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delivery {
    pub mode: Mode,
    /// Waiting for a person to allow publishing.
    pub pending: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<Request>,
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
pub struct Request {
    pub title: String,
    pub summary: String,
}
