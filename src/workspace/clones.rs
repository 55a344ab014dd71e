//! Telling this clone's attempts from those of another clone that shares the tracker.

use super::repo::Repo;
use super::runs::RunFolder;
use crate::model::attempt::Workplace;
use crate::model::campaign::Campaign;
use crate::model::campaign::Event;
use crate::model::problem::Problem;
use crate::rules::facts::OtherClone;
use std::fs;
use std::io::ErrorKind;
use std::io::Write;

const ID_FILE: &str = "clone";

impl Repo {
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

/// The other clone that made the campaign's last attempt, if one did.
pub(super) fn other_clone(repo: &Repo, campaign: &Campaign) -> Option<OtherClone> {
    let attempt = campaign.trail.attempts().pop()?;
    let is_ours = match &attempt.start.place {
        Some(place) => {
            fs::read_to_string(repo.state_folder().join(ID_FILE)).is_ok_and(|id| id == place.clone)
        }
        None => RunFolder::of(repo, campaign.id()).exists(),
    };
    (!is_ours).then(|| OtherClone {
        host: attempt.start.place.as_ref().map(|place| place.host.clone()),
        is_at_work: attempt.end.is_none(),
        is_released: campaign
            .trail
            .after(attempt.number)
            .any(|record| matches!(record.event, Event::Resume { text: None })),
    })
}
