//! The next move, adapted for a person. An agent's command would fail in their terminal, or would move the
//! campaign without doing the stage's work.

use super::Row;
use crate::harness::Skill;
use crate::model::id::BeadId;
use crate::model::problem::{Action, Next};
use crate::model::request::Request;
use crate::rules::moves;
use crate::rules::phase::Phase;

/// The session's name in a handoff that a person types.
const PERSON: &str = "person";

#[derive(Debug)]
pub enum PersonsMove<'a> {
    /// Start a session on the campaign: with `run`, or by typing `skill`.
    Start {
        campaign: &'a BeadId,
        skill: Skill,
    },
    Make(Next),
}

impl Row {
    pub fn persons_move(&self) -> Option<PersonsMove<'_>> {
        match (&self.campaign, self.state) {
            (Some(id), Phase::Parked) => Some(PersonsMove::Make(moves::resume(id))),
            _ if self.is_being_run && self.decision.is_none() => None,
            _ => self.next.as_ref().map(|next| self.as_a_person(next)),
        }
    }

    /// `next` is this row's own, or the fix of one of its blockers.
    pub fn as_a_person(&self, next: &Next) -> PersonsMove<'_> {
        let mut next = next.clone();
        if let Action::Run(request) | Action::AdviceThenRun(_, request) = &mut next.action {
            match (&mut **request, &self.campaign) {
                (Request::Handoff(handoff), _) => handoff.session = Some(PERSON.to_owned()),
                (request, Some(campaign)) if is_for_a_session(request) => {
                    let is_new = matches!(request, Request::Init { .. });
                    let skill = if is_new { Skill::CREATE_PRP } else { Skill::RESUME_CAMPAIGN };
                    return PersonsMove::Start { campaign, skill };
                }
                _ => {}
            }
        }
        PersonsMove::Make(next)
    }
}

/// Whether an agent's session makes this request, or `run` on its behalf.
pub fn is_for_a_session(request: &Request) -> bool {
    match request {
        Request::Init { .. }
        | Request::EntryContext { .. }
        | Request::Context { .. }
        | Request::Advance(_) => true,
        Request::Deliver(deliver) => !deliver.allow_publish,
        _ => false,
    }
}
