//! What a shared campaign's ref holds beside its documents. This is a stored format.
//!
//! A push is a compare-and-swap and a write to `bd` is not, so the ref decides, and the bead follows it.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Bead, BeadStatus, Campaign, Change, Evidence, keys};
use crate::git::Commit;
use crate::model::attempt::Workplace;
use crate::model::digest::Digest;
use crate::model::problem::{Next, Problem, Who};

/// The name of the file that holds the [`State`].
pub const STATE_FILE: &str = "state.json";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    /// Counts the writes to the bead, which holds the number of the last that reached it.
    pub revision: u64,
    /// All of our keys on the bead.
    pub keys: BTreeMap<String, String>,
    /// The last status that we gave the bead, and the revision that did.
    pub status: Option<(u64, BeadStatus)>,
    pub claim: Option<Claim>,
    /// The present version of each file that stages write.
    pub files: BTreeMap<Utf8PathBuf, Digest>,
    /// The last snapshot of the branch.
    pub work: Option<Commit>,
    /// The host that has later work, which was not fit to be shared.
    pub withheld_on: Option<String>,
    /// The commit that was last pushed to the base or the branch.
    pub landing: Option<LandingNote>,
    /// Left by the `run` that last gave up its claim.
    pub halt: Option<HaltNote>,
}

/// A `run` is spending an agent or a verifier on the campaign.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub place: Workplace,
    /// In seconds since 1970. From then on another clone may take over.
    pub until: i64,
}

/// The commit that was made of a branch's `tip`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LandingNote {
    pub tip: Commit,
    pub commit: Commit,
    /// Of its tree, its parents and its message.
    pub contents: Digest,
    /// What the trail has still to record, if the tree was new.
    pub evidence: Vec<Evidence>,
}

/// Why `run` left a campaign to a person. The trail records no refusal, and `status` must still show it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HaltNote {
    /// The trail's next record number at the time. A later record makes the note stale.
    pub next_record: usize,
    pub code: String,
    pub message: String,
    /// As it was printed.
    pub fix: String,
}

impl HaltNote {
    pub fn problem(&self, campaign: &Campaign) -> Option<Problem> {
        let (code, fix) = (self.code.parse().ok()?, Next::advice(&self.fix).by(Who::Person));
        let message = format!("`run {}` could not go on: {}", campaign.id(), self.message);
        (self.next_record == campaign.trail.next_number()).then(|| Problem::new(code, message, fix))
    }
}

/// What the remote had for a bead when that was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remote {
    pub state: State,
    /// The tracker lacks some of it.
    pub is_ahead: bool,
    /// It is missing, or was rewound.
    pub is_behind: bool,
}

impl Claim {
    pub fn holds_at(&self, now: Timestamp) -> bool {
        now.as_second() < self.until
    }
}

impl State {
    /// What `bead` lacks of this state. It has every status that we set up to revision `settled`, so one that
    /// differs from those is a person's own.
    pub fn missing_from(&self, bead: &Bead, settled: u64) -> Option<Change> {
        if bead.revision()? > self.revision {
            return None;
        }
        let strays = bead.metadata.reserved().map(|(key, _)| (key.clone(), None));
        let keys = self.keys.iter().filter(|(key, _)| keys::is_reserved(key));
        let metadata = strays.chain(keys.map(|(key, value)| (key.clone(), Some(value.clone())))).collect();
        let status = self.status.clone().filter(|(since, _)| *since > settled).map(|(_, status)| status);
        Change { status, parent: None, metadata }.missing_from(bead)
    }

    /// Takes the revision and the keys of `bead`, as `change` will leave it.
    pub fn record(&mut self, bead: &Bead, change: Option<&Change>) {
        let mut bead = bead.clone();
        change.inspect(|change| bead.apply(change));
        self.revision = bead.revision().unwrap_or_default();
        let texts = bead
            .metadata
            .reserved()
            .filter_map(|(key, _)| Some((key.clone(), bead.metadata.text(key)?.into())));
        self.keys = texts.collect();
        if let Some(status) = change.and_then(|change| change.status.clone()) {
            self.status = Some((self.revision, status));
        }
    }
}

impl Bead {
    /// `None` if the campaign has never been shared.
    pub fn revision(&self) -> Option<u64> {
        Some(self.metadata.text(keys::REVISION)?.trim_start_matches('r').parse().unwrap_or_default())
    }

    /// Becomes what the tracker should hold, given the ref's state. `own` is what this clone last pushed.
    pub fn follow(&mut self, fetched: Option<State>, own: impl FnOnce() -> Option<State>) {
        let revision = self.revision().unwrap_or_default();
        let remote = match fetched {
            Some(state) if state.revision >= revision => {
                let missing = state.missing_from(self, revision).inspect(|missing| self.apply(missing));
                Remote { state, is_ahead: missing.is_some(), is_behind: false }
            }
            fetched => {
                let latest = own().into_iter().chain(fetched).max_by_key(|state| state.revision);
                Remote { state: latest.unwrap_or_default(), is_ahead: false, is_behind: true }
            }
        };
        self.remote = Some(Box::new(remote));
    }
}

impl Change {
    /// The letter keeps `bd` from storing it as a number.
    #[must_use]
    pub fn revision(self, revision: u64) -> Self {
        self.set(keys::REVISION, format!("r{revision}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::campaign::{Metadata, NewCampaign};

    fn bead(revision: u64, stage: &str, status: BeadStatus) -> Bead {
        let new = NewCampaign {
            title: String::new(),
            description: String::new(),
            parent: None,
            metadata: Metadata::default(),
        };
        let mut bead = new.as_bead("app-1".parse().unwrap());
        bead.apply(&Change::default().revision(revision).set(keys::STAGE, stage).status(status));
        bead
    }

    #[test]
    fn the_ref_corrects_all_but_a_persons_status_and_a_bead_that_is_ahead() {
        use BeadStatus::{Deferred, Open};
        // Revision 2 resumed the campaign, and 3 moved it.
        let mut state = State { status: Some((2, Open)), ..State::default() };
        state.record(&bead(3, "review", Open), None);
        for (case, found, expected, is_ahead, is_behind) in [
            ("in step", (3, "review", Open), (3, "review", Open), false, false),
            ("a crash before the bead's write", (2, "implement", Open), (3, "review", Open), true, false),
            ("a pause that was written late", (1, "review", Deferred), (3, "review", Open), true, false),
            ("a lost key", (3, "implement", Open), (3, "review", Open), true, false),
            ("`bd defer`", (3, "review", Deferred), (3, "review", Deferred), false, false),
            ("`bd defer` after a crash", (2, "implement", Deferred), (3, "review", Deferred), true, false),
            ("a rewound ref", (4, "deliver", Open), (4, "deliver", Open), false, true),
        ] {
            let mut found = bead(found.0, found.1, found.2);
            found.follow(Some(state.clone()), || None);
            let remote = found.remote.take().unwrap();
            assert_eq!(found, bead(expected.0, expected.1, expected.2), "{case}");
            assert_eq!((remote.is_ahead, remote.is_behind), (is_ahead, is_behind), "{case}");
        }
    }
}
