//! A commit's submodules, and where their commits can be had.

use std::collections::HashMap;
use std::path::Path;
use std::{fs, io};

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

use super::plain_git;
use super::tree::{self, Tree};
use crate::git::layout::git_folder;
use crate::git::{Commit, Git, Layout};
use crate::model::problem::{Next, Problem};
use crate::sys::files;
use crate::text::shell::quote;

pub const LIST: &str = ".gitmodules";

pub struct Submodule {
    pub name: String,
    pub path: Utf8PathBuf,
    pub commit: Commit,
}

impl Submodule {
    /// The submodules that a recursive clone would fill: those in `.gitmodules`, unless `update = none`.
    pub fn list(git_folder: &Utf8Path, commit: &Commit, tree: &Tree) -> Result<Vec<Self>, Problem> {
        if tree.gitlinks.is_empty() || !tree.has(Path::new(LIST)) {
            return Ok(Vec::new());
        }
        let committed = declared(git_folder, commit)?;
        let users = settings(git_folder, &[])?;
        let is_wanted = |name: &str| {
            let key = format!("submodule.{name}.update");
            users.get(&key).or(committed.get(&key)).is_none_or(|update| update != "none")
        };
        // The name becomes part of a path.
        let is_plain = |name: &str| {
            Utf8Path::new(name).components().all(|part| matches!(part, Utf8Component::Normal(_)))
        };

        let mut submodules: Vec<_> = committed
            .iter()
            .filter_map(|(key, path)| {
                let name = key.strip_prefix("submodule.")?.strip_suffix(".path")?;
                let commit = tree.gitlinks.get(Path::new(path))?.clone();
                Some(Self { name: name.to_owned(), path: path.into(), commit })
            })
            .filter(|submodule| is_plain(&submodule.name) && is_wanted(&submodule.name))
            .collect();
        submodules.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(submodules)
    }

    /// A git folder on this machine that has the commit. It may be in one campaign's worktree alone.
    pub fn find_in(&self, layout: &Layout) -> Option<Utf8PathBuf> {
        layout.git_folders.iter().find(|folder| self.is_in(folder)).cloned()
    }

    /// Brings the commit into `store`. `checkout` is the clean checkout of the repository at `parent`,
    /// in which no program has run yet.
    pub fn fetch(
        &self,
        parent: &Utf8Path,
        checkout: &Utf8Path,
        store: Utf8PathBuf,
    ) -> Result<Utf8PathBuf, Problem> {
        if self.is_in(&store) {
            return Ok(store);
        }
        let fetch = || -> Result<_, Problem> {
            // A relative address starts from the remote, or else from the checkout.
            let origin = plain_git::on(parent).remote_url("origin")?;
            let origin = origin.as_deref().unwrap_or(parent.as_str().trim_end_matches("/.git"));
            let section = format!("submodule.{}", self.name);
            if let Some(url) = settings(parent, &[])?.get(&format!("{section}.url")) {
                plain_git::at(checkout).set_config(&format!("{section}.url"), url)?;
            }
            let failed = |error| Problem::io("write", &store, &error);
            files::remove_all(checkout.join(&self.path))
                .and_then(|()| files::remove_all(&store))
                .map_err(failed)?;
            self.update(checkout, &[&format!("remote.origin.url={origin}")])?;
            // Programs in the checkout must neither read its address, which may have a token, nor write its config.
            plain_git::at(checkout).run(&["config", "--remove-section", &section])?;
            fs::rename(checkout.join(".git/modules").join(&self.name), &store).map_err(failed)
        };
        fetch().map_err(|problem| self.unavailable(problem))?;
        Ok(store)
    }

    fn unavailable(&self, cause: Problem) -> Problem {
        let message = format!(
            "cannot get commit {} of the submodule {}: {}",
            self.commit.short(),
            self.path,
            cause.message
        );
        let fix = format!(
            "Push it from the clone that made it, bring it here with `git submodule update --init`, or commit one that exists. \
             If nothing needs it, have the user run: git config {} none",
            quote(&format!("submodule.{}.update", self.name))
        );
        Problem::new(cause.code, message, Next::advice(fix))
    }

    fn is_in(&self, git_folder: &Utf8Path) -> bool {
        plain_git::on(git_folder).run(&["cat-file", "-e", self.commit.as_str()]).is_ok()
    }

