//! A campaign's branch and worktree, and the writes to git. None of them resets or stashes.

use std::fs;
use std::io::Write;

use camino::{Utf8Path, Utf8PathBuf};

use super::layout::{checkout_of, named_git_folder};
use super::{Git, Repo, files, real};
use crate::io::lock::Lock;
use crate::model::campaign::WORKTREES;
use crate::model::checkout::Worktree;
use crate::model::id::{BeadId, Commit};
use crate::model::problem::Problem;

impl Repo {
    /// Starts no process unless there is a worktree.
    pub fn worktree(&self, id: &BeadId) -> Result<Worktree, Problem> {
        let folder = self.root.join(id.worktree());
        if folder.symlink_metadata().is_err() || is_empty_folder(&folder) {
            return Ok(Worktree::Missing);
        }
        match self.git_folder_of_worktree(id) {
            Some(own) if is_half_made(&own) => Ok(Worktree::Missing),
            Some(_) => Ok(Worktree::Present(Git::at(&folder).checkout()?)),
            None if self.has_lost_track_of(&folder) => Ok(Worktree::Moved),
            None => Ok(Worktree::Occupied),
        }
    }

    pub fn is_worktree_locked(&self, id: &BeadId) -> bool {
        self.worktree_git_has(id, "locked")
    }

    pub fn is_rebasing(&self, id: &BeadId) -> bool {
        self.worktree_git_has(id, "rebase-merge") || self.worktree_git_has(id, "rebase-apply")
    }

    /// Makes whatever is missing of the branch, which starts at `start`, and of its worktree.
    pub fn add_worktree(&self, lock: &Lock, id: &BeadId, start: &Commit) -> Result<(), Problem> {
        let (git, folder, branch) =
            (self.git().holding(lock).without_hooks(), self.confine(&id.worktree())?, id.branch());
        self.hide_worktrees()?;
        let is_first = !files::folder_of(&folder).exists();
        // Without the parent folder, git would not recognise a worktree that was deleted, and add a second.
        let cleared = files::unlink(&self.removal_note(id))
            .and_then(|()| fs::create_dir_all(files::folder_of(&folder)));
        cleared.map_err(|error| Problem::io("write", WORKTREES, &error))?;
        match self.git_folder_of_worktree(id) {
            Some(own) if is_half_made(&own) => {
                drop(git.run(&["worktree", "remove", "--force", "--force", folder.as_str()])?)
            }
            Some(_) => return Ok(()),
            None => {}
        }
        // Here `--force` only overrides git's memory of a worktree that was deleted.
        let add = ["worktree", "add", "--quiet", "--force", folder.as_str()];
        let from: &[&str] =
            if git.branch_tip(&branch)?.is_some() { &[&branch] } else { &["-b", &branch, start.as_str()] };
        let added = git.run(&[&add, from].concat()).map(drop);
        if added.is_err() && is_first {
            fs::remove_dir(files::folder_of(&folder)).ok();
        }
        added
    }

    /// Git forgets a worktree even if it fails to delete the files. The note lets a retry finish that.
    pub fn remove_worktree(&self, lock: &Lock, id: &BeadId) -> Result<(), Problem> {
        let (folder, note) = (self.confine(&id.worktree())?, self.removal_note(id));
        let failed = |error| Problem::io("remove", id.worktree(), &error);
        let mut removed = Ok(());
        if self.git_folder_of_worktree(id).is_some() {
            // Git refuses any worktree with submodules, however clean. The caller has looked into those.
            let force = if self.has_submodules(id)? { "--force" } else { "--no-force" };
            files::write_unsynced(&note, "").map_err(failed)?;
            removed = self.git().holding(lock).run(&["worktree", "remove", force, folder.as_str()]).map(drop);
        }
        if self.is_worktree_deleted(id) {
            // Without the parent folder, git would not recognise it.
            fs::create_dir_all(files::folder_of(&folder)).map_err(failed)?;
            removed = self.git().holding(lock).run(&["worktree", "remove", folder.as_str()]).map(drop);
        }
        if note.exists() && folder.exists() && self.git_folder_of_worktree(id).is_none() {
            fs::remove_dir_all(&folder).map_err(failed)?;
        }
        files::unlink(&note).map_err(failed)?;
        // This fails, as it should, while other worktrees are in it.
        fs::remove_dir(self.root.join(WORKTREES)).ok();
        removed
    }

