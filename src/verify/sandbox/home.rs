//! A home of our own, as on a CI runner, with the user's toolchains linked into it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::symlink;

use camino::{Utf8Path, Utf8PathBuf};

use super::{Runner, paths};
use crate::sys::files::{self, real};
use crate::sys::sandbox::{Access, Reach};

/// Cargo's config is among them, since without it Cargo would not find what was fetched from a mirror.
const TOOLCHAINS: &str = ".rustup .cargo/bin .cargo/config .cargo/config.toml .pyenv .python-version .nvm .volta \
    .rbenv .sdkman .asdf .tool-versions .config/mise .local/share/mise";

const REGISTRY_SETTINGS: &str = ".netrc .npmrc .yarnrc .yarnrc.yml .config/pnpm .pip .config/pip .config/uv \
    .cargo/credentials .cargo/credentials.toml .config/go/env .m2/settings.xml .bundle/config";

/// Each names a toolchain or the certificates to trust, which may be anywhere.
const TOOLCHAIN_VARIABLES: &str = "RUSTUP_HOME PYENV_ROOT NVM_DIR VOLTA_HOME ASDF_DATA_DIR MISE_DATA_DIR GOROOT \
    JAVA_HOME SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS PIP_CERT";

/// The folders of the user's home that a variable can move.
const MOVABLE: [(&str, &str); 3] =
    [(".cargo", "CARGO_HOME"), (".config", "XDG_CONFIG_HOME"), (".local/share", "XDG_DATA_HOME")];

/// No link in these leads to a user's files, and they are long.
const SYSTEM_PROGRAMS: [&str; 4] = ["/bin", "/sbin", "/usr/bin", "/usr/sbin"];

/// Many tests make a commit in a repository of their own.
const GIT_CONFIG: &str = "[user]\nname = Verifier\nemail = verifier@localhost\n";

/// Links the toolchains and policy's paths into `home`, and lets the program read them.
pub fn link_toolchains(
    runner: &Runner<'_>,
    home: &Utf8Path,
    reach: &mut Reach,
    installs: bool,
) -> io::Result<()> {
    let Some(users) = files::path_in("HOME") else { return Ok(()) };
    let original = |name: &Utf8Path| {
        let moved =
            |(folder, variable)| Some(files::path_in(variable)?.join(name.strip_prefix(folder).ok()?));
        MOVABLE.into_iter().find_map(moved).unwrap_or_else(|| users.join(name))
    };
    let settings = if installs { REGISTRY_SETTINGS } else { "" };
    let usual = TOOLCHAINS.split_whitespace().chain(settings.split_whitespace()).map(Utf8Path::new);
    let mut links: Vec<_> = usual.map(|name| (name.to_owned(), original(name))).collect();
    for path in paths(runner.repo, &runner.settings.read).chain(paths(runner.repo, &runner.settings.write)) {
        if let Ok(name) = path.strip_prefix(&users)
            && name.file_name().is_some()
            && !name.iter().any(|part| part == "..")
        {
            links.push((name.to_owned(), path.clone()));
        }
    }
    links.retain(|(_, target)| target.exists());

    for (name, target) in &links {
        reach.reveal(target);
        if !links.iter().any(|(other, _)| other != name && name.starts_with(other)) {
            link(home, name, target)?;
        }
    }
    if let Ok(mut file) = File::create_new(home.join(".gitconfig")) {
        file.write_all(GIT_CONFIG.as_bytes())?;
    }
    Ok(())
}

/// A program may have left anything in `home`, so no link there is followed.
fn link(home: &Utf8Path, name: &Utf8Path, target: &Utf8Path) -> io::Result<()> {
    let mut folder = home.to_owned();
    for part in name.parent().into_iter().flatten() {
        folder.push(part);
        if !folder.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            files::unlink(&folder).ok();
            fs::create_dir_all(&folder)?;
        }
    }
    let link = home.join(name);
    let is_right = || link.read_link_utf8().is_ok_and(|found| found == target);
    if is_right() {
        return Ok(());
    }
    let made = files::remove_all(&link).and_then(|()| symlink(target, &link));
    // Another run may be doing the same.
    if is_right() { Ok(()) } else { made }
}

pub fn variables(home: &Utf8Path, temporary: &Utf8Path) -> [(OsString, OsString); 3] {
    // The JVM ignores both variables.
    let users = std::env::var("JAVA_TOOL_OPTIONS").unwrap_or_default();
    let java = format!(r#"-Duser.home="{home}" -Djava.io.tmpdir="{temporary}" {users}"#);
    [("HOME", home.as_str()), ("TMPDIR", temporary.as_str()), ("JAVA_TOOL_OPTIONS", java.trim_end())]
        .map(|(name, value)| (name.into(), value.into()))
}

/// What `PATH` leads to: its folders, the targets of the links in them, and the installations of both.
pub fn programs(reach: &Reach) -> Vec<Utf8PathBuf> {
    let search_path = std::env::var("PATH").unwrap_or_default();
    let folders =
        search_path.split(':').filter(|folder| folder.starts_with('/') && !SYSTEM_PROGRAMS.contains(folder));
    let mut found: Vec<_> = TOOLCHAIN_VARIABLES.split_whitespace().filter_map(files::path_in).collect();
    for folder in folders.map(Utf8Path::new) {
        found.push(folder.to_owned());
        found.extend(installation_of(&real(folder)));
        let entries = folder.read_dir_utf8().into_iter().flatten().flatten();
        for link in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())) {
            let Ok(target) = link.path().canonicalize_utf8() else { continue };
            if target.is_file() && reach.access(&target) == Access::Hidden {
                found.extend(installation_of(files::folder_of(&target)));
                found.push(link.into_path());
            }
        }
    }
    found.dedup();
    found
}

/// The folder that has both `programs` and their libraries. Of a user's own prefix, only the libraries.
fn installation_of(programs: &Utf8Path) -> Option<Utf8PathBuf> {
    let prefix = programs.parent()?;
    if prefix.ends_with(".local") {
        return Some(prefix.join("lib"));
    }
    ["lib", "libexec", "package.json"]
        .iter()
        .any(|name| prefix.join(name).exists())
        .then(|| prefix.to_owned())
}
