//! Which concerns a campaign has, and whether a person has approved them. They hold its delivery.

use serde::Serialize;

use super::facts::CampaignFacts;
use super::position::Position;
use crate::model::campaign::{Concern, Event};
use crate::model::digest::Digest;
use crate::model::id::BeadId;
use crate::model::problem::{Code, Problem, Who};
use crate::model::request::{Approve, Request};
use crate::text::{counted, json};

/// What was found when each stage so far was last passed.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Concerns(Vec<Raised>);

#[derive(Clone, Debug, Serialize)]
struct Raised {
    #[serde(flatten)]
    concern: Concern,
    approved: bool,
}

impl Concerns {
    pub fn at(position: &Position<'_>) -> Self {
        let trail = position.trail();
        let is_approved = |concern: &Concern| {
            trail.latest_first().any(
                |record| matches!(&record.event, Event::ApproveConcerns { concerns } if concerns.contains(&concern.digest)),
            )
        };
        let mut raised: Vec<Raised> = Vec::new();
        let passes = position.passed().iter().filter_map(|stage| position.last_pass(stage));
        for concern in passes.flat_map(|pass| &pass.concerns) {
            if raised.iter().all(|other| other.concern != *concern) {
                raised.push(Raised { concern: concern.clone(), approved: is_approved(concern) });
            }
        }
        Self(raised)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn all(&self) -> impl Iterator<Item = &Concern> {
        self.0.iter().map(|it| &it.concern)
    }

    /// Those that no person has approved.
    pub fn open(&self) -> Vec<Concern> {
        self.0.iter().filter(|it| !it.approved).map(|it| it.concern.clone()).collect()
    }

    /// What `approve --digest` is compared with.
    pub fn digest(&self) -> Digest {
        Digest::of(&json(&Vec::from_iter(self.all().map(|it| &it.digest))))
    }

    /// The event that approves them all. `None` if none is open.
    pub fn approval(&self) -> Option<Event> {
        let concerns: Vec<Digest> = self.open().into_iter().map(|it| it.digest).collect();
        (!concerns.is_empty()).then_some(Event::ApproveConcerns { concerns })
    }

    pub fn check_approved(&self, id: &BeadId) -> Option<Problem> {
        let open = self.open();
        if open.is_empty() {
            return None;
        }
        let message = format!(
            "a person must see {} before this lands:\n{}",
            counted(open.len(), "concern"),
            Concern::list(&open)
        );
        let fix = Request::Approve(Approve::awaited(id, &self.digest())).by(Who::Person);
        Some(Problem::new(Code::ConcernsOpen, message.trim_end(), fix))
    }
}

impl CampaignFacts {
    /// A campaign that is done keeps those of its work.
    pub fn concerns(&self) -> Concerns {
        self.last_position().as_ref().map(Concerns::at).unwrap_or_default()
    }
}
