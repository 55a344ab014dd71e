//! Clean checkouts of one commit, for verifiers. Campaign worktrees share the code for submodules, included
//! files and caches.

mod cargo_target;
mod copying;
mod dot_git;
mod packages;
pub mod pool;
mod python_caches;
mod upkeep;
pub mod worktree;

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::fs::File;
use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};

use self::pool::Slot;
pub use self::worktree::Preparation;
use super::isolation::CommittedFiles;
use crate::git::{Commit, Git, Layout};
use crate::model::problem::Problem;
use crate::sys::files;
use crate::text::file_names::name_of;
use crate::workspace::included::Included;
use crate::workspace::submodules::Submodule;
use crate::workspace::tree::Tree;
use crate::workspace::{Repo, plain_git};

/// uv builds a project again only if one of these has a new time, whatever else has changed.
const ALWAYS_REWRITTEN: [&str; 2] = ["pyproject.toml", "setup.py"];

/// A checkout that is locked for our use until it is dropped.
pub struct CleanCheckout<'a> {
    repo: &'a Repo,
    slot: Slot,
    /// The repository's own files, and then each submodule's.
    parts: Vec<Part>,
    files: CommittedFiles,
    included: Included,
}

/// The files of one repository.
struct Part {
    /// The git folder that has the commit.
    source: Utf8PathBuf,
    commit: Commit,
    folder: Utf8PathBuf,
    tree: Tree,
    /// The folders that were caches when we last looked.
    caches: Vec<PathBuf>,
}

impl<'a> CleanCheckout<'a> {
    /// Never waits for another run.
    pub fn claim(repo: &'a Repo) -> Result<Self, Problem> {
        let (parts, files, included) = Default::default();
        Ok(Self { repo, slot: Slot::claim(repo)?, parts, files, included })
    }

    pub fn folder(&self) -> Utf8PathBuf {
        self.slot.checkout()
    }

    /// The checkout's lock. A keeper holds it until every process that runs here has ended.
    pub fn lock(&self) -> &File {
        self.slot.lock()
    }

    /// Whether someone has deleted it since it was claimed.
    pub fn is_lost(&self) -> bool {
        self.slot.is_lost()
    }

    /// Makes the folder hold only `commit`, the included files, and the caches that are still right for it.
    /// Unchanged files are not touched.
    pub fn switch_to(&mut self, commit: &Commit, prepare: Option<&str>) -> Result<(), Problem> {
        self.included = Included::list(self.repo)?;
        self.fill(commit, prepare).or_else(|_| {
            // An earlier run may have left anything, such as a folder that cannot be written.
            self.slot.empty()?;
            self.fill(commit, prepare)
        })
    }

    /// Undoes changes to committed files, and leaves all other files.
    pub fn restore_committed_files(&self) -> Result<(), Problem> {
        self.parts.iter().try_for_each(|part| self.write_files(part))?;
        self.remove_stale_python_caches()
    }

    /// The committed files that a program has changed or deleted, outside submodules.
    pub fn rewritten_files(&self) -> Result<BTreeSet<String>, Problem> {
        let Some(part) = self.parts.first() else { return Ok(BTreeSet::new()) };
        let diff = ["diff", "-z", "--name-only", "--no-renames", "--ignore-submodules=all"];
        let listed = self.with_git(part, |git| git.run(&diff))?;
        Ok(listed.split_terminator('\0').map(str::to_owned).collect())
    }

    /// A file beside the checkout, for a result that took a run to learn.
    pub fn note(&self, name: &str) -> Utf8PathBuf {
        self.slot.file_for("note", name.into())
    }

    /// Call it after a program has run here.
    pub fn look_for_new_caches(&mut self) {
        self.parts.iter_mut().for_each(|part| part.caches = part.tree.caches(&part.folder));
    }

    pub fn committed_files(&self) -> &CommittedFiles {
        &self.files
    }

    /// The committed files that have any of `texts` in them.
    pub fn files_containing(
        &self,
        texts: impl Iterator<Item = String>,
    ) -> Result<HashSet<Utf8PathBuf>, Problem> {
        let patterns: String = texts.map(|text| text + "\n").collect();
        let grep =
            ["grep", "--files-with-matches", "-zF", "--no-color", "--no-recurse-submodules", "-f", "-"];
        let (top, mut found) = (self.folder(), HashSet::new());
        for part in &self.parts {
            let listed = plain_git::at(&part.folder).with_input(&patterns).ask(&grep)?.unwrap_or_default();
            found.extend(listed.split_terminator('\0').map(|file| part.place_in(&top).join(file)));
        }
        Ok(found)
    }

