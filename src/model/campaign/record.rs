//! One audit record. This is a stored format: fields may be added, and never change meaning.

use serde::{Deserialize, Serialize};

use super::concern::Concern;
use crate::git::Commit;
use crate::model::attempt::{End, Start, StopCause};
use crate::model::digest::Digest;
use crate::model::policy::Mode;
use crate::model::session::SessionId;

/// Each format only adds operations and fields, so an earlier record reads as it is.
pub const FORMAT: u32 = 3;

/// Each record repeats the state that it left behind, so the last one says what must hold now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub v: u32,
    #[serde(flatten)]
    pub event: Event,
    pub from: Option<String>,
    pub to: String,
    pub session: Option<SessionId>,
    pub actor: String,
    pub time: String,
    pub brief: String,
    pub digests: Digests,
}

/// What happened. Variants with no fields still have braces, so that an unknown field is noticed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(tag = "operation", rename_all = "kebab-case", deny_unknown_fields)]
#[strum(serialize_all = "kebab-case")]
pub enum Event {
    Init {},
    Advance(Departure),
    /// A verdict sent the work back, which uses up a round.
    #[serde(rename = "rework")]
    #[strum(serialize = "rework")]
    ChangesRequested(Departure),
    /// `advance --rework` went back for fresh evidence.
    Retest(Departure),
    Deliver {
        /// What shipped.
        commit: Commit,
        /// The branch's tip, where what shipped was made of that.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tip: Option<Commit>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        evidence: Vec<Evidence>,
        delivery: Delivery,
    },
    Ask {
        text: Text,
    },

    Approve {
        stage: String,
    },
    ApproveConcerns {
        concerns: Vec<Digest>,
    },
    ExtraRound {
        stage: String,
    },
    AsIs(AsIs),
    Reject {
        text: Text,
        /// The code that was rejected.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        commit: Option<Commit>,
        /// A commit of the base that the branch must merge.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        merge: Option<Commit>,
    },
    Answer {
        text: Text,
    },
    Pause {},
    Resume {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        text: Option<Text>,
    },
    Withdraw {
        reason: Text,
    },

    /// `run` is about to start an agent.
    Attempt(Start),
    /// The last attempt has ended.
    AttemptEnd(End),
    /// `run` starts no more agents until a person has acted.
    Stop {
        cause: StopCause,
        text: Text,
    },

    Relink {},
    Reparent {
        parent: String,
    },
    Reopen {},
    Reapprove {
        reason: String,
    },
    Resync {
        reason: String,
    },
    Repin {},
    /// A placeholder for a missing or damaged record. `reason` is what was left of its text.
    Lost {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
}

impl Event {
    pub fn name(&self) -> &'static str {
        self.into()
    }

    pub fn enters_a_stage(&self) -> bool {
        matches!(self, Self::Init {} | Self::Advance(_)) || self.goes_back()
    }

    /// To an earlier stage, or to a new visit of the same one.
    pub fn goes_back(&self) -> bool {
        matches!(self, Self::ChangesRequested(_) | Self::Retest(_) | Self::Reject { .. })
    }

    /// Whether this event resets `run`'s count of attempts and lifts a stop.
    pub fn resets_limits(&self) -> bool {
        matches!(self, Self::Resume { .. } | Self::Reject { .. } | Self::Answer { .. } | Self::AsIs(_))
    }

    /// How the stage was left, if this is one of the three moves that `advance` makes.
    pub fn departure(&self) -> Option<&Departure> {
        match self {
            Self::Advance(departure) | Self::ChangesRequested(departure) | Self::Retest(departure) => {
                Some(departure)
            }
            _ => None,
        }
    }

    /// The commit that the event is about.
    pub fn commit(&self) -> Option<&Commit> {
        match self {
            Self::Deliver { commit, .. } => Some(commit),
            Self::Reject { commit, .. } => commit.as_ref(),
            other => other.departure()?.commit.as_ref(),
        }
    }

    /// The commit of the base that the event sends the branch back to merge.
    pub fn merge(&self) -> Option<&Commit> {
        match self {
            Self::Reject { merge, .. } => merge.as_ref(),
            other => other.departure()?.merge.as_ref(),
        }
    }

    /// The verifiers that passed [`Self::commit`].
    pub fn evidence(&self) -> &[Evidence] {
        match self {
            Self::Deliver { evidence, .. } => evidence,
            other => other.departure().map_or(&[], |departure| &departure.evidence),
        }
    }

    /// The event's text, which may be kept outside the trail.
    pub fn text_mut(&mut self) -> Option<&mut Text> {
        match self {
            Self::Ask { text }
            | Self::Reject { text, .. }
            | Self::Answer { text }
            | Self::Stop { text, .. } => Some(text),
            Self::Withdraw { reason } => Some(reason),
            Self::Resume { text } => text.as_mut(),
            Self::Deliver { delivery, .. } => delivery.description.as_mut().map(|it| &mut it.summary),
            _ => None,
        }
    }
}

/// A person takes the work as it is, whatever tasks are left or findings are open.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AsIs {
    /// Absent before there is code, as in the review of a plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<Commit>,
    /// The stage whose reviewer is overruled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overruled: Option<String>,
}

/// How a stage was left.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Departure {
    /// Where the campaign's branch starts, on the move that makes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<Base>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<Commit>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<Evidence>,
    /// A commit of the base that the branch must merge before it moves forward again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merge: Option<Commit>,
    /// A commit of the base that the branch has merged since the last record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub took_in: Option<Commit>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub concerns: Vec<Concern>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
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

/// Where a campaign's branch started.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Base {
    pub branch: String,
    pub commit: Commit,
}

/// A verifier's passing run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Evidence {
    pub verifier: String,
    pub command: Digest,
    pub duration_ms: u64,
    /// It, or `prepare`, passed only the second time.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub retried: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Delivery {
    pub mode: Mode,
    /// Waiting for a person to allow publishing.
    pub pending: bool,
    #[serde(rename = "request", default, skip_serializing_if = "Option::is_none")]
    pub description: Option<Description>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

impl Delivery {
    pub fn state(&self) -> &'static str {
        if self.pending { "pending" } else { "delivered" }
    }
}

/// The words of the commit that lands, and of its pull or merge request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    pub title: String,
    pub summary: Text,
}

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
