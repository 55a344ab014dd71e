//! What is kept under git's common directory, out of reach of `git clean`. The trail stays the only
//! authority: a copy counts only if it has the digest that a record names.

use std::io::ErrorKind;
use std::{fs, io};

use camino::Utf8PathBuf;

use super::repo::Repo;
use crate::model::campaign::Text;
use crate::model::digest::Digest;
use crate::sys::files;

#[derive(Clone, Copy)]
pub struct Documents<'a> {
    pub(super) repo: &'a Repo,
}

impl Documents<'_> {
    pub fn path(&self, digest: &Digest) -> Utf8PathBuf {
        self.repo.state_folder().join("copies").join(digest.file_name())
    }

    pub fn has(&self, digest: &Digest) -> bool {
        self.path(digest).is_file()
    }

    pub fn read(&self, digest: &Digest) -> Option<String> {
        fs::read_to_string(self.path(digest)).ok()
    }

    /// Ignores a sandbox's refusal, since the original is still in the checkout.
    pub fn keep(&self, digest: &Digest, text: &str) -> io::Result<()> {
        match files::replace_unsynced(&self.path(digest), text, None) {
            Err(error)
                if matches!(error.kind(), ErrorKind::ReadOnlyFilesystem | ErrorKind::PermissionDenied) =>
            {
                Ok(())
            }
            kept => kept,
        }
    }

    /// `text` made inline, if this clone has its kept copy.
    pub fn resolve(&self, text: &Text) -> Text {
        let Text::Kept { digest } = text else { return text.clone() };
        self.read(digest)
            .filter(|copy| Digest::of(copy) == *digest)
            .map_or_else(|| text.clone(), Text::Inline)
    }
}
