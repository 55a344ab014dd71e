//! Lets the read-back of one operation serve as the first read of the next.
//!
//! Our writers announce each write first, so a bead read under the campaign's lock stays current until
//! another process announces one. A read-back always goes to the tracker.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::io::changes::Changes;
use crate::io::lock::Lock;
use crate::io::tracker::{Beads, Tracker};
use crate::model::brief::BriefPath;
use crate::model::campaign::{Bead, Change, NewCampaign};
use crate::model::id::BeadId;
use crate::model::problem::Problem;

/// Changes made with `bd` directly are not announced, so a cached bead expires.
const MAX_AGE: Duration = Duration::from_secs(10);

/// One campaign's bead, as it was last read.
#[derive(Clone)]
pub struct BeadCache(Arc<Mutex<State>>);

struct State {
    id: BeadId,
    changes: Changes,
    last_read: Option<(Bead, Instant)>,
    may_answer: bool,
}

impl BeadCache {
    pub fn new(id: BeadId, changes: Changes) -> Self {
        Self(Arc::new(Mutex::new(State { id, changes, last_read: None, may_answer: false })))
    }

    /// `tracker`, with this cache in front of it.
    pub fn before(&self, tracker: Box<dyn Tracker>) -> Box<dyn Tracker> {
        Box::new(CachingTracker { tracker, cache: self.clone() })
    }

    /// Lets the next read, and only that one, come from the cache. Later reads follow a write or a slow gate.
    pub fn allow_one_answer(&self) {
        self.state().may_answer = true;
    }

    /// Whether the last read still found `bead`.
    pub fn agrees_with(&self, bead: &Bead) -> bool {
        self.state().last_read.as_ref().is_some_and(|(last, _)| last.agrees_with(bead))
    }

    pub fn forget(&self) {
        self.state().last_read = None;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct CachingTracker {
    tracker: Box<dyn Tracker>,
    cache: BeadCache,
}

impl Tracker for CachingTracker {
    fn show(&self, ids: &[&BeadId]) -> Beads {
        let mut state = self.cache.state();
        let State { id, changes, last_read, may_answer } = &mut *state;
        if ids != [&*id] {
            return self.tracker.show(ids);
        }
        let is_current = std::mem::take(may_answer) & !changes.take().contains(id);
        match last_read {
            Some((bead, time)) if is_current && time.elapsed() < MAX_AGE => Ok(vec![bead.clone()]),
            _ => {
                *last_read = None;
                let beads = self.tracker.show(ids)?;
                *last_read =
                    beads.iter().find(|bead| bead.id == *id).map(|bead| (bead.clone(), Instant::now()));
                Ok(beads)
            }
        }
    }

    fn linked(&self, brief: &BriefPath) -> Beads {
        self.tracker.linked(brief)
    }

    fn every_campaign(&self) -> Beads {
        self.tracker.every_campaign()
    }

    fn linked_campaigns(&self) -> Beads {
        self.tracker.linked_campaigns()
    }

    fn unclosed(&self) -> Beads {
        self.tracker.unclosed()
    }

    fn create(&self, lock: &Lock, campaign: &NewCampaign) -> Result<BeadId, Problem> {
        self.cache.forget();
        self.tracker.create(lock, campaign)
    }

    fn update(&self, lock: &Lock, bead: &Bead, change: &Change) -> Result<(), Problem> {
        self.cache.forget();
        self.tracker.update(lock, bead, change)
    }

    fn add_blocker(&self, lock: &Lock, id: &BeadId, blocker: &BeadId) -> Result<(), Problem> {
        self.cache.forget();
        self.tracker.add_blocker(lock, id, blocker)
    }

    fn close(&self, lock: &Lock, ids: &[&BeadId]) -> Result<(), Problem> {
        self.cache.forget();
        self.tracker.close(lock, ids)
    }
}
