//! Lets `run` hold a campaign's lock from one operation into the next, so that the read-back of one
//! can serve as the first read of the other.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use super::lock::Lock;
use crate::model::problem::Problem;

/// The default one keeps nothing, so each operation takes and releases the lock by itself.
#[derive(Clone, Debug, Default)]
pub struct Lease(Option<Arc<Mutex<Option<Arc<Lock>>>>>);

impl Lease {
    /// A lease for the operations on one campaign.
    pub fn keeping() -> Self {
        Self(Some(Arc::default()))
    }

    /// The lock that is kept, or else the one that `acquire` gives.
    pub fn lock(&self, acquire: impl FnOnce() -> Result<Lock, Problem>) -> Result<Arc<Lock>, Problem> {
        let lock = self.kept().upgrade().map_or_else(|| acquire().map(Arc::new), Ok)?;
        self.slot().into_iter().for_each(|mut slot| *slot = Some(Arc::clone(&lock)));
        Ok(lock)
    }

    /// The lock, for as long as it is held without a break.
    pub fn kept(&self) -> Weak<Lock> {
        self.slot().and_then(|slot| slot.as_ref().map(Arc::downgrade)).unwrap_or_default()
    }

    /// Call this before a long wait, and before any program of the user's, which may change the campaign.
    pub fn release(&self) {
        self.slot().into_iter().for_each(|mut slot| *slot = None);
    }

    fn slot(&self) -> Option<MutexGuard<'_, Option<Arc<Lock>>>> {
        Some(self.0.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
