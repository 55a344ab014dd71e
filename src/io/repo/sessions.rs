//! The notes on sessions that began with an empty context: one empty file for each.

use std::fs;
use std::time::{Duration, SystemTime};

use camino::Utf8PathBuf;

use super::{Repo, files};
use crate::model::digest::Digest;
use crate::model::problem::Problem;
use crate::model::session::SessionId;

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

impl Repo {
    pub fn began_empty(&self, session: &SessionId) -> bool {
        self.note_on(session).is_file()
    }

    pub fn time_of_empty_start(&self, session: &SessionId) -> Option<SystemTime> {
        self.note_on(session).metadata().ok()?.modified().ok()
    }

    /// Also drops the old notes. A file for each session needs no lock.
    pub fn note_empty_start(&self, session: &SessionId) -> Result<(), Problem> {
        let (note, is_old) = (self.note_on(session), |age: Duration| age > KEPT_FOR);
        let folder = files::folder_of(&note);
        for other in fs::read_dir(folder).into_iter().flatten().flatten() {
            if other
                .metadata()
                .and_then(|it| it.modified())
                .is_ok_and(|time| time.elapsed().is_ok_and(is_old))
            {
                fs::remove_file(other.path()).ok();
            }
        }
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(&note, ""))
            .map_err(|error| Problem::io("write", &note, &error))
    }

    /// Named by a digest, since an id may hold anything.
    fn note_on(&self, session: &SessionId) -> Utf8PathBuf {
        let digest = Digest::of(&session.to_string().to_lowercase());
        self.state_folder().join("sessions").join(digest.file_name())
    }
}
