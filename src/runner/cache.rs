//! Lets the read-back of one operation serve as the first read of the next.
//!
//! A bead is remembered only while the campaign's lock has been held without a break, so none of our
//! writers can have changed it. A write forgets it, so a read-back always goes to the tracker.

use std::sync::{Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use crate::io::lease::Lease;
use crate::io::lock::Lock;
use crate::io::tracker::{Beads, Tracker};
use crate::model::brief::BriefPath;
use crate::model::campaign::{Bead, Change, NewCampaign};
use crate::model::id::BeadId;
use crate::model::problem::Problem;

/// `bd` itself takes no lock of ours, so after a long wait for git or another writer we read again.
const MAX_AGE: Duration = Duration::from_secs(3);

pub struct CachingTracker {
    tracker: Box<dyn Tracker>,
    id: BeadId,
    lease: Lease,
    last_read: Mutex<Option<Reading>>,
}

struct Reading {
    beads: Vec<Bead>,
    time: Instant,
    /// The lock that it was made under.
    lock: Weak<Lock>,
}

impl Reading {
    fn is_current(&self) -> bool {
        self.lock.strong_count() > 0 && self.time.elapsed() < MAX_AGE
    }
}

impl CachingTracker {
    /// `lease` keeps the lock of the campaign `id`.
    pub fn new(tracker: Box<dyn Tracker>, id: BeadId, lease: Lease) -> Self {
        Self { tracker, id, lease, last_read: Mutex::default() }
    }

    fn last_read(&self) -> MutexGuard<'_, Option<Reading>> {
        self.last_read.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn for_writing(&self) -> &dyn Tracker {
        *self.last_read() = None;
        &*self.tracker
    }
}

impl Tracker for CachingTracker {
    fn show(&self, ids: &[&BeadId]) -> Beads {
        if ids != [&self.id] {
            return self.tracker.show(ids);
        }
        match &mut *self.last_read() {
            Some(last) if last.is_current() => Ok(last.beads.clone()),
            last => {
                let beads = self.tracker.show(ids)?;
                // `handoff` and `init` do not take the campaign's lock.
                let is_guarded = beads.iter().any(Bead::is_initialized);
                *last = is_guarded.then(|| Reading {
                    beads: beads.clone(),
                    time: Instant::now(),
                    lock: self.lease.kept(),
                });
                Ok(beads)
            }
        }
    }

    fn remembers(&self, id: &BeadId) -> bool {
        *id == self.id && self.last_read().as_ref().is_some_and(Reading::is_current)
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
        self.for_writing().create(lock, campaign)
    }

    fn update(&self, lock: &Lock, bead: &Bead, change: &Change) -> Result<(), Problem> {
        self.for_writing().update(lock, bead, change)
    }

    fn add_blocker(&self, lock: &Lock, id: &BeadId, blocker: &BeadId) -> Result<(), Problem> {
        self.for_writing().add_blocker(lock, id, blocker)
    }

    fn close(&self, lock: &Lock, ids: &[&BeadId]) -> Result<(), Problem> {
        self.for_writing().close(lock, ids)
    }
}
