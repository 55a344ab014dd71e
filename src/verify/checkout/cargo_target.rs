//! Removes from Cargo's `target` what Cargo would use although the commit no longer builds it.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

use camino::Utf8Path;
use serde_json::Value;

use super::pool::remove_all;
use crate::text::json;
use crate::verify::isolation::CommittedFiles;

/// By the name of each of the commit's packages, a hash of what Cargo may not track.
type Inputs = BTreeMap<String, u64>;

/// `note` keeps the inputs from one run to the next.
pub fn remove_stale(targets: &[PathBuf], files: &CommittedFiles, note: &Utf8Path) -> io::Result<()> {
    let inputs = untracked_inputs(files);
    let noted: Inputs = serde_json::from_slice(&fs::read(note).unwrap_or_default()).unwrap_or_default();
    let is_own = |unit: &PathBuf| package_of(unit).is_some_and(|name| inputs.contains_key(name));
    let has_changed =
        |unit: &PathBuf| package_of(unit).is_some_and(|name| inputs.get(name) != noted.get(name));

    for target in targets {
        let platforms = entries(target).chain([target.clone()]);
        for profile in platforms.flat_map(|it| entries(&it)).filter(|it| it.join(".fingerprint").is_dir()) {
            // Cargo never deletes a program, and links the current ones back without compiling.
            let programs = entries(&profile).chain(entries(&profile.join("examples")));
            let programs = programs.filter(|path| path.is_file() && package_of(path).is_none());
            // Nor does it delete a file that a build script no longer writes.
            let builds = entries(&profile.join("build")).filter(is_own);
            let generated = builds.filter(|build| entries(&build.join("out")).next().is_some());
            let outdated = entries(&profile.join(".fingerprint")).filter(has_changed);
            // Tests write there.
            let scratch = target.join("tmp");
            programs.chain(generated).chain(outdated).chain([scratch]).try_for_each(remove_all)?;
        }
    }
    if inputs == noted { Ok(()) } else { fs::write(note, json(&inputs)) }
}

/// Cargo watches the source files that it has compiled. A macro may read any other file, and a new one may
/// clash with a module.
fn untracked_inputs(files: &CommittedFiles) -> Inputs {
    let package = |manifest: &Utf8Path| {
        let manifest: Value = toml::from_str(&files.text(manifest)).ok()?;
        Some(manifest["package"]["name"].as_str()?.to_owned())
    };
    let manifests = files.named(&["Cargo.toml"]);
    let names: BTreeMap<_, _> = manifests.filter_map(|file| Some((file.parent()?, package(file)?))).collect();

    if names.is_empty() {
        return Inputs::new();
    }

    let mut hashers = BTreeMap::<&str, DefaultHasher>::new();
    for path in &files.paths {
        let Some(name) = path.ancestors().find_map(|folder| names.get(folder)) else { continue };
        let hasher = hashers.entry(name).or_default();
        path.hash(hasher);
        if path.extension() != Some("rs") {
            files.folder.join(path).symlink_metadata().and_then(|found| found.modified()).ok().hash(hasher);
        }
    }
    hashers.into_iter().map(|(name, hasher)| (name.to_owned(), hasher.finish())).collect()
}

/// The `NAME` of Cargo's `NAME-0123456789abcdef`.
fn package_of(unit: &Path) -> Option<&str> {
    let (name, hash) = unit.file_prefix()?.to_str()?.rsplit_once('-')?;
    (hash.len() == 16 && hash.chars().all(|c| c.is_ascii_hexdigit())).then_some(name)
}

/// Nothing for a link, which could lead out of the checkout.
fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let listed = if folder.is_symlink() { None } else { fs::read_dir(folder).ok() };
    listed.into_iter().flatten().flatten().map(|entry| entry.path())
}