    fn update(&self, checkout: &Utf8Path, settings: &[&str]) -> Result<(), Problem> {
        let (settings, path) =
            ([&plain_git::SETTINGS[..], settings].concat(), format!(":(literal){}", self.path));
        let update = ["submodule", "update", "--quiet", "--init", "--checkout", "--force", "--", &path];
        Ok(Git::at(checkout).with_config(&settings).run(&update).map(drop)?)
    }
}

/// Whether git may enter the submodules of `checkout`. A git folder outside `common` may have been written from
/// a sandbox, and its config can name programs to run.
pub fn are_safe_to_enter(checkout: &Utf8Path, common: &Utf8Path) -> Result<bool, Problem> {
    let index = plain_git::at(checkout).bytes(&["ls-files", "-z", "--stage"])?;
    for (_, path) in tree::entries(&index).filter(|([mode, ..], _)| *mode == "160000") {
        let Some(folder) = path.to_str().map(|path| checkout.join(path)) else { return Ok(false) };
        if let Some(own) = git_folder(&folder)
            && (folder.is_symlink() || !own.starts_with(common) || !are_safe_to_enter(&folder, common)?)
        {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Fills the submodules of a campaign's worktree that are empty.
pub fn add_to_worktree(layout: &Layout, checkout: &Utf8Path) -> Result<(), Problem> {
    let Some(own) = git_folder(checkout) else { return Ok(()) };
    if !checkout.join(LIST).is_file() {
        return Ok(());
    }
    let Some(head) = Git::at(checkout).commit("HEAD")? else { return Ok(()) };
    for submodule in Submodule::list(&own, &head, &Tree::read(&own, &head)?)? {
        let (layout, folder) =
            (layout.of_submodule(&submodule.name, &submodule.path), checkout.join(&submodule.path));
        // An interrupted run may have left a `.git` and no files.
        let mut entries = folder.read_dir_utf8().into_iter().flatten().flatten();
        if entries.all(|entry| entry.file_name() == ".git") {
            add_submodule(&submodule, &layout, checkout).map_err(|problem| {
                // It may be at some other commit, which would then be committed.
                files::unlink(&folder.join(".git")).ok();
                submodule.unavailable(problem)
            })?;
        }
        add_to_worktree(&layout, &folder)?;
    }
    Ok(())
}

pub fn empty(folder: &Utf8Path) -> io::Result<()> {
    // A repository in the folder itself may be the only one with its commits.
    if folder.join(".git").is_dir() {
        return Ok(());
    }
    files::remove_all(folder).and_then(|()| fs::create_dir(folder))
}

/// From a copy on this machine if there is one, since that needs no network and may have unpushed commits.
fn add_submodule(submodule: &Submodule, layout: &Layout, checkout: &Utf8Path) -> Result<(), Problem> {
    let folder = checkout.join(&submodule.path);
    let source = submodule.find_in(layout);
    let Some(source) = source.filter(|source| Some(source) != git_folder(&folder).as_ref()) else {
        return submodule.update(checkout, &[]);
    };
    let url = format!("submodule.{}.url={source}", submodule.name);
    submodule.update(checkout, &[&url, "protocol.file.allow=always"])?;

    // Copy the remote's branches and URL, so that this looks like a clone of the real remote.
    let refspec = "+refs/remotes/origin/*:refs/remotes/origin/*";
    let git = plain_git::at(&folder);
    git.run(&["fetch", "--quiet", "--prune", "--no-recurse-submodules", source.as_str(), refspec])?;
    if let Some(origin) = plain_git::on(&source).remote_url("origin")? {
        git.set_config("remote.origin.url", &origin)?;
    }
    Ok(())
}

/// The paths in the commit's `.gitmodules`, if it has one.
pub fn declared_paths(git_folder: &Utf8Path, commit: &Commit) -> Result<Vec<String>, Problem> {
    let declared = declared(git_folder, commit)?.into_iter();
    Ok(declared.filter(|(key, _)| key.ends_with(".path")).map(|(_, path)| path).collect())
}

fn declared(git_folder: &Utf8Path, commit: &Commit) -> Result<HashMap<String, String>, Problem> {
    settings(git_folder, &["--blob", &format!("{commit}:{LIST}")])
}

fn settings(git_folder: &Utf8Path, from: &[&str]) -> Result<HashMap<String, String>, Problem> {
    let args = [&["config"], from, &["-z", "--get-regexp", r"^submodule\."]].concat();
    let listed = plain_git::on(git_folder).ask(&args)?.unwrap_or_default();
    let pairs = listed.split('\0').filter_map(|setting| setting.split_once('\n'));
    Ok(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
}
