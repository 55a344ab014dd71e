//! Fast-forwarding the base, which may be checked out with the user's own work in it.
//!
//! Git writes the files before it moves the branch, so a full disk can leave some written. A note records
//! that we began, so that a retry can tell those files from the user's changes.

use std::collections::BTreeSet;
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};

use super::Error;
use super::commit::Commit;
use super::remotes::{FETCH, refspec};
use crate::git::{ChangedPath, Git};
use crate::sys::files;
use crate::sys::lock::Lock;

pub struct FastForward<'a> {
    pub git: Git<'a>,
    pub branch: &'a str,
    pub commit: &'a Commit,
    /// Where to note that it has begun.
    pub note: Utf8PathBuf,
}

impl FastForward<'_> {
    /// The user's changes that it would overwrite, and the checkout that has them.
    pub fn in_the_way(&self) -> Result<Option<(Utf8PathBuf, Vec<String>)>, Error> {
        let Self { branch, commit, .. } = *self;
        let Some(folder) = self.git.holder_of(branch)? else { return Ok(None) };
        let git = self.git.in_checkout(&folder);
        let ours = self.half_written(git)?;
        let mut paths = local_changes(git, commit)?;
        paths.retain(|path| !ours.contains(path) && !is_as_in(git, commit, path));
        Ok((!paths.is_empty()).then(|| (folder.clone(), paths.into_iter().collect())))
    }

    pub fn run(&self, lock: &Lock) -> Result<(), Error> {
        let Self { branch, commit, .. } = *self;
        let Some(folder) = self.git.holder_of(branch)? else {
            let wanted = [".", &refspec(branch, commit)];
            return self.git.holding(lock).run(&[&FETCH[..], &wanted].concat()).map(drop);
        };
        let git = self.git.in_checkout(&folder).holding(lock);
        let mut unfinished = self.half_written(git)?;
        unfinished.retain(|path| git.file(commit, path).is_ok());
        // Git will not write over a file even with the same bytes, as for a brief that the branch has committed.
        unfinished.extend(local_changes(git, commit)?.into_iter().filter(|path| is_as_in(git, commit, path)));
        if !unfinished.is_empty() {
            let finish = ["--literal-pathspecs", "checkout", "--quiet", commit.as_str(), "--"];
            git.run(&finish.into_iter().chain(unfinished.iter().map(String::as_str)).collect::<Vec<_>>())?;
        }

        let note = &self.note;
        let failed = |error| Error(format!("cannot write {note}: {error}"));
        files::replace(note, commit.as_str()).map_err(failed)?;
        let merge =
            ["merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-squash"];
        let merged = git.run(&[&merge[..], &[commit.as_str()]].concat());
        // If git wrote nothing, whatever is there by the retry is the user's.
        if merged.is_ok() || self.half_written(git)?.is_empty() {
            files::unlink(note).map_err(failed)?;
        }
        merged.map(drop)
    }

    /// Whether it has stopped with some of its files written.
    pub fn is_half_done(&self) -> Result<bool, Error> {
        let Some(folder) = self.git.holder_of(self.branch)? else { return Ok(false) };
        Ok(!self.half_written(self.git.in_checkout(&folder))?.is_empty())
    }

    /// The files that an interrupted fast-forward wrote in part. Replacing them loses nothing.
    fn half_written(&self, git: Git<'_>) -> Result<BTreeSet<String>, Error> {
        let commit = self.commit;
        if !fs::read_to_string(&self.note).is_ok_and(|noted| noted == commit.as_str()) {
            return Ok(BTreeSet::new());
        }
        let checkout = git.checkout()?;
        let Some(tip) = &checkout.commit else { return Ok(BTreeSet::new()) };
        let is_half_written = |changed @ ChangedPath { path, .. }: &ChangedPath| {
            let (is_edited, file) = (checkout.edited.contains(path), git.folder().join(path));
            let is_a_prefix =
                |found: Vec<u8>| git.file(commit, path).is_ok_and(|whole| whole.starts_with(&found));
            match file.symlink_metadata() {
                Ok(_) => (is_edited || changed.is_new()) && content(&file).is_ok_and(is_a_prefix),
                Err(_) => is_edited,
            }
        };
        Ok(git.changed(tip, commit)?.into_iter().filter(is_half_written).map(|it| it.path).collect())
    }
}

/// The uncommitted files that a fast-forward to `commit` would touch, and any conflict, which stops it too.
fn local_changes(git: Git<'_>, commit: &Commit) -> Result<BTreeSet<String>, Error> {
    let checkout = git.checkout()?;
    let Some(tip) = &checkout.commit else { return Ok(BTreeSet::new()) };
    let changed = git.changed(tip, commit)?;
    let touches = |local: &str, path: &str| {
        Utf8Path::new(path).starts_with(local) || Utf8Path::new(local).starts_with(path)
    };
    let local = checkout.edited.into_iter().chain(checkout.untracked);
    let local = local.filter(|local| changed.iter().any(|it| touches(local, &it.path)));
    // Git does not list ignored files, and they are the user's too.
    let is_file =
        |path: &String| git.folder().join(path).symlink_metadata().is_ok_and(|found| !found.is_dir());
    let new = changed.iter().filter(|it| it.is_new() && is_file(&it.path));
    Ok(local.chain(new.map(|it| it.path.clone())).chain(checkout.conflicted).collect())
}

fn is_as_in(git: Git<'_>, commit: &Commit, path: &str) -> bool {
    git.file(commit, path)
        .is_ok_and(|wanted| content(&git.folder().join(path)).is_ok_and(|found| found == wanted))
}

/// As git stores it: a link's content is its target.
fn content(file: &Utf8Path) -> io::Result<Vec<u8>> {
    file.read_link().map(|target| target.into_os_string().into_encoded_bytes()).or_else(|_| fs::read(file))
}
