//! What a shared campaign's ref holds beside its documents. This is a stored format.
//!
//! A push is a compare-and-swap and a write to `bd` is not, so the ref decides, and the bead follows it.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Bead, Campaign, Change, Evidence, keys};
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
    /// What `bead` lacks of this state. If it has our latest note of its status, any other status is a person's own.
    pub fn missing_from(&self, bead: &Bead) -> Option<Change> {
        if bead.revision()? > self.revision {
            return None;
        }
        let strays = bead.metadata.reserved().map(|(key, _)| (key.clone(), None));
        let keys = self.keys.iter().filter(|(key, _)| keys::is_reserved(key));
        let metadata = strays.chain(keys.map(|(key, value)| (key.clone(), Some(value.clone())))).collect();
        let missing = Change { metadata, ..Change::default() }.missing_from(bead)?;
        let noted = missing.metadata.get(keys::STATUS).and_then(|note| note.as_ref()?.split(' ').next());
        Some(Change { status: noted.and_then(|it| serde_json::from_value(it.into()).ok()), ..missing })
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
                let missing = state.missing_from(self).inspect(|missing| self.apply(missing));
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
    /// The letter keeps `bd` from storing it as a number. A status goes with a note, which shows if it came late.
    #[must_use]
    pub fn revision(self, revision: u64) -> Self {
        let note = self.status.as_ref().map(|status| format!("{status} r{revision}"));
        self.set(keys::REVISION, format!("r{revision}")).set_if(keys::STATUS, note)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::campaign::{BeadStatus, Metadata, NewCampaign};

    /// A bead after these writes, of which the first two set its status.
    fn bead(writes: &[u64], by_hand: Option<BeadStatus>) -> Bead {
        let new = NewCampaign {
            title: String::new(),
            description: String::new(),
            parent: None,
            metadata: Metadata::default(),
        };
        let mut bead = new.as_bead("app-1".parse().unwrap());
        for &revision in writes {
            let status = [BeadStatus::Deferred, BeadStatus::Open].get(revision as usize - 1).cloned();
            bead.apply(&Change { status, ..Change::default() }.set(keys::STAGE, revision).revision(revision));
        }
        bead.apply(&Change { status: by_hand, ..Change::default() });
        bead
    }

    #[test]
    fn the_ref_corrects_all_but_a_persons_status_and_a_bead_that_is_ahead() {
        let mut state = State::default();
        state.record(&bead(&[1, 2, 3], None), None);
        for (case, writes, by_hand, is_ahead, is_behind) in [
            ("in step", &[1, 2, 3][..], None, false, false),
            ("a crash before the bead's write", &[1, 2], None, true, false),
            ("a pause that was written late", &[2, 3, 1], None, true, false),
            ("a write that followed a late pause", &[2, 1, 3], None, true, false),
            ("`bd defer`", &[1, 2, 3], Some(BeadStatus::Deferred), false, false),
            ("`bd defer` after a crash", &[1, 2], Some(BeadStatus::Deferred), true, false),
            ("a rewound ref", &[1, 2, 3, 4], None, false, true),
        ] {
            let mut found = bead(writes, by_hand.clone());
            found.follow(Some(state.clone()), || None);
            let remote = found.remote.take().unwrap();
            assert_eq!(found, bead(if is_behind { writes } else { &[1, 2, 3] }, by_hand), "{case}");
            assert_eq!((remote.is_ahead, remote.is_behind), (is_ahead, is_behind), "{case}");
        }
    }
}
