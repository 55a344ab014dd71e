//! Commands that write, move or remove files. [`protected`] judges each change.

use camino::{Utf8Path, Utf8PathBuf};

use super::beads::{BeadChange, change_all};
use super::call::{Call, Content, read_file};
use super::options::{Options, is_listed};
use super::protected::Protected;
use super::{Reading, protected};
use crate::harness::Harness;
use crate::model::brief::{BUILD, BriefPath, GRILLS};
use crate::model::manifest::Manifest;
use crate::model::problem::Problem;
use crate::rules::briefs::check_location;
use crate::sys::files::real;
use crate::workspace::Repo;

const MAX_GLOB_MATCHES: usize = 2000;

/// Any other program that is given a path in our own folder is taken to write there.
const READERS: &str = "cat echo printf test [ : true false which type ls tree find stat file du wc head tail less grep rg sed awk cut sort jq diff cmp \
    realpath readlink dirname basename sha256sum shasum";

pub fn check(call: &mut Call<'_>) -> Result<(), Problem> {
    let args = call.args;
    let read = |valued| Options::read(args, valued);
    match call.name {
        "tee" | "sponge" => {
            let options = read("");
            for path in paths(call, &options.operands) {
                call.reading.write(path, call.input, options.has("a append"))?;
            }
        }
        "sed" | "gsed" | "perl" | "ruby" | "yq" | "awk" | "gawk" if read("I M").has("i in-place inplace") => {
            let content = call.output();
            for path in paths(call, &read("I M").operands).into_iter().filter(|path| !path.is_dir()) {
                call.reading.write(path, &content, false)?;
            }
        }
        "rm" | "unlink" | "shred" | "trash" => remove(call, &read("").operands)?,
        "truncate" => remove(call, &read("r s reference size").operands)?,
        "mv" => transfer(call, &read("t target-directory"), true)?,
        "cp" | "ln" | "install" => transfer(call, &read("g m o t mode target-directory"), false)?,
        "dd" => {
            let operand = |name| args.iter().find_map(|arg| arg.strip_prefix(name));
            if let Some(path) = operand("of=") {
                let content = call.content(operand("if=").unwrap_or("-"));
                call.reading.write(call.folder.join(path), &content, false)?;
            }
        }
        name if is_listed(READERS, name) && !args.contains(&"-delete") => {}
        _ => {
            let words = args.iter().filter(|arg| !arg.contains(char::is_whitespace));
            let mut paths = words.map(|word| call.folder.join(word));
            if let Some(path) = paths.find(|path| Protected::at(path) == Some(Protected::State)) {
                return Err(protected::state(&path));
            }
        }
    }
    Ok(())
}

pub fn remove(call: &mut Call<'_>, words: &[&str]) -> Result<(), Problem> {
    for path in paths(call, words) {
        check_removal(&path)?;
        if path.ends_with(".beads") && path.is_dir() {
            call.folder = path;
            change_all(call, BeadChange::Delete);
        }
    }
    Ok(())
}

/// `cp` or `mv`.
pub fn transfer(call: &mut Call<'_>, options: &Options<'_>, moves: bool) -> Result<(), Problem> {
    let (target, sources) = match (options.value("t target-directory"), options.operands.split_last()) {
        (Some(folder), _) => (folder, options.operands.as_slice()),
        (None, Some((target, sources))) => (*target, sources),
        (None, None) => return Ok(()),
    };
    let is_folder = target.ends_with('/') || call.folder.join(target).is_dir();
    let target = call.folder.join(target);
    for from in paths(call, sources) {
        let to = if is_folder { target.join(from.file_name().unwrap_or_default()) } else { target.clone() };
        let content = call.content(from.as_str());
        if moves {
            check_move(&from, &to, &content)?;
        } else {
            check_write(&to, &content)?;
        }
        call.reading.written.insert(to);
    }
    Ok(())
}

