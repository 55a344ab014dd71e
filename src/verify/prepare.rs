//! Giving a campaign's worktree what a bare `git worktree add` leaves out, so that an agent can build and test in it.

use std::collections::HashSet;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;

use camino::{Utf8Path, Utf8PathBuf};

use super::checkout::borrow_repository;
use super::checkout::packages::DECLARATIONS;
use super::checkout::pool::Pool;
use super::dependencies;
use super::rules::{Subject, prepare_failed_in_worktree};
use super::sandbox::{Runner, Site};
use crate::git::{Commit, Git};
use crate::model::digest::Digest;
use crate::model::id::BeadId;
use crate::model::policy::{CommandKind, Policy};
use crate::model::problem::{Code, Problem};
use crate::sys::files;
use crate::sys::lock::Lock;
use crate::sys::sandbox::Access;
use crate::text::file_names::{FileNames, name_of};
use crate::text::shell::quote;
use crate::workspace::caches::{Cache, ignore_caches};
use crate::workspace::included::{self, Included};
use crate::workspace::worktree::campaign_worktree;
use crate::workspace::{Repo, only_copies, plain_git, prepared, submodules};

/// Gives the campaign's worktree its included files, submodules and dependencies, unless that has succeeded
/// there before. Call it without the lock.
pub fn prepare_worktree(repo: &Repo, policy: &Policy, id: &BeadId) -> Option<Problem> {
    let preparation = Preparation::missing(repo, policy, id)?;
    match preparation.make(policy, id) {
        // A registry may fail once.
        Err(problem) if problem.code == Code::PrepareFailed => preparation.make(policy, id).err(),
        result => result.err(),
    }
}

pub fn needs_preparing(repo: &Repo, policy: &Policy, id: &BeadId) -> bool {
    Preparation::missing(repo, policy, id).is_some()
}

struct Preparation<'a> {
    repo: &'a Repo,
    folder: Utf8PathBuf,
    git_folder: Utf8PathBuf,
    commands: Vec<String>,
    /// A digest of all that says what to do.
    recipe: String,
}

impl<'a> Preparation<'a> {
    /// `None` if there is no worktree, or nothing to do.
    fn missing(repo: &'a Repo, policy: &Policy, id: &BeadId) -> Option<Self> {
        let (folder, git_folder) = campaign_worktree(repo, id)?;
        // The index has what a merge has just brought.
        let staged = plain_git::at(&folder).with_git_folder(&git_folder).list(&["ls-files", "--stage", "-z"]);
        let (staged, names) = (staged.unwrap_or_default(), FileNames::new(DECLARATIONS));
        let mut declarations = Vec::from_iter(staged.iter().filter_map(|entry| entry.split_once('\t')));
        declarations.retain(|(_, path)| {
            names.matches(path.as_ref()) || dependencies::MANIFESTS.contains(&name_of(path))
        });

        let mut commands = Vec::from_iter(policy.prepare().map(str::to_owned));
        let fetch = dependencies::fetch(&Vec::from_iter(declarations.iter().map(|(_, path)| path.into())));
        if !fetch.is_empty() && policy.sandbox().is_ok_and(|settings| settings.is_on) {
            commands.push(fetch);
        }
        let lists = [folder.join(submodules::LIST), repo.root.join(included::LIST)];
        let lists = Vec::from_iter(lists.iter().filter(|list| list.is_file()).flat_map(fs::read));
        if commands.is_empty() && lists.is_empty() {
            return None;
        }
        let recipe = Digest::of(&format!("{commands:?} {lists:?} {declarations:?}")).to_string();
        let preparation = Self { repo, folder, git_folder, commands, recipe };
        (!preparation.is_done()).then_some(preparation)
    }

    fn note(&self) -> Utf8PathBuf {
        prepared::recipe_file(&self.git_folder)
    }

    fn is_done(&self) -> bool {
        fs::read_to_string(self.note()).is_ok_and(|done| done == self.recipe)
    }

    fn make(&self, policy: &Policy, id: &BeadId) -> Result<(), Problem> {
        let limit = policy.timeout(CommandKind::Verifier)?;
        let lock = Lock::acquire(&self.note(), "another run to prepare the worktree", limit)?;
        if self.is_done() {
            return Ok(());
        }
        self.add_included_files()?;
        if submodules::are_safe_to_enter(&self.folder, &self.repo.common)? {
            submodules::add_to_worktree(&self.repo.layout(), &self.folder)?;
        }
        if !self.commands.is_empty()
            && let Some(head) = self.git().commit("HEAD")?
        {
            self.install(&Runner::new(self.repo, policy)?, id, &head, &lock)?;
        }
        fs::write(self.note(), &self.recipe).map_err(|error| Problem::io("write", self.note(), &error))
    }

    /// Existing ones may have the agent's edits, and stay.
    fn add_included_files(&self) -> Result<(), Problem> {
        let included = Included::list(self.repo)?;
        let is_missing = |path: &&String| {
            included::can_hold(&self.folder, path) && self.folder.join(path).symlink_metadata().is_err()
        };
        let missing = included.paths().iter().filter(is_missing);
        // A secret that the branch does not ignore would be committed with the rest.
        included::ignored_in(&self.folder, missing)?
            .iter()
            .try_for_each(|path| included.copy(path, &self.folder))
    }