    /// As absolute paths.
    pub fn committed_links(&self) -> impl Iterator<Item = PathBuf> {
        self.parts
            .iter()
            .flat_map(|part| part.tree.links.iter().map(|link| part.folder.as_std_path().join(link)))
    }

    fn fill(&mut self, commit: &Commit, prepare: Option<&str>) -> Result<(), Problem> {
        let (repo, folder) = (self.repo, self.folder());
        self.parts.clear();
        self.add_part(&repo.layout(), &repo.common, commit, &folder)?;
        let paths = self.parts.iter().flat_map(|part| part.files(&folder)).collect();
        self.files = CommittedFiles::new(folder.clone(), paths);

        let is_committed = |path: &str| self.parts.iter().any(|part| part.has(&folder.join(path)));
        let mut wanted = self.included.paths().iter().filter(|path| !is_committed(path));
        wanted.try_for_each(|path| self.included.copy(path, &folder))?;

        self.remove_stale_caches(prepare)
    }

    fn add_part(
        &mut self,
        layout: &Layout,
        source: &Utf8Path,
        commit: &Commit,
        folder: &Utf8Path,
    ) -> Result<(), Problem> {
        let failed = |error| Problem::io("write", folder, &error);
        fs::create_dir_all(folder).map_err(failed)?;
        let tree = Tree::read(source, commit)?;
        let submodules = Submodule::list(source, commit, &tree)?;
        let populated: Vec<_> = submodules.iter().map(|submodule| submodule.path.as_std_path()).collect();
        let included = if self.parts.is_empty() { self.included.paths() } else { &[] };
        let caches = tree.remove_others(folder, included, &populated).map_err(failed)?;
        let part = Part {
            source: source.to_owned(),
            commit: commit.clone(),
            folder: folder.to_owned(),
            tree,
            caches,
        };
        for file in part.tree.files().filter(|file| ALWAYS_REWRITTEN.contains(&name_of(file))) {
            pool::remove_all(folder.join(file)).map_err(failed)?;
        }
        self.write_files(&part)?;
        dot_git::write(source, commit, &self.index(&part), folder)?;
        self.parts.push(part);

        for submodule in submodules {
            let layout = layout.of_submodule(&submodule.name, &submodule.path);
            let inner = folder.join(&submodule.path);
            let found = match submodule.find_in(&layout) {
                Some(found) => found,
                None => submodule.fetch(source, folder, self.slot.file_for("module", &inner))?,
            };
            self.add_part(&layout, &found, &submodule.commit, &inner)?;
        }
        Ok(())
    }

    fn write_files(&self, part: &Part) -> Result<(), Problem> {
        let index = self.index(part);
        // We hold the slot, so only a git that was killed can have left this.
        files::unlink(&index.with_extension("lock")).map_err(|error| Problem::io("write", &index, &error))?;
        let write = ["read-tree", "--reset", "-u", "--no-recurse-submodules", part.commit.as_str()];
        Ok(self.with_git(part, |git| git.kept_holding(self.lock()).run(&write)).map(drop)?)
    }

    /// Git with our index but the user's git folder, so that filters and partial clones work.
    fn with_git<T>(&self, part: &Part, work: impl FnOnce(Git<'_>) -> T) -> T {
        let index = self.index(part);
        let env = [("GIT_INDEX_FILE", index.as_str())];
        work(plain_git::at(&part.folder).with_git_folder(&part.source).with_env(&env))
    }

    fn index(&self, part: &Part) -> Utf8PathBuf {
        self.slot.file_for("index", &part.folder)
    }
}

impl Part {
    /// Relative to `top`.
    fn files(&self, top: &Utf8Path) -> impl Iterator<Item = Utf8PathBuf> {
        let inside = self.place_in(top);
        self.tree.files().map(move |file| inside.join(file))
    }

    fn has(&self, file: &Utf8Path) -> bool {
        file.strip_prefix(&self.folder).is_ok_and(|inside| self.tree.has(inside.as_std_path()))
    }

    fn place_in(&self, top: &Utf8Path) -> Utf8PathBuf {
        self.folder.strip_prefix(top).unwrap_or(top).to_owned()
    }
}
