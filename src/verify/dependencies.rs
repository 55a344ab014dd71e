//! Cargo and Go fetch while they test, and a verifier has no network. So their own commands run first.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

use crate::text::file_names::name_of;
use crate::text::shell::quote;

/// The files that say what to fetch.
pub const MANIFESTS: [&str; 2] = ["Cargo.toml", "go.mod"];

/// A manifest that lies deeper is a workspace's member, or a test's sample.
const MAX_DEPTH: usize = 3;

/// Leaves the dependencies in `target`, as CI does. Cargo would reuse the rest although the commit no longer
/// builds it. It cleans one profile at a time, and never removes the program of a target that is gone.
const CLEAN_TARGET: &str = r#"test -d target && cargo metadata --offline --no-deps --format-version 1 >/dev/null || exit
own=$(cargo tree --offline --workspace --depth 0 --prefix none | sed -n 's/^\([^ ]*\) v.*/-p \1/p')
for built in target/*/; do
    profile=$(basename "$built" | sed 's/^debug$/dev/')
    cargo clean --offline --quiet --profile "$profile" $own || rm -rf "$built"
    rm -rf "$built/examples"
    find "$built" -maxdepth 1 ! -type d -exec rm -f {} +
done"#;

/// The script that fetches what the project needs. It is empty for other kinds of project.
pub fn fetch(files: &[Utf8PathBuf]) -> String {
    in_each(cargo_projects(files), "cargo fetch --quiet")
        + &in_each(folders_with(files, "go.mod"), "go mod download")
}

/// The script that drops what an earlier run built from the project.
pub fn clean(files: &[Utf8PathBuf]) -> String {
    in_each(cargo_projects(files), CLEAN_TARGET)
}

/// Each folder with a lock file, and each with a manifest that no other is above.
fn cargo_projects(files: &[Utf8PathBuf]) -> BTreeSet<Utf8PathBuf> {
    let (locked, all) = (folders_with(files, "Cargo.lock"), folders_with(files, "Cargo.toml"));
    let is_outermost = |folder: &Utf8Path| !folder.ancestors().skip(1).any(|above| all.contains(above));
    all.iter().filter(|folder| locked.contains(*folder) || is_outermost(folder)).cloned().collect()
}

fn folders_with(files: &[Utf8PathBuf], name: &str) -> BTreeSet<Utf8PathBuf> {
    let manifests = files.iter().filter(|file| name_of(file) == name);
    manifests
        .filter(|file| file.iter().count() <= MAX_DEPTH)
        .filter_map(|file| file.parent())
        .map(Into::into)
        .collect()
}

/// It exits 0, since a failure is for the tests to report.
fn in_each(folders: BTreeSet<Utf8PathBuf>, command: &str) -> String {
    folders
        .iter()
        .map(|folder| format!("(cd ./{} || exit\n{command}) || true\n", quote(folder.as_str())))
        .collect()
}