    /// Runs the commands, and has git ignore the caches that they make.
    fn install(&self, runner: &Runner<'_>, id: &BeadId, head: &Commit, lock: &Lock) -> Result<(), Problem> {
        let (pool, dot_git) = (Pool::open(self.repo)?, self.folder.join(".git"));
        let (scratch, failed) = (pool.scratch(id), |error| Problem::io("prepare", &self.folder, &error));
        files::remove_all(&scratch).and_then(|()| fs::create_dir_all(&scratch)).map_err(failed)?;
        let own = scratch.join("git");
        borrow_repository(&self.repo.common, head, &own)?;
        plain_git::on(&own).run(&["read-tree", head.as_str()])?;
        let site = Site {
            folder: self.folder.clone(),
            home: pool.worktree_home(),
            temporary: scratch.join("tmp"),
            sources: vec![self.repo.common.clone()],
            more: [(scratch.clone(), Access::Write)].into_iter().chain(self.also_readable(runner)).collect(),
            lock: lock.file(),
        };

        let (pointer, before) = (fs::read_to_string(&dot_git).map_err(failed)?, self.untracked()?);
        let earlier = self.git().checkout_without_entering_submodules()?;
        let programs = self.redirect_git(&scratch, &own).map_err(failed)?;
        let installed = self.commands.iter().try_for_each(|command| {
            runner
                .run(Subject::Prepare, &format!("PATH={}:$PATH; {command}", quote(programs.as_str())), &site)?
                .map_err(|it| prepare_failed_in_worktree(&it, &self.folder))
        });
        // Landlock cannot keep `prepare` from writing this file, which git obeys outside the sandbox.
        if dot_git.is_symlink()
            || files::read(&dot_git, ".git", 1 << 16).ok().flatten().as_ref() != Some(&pointer)
        {
            files::remove_all(&dot_git).and_then(|()| fs::write(&dot_git, pointer)).map_err(failed)?;
        }
        files::remove_all(&scratch).ok();

        only_copies::note_disposable(self.repo, &self.untracked()? - &before);
        let mut changes = self.git().checkout_without_entering_submodules()?;
        changes.untracked.retain(|file| !earlier.untracked.contains(file));
        ignore_caches(self.git(), &changes.untracked, |_, _| true)?;
        // As in a verifier's checkout, the committed files are put back, and the new ones stay.
        changes.edited.retain(|file| !earlier.edited.contains(file));
        if !changes.edited.is_empty() {
            let restore = ["checkout-index", "--force", "--index", "-z", "--stdin"];
            self.git().with_input(&(changes.edited.join("\0") + "\0")).run(&restore)?;
        }
        changes.untracked.retain(|file| Cache::around(self.folder.as_std_path(), file.as_ref()).is_none());
        prepared::note(&self.git_folder, &self.folder, &changes.untracked).map_err(failed)?;
        installed
    }

    fn also_readable(&self, runner: &Runner<'_>) -> Vec<(Utf8PathBuf, Access)> {
        let mut read = Vec::new();
        if runner.backend.is_some_and(|backend| backend.can_deny()) {
            read.push(self.folder.join(".git"));
        }
        // Tools look for their manifests in the folders above, and stop at one that they can see but not read.
        if !runner.backend.is_some_and(|backend| backend.has_namespaces()) {
            let entries = self.folder.read_dir_utf8().into_iter().flatten().flatten();
            let above = entries.map(|entry| self.repo.root.join(entry.file_name()));
            read.extend(
                above.filter(|path| !path.is_symlink() && (path.is_file() || path.ends_with(".cargo"))),
            );
        }
        read.into_iter().map(|path| (path, Access::Read)).collect()
    }

    /// Writes a `git` that uses `own` for the worktree, and returns its folder. So hooks and settings that
    /// `prepare` installs are not the user's. `GIT_DIR` would also apply to the dependencies that it clones.
    fn redirect_git(&self, scratch: &Utf8Path, own: &Utf8Path) -> io::Result<Utf8PathBuf> {
        let (real, shim) = (which::which("git").map_err(io::Error::other)?, scratch.join("bin/git"));
        let [real, own, folder] =
            [&*real.to_string_lossy(), own.as_str(), self.folder.as_str()].map(|it| quote(it).into_owned());
        let script = format!(
            r#"#!/bin/sh
while [ "$1" = -C ]; do cd "$2" || exit; shift 2; done
top=$(pwd -P)
until [ -z "$top" ] || [ -e "$top/.git" ]; do top=${{top%/*}}; done
case " $* " in *" clone "* | *" init "* | *" --git-dir"*) top= ;; esac
[ "$top" = {folder} ] && [ -z "$GIT_DIR" ] && exec {real} --git-dir={own} --work-tree={folder} "$@"
exec {real} "$@"
"#
        );
        files::replace_unsynced(&shim, &script, Some(Permissions::from_mode(0o755)))?;
        Ok(scratch.join("bin"))
    }

    fn untracked(&self) -> Result<HashSet<String>, Problem> {
        Ok(self.git().list(&only_copies::LIST_UNTRACKED)?.into_iter().collect())
    }

    /// Whatever the worktree's `.git` says.
    fn git(&self) -> Git<'_> {
        plain_git::at(&self.folder).with_git_folder(&self.git_folder)
    }
}
