//! Which of our variables a verifier and `prepare` get.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use camino::Utf8Path;

use super::{Runner, project_folders};
use crate::sys::files::{path_in, real};
use crate::text::file_names::FileNames;
use crate::text::secrets::{is_secret_name, url_passwords};
use crate::workspace::copying::redirect;

/// Each makes a tool skip or forgive tests, run other code, or share its builds with another checkout.
/// Names are compared without regard to case.
const CHANGE_A_RESULT: &str = "BASHOPTS BASH_ENV BASH_FUNC_* CDPATH SHELLOPTS \
    GNUMAKEFLAGS MAKEFILES MAKEFLAGS MAKELEVEL MAKEOVERRIDES MFLAGS GOFLAGS GOWORK \
    CARGO_ALIAS_* CARGO_BUILD_BUILD_DIR CARGO_BUILD_TARGET_DIR CARGO_TARGET_DIR CARGO_TARGET_*_RUNNER \
    NODE_OPTIONS NODE_TEST_CONTEXT NPM_CONFIG_DRY_RUN NPM_CONFIG_IF_PRESENT NPM_CONFIG_NODE_OPTIONS \
    NPM_CONFIG_SCRIPT_SHELL NPM_CONFIG_WORKSPACE* NPM_LIFECYCLE_* NPM_PACKAGE_* \
    PYTEST_ADDOPTS PYTEST_PLUGINS PYTHONOPTIMIZE PYTHONPYCACHEPREFIX \
    UV_NO_SYNC UV_PROJECT UV_PROJECT_ENVIRONMENT UV_WORKING_DIR* GIT_COMMON_DIR GIT_OBJECT_DIRECTORY";

const SOCKETS: &str = "*_SOCK *_AGENT_INFO DBUS_*_ADDRESS DISPLAY WAYLAND_DISPLAY TMUX";

/// With a path as its value, each would send a tool back to the user's own folders.
const USER_FOLDERS: &str =
    "XDG_*_HOME XDG_RUNTIME_DIR *CACHE* CARGO_HOME GOPATH GRADLE_USER_HOME GIT_CONFIG_GLOBAL";

/// The settings of package managers, among which are their registries' tokens.
const REGISTRIES: &str =
    "NPM_* NODE_AUTH_TOKEN YARN_* COREPACK_* CARGO_REGISTR* PIP_* UV_* POETRY_* BUNDLE_* GOPROXY";

/// `sandbox.env` passes any name as it is.
pub fn inherited(runner: &Runner<'_>, installs: bool) -> Vec<(OsString, OsString)> {
    let [change_a_result, sockets, user_folders, registries] =
        [CHANGE_A_RESULT, SOCKETS, USER_FOLDERS, REGISTRIES].map(FileNames::new);
    let (project, has_prepare) = (project_folders(runner.repo), runner.policy.prepare().is_some());
    let is_in_project = |path: &Utf8Path| {
        path.is_absolute()
            && project.iter().any(|folder| path.starts_with(folder) || real(path).starts_with(folder))
    };
    let is_withheld = |name: &Utf8Path, value: &str| {
        let holds_a_secret = is_secret_name(name.as_str());
        if registries.matches(name) && (holds_a_secret || url_passwords(value).next().is_some()) {
            return !installs;
        }
        holds_a_secret || sockets.matches(name) || user_folders.matches(name) && value.starts_with('/')
    };

    let mut kept = Vec::new();
    for (name, value) in env::vars_os() {
        let (upper, text) = (name.to_string_lossy().to_uppercase(), value.to_string_lossy());
        let value = match upper.as_str() {
            _ if upper == "HOME" || runner.settings.env.iter().any(|passed| name == **passed) => Some(value),
            _ if change_a_result.matches(upper.as_str().into()) => None,
            _ if runner.backend.is_some() && is_withheld(upper.as_str().into(), &text) => None,
            // With `prepare`, the project has an environment of its own.
            "VIRTUAL_ENV" | "CONDA_PREFIX" if has_prepare => None,
            _ if upper.ends_with("PATH") => without_entries(&value, |entry| {
                is_in_project(entry) || has_prepare && entry.with_file_name("pyvenv.cfg").is_file()
            }),
            _ if project.iter().any(|folder| redirect(&text, folder, folder).is_some()) => None,
            _ => Some(value),
        };
        kept.extend(value.map(|value| (name, value)));
    }
    if has_prepare {
        kept.push(("PIP_REQUIRE_VIRTUALENV".into(), "true".into()));
    }
    if cargo_shares_builds() {
        kept.extend(["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"].map(|name| (name.into(), "target".into())));
    }
    kept
}

/// Whether the user's config has every project build in one folder.
fn cargo_shares_builds() -> bool {
    let homes = [path_in("CARGO_HOME"), path_in("HOME").map(|home| home.join(".cargo"))];
    let files =
        homes.into_iter().flatten().flat_map(|home| ["config.toml", "config"].map(|name| home.join(name)));
    let mut configs = files
        .filter_map(|file| toml::from_str::<serde_json::Value>(&std::fs::read_to_string(file).ok()?).ok());
    configs.any(|config| ["target-dir", "build-dir"].iter().any(|key| config["build"].get(key).is_some()))
}

/// `None` if no entry is left, since an empty list would mean the current folder.
fn without_entries(list: &OsStr, is_dropped: impl Fn(&Utf8Path) -> bool) -> Option<OsString> {
    let is_dropped = |entry: &Path| is_dropped(Utf8Path::new(&*entry.to_string_lossy()));
    let kept: Vec<_> = env::split_paths(list).filter(|entry| !is_dropped(entry)).collect();
    if kept.is_empty() { None } else { env::join_paths(kept).ok() }
}
