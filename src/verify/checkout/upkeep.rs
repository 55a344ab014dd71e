//! Which of a clean checkout's caches carry over from one run to the next.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{fs, io};

use camino::Utf8PathBuf;

use super::packages::Packages;
use super::{CleanCheckout, cargo_target, pool, python_caches};
use crate::model::problem::Problem;
use crate::workspace::caches::Cache;

impl CleanCheckout<'_> {
    /// Keeps the installed packages for later runs. Call it when `prepare` has just succeeded.
    pub fn keep_packages(&self, prepare: &str) -> Result<(), Problem> {
        fs::write(self.packages_note(), self.fingerprint(prepare)).map_err(self.failed())
    }

    pub fn remove_packages(&self) -> Result<(), Problem> {
        self.packages().0.iter().try_for_each(pool::remove_all).map_err(self.failed())
    }

    /// What the project's own Python packages required when they were last installed.
    pub fn requirements(&self) -> BTreeSet<String> {
        self.packages().requirements()
    }

    pub fn remove_stale_caches(&self, prepare: Option<&str>) -> Result<(), Problem> {
        self.remove_stale_python_caches()?;
        let tagged = self.caches().filter(|(_, cache)| *cache == Cache::Tagged).map(|(folder, _)| folder);
        let note = self.slot.file_for("crates", &self.folder());
        cargo_target::remove_stale(&Vec::from_iter(tagged), &self.files, &note).map_err(self.failed())?;
        if self.has_current_packages(prepare) { Ok(()) } else { self.remove_packages() }
    }

    pub fn remove_stale_python_caches(&self) -> Result<(), Problem> {
        self.caches()
            .try_for_each(|(folder, cache)| python_caches::remove_stale(&folder, cache))
            .map_err(self.failed())
    }

    /// Without `prepare` they never are, since what a verifier installs cannot be told from what a test does.
    fn has_current_packages(&self, prepare: Option<&str>) -> bool {
        let (Some(prepare), Ok(noted)) = (prepare, fs::read_to_string(self.packages_note())) else {
            return false;
        };
        noted == self.fingerprint(prepare)
    }

    fn fingerprint(&self, prepare: &str) -> String {
        self.packages().fingerprint(prepare, &self.files, self.included.paths())
    }

    fn packages_note(&self) -> Utf8PathBuf {
        self.slot.file_for("packages", &self.folder())
    }

    fn packages(&self) -> Packages {
        let installed = self.caches().filter(|(folder, cache)| cache.has_packages(folder));
        Packages(installed.map(|(folder, _)| folder).collect())
    }

    /// A folder of included files is no cache: it is made anew from the user's.
    fn caches(&self) -> impl Iterator<Item = (PathBuf, Cache)> {
        let top = self.folder();
        let caches = self
            .parts
            .iter()
            .flat_map(|part| &part.caches)
            .filter_map(|it| Some((it.clone(), Cache::at(it)?)));
        caches.filter(move |(folder, _)| {
            !folder.strip_prefix(&top).is_ok_and(|it| self.included.has_any_in(it))
        })
    }

    fn failed(&self) -> impl Fn(io::Error) -> Problem {
        |error| Problem::io("write", self.folder(), &error)
    }
}
