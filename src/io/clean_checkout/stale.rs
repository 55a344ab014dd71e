//! Removes what a tool would take from its cache although the commit no longer makes it.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::caches::Cache;
use super::pool::remove_all;
use crate::io::isolation::CommittedFiles;

pub fn remove(folder: &Path, cache: Cache, files: &CommittedFiles) -> io::Result<()> {
    match cache {
        Cache::Bytecode => remove_from_bytecode(folder),
        // With `--last-failed`, pytest would run only the tests that this names.
        Cache::Tagged if folder.join("v/cache").is_dir() => remove_all(folder),
        Cache::Tagged => remove_from_cargo_target(folder, files),
        // These are kept or removed together, by their fingerprint.
        Cache::VirtualEnvironment | Cache::NodeModules | Cache::EggInfo => Ok(()),
    }
}

/// Python tells versions of a file apart by size and whole seconds, so it would miss a quick change.
pub fn remove_from_bytecode(cache: &Path) -> io::Result<()> {
    let changed = |path: &Path| path.metadata().ok().map(|found| (found.ctime(), found.ctime_nsec()));
    for compiled in entries(cache) {
        let source = cache.with_file_name(compiled.file_prefix().unwrap_or_default()).with_extension("py");
        if changed(&source).is_none_or(|written| Some(written) >= changed(&compiled)) {
            remove_all(&compiled)?;
        }
    }
    Ok(())
}

/// Cargo never deletes a program that is no longer built, nor a file that a build script no longer writes.
/// It puts the programs back without compiling.
fn remove_from_cargo_target(target: &Path, files: &CommittedFiles) -> io::Result<()> {
    let platforms = entries(target).chain([target.to_owned()]);
    let profiles: Vec<_> =
        platforms.flat_map(|it| entries(&it)).filter(|it| it.join(".fingerprint").is_dir()).collect();
    if profiles.is_empty() {
        return Ok(());
    }
    let packages = cargo_packages(files);
    let is_own = |build: &PathBuf| {
        let name = build.file_name().and_then(|name| name.to_str()?.rsplit_once('-'));
        name.is_some_and(|(name, _hash)| packages.iter().any(|package| package == name))
    };
    for profile in profiles {
        let programs = entries(&profile).chain(entries(&profile.join("examples")));
        let programs = programs.filter(|path| path.is_file() && !has_cargo_hash(path));
        let builds = entries(&profile.join("build")).filter(is_own);
        let generated = builds.filter(|build| entries(&build.join("out")).next().is_some());
        programs.chain(generated).try_for_each(remove_all)?;
    }
    // Tests write here.
    remove_all(target.join("tmp"))
}

/// Cargo tracks `NAME-0123456789abcdef`, and links `NAME` to it.
fn has_cargo_hash(path: &Path) -> bool {
    let parts = path.file_prefix().and_then(|name| name.to_str()?.rsplit_once('-'));
    parts.is_some_and(|(_, hash)| hash.len() == 16 && hash.chars().all(|c| c.is_ascii_hexdigit()))
}

fn cargo_packages(files: &CommittedFiles) -> Vec<String> {
    let manifests = files.named(&["Cargo.toml"]).flat_map(|file| toml::from_str::<Value>(&files.text(file)));
    manifests.filter_map(|manifest| Some(manifest["package"]["name"].as_str()?.to_owned())).collect()
}

/// Nothing for a link, which could lead out of the checkout.
fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let listed = if folder.is_symlink() { None } else { fs::read_dir(folder).ok() };
    listed.into_iter().flatten().flatten().map(|entry| entry.path()).filter(|path| !path.is_symlink())
}
