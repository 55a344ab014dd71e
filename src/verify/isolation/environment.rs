//! The environment of a verifier and of `prepare`: ours, without the variables that could change a result.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs};

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use super::{UserCheckouts, words};

/// Each makes a tool skip or forgive tests, run other code, or share its builds with another checkout.
/// They are compared without regard to case. A command that needs one sets it itself.
const DROPPED: [&str; 38] = [
    "BASHOPTS",
    "BASH_ENV",
    "BASH_FUNC_*",
    "CDPATH",
    "ENV",
    "SHELLOPTS",
    "GNUMAKEFLAGS",
    "MAKEFILES",
    "MAKEFLAGS",
    "MAKELEVEL",
    "MAKEOVERRIDES",
    "MFLAGS",
    "CARGO_ALIAS_*",
    "CARGO_BUILD_BUILD_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "CARGO_TARGET_DIR",
    "CARGO_TARGET_*_RUNNER",
    "GOFLAGS",
    "GOWORK",
    "NODE_OPTIONS",
    "NODE_TEST_CONTEXT",
    "NPM_CONFIG_DRY_RUN",
    "NPM_CONFIG_IF_PRESENT",
    "NPM_CONFIG_NODE_OPTIONS",
    "NPM_CONFIG_SCRIPT_SHELL",
    "NPM_CONFIG_WORKSPACE*",
    "NPM_LIFECYCLE_*",
    "NPM_PACKAGE_*",
    "PYTEST_ADDOPTS",
    "PYTEST_PLUGINS",
    "PYTHONOPTIMIZE",
    "PYTHONPYCACHEPREFIX",
    "UV_NO_SYNC",
    "UV_PROJECT",
    "UV_PROJECT_ENVIRONMENT",
    "UV_WORKING_DIR*",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
];

pub struct Environment(Vec<(OsString, OsString)>);

impl Environment {
    /// A project that has a `prepare` installs into an environment of its own, and never into the user's.
    pub fn new(checkouts: &UserCheckouts, has_prepare: bool) -> Self {
        let dropped: Vec<_> = DROPPED.into_iter().flat_map(glob::Pattern::new).collect();
        let kept = env::vars_os().filter_map(|(name, value)| {
            let upper = name.to_string_lossy().to_uppercase();
            let value = match upper.as_str() {
                _ if dropped.iter().any(|pattern| pattern.matches(&upper)) => return None,
                "HOME" => value,
                "VIRTUAL_ENV" | "CONDA_PREFIX" if has_prepare => return None,
                _ if upper.ends_with("PATH") => keep_entries(&value, |entry| {
                    !(checkouts.contain(entry)
                        || has_prepare && upper == "PATH" && is_virtual_environment_bin(entry))
                })?,
                _ if checkouts.named_in(&value.to_string_lossy()).is_some() => return None,
                _ => value,
            };
            Some((name, value))
        });
        let mut variables: Vec<_> = kept.collect();
        if has_prepare {
            variables.push(("PIP_REQUIRE_VIRTUALENV".into(), "true".into()));
        }
        if cargo_shares_builds() {
            variables.extend(
                ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"].map(|name| (name.into(), "target".into())),
            );
        }
        Self(variables)
    }

    pub fn variables(&self) -> &[(OsString, OsString)] {
        &self.0
    }

    /// The programs that `PATH` has for the words of `command`.
    pub fn programs_on_path(&self, command: &str, folder: &Utf8Path) -> Vec<Utf8PathBuf> {
        let names = words(command).into_iter().filter(|word| !word.as_str().contains('/'));
        names.filter_map(|name| self.find(name.as_str(), folder)).collect()
    }

    pub fn find(&self, program: &str, folder: &Utf8Path) -> Option<Utf8PathBuf> {
        let path = self.0.iter().find(|(name, _)| name == "PATH").map(|(_, path)| path);
        which::which_in(program, path, folder).ok()?.try_into().ok()
    }
}

/// Cargo goes by file times, so in a shared folder it would take another checkout's build for this one's.
fn cargo_shares_builds() -> bool {
    let homes =
        [env::var_os("CARGO_HOME").map(PathBuf::from), env::home_dir().map(|home| home.join(".cargo"))];
    let files =
        homes.into_iter().flatten().flat_map(|home| ["config.toml", "config"].map(|name| home.join(name)));
    let mut configs = files.filter_map(|file| toml::from_str::<Value>(&fs::read_to_string(file).ok()?).ok());
    configs.any(|config| ["target-dir", "build-dir"].iter().any(|key| config["build"].get(key).is_some()))
}

pub fn is_virtual_environment_bin(folder: &Utf8Path) -> bool {
    folder.is_absolute() && folder.with_file_name("pyvenv.cfg").is_file()
}

/// `None` if no entry is left, since an empty list would mean the current folder.
fn keep_entries(list: &OsStr, is_kept: impl Fn(&Utf8Path) -> bool) -> Option<OsString> {
    let is_kept = |entry: &Path| is_kept(Utf8Path::new(&*entry.to_string_lossy()));
    let kept: Vec<_> = env::split_paths(list).filter(|entry| is_kept(entry)).collect();
    if kept.is_empty() { None } else { env::join_paths(kept).ok() }
}
