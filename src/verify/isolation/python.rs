//! Finds a Python that has the user's checkout installed, and so would import it from any folder.

use std::collections::BTreeSet;
use std::fs;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::environment::{Environment, is_virtual_environment_bin};
use super::{UserCheckouts, words};
use crate::sys::files;
use crate::sys::process::Program;

const TIMEOUT: Duration = Duration::from_secs(60);
const NAMES: [&str; 2] = ["python", "python3"];
/// Each runs its command in an environment that it makes for the folder.
const MANAGERS: [&str; 7] = ["hatch", "nox", "pdm", "pipenv", "poetry", "tox", "uv"];

impl UserCheckouts {
    /// A Python that `command` may use in `folder`, and the path in the user's checkout that it imports from.
    pub fn installed_in_python(
        &self,
        command: &str,
        folder: &Utf8Path,
        environment: &Environment,
    ) -> Option<(Utf8PathBuf, Utf8PathBuf)> {
        pythons(command, folder, environment).into_iter().find_map(|python| {
            let program = Program::new(python.as_str(), format!("`{python}`"), folder, TIMEOUT)
                .args(["-c", "import sys; print('\\n'.join(sys.path))"])
                .only_env(environment.variables());
            let search_path = program.run().ok()?.stdout_text();
            let entries = search_path.lines().map(Utf8Path::new).filter(|entry| entry.is_absolute());
            let mut sources = entries.flat_map(|entry| {
                LocalPackage::all_in(entry).map(|package| package.source).chain([entry.to_owned()])
            });
            Some((python, sources.find(|source| self.contain(source))?))
        })
    }
}

fn pythons(command: &str, folder: &Utf8Path, environment: &Environment) -> BTreeSet<Utf8PathBuf> {
    let words = words(command);
    let beside = |program: &Utf8Path| {
        NAMES.map(|name| program.with_file_name(name)).into_iter().find(|it| it.is_file())
    };
    let named = words.iter().filter(|word| word.as_str().contains('/')).map(|word| folder.join(word));
    let mut pythons: BTreeSet<_> = named.filter_map(|program| beside(&program)).collect();
    let has_its_own = pythons.iter().any(|python| is_virtual_environment_bin(files::folder_of(python)))
        || words.iter().any(|word| MANAGERS.contains(&word.as_str()));

    // A script or a makefile may run either of the usual names.
    let usual = if has_its_own { &[][..] } else { &NAMES[..] };
    let versioned = words.iter().map(|word| word.as_str()).filter(|word| word.starts_with("python3."));
    pythons.extend(usual.iter().copied().chain(versioned).filter_map(|name| environment.find(name, folder)));
    pythons
}

/// A package that was installed from a folder, as PEP 610 records it.
pub struct LocalPackage {
    /// Its `.dist-info` folder.
    pub record: Utf8PathBuf,
    pub source: Utf8PathBuf,
    pub is_editable: bool,
}

impl LocalPackage {
    pub fn all_in(site: &Utf8Path) -> impl Iterator<Item = Self> + use<> {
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
