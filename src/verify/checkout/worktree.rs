//! Giving a campaign's worktree what a bare `git worktree add` leaves out.

use std::collections::HashSet;
use std::fs;
use std::fs::File;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use crate::PROGRAM;
use crate::git::layout::git_folder;
use crate::git::{Git, Layout};
use crate::model::digest::Digest;
use crate::model::id::BeadId;
use crate::model::problem::Problem;
use crate::sys::lock::Lock;
use crate::workspace::caches::ignore_caches;
use crate::workspace::included::Included;
use crate::workspace::submodules::Submodule;
use crate::workspace::tree::Tree;
use crate::workspace::worktree::campaign_worktree;
use crate::workspace::{Repo, included, plain_git, submodules};

/// The lock on a worktree that still needs preparing.
pub struct Preparation<'a> {
    repo: &'a Repo,
    pub folder: Utf8PathBuf,
    /// Holds the last successful `recipe`. It is in the worktree's git folder, so it is removed with that.
    note: Utf8PathBuf,
    recipe: String,
    lock: Lock,
}

impl<'a> Preparation<'a> {
    /// `None` if there is no worktree, or nothing to do. Waits up to `limit` for another run to finish.
    pub fn begin(
        repo: &'a Repo,
        id: &BeadId,
        command: Option<&str>,
        limit: Duration,
    ) -> Result<Option<Self>, Problem> {
        let Some((folder, note, recipe)) = Self::missing(repo, id, command) else { return Ok(None) };
        let lock = Lock::acquire(&note, "another run to prepare the worktree", limit)?;
        Ok(Self::missing(repo, id, command).map(|_| Self { repo, folder, note, recipe, lock }))
    }

    /// The worktree's folder, its note and what that should hold, unless it holds that already.
    pub fn missing(
        repo: &Repo,
        id: &BeadId,
        command: Option<&str>,
    ) -> Option<(Utf8PathBuf, Utf8PathBuf, String)> {
        let (folder, own) = campaign_worktree(repo, id)?;
        let lists = [repo.root.join(included::LIST), folder.join(submodules::LIST)];
        let lists: Vec<_> = lists.iter().filter(|list| list.is_file()).flat_map(fs::read).collect();
        let recipe = Digest::of(&format!("{command:?} {lists:?}")).to_string();
        let note = own.join(format!("{PROGRAM}-prepared"));
        let is_done = command.is_none() && lists.is_empty()
            || fs::read_to_string(&note).is_ok_and(|done| done == recipe);
        (!is_done).then_some((folder, note, recipe))
    }

    pub fn lock(&self) -> &File {
        self.lock.file()
    }

    /// Adds the missing included files and submodules. Existing ones may have the agent's edits, and stay.
    pub fn add_missing(&self) -> Result<(), Problem> {
        let included = Included::list(self.repo)?;
        let is_missing = |path: &&str| {
            included::can_hold(&self.folder, path) && self.folder.join(path).symlink_metadata().is_err()
        };
        let missing = included.paths().iter().map(String::as_str).filter(is_missing);
        // A secret that the branch does not ignore would be committed with the rest.
        for path in included::ignored_in(&self.folder, missing)? {
            included.copy(&path, &self.folder)?;
        }
        add_submodules(&self.repo.layout(), &self.folder)
    }

    /// Runs `install`, and has git ignore the caches that it makes.
    pub fn install(&self, install: impl FnOnce() -> Result<(), Problem>) -> Result<(), Problem> {
        let git = plain_git::at(&self.folder);
        let untracked = || git.checkout_without_entering_submodules().map(|checkout| checkout.untracked);
        let before: HashSet<String> = untracked()?.into_iter().collect();
        let installed = install();
        let made = Vec::from_iter(untracked()?.into_iter().filter(|path| !before.contains(path)));
        installed.and(ignore_caches(git, &made, |_| true))
    }

    pub fn finish(self) -> Result<(), Problem> {
        fs::write(&self.note, &self.recipe).map_err(|error| Problem::io("write", &self.note, &error))
    }
}

fn add_submodules(layout: &Layout, checkout: &Utf8Path) -> Result<(), Problem> {
    let Some(own) = git_folder(checkout) else { return Ok(()) };
    if !checkout.join(submodules::LIST).is_file() {
        return Ok(());
    }
    let Some(head) = Git::at(checkout).commit("HEAD")? else { return Ok(()) };
    for submodule in Submodule::list(&own, &head, &Tree::read(&own, &head)?)? {
        let (layout, folder) =
            (layout.of_submodule(&submodule.name, &submodule.path), checkout.join(&submodule.path));
        // An interrupted run may have left a `.git` and no files.
        let mut entries = folder.read_dir_utf8().into_iter().flatten().flatten();
        if entries.all(|entry| entry.file_name() == ".git") {
            add_submodule(&submodule, &layout, checkout).map_err(|problem| submodule.unavailable(problem))?;
        }
        add_submodules(&layout, &folder)?;
    }
    Ok(())
}

/// From a copy on this machine if there is one, since that needs no network and may have unpushed commits.
fn add_submodule(submodule: &Submodule, layout: &Layout, checkout: &Utf8Path) -> Result<(), Problem> {
    let args =
        ["submodule", "update", "--quiet", "--init", "--checkout", "--force", "--", &submodule.pathspec()];
    let folder = checkout.join(&submodule.path);
    let source = submodule.find_in(layout);
    let Some(source) = source.filter(|source| Some(source) != git_folder(&folder).as_ref()) else {
        return Ok(plain_git::at(checkout).run(&args).map(drop)?);
    };
    let url = format!("submodule.{}.url={source}", submodule.name);
    let settings = [&plain_git::SETTINGS[..], &[&url, "protocol.file.allow=always"]].concat();
    Git::at(checkout).with_config(&settings).run(&args)?;

    // Copy the remote's branches and URL, so that this looks like a clone of the real remote.
    let refspec = "+refs/remotes/origin/*:refs/remotes/origin/*";
    plain_git::at(&folder).run(&[
        "fetch",
        "--quiet",
        "--prune",
        "--no-recurse-submodules",
        source.as_str(),
        refspec,
    ])?;
    let origin = submodules::origin_of(&source)?;
    if !origin.is_empty() {
        plain_git::at(&folder).run(&["config", "--", "remote.origin.url", &origin])?;
    }
    Ok(())
}
