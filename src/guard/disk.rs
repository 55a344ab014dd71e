//! The files as the call would leave them. The rules check each change as it is recorded here.

use std::collections::HashMap;

use camino::{Utf8Path, Utf8PathBuf};

use super::content::{self, Content};
use super::rules::files::{self, Guarded};
use crate::harness::Harness;
use crate::io::repo::{Repo, real};
use crate::model::brief::{BUILD, BriefPath, GRILLS};
use crate::model::manifest::Manifest;
use crate::model::problem::Problem;
use crate::rules::briefs::check_location;

const MAX_GLOB_MATCHES: usize = 2000;

#[derive(Default)]
pub struct Disk {
    written: HashMap<Utf8PathBuf, Content>,
}

impl Disk {
    pub fn content(&self, path: &Utf8Path) -> Content {
        self.written(path).unwrap_or_else(|| Content::File(path.to_owned()))
    }

    /// What the call itself has put at `path`, if anything.
    pub fn written(&self, path: &Utf8Path) -> Option<Content> {
        self.written.get(path).cloned()
    }

    /// Stores the output of `<(…)`, and returns a path for it.
    pub fn pipe(&mut self, content: Content) -> Utf8PathBuf {
        let path = Utf8PathBuf::from(format!("/dev/fd/{}", 63 + self.written.len()));
        self.written.insert(path.clone(), content);
        path
    }

    pub fn write(&mut self, path: &Utf8Path, content: Content) -> Result<(), Problem> {
        // A link may be guarded by its own name, or by its target's.
        for name in [path, &real(path)] {
            check_change(name, name, &content)?;
        }
        self.written.insert(path.to_owned(), content);
        Ok(())
    }

    pub fn append(&mut self, path: &Utf8Path, content: Content) -> Result<(), Problem> {
        let start = self.written(path).or_else(|| path.exists().then(|| self.content(path)));
        self.write(path, Content::joined(start.into_iter().chain([content])))
    }

    pub fn remove(&mut self, path: &Utf8Path) -> Result<(), Problem> {
        // The way there may go through `..` or a link. If `path` itself is a link, only the link goes.
        let reached = path.parent().zip(path.file_name()).map(|(folder, name)| real(folder).join(name));
        let settings = Harness::settings_in(path).map(|name| path.join(name));
        for file in settings.chain(possible_briefs_in(path)).chain([path.to_owned()]).chain(reached) {
            check_change(&file, &file, &Content::Empty)?;
        }
        self.written.insert(path.to_owned(), Content::Empty);
        Ok(())
    }

    pub fn rename(&mut self, from: &Utf8Path, to: &Utf8Path) -> Result<(), Problem> {
        let content = self.content(from);
        let is_brief =
            |path| Guarded::at(&real(path)) == Some(Guarded::Brief) && brief_at(&real(path)).is_some();
        // Renaming a brief is allowed, because `repair relink` can point its campaign at the new path.
        if is_brief(from) && is_brief(to) && !to.exists() {
            check_change(&real(to), from, &content)?;
            self.written.insert(to.to_owned(), content);
            return Ok(());
        }
        self.write(to, content)?;
        self.remove(from)
    }
}

/// What removing `folder` would remove from the places for briefs.
fn possible_briefs_in(folder: &Utf8Path) -> Vec<Utf8PathBuf> {
    if !folder.is_dir() || folder.is_symlink() {
        return Vec::new();
    }
    let folder = real(folder);
    let places = [folder.join(GRILLS), folder.join("grills"), folder.join(BUILD), folder];
    let entries = places.iter().flat_map(|place| place.read_dir_utf8()).flatten().flatten();
    let paths = entries.take(MAX_GLOB_MATCHES).map(|entry| entry.into_path());
    paths.filter(|path| Guarded::at(path) == Some(Guarded::Brief)).collect()
}

/// The paths that the shell would make of `word`.
pub fn matches(folder: &Utf8Path, word: &str) -> Vec<Utf8PathBuf> {
    let mut found = Vec::new();
    if word.contains(['*', '?', '[']) {
        // Without an option that few set, a shell reads `**` as `*`.
        let pattern = Utf8Path::new(&glob::Pattern::escape(folder.as_str())).join(word.replace("**", "*"));
        let paths = glob::glob(pattern.as_str()).into_iter().flatten().flatten().take(MAX_GLOB_MATCHES);
        // The library's own option for hidden files panics on a name that is not UTF-8.
        let is_shown =
            |part: &str| !part.starts_with('.') || pattern.iter().any(|written| names_hidden(written, part));
        found.extend(paths.flat_map(Utf8PathBuf::try_from).filter(|path| path.iter().all(is_shown)));
    }
    if found.is_empty() { vec![folder.join(word)] } else { found }
}

/// A shell matches a leading dot only where one is written.
fn names_hidden(written: &str, name: &str) -> bool {
    written.starts_with('.') && glob::Pattern::new(written).is_ok_and(|pattern| pattern.matches(name))
}

/// Whether `path` may come to hold `content`, in place of what is now at `origin`.
fn check_change(path: &Utf8Path, origin: &Utf8Path, content: &Content) -> Result<(), Problem> {
    let Some(kind) = Guarded::at(path) else { return Ok(()) };
    let (before, after) = (content::read(origin).unwrap_or_default(), content.resolve());
    let denial = match kind {
        Guarded::State => Some(files::state(path)),
        Guarded::GitConfig => files::git_config(&before, &after),
        Guarded::Settings(harness) => files::settings(harness, path, &before, &after),
        Guarded::Brief if !files::concerns_approval(&before, &after) => None,
        Guarded::Brief => brief_at(path).and_then(|brief| files::brief(&brief, before, after)),
    };
    denial.map_or(Ok(()), Err)
}

/// A test fixture, or a page under some other `build/`, is no brief.
fn brief_at(path: &Utf8Path) -> Option<BriefPath> {
    let repo = Repo::discover(path.ancestors().find(|folder| folder.is_dir())?).ok()?;
    let brief = BriefPath::new(path.strip_prefix(&repo.root).ok()?.as_str())?;
    let manifest = repo.manifest().unwrap_or_else(|_| Manifest::absent());
    check_location(&brief, &manifest).is_none().then_some(brief)
}
