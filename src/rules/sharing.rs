//! How a plan is carried out for a shared campaign: each write goes to the remote first.

use std::sync::Arc;

use jiff::Timestamp;

use super::plan::{Push, Step};
use crate::git::Commit;
use crate::model::attempt::Workplace;
use crate::model::campaign::shared::{Claim, HaltNote, LandingNote, State};
use crate::model::campaign::{Bead, Change};
use crate::model::digest::Digest;
use crate::model::problem::{Code, Next, Problem};

/// What one push adds to a campaign's ref. It also takes along the files that stages write.
#[derive(Clone, Debug, Default)]
pub struct Share {
    pub documents: Vec<(Digest, Arc<String>)>,
    /// What the bead gets next.
    pub change: Option<Change>,
    pub claiming: Option<Claiming>,
    /// Why the claim is given up, if a person must act.
    pub halt: Option<HaltNote>,
    pub work: Option<Work>,
    pub landing: Option<LandingNote>,
    /// Made in the same atomic push.
    pub push: Option<Push>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claiming {
    Take,
    GiveUp,
    /// A person lets any clone take over.
    End,
}

#[derive(Clone, Debug)]
pub enum Work {
    Snapshot(Commit),
    /// It stays on this host.
    Withheld(String),
}

/// A `run`, which writes only while it has the claim. Each of its writes renews that.
#[derive(Clone, Debug)]
pub struct Claimant {
    pub place: Workplace,
    pub seconds: i64,
}

/// `steps`, with a push before each write to the bead. `bead` is absent if one of them creates it.
pub fn steps(bead: Option<&Bead>, steps: Vec<Step>) -> Vec<Step> {
    let (mut shared, mut pending) = (Vec::new(), None::<Share>);
    let mut revision = bead.and_then(Bead::revision).unwrap_or_default();
    match bead.map(|bead| &bead.remote) {
        Some(Some(remote)) if remote.is_ahead => shared.push(Step::Reconcile),
        Some(Some(remote)) if remote.is_behind => pending = Some(Share::default()),
        // The mark goes first, so that a clone without `share` cannot write beside the ref.
        Some(None) if !steps.is_empty() => shared.push(Step::Update(Change::default().revision(0))),
        _ => {}
    }
    for step in steps {
        match step {
            Step::Create(mut campaign) => {
                campaign.metadata.apply(&Change::default().revision(0));
                shared.push(Step::Create(campaign));
            }
            Step::KeepCopy(digest, text) | Step::KeepText(digest, text) => {
                pending.get_or_insert_default().documents.push((digest, text));
            }
            Step::Share(share) => {
                let pending = pending.get_or_insert_default();
                (pending.claiming, pending.halt, pending.work) = (share.claiming, share.halt, share.work);
            }
            Step::NoteLanding(_, ref note) => {
                pending.get_or_insert_default().landing = Some(note.clone());
                shared.push(step);
            }
            Step::Push(push) => {
                shared.push(Step::Share(Box::new(Share {
                    push: Some(push),
                    ..pending.take().unwrap_or_default()
                })));
            }
            Step::Update(change) => {
                revision = revision.saturating_add(1);
                let change = change.revision(revision);
                let share = Share { change: Some(change.clone()), ..pending.take().unwrap_or_default() };
                match shared.iter_mut().find(|step| matches!(step, Step::Share(it) if it.push.is_some())) {
                    // A landing takes its record along, so that no other clone's write can come between them.
                    Some(Step::Share(landing)) => {
                        landing.change = share.change;
                        landing.documents.extend(share.documents);
                    }
                    _ => shared.push(Step::Share(Box::new(share))),
                }
                shared.extend([Step::Update(change), Step::Reconcile]);
            }
            Step::ReadBead if matches!(shared.last(), Some(Step::Reconcile)) => {}
            step => shared.push(step),
        }
    }
    // A commit that lands only in this clone is no news to the others.
    shared.extend(pending.filter(|it| it.landing.is_none()).map(|share| Step::Share(Box::new(share))));
    shared
}

impl Share {
    /// The state that follows `state`, which was just fetched. `bead` is what the write was decided on.
    pub fn after(
        &self,
        mut state: State,
        bead: &Bead,
        claimant: Option<&Claimant>,
        now: Timestamp,
    ) -> Result<State, Problem> {
        let is_ours = |claim: &Claim| claimant.is_some_and(|us| us.place.clone == claim.place.clone);
        let may_write = match &state.claim {
            _ if claimant.is_none() => true,
            claim if self.claiming == Some(Claiming::Take) => {
                claim.as_ref().is_none_or(|claim| is_ours(claim) || !claim.holds_at(now))
            }
            claim => claim.as_ref().is_some_and(is_ours),
        };
        if !may_write || state.revision > bead.revision().unwrap_or_default() {
            return Err(lost_race(&format!("another clone has moved {} meanwhile", bead.id)));
        }
        state.record(bead, self.change.as_ref());
        state.claim = match (self.claiming, claimant) {
            (Some(Claiming::GiveUp), _) => None,
            (Some(Claiming::End), _) => state.claim.map(|claim| Claim { until: 0, ..claim }),
            (_, Some(us)) => {
                Some(Claim { place: us.place.clone(), until: now.as_second().saturating_add(us.seconds) })
            }
            (_, None) => state.claim,
        };
        if self.claiming.is_some() {
            state.halt.clone_from(&self.halt);
        }
        match self.work.clone() {
            Some(Work::Snapshot(commit)) => (state.work, state.withheld_on) = (Some(commit), None),
            Some(Work::Withheld(host)) => state.withheld_on = Some(host),
            None => {}
        }
        state.landing = self.landing.clone().filter(|_| self.push.is_some()).or(state.landing);
        Ok(state)
    }
}

pub fn lost_race(message: &str) -> Problem {
    Problem::new(Code::LostRace, message, Next::REPEAT)
}

pub fn branch_has_moved(remote: &str, branch: &str) -> Problem {
    lost_race(&format!("{branch} has moved on {remote} meanwhile"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::story;

    #[test]
    fn a_run_writes_only_with_the_claim_and_a_clock_decides_only_when_it_may_be_taken() {
        let place = |clone: &str| Workplace { clone: clone.to_owned(), host: "host".to_owned() };
        let (us, now) = (Claimant { place: place("us"), seconds: 60 }, Timestamp::from_second(100).unwrap());
        let bead =
            story::after("init create-prp planner", "resume create-prp", |at| at.campaign.bead.clone());
        for (held, claiming, claimant, expected) in [
            (None, Some(Claiming::Take), Some(&us), Ok(Some(("us", 160)))),
            (Some(("them", 101)), Some(Claiming::Take), Some(&us), Err(Code::LostRace)),
            (Some(("them", 100)), Some(Claiming::Take), Some(&us), Ok(Some(("us", 160)))),
            (Some(("us", 0)), None, Some(&us), Ok(Some(("us", 160)))),
            (Some(("them", 0)), None, Some(&us), Err(Code::LostRace)),
            (None, None, Some(&us), Err(Code::LostRace)),
            (Some(("us", 101)), Some(Claiming::GiveUp), Some(&us), Ok(None)),
            (Some(("them", 101)), Some(Claiming::GiveUp), Some(&us), Err(Code::LostRace)),
            (Some(("them", 101)), None, None, Ok(Some(("them", 101)))),
            (Some(("them", 101)), Some(Claiming::End), None, Ok(Some(("them", 0)))),
        ] {
            let claim = |(clone, until)| Claim { place: place(clone), until };
            let state = State { claim: held.map(claim), ..State::default() };
            let after = Share { claiming, ..Share::default() }.after(state, &bead, claimant, now);
            let found = after.map(|state| state.claim).map_err(|problem| problem.code);
            assert_eq!(found, expected.map(|it| it.map(claim)), "{held:?} {claiming:?}");
        }
    }
}
