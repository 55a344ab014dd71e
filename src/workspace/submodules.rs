//! A commit's submodules, and where their commits can be had.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

use super::plain_git;
use super::tree::Tree;
use crate::git::{Commit, Layout};
use crate::model::problem::{Next, Problem};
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

    /// Brings the commit into `store`. `checkout` is the clean checkout of the repository at `parent`.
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
            let url = self.url(parent, checkout)?;
            fs::create_dir_all(&store).map_err(|error| Problem::io("write", &store, &error))?;
            let format = if self.commit.as_str().len() == 40 { "sha1" } else { "sha256" };
            plain_git::at(&store).run(&["init", "--bare", "--template=", "--object-format", format])?;
            // Its own submodules' addresses may be relative to this one.
            plain_git::on(&store).run(&["config", "--", "remote.origin.url", &url])?;
            // The URL comes from a commit, so apply git's limits on the protocols of submodules.
            let fetch = |refspec: &str| {
                let git = plain_git::on(&store).with_env(&[("GIT_PROTOCOL_FROM_USER", "0")]);
                git.run(&["fetch", "--quiet", "--no-recurse-submodules", "origin", refspec])
            };
            fetch("+refs/heads/*:refs/remotes/origin/*")?;
            if !self.is_in(&store) {
                fetch(self.commit.as_str())?;
            }
            Ok(())
        };
        fetch().map_err(|problem| self.unavailable(problem))?;
        Ok(store)
    }

    pub fn unavailable(&self, cause: Problem) -> Problem {
        let message = format!(
            "cannot get commit {} of the submodule {}: {}",
            self.commit.short(),
            self.path,
            cause.message
        );
        let fix = format!(
            "Bring it here with `git submodule update --init`, or commit one that exists. \
             If nothing needs it, have the user run: git config {} none",
            quote(&format!("submodule.{}.update", self.name))
        );
        Problem::new(cause.code, message, Next::advice(fix))
    }

    fn is_in(&self, git_folder: &Utf8Path) -> bool {
        plain_git::on(git_folder).run(&["cat-file", "-e", self.commit.as_str()]).is_ok()
    }

    /// The submodule's URL from the user's config, or else from the commit, resolved against the parent's.
    fn url(&self, parent: &Utf8Path, checkout: &Utf8Path) -> Result<String, Problem> {
        let key = format!("submodule.{}.url", self.name);
        if let Some(url) = settings(parent, &[])?.remove(&key) {
            return Ok(url);
        }
        let mut origin = origin_of(parent)?;
        if origin.is_empty() {
            origin = parent.as_str().trim_end_matches("/.git").to_owned();
        }
        plain_git::at(checkout).run(&["config", "--", "remote.origin.url", &origin])?;
        plain_git::at(checkout).run(&["submodule", "init", "--", &self.pathspec()])?;
        Ok(plain_git::at(checkout).ask(&["config", "--get", &key])?.unwrap_or_default())
    }

    pub fn pathspec(&self) -> String {
        format!(":(literal){}", self.path)
    }
}

/// The paths in the commit's `.gitmodules`, if it has one.
pub fn declared_paths(git_folder: &Utf8Path, commit: &Commit) -> Result<Vec<String>, Problem> {
    let declared = declared(git_folder, commit)?.into_iter();
    Ok(declared.filter(|(key, _)| key.ends_with(".path")).map(|(_, path)| path).collect())
}

fn declared(git_folder: &Utf8Path, commit: &Commit) -> Result<HashMap<String, String>, Problem> {
    settings(git_folder, &["--blob", &format!("{}:{LIST}", commit.as_str())])
}

/// Empty if there is none.
pub fn origin_of(git_folder: &Utf8Path) -> Result<String, Problem> {
    Ok(plain_git::on(git_folder).ask(&["config", "--get", "remote.origin.url"])?.unwrap_or_default())
}

fn settings(git_folder: &Utf8Path, from: &[&str]) -> Result<HashMap<String, String>, Problem> {
    let args = [&["config"], from, &["-z", "--get-regexp", r"^submodule\."]].concat();
    let listed = plain_git::on(git_folder).ask(&args)?.unwrap_or_default();
    let pairs = listed.split('\0').filter_map(|setting| setting.split_once('\n'));
    Ok(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
}