impl Reading {
    /// The guard does not track what a call writes: any of the call's words may be in such a file.
    pub(super) fn content(&self, path: &Utf8Path) -> Content {
        if self.written.contains(path) {
            Content::hinted(self.payload.input())
        } else {
            Content::File(path.to_owned())
        }
    }

    pub(super) fn write(
        &mut self,
        path: Utf8PathBuf,
        content: &Content,
        appends: bool,
    ) -> Result<(), Problem> {
        if appends && path.exists() {
            check_edit(&path, |_| self.content(&path).read() + &content.read())?;
        } else {
            check_write(&path, content)?;
        }
        self.written.insert(path);
        Ok(())
    }
}

pub fn check_write(path: &Utf8Path, content: &Content) -> Result<(), Problem> {
    check_edit(path, |_| content.read())
}

/// `edit` turns the file's text into its new text. It runs only for a protected file.
pub fn check_edit(path: &Utf8Path, edit: impl Fn(String) -> String) -> Result<(), Problem> {
    // A link may be protected by its own name, or by its target's.
    for name in [path, &real(path)] {
        check_change(name, name, &edit)?;
    }
    Ok(())
}

pub fn check_removal(path: &Utf8Path) -> Result<(), Problem> {
    // The way there may go through `..` or a link. If `path` itself is a link, only the link goes.
    let reached = path.parent().zip(path.file_name()).map(|(folder, name)| real(folder).join(name));
    let settings = Harness::settings_in(path).map(|name| path.join(name));
    for file in settings.chain(possible_briefs_in(path)).chain([path.to_owned()]).chain(reached) {
        check_change(&file, &file, |_| String::new())?;
    }
    Ok(())
}

pub fn check_move(from: &Utf8Path, to: &Utf8Path, content: &Content) -> Result<(), Problem> {
    let is_brief =
        |path| Protected::at(&real(path)) == Some(Protected::Brief) && brief_at(&real(path)).is_some();
    // Renaming a brief is allowed, because `repair relink` can point its campaign at the new path.
    if is_brief(from) && is_brief(to) && !to.exists() {
        return check_change(&real(to), from, |_| content.read());
    }
    check_write(to, content)?;
    check_removal(from)
}

/// Whether `path` may come to hold what `edit` makes of the text at `origin`.
fn check_change(path: &Utf8Path, origin: &Utf8Path, edit: impl Fn(String) -> String) -> Result<(), Problem> {
    let Some(kind) = Protected::at(path) else { return Ok(()) };
    let before = read_file(origin).unwrap_or_default();
    let after = edit(before.clone());
    let denial = match kind {
        Protected::State => Some(protected::state(path)),
        Protected::GitConfig => protected::git_config(&before, &after),
        Protected::Settings(harness) => protected::settings(harness, path, &before, &after),
        Protected::Brief => brief_at(path).and_then(|brief| protected::brief(&brief, before, after)),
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

/// What removing `folder` would remove from the places for briefs.
fn possible_briefs_in(folder: &Utf8Path) -> Vec<Utf8PathBuf> {
    if !folder.is_dir() || folder.is_symlink() {
        return Vec::new();
    }
    let folder = real(folder);
    let places = [folder.join(GRILLS), folder.join("grills"), folder.join(BUILD), folder];
    let entries = places.iter().flat_map(|place| place.read_dir_utf8()).flatten().flatten();
    let paths = entries.take(MAX_GLOB_MATCHES).map(|entry| entry.into_path());
    paths.filter(|path| Protected::at(path) == Some(Protected::Brief)).collect()
}

fn paths(call: &Call<'_>, words: &[&str]) -> Vec<Utf8PathBuf> {
    words.iter().flat_map(|word| matches(&call.folder, word)).collect()
}

/// The paths that the shell would make of `word`.
fn matches(folder: &Utf8Path, word: &str) -> Vec<Utf8PathBuf> {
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
