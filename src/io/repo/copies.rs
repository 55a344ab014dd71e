//! What is kept under git's common directory, out of reach of `git clean`. The trail stays the only
//! authority: a copy counts only if it has the digest that a record names.

use std::fs;
use std::io::{self, ErrorKind};

use camino::Utf8PathBuf;

use super::{Repo, files};
use crate::model::campaign::Text;
use crate::model::digest::Digest;
use crate::model::session::SessionId;
use crate::text::json;

impl Repo {
    pub fn copy_path(&self, digest: &Digest) -> Utf8PathBuf {
        self.state_folder().join("copies").join(digest.file_name())
    }

    pub fn has_copy(&self, digest: &Digest) -> bool {
        self.copy_path(digest).is_file()
    }

    pub fn copy(&self, digest: &Digest) -> Option<String> {
        fs::read_to_string(self.copy_path(digest)).ok()
    }

    /// Ignores a sandbox's refusal, since the original is still in the checkout.
    pub fn keep_copy(&self, digest: &Digest, text: &str) -> io::Result<()> {
        match files::replace_unsynced(&self.copy_path(digest), text, None) {
            Err(error)
                if matches!(error.kind(), ErrorKind::ReadOnlyFilesystem | ErrorKind::PermissionDenied) =>
            {
                Ok(())
            }
            kept => kept,
        }
    }

    /// `text` made inline, if this clone has its kept copy.
    pub fn resolve_text(&self, text: &Text) -> Text {
        let Text::Kept { digest } = text else { return text.clone() };
        self.copy(digest)
            .filter(|copy| Digest::of(copy) == *digest)
            .map_or_else(|| text.clone(), Text::Inline)
    }

    /// The sessions that were noted under any of `names`.
    pub fn noted_producers<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Vec<SessionId> {
        let read =
            |name| serde_json::from_slice::<Vec<SessionId>>(&fs::read(self.producers_note(name)).ok()?).ok();
        let mut sessions = Vec::new();
        for session in names.into_iter().filter_map(read).flatten() {
            if !sessions.contains(&session) {
                sessions.push(session);
            }
        }
        sessions
    }

    pub fn note_producers(&self, name: &str, sessions: &[SessionId]) -> io::Result<()> {
        files::replace(&self.producers_note(name), &json(&sessions))
    }

    fn producers_note(&self, name: &str) -> Utf8PathBuf {
        self.state_folder().join("producers").join(Digest::of(name).file_name())
    }
}
