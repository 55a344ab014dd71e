//! Whether a base holds a campaign's work. Finding a squash is slow, so a yes is remembered until the
//! base is rewritten. The notes are a cache, and failing to write one stops nothing.

use std::collections::HashSet;
use std::fs;
use std::sync::{Arc, Mutex, PoisonError};

use camino::Utf8Path;

use super::{Repo, files};
use crate::model::digest::Digest;
use crate::model::id::Commit;
use crate::model::problem::Problem;

/// The bases whose notes this process has checked.
pub(super) type CheckedBases = Arc<Mutex<HashSet<String>>>;

impl Repo {
    /// Whether the base or its upstream has the work. True too if this clone lacks `commit`.
    pub fn is_merged(&self, commit: &Commit, base: &str, remote: &str) -> Result<bool, Problem> {
        let (git, notes) =
            (self.git(), self.state_folder().join("merged").join(Digest::of(base).file_name()));
        let note = notes.join(commit.as_str());
        self.forget_undone_merges(&notes, base, remote)?;
        if note.exists() || git.commit(commit.as_str())?.is_none() {
            return Ok(true);
        }
        for tip in git.base_tips(base, remote)?.all() {
            if git.holds_work(tip, commit)? {
                files::write_unsynced(&note, tip.as_str()).ok();
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Deletes each note whose commit, in which the work was found, is no longer in the base.
    fn forget_undone_merges(&self, notes: &Utf8Path, base: &str, remote: &str) -> Result<(), Problem> {
        let mut checked = self.checked_bases.lock().unwrap_or_else(PoisonError::into_inner);
        if !checked.insert(base.to_owned()) || !notes.exists() {
            return Ok(());
        }
        let paths = notes.read_dir_utf8().into_iter().flatten().flatten().map(|entry| entry.into_path());
        let found_in: Vec<(Commit, _)> =
            paths.filter_map(|path| Some((fs::read_to_string(&path).ok()?.parse().ok()?, path))).collect();
        let tips = self.git().base_tips(base, remote)?;
        // With no such branch, as after a rename, nothing says that a merge was undone.
        if tips.all().next().is_none() {
            return Ok(());
        }
        let dropped = self.git().only_in(found_in.iter().map(|(commit, _)| commit), tips.all())?;
        for (_, path) in found_in.iter().filter(|(commit, _)| dropped.contains(commit)) {
            files::unlink(path).ok();
        }
        Ok(())
    }
}