    /// Whether git still lists the campaign's worktree, though its folder is gone.
    pub fn is_worktree_deleted(&self, id: &BeadId) -> bool {
        let (folder, entry) = (self.root.join(id.worktree()), self.worktree_entries().join(id.as_str()));
        !folder.exists() && checkout_of(&entry) == Some(real(&folder))
    }

    /// Whether a removal of the campaign's worktree was cut short.
    pub fn is_removing_worktree(&self, id: &BeadId) -> bool {
        self.removal_note(id).exists() || is_empty_folder(&self.root.join(WORKTREES))
    }

    /// Deletes the branch only if it is still at `tip`.
    pub fn delete_branch(&self, lock: &Lock, id: &BeadId, tip: &Commit) -> Result<(), Problem> {
        if self.git().branch_tip(&id.branch())?.is_some() {
            self.git().holding(lock).without_hooks().run(&[
                "update-ref",
                "-d",
                &format!("refs/heads/{}", id.branch()),
                tip.as_str(),
            ])?;
        }
        Ok(())
    }

    /// Pushes that one commit from the campaign's worktree, so that the user's `pre-push` hook and
    /// the check of submodules see what ships.
    pub fn push(
        &self,
        lock: &Lock,
        id: &BeadId,
        remote: &str,
        branch: &str,
        commit: &Commit,
    ) -> Result<(), Problem> {
        let (git, folder) = (self.git(), self.confine(&id.worktree())?);
        // A relative path, of the hooks or of a remote, still starts from the user's checkout.
        let hooks = git.run(&["rev-parse", "--path-format=absolute", "--git-path", "hooks"])?;
        let mut config = vec![format!("core.hooksPath={hooks}")];
        for url in
            git.push_urls(remote)?.iter().filter(|url| !url.starts_with(['/', '~']) && !url.contains(':'))
        {
            config.push(format!("url.{}.insteadOf={url}", self.root.join(url)));
        }
        let config: Vec<&str> = config.iter().map(String::as_str).collect();
        let args = [
            "push",
            "--quiet",
            "--no-follow-tags",
            "--recurse-submodules=check",
            "--",
            remote,
            &refspec(branch, commit),
        ];
        Git::at(&folder).holding(lock).with_config(&config).run(&args).map(drop)
    }

    /// Whether `folder` names a git folder somewhere else, while this repository has one of that name.
    fn has_lost_track_of(&self, folder: &Utf8Path) -> bool {
        let Some(named) = named_git_folder(folder) else { return false };
        named.file_name().is_some_and(|name| self.worktree_entries().join(name).is_dir())
    }

    fn worktree_git_has(&self, id: &BeadId, name: &str) -> bool {
        self.git_folder_of_worktree(id).is_some_and(|own| own.join(name).exists())
    }

    fn has_submodules(&self, id: &BeadId) -> Result<bool, Problem> {
        let index = Git::at(&self.root.join(id.worktree())).run(&["ls-files", "--stage", "-z"])?;
        Ok(self.worktree_git_has(id, "modules")
            || index.split('\0').any(|entry| entry.starts_with("160000 ")))
    }

    fn removal_note(&self, id: &BeadId) -> Utf8PathBuf {
        self.root.join(WORKTREES).join(format!(".{id}.removing"))
    }

    fn hide_worktrees(&self) -> Result<(), Problem> {
        let (path, line) = (self.common.join("info/exclude"), format!("/{WORKTREES}/"));
        if fs::read_to_string(&path).is_ok_and(|excluded| excluded.lines().any(|other| other == line)) {
            return Ok(());
        }
        let file = fs::create_dir_all(files::folder_of(&path))
            .and_then(|()| fs::File::options().append(true).create(true).open(&path));
        file.and_then(|mut file| file.write_all(format!("\n{line}\n").as_bytes()))
            .map_err(|error| Problem::io("write", &path, &error))
    }
}

fn is_empty_folder(path: &Utf8Path) -> bool {
    path.read_dir().is_ok_and(|mut entries| entries.next().is_none())
}

/// Git locks a new worktree until its checkout, which ends by writing the index, is done.
fn is_half_made(git_folder: &Utf8Path) -> bool {
    git_folder.join("locked").exists() && !git_folder.join("index").exists()
}

pub(super) fn refspec(branch: &str, commit: &Commit) -> String {
    format!("{}:refs/heads/{branch}", commit.as_str())
}
