//! Telling this clone's attempts from those of another clone that shares the tracker.

use std::fs;
use std::io::{ErrorKind, Write};

use super::repo::Repo;
use super::runs::RunFolder;
use crate::model::attempt::Workplace;
use crate::model::campaign::shared::State;
use crate::model::campaign::{Campaign, Event};
use crate::model::problem::Problem;
use crate::rules::facts::OtherClone;

const ID_FILE: &str = "clone";

impl Repo {
    /// Whether a `run` in this clone has the claim in `state`, in time or not.
    pub fn has_claim(&self, state: Option<&State>) -> bool {
        state.and_then(|state| state.claim.as_ref()).is_some_and(|claim| is_this_clone(self, &claim.place))
    }

    /// Whether this clone last knew the claim as its own, and another has taken it since.
    pub fn was_taken_over(&self, campaign: &Campaign) -> bool {
        !campaign.bead.is_closed()
            && campaign.shared().is_some_and(|state| {
                !self.has_claim(Some(state)) && self.has_claim(self.documents(campaign).own_state().as_ref())
            })
    }

    /// Gives the clone its id, if it has none yet.
    pub fn workplace(&self) -> Result<Workplace, Problem> {
        let path = self.state_folder().join(ID_FILE);
        let create = || {
            let mut draft = tempfile::NamedTempFile::new_in(self.state_folder())?;
            draft.write_all(&uuid::Uuid::new_v4().simple().to_string().as_bytes()[..12])?;
            match draft.persist_noclobber(&path) {
                Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(lost.error),
                _ => fs::read_to_string(&path),
            }
        };
        let clone = fs::read_to_string(&path)
            .or_else(|_| create())
            .map_err(|error| Problem::io("write", &path, &error))?;
        Ok(Workplace { clone, host: rustix::system::uname().nodename().to_string_lossy().into_owned() })
    }
}

fn is_this_clone(repo: &Repo, place: &Workplace) -> bool {
    fs::read_to_string(repo.state_folder().join(ID_FILE)).is_ok_and(|id| id == place.clone)
}

/// The other clone that has a claim on the campaign or, failing that, made its last attempt.
pub(super) fn other_clone(repo: &Repo, campaign: &Campaign) -> Option<OtherClone> {
    let claim = campaign.shared().and_then(|state| state.claim.as_ref());
    if let Some(claim) = claim.filter(|it| it.holds_at(repo.now()) && !is_this_clone(repo, &it.place)) {
        return Some(OtherClone {
            host: Some(claim.place.host.clone()),
            is_at_work: true,
            is_released: false,
        });
    }
    let attempt = campaign.trail.attempts().pop()?;
    let is_ours = match &attempt.start.place {
        Some(place) => is_this_clone(repo, place),
        None => RunFolder::of(repo, campaign.id()).exists(),
    };
    (!is_ours).then(|| OtherClone {
        host: attempt.start.place.as_ref().map(|place| place.host.clone()),
        is_at_work: attempt.end.is_none(),
        is_released: campaign.shared().is_some()
            || campaign
                .trail
                .after(attempt.number)
                .any(|record| matches!(record.event, Event::Resume { text: None })),
    })
}
