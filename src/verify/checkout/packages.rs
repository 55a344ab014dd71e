//! Installed packages, which may stay in a clean checkout only while `prepare` would install the same again.
//!
//! Installers add what is missing, but few remove what is no longer asked for, and none notices what a
//! test has installed or changed.

use std::collections::BTreeSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use crate::sys::files::{self, real};
use crate::text::file_names::{FileNames, name_of};

/// The names of files that say what to install, or how.
pub const DECLARATIONS: &str = "package.json package-lock.json npm-shrinkwrap.json pnpm-*.yaml .pnpmfile.* .npmrc \
    .yarnrc* .nvmrc .node-version bun.lockb bunfig.toml *.tgz *.patch *.prisma binding.gyp pyproject.toml setup.py \
    setup.cfg MANIFEST.in Pipfile *requirements*.txt *constraints*.txt pylock*.toml uv.toml tox.ini \
    .python-version *.whl *.tar.gz .tool-versions *.lock Makefile justfile";

/// Scripts, and pip's lists of requirements, name further files as a command does.
const NAME_OTHERS: &str = "*.sh *.bash *.txt *.in";
const MAX_TEXT_BYTES: u64 = 4 << 20;

/// Tools keep their own caches in these, among the packages.
const TOOL_CACHES: [&str; 6] = ["__pycache__", ".cache", ".tmp", ".vite", ".vite-temp", ".vitest"];

/// The folders of installed packages in a checkout.
pub struct Packages(pub BTreeSet<PathBuf>);

impl Packages {
    /// Changes if an installed file does, or anything that `prepare` installs from.
    ///
    /// Another build of this program may hash differently, which only costs a fresh install.
    pub fn fingerprint(
        &self,
        prepare: &str,
        top: &Utf8Path,
        files: &[Utf8PathBuf],
        included: &[String],
    ) -> String {
        let mut hasher = DefaultHasher::new();
        (prepare, included).hash(&mut hasher);
        for source in self.sources(prepare, top, files, included) {
            let path = top.join(&source);
            // A link may lead to a device.
            let content = if path.is_file() { fs::read(path).ok() } else { None };
            (source, content).hash(&mut hasher);
        }
        for entry in self.0.iter().flat_map(|folder| installed_files(folder)) {
            let found = entry.path().symlink_metadata().ok().filter(|found| !found.is_dir());
            // Not the inode's time: installers link files from a shared store, and each new link changes that.
            let stamp = found.map(|found| (found.len(), found.mode(), found.mtime(), found.mtime_nsec()));
            (entry.path(), stamp).hash(&mut hasher);
        }
        hasher.finish().to_string()
    }

    /// What the project's own Python packages required when they were installed. Code may compute that.
    pub fn requirements(&self) -> BTreeSet<String> {
        let metadata = self.local().flat_map(|package| fs::read_to_string(package.record.join("METADATA")));
        let required = |metadata: String| -> Vec<_> {
            metadata.lines().filter(|line| line.starts_with("Requires-Dist:")).map(str::to_owned).collect()
        };
        metadata.flat_map(required).collect()
    }

    /// The files that declare packages, those that `prepare` names, and those that were installed as copies.
    fn sources(
        &self,
        prepare: &str,
        top: &Utf8Path,
        files: &[Utf8PathBuf],
        included: &[String],
    ) -> BTreeSet<Utf8PathBuf> {
        let declarations = FileNames::new(DECLARATIONS);
        let copied = self.local().filter(|package| !package.is_editable).map(|package| real(&package.source));
        let manifests = files.iter().filter(|file| name_of(file) == "package.json");
        let copied = copied.chain(manifests.flat_map(|file| file_dependencies(&top.join(file))));
        let copied: Vec<_> =
            copied.filter_map(|folder| Some(folder.strip_prefix(top).ok()?.to_owned())).collect();
        let is_source = |path: &&Utf8Path| {
            declarations.matches(path) || copied.iter().any(|folder| path.starts_with(folder))
        };
        let paths = files.iter().map(Utf8PathBuf::as_path).chain(included.iter().map(Utf8Path::new));
        // An install script often builds the project too, and its output is not kept.
        let named = named_by(prepare, top, files).into_iter();
        let named = named.filter(|file| !file.iter().any(|folder| folder == "src"));
        paths.filter(is_source).map(Utf8Path::to_owned).chain(named).collect()
    }

    fn local(&self) -> impl Iterator<Item = LocalPackage> {
        let libraries =
            self.0.iter().filter_map(|folder| Utf8Path::from_path(folder)?.join("lib").read_dir_utf8().ok());
        libraries
            .flatten()
            .flatten()
            .flat_map(|python| LocalPackage::all_in(&python.path().join("site-packages")))
    }
}

/// The files whose names are in `command`, or in a script or a list that it names.
fn named_by(command: &str, top: &Utf8Path, files: &[Utf8PathBuf]) -> BTreeSet<Utf8PathBuf> {
    let (mut named, mut texts, name_others) =
        (BTreeSet::new(), vec![command.to_owned()], FileNames::new(NAME_OTHERS));
    while let Some(text) = texts.pop() {
        let words: BTreeSet<_> = text.split(|c: char| !c.is_alphanumeric() && !"._-+".contains(c)).collect();
        for file in files.iter().filter(|file| words.contains(name_of(file))) {
            if named.insert(file.clone()) && (name_others.matches(file) || file.extension().is_none()) {
                texts.push(text_of(&top.join(file)));
            }
        }
    }
    named
}

fn text_of(file: &Utf8Path) -> String {
    files::read_as_typed(file, file.as_str(), MAX_TEXT_BYTES).ok().flatten().unwrap_or_default()
}

fn installed_files(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    let walk = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    walk.filter_entry(|entry| !TOOL_CACHES.iter().any(|name| entry.file_name() == *name)).flatten()
}

/// The folders of a package's `file:` dependencies. Some package managers copy these, and others link them.
fn file_dependencies(file: &Utf8Path) -> Vec<Utf8PathBuf> {
    let package: Value =
        serde_json::from_str(text_of(file).trim_start_matches(crate::text::BOM)).unwrap_or_default();
    let lists =
        ["dependencies", "devDependencies", "optionalDependencies"].map(|list| package[list].as_object());
    let paths =
        lists.into_iter().flatten().flatten().filter_map(|(_, range)| range.as_str()?.strip_prefix("file:"));
    paths.map(|path| real(&file.with_file_name(path))).collect()
}

/// A package that was installed from a folder, as PEP 610 records it.
struct LocalPackage {
    /// Its `.dist-info` folder.
    record: Utf8PathBuf,
    source: Utf8PathBuf,
    is_editable: bool,
}

impl LocalPackage {
    fn all_in(site: &Utf8Path) -> impl Iterator<Item = Self> + use<> {
        let entries = site.read_dir_utf8().into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_name().ends_with(".dist-info"))
            .filter_map(|entry| Self::read(entry.into_path()))
    }

    fn read(record: Utf8PathBuf) -> Option<Self> {
        let origin: Value = serde_json::from_slice(&fs::read(record.join("direct_url.json")).ok()?).ok()?;
        let is_editable = origin.get("dir_info")?["editable"] == true;
        let path = origin["url"].as_str()?.strip_prefix("file://")?;
        Some(Self {
            record,
            source: percent_decode_str(path).decode_utf8_lossy().into_owned().into(),
            is_editable,
        })
    }
}
