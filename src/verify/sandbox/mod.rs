//! What a verifier, `prepare` and a `command` agent may reach, and starting them so.

pub mod agent;
mod home;
mod variables;

use std::ffi::OsString;
use std::fs::{self, File};
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::checkout::pool;
use super::rules::{self, Subject};
use crate::model::policy::{CommandKind, Policy, SandboxPolicy};
use crate::model::problem::Problem;
use crate::sys::files::{self, real};
use crate::sys::process::Failure;
use crate::sys::sandbox::{Access, Backend, Reach, Sandbox};
use crate::workspace::{Repo, commands, secrets};

/// Where people keep their files, and programs their sockets. A read-only mount does not close a socket.
const PRIVATE_FOLDERS: [&str; 7] = ["/home", "/Users", "/root", "/run", "/var/run", "/tmp", "/var/tmp"];
const PRIVATE_VARIABLES: [&str; 5] =
    ["HOME", "TMPDIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR"];

/// Runs the project's commands as policy says.
#[derive(Clone)]
pub struct Runner<'a> {
    pub repo: &'a Repo,
    pub policy: &'a Policy,
    pub limit: Duration,
    pub settings: SandboxPolicy,
    /// `None` only if policy turns the sandbox off.
    pub backend: Option<&'static Backend>,
}

/// Where a command runs. It may write the three folders.
pub struct Site<'a> {
    pub folder: Utf8PathBuf,
    pub home: Utf8PathBuf,
    pub temporary: Utf8PathBuf,
    /// The git folders whose objects it borrows.
    pub sources: Vec<Utf8PathBuf>,
    /// More paths, and what it may do with each.
    pub more: Vec<(Utf8PathBuf, Access)>,
    /// Stays locked until all its processes have ended.
    pub lock: &'a File,
}

/// A sentence on which sandbox is in force, and what it does not stop.
pub fn describe(policy: &Policy) -> Result<String, Problem> {
    let settings = policy.sandbox()?;
    let Some(backend) = backend(&settings)? else {
        return Ok("The sandbox is off: tests and `command` agents can do all that you can.".to_owned());
    };
    let gaps = if !backend.can_deny() {
        "It covers files only: tests have your network, and `command` agents are not in it. Install bubblewrap for both"
    } else if settings.has_network {
        "Tests have your network"
    } else if backend.has_namespaces() {
        "Tests have no network"
    } else {
        "Tests have your loopback"
    };
    let prepare = if policy.prepare().is_some() { " `prepare` has your network." } else { "" };
    Ok(format!("The sandbox is {backend}. {gaps}.{prepare}"))
}

/// The back end that policy asks for. There is never a fallback to none.
pub fn backend(settings: &SandboxPolicy) -> Result<Option<&'static Backend>, Problem> {
    if settings.is_on { Backend::find().map(Some).map_err(rules::no_sandbox) } else { Ok(None) }
}

impl<'a> Runner<'a> {
    pub fn new(repo: &'a Repo, policy: &'a Policy) -> Result<Self, Problem> {
        let (limit, settings) = (policy.timeout(CommandKind::Verifier)?, policy.sandbox()?);
        Ok(Self { repo, policy, limit, backend: backend(&settings)?, settings })
    }

    /// Whether a verifier has a loopback of its own, and so no other network.
    pub fn is_offline(&self) -> bool {
        !self.settings.has_network && self.backend.is_some_and(Backend::has_namespaces)
    }

    /// Runs a shell command. Only a verifier is kept from the network and from the registries' settings.
    pub fn run(
        &self,
        subject: Subject<'_>,
        command: &str,
        site: &Site<'_>,
    ) -> Result<Result<(), Failure>, Problem> {
        let installs = !matches!(subject, Subject::Verifier(_));
        let mut variables = variables::inherited(self, installs);
        let mut sandbox = None;
        if let Some(backend) = self.backend {
            let mut reach = self.reach(site, installs);
            let failed = |error| Problem::io("write", &site.home, &error);
            home::link_toolchains(self, &site.home, &mut reach, installs).map_err(failed)?;
            let temporary = if backend.has_namespaces() { "/tmp".into() } else { site.temporary.as_path() };
            variables.extend(home::variables(&site.home, temporary));
            if !installs && self.is_offline() {
                // Cargo would retry for a minute, and not look at what was fetched for it.
                variables.push(("CARGO_NET_OFFLINE".into(), OsString::from("true")));
            } else if !self.settings.env.iter().any(|name| name == "BD_READONLY") {
                // The commit names the tracker's server, which the network leads to.
                variables.push(("BD_READONLY".into(), OsString::from("true")));
            }
            sandbox = Some(Sandbox { backend: backend.clone(), reach });
        }
        let session = if installs { "prepare" } else { "verifier" };
        let program = commands::shell(command, subject.to_string(), &site.folder, self.limit, session);
        let program = program.only_env(&variables).logging().within(sandbox).kept_holding(site.lock);
        Ok(commands::run(program)
            .map(drop)
            .map_err(|it| Failure { log: secrets::mask(self.repo, &it.log), ..it }))
    }

    /// The system, the toolchains, and what policy adds.
    pub fn common_reach(&self) -> Reach {
        let mut reach = Reach::read_only();
        let private = PRIVATE_FOLDERS.map(Utf8PathBuf::from).into_iter();
        let private = private.chain(PRIVATE_VARIABLES.into_iter().filter_map(files::path_in));
        let private: Vec<_> = private.chain(pool::cache_folders()).map(|folder| real(&folder)).collect();
        let project = project_folders(self.repo);
        for folder in private.iter().chain(&project) {
            reach.set(folder, Access::Hidden);
        }
        paths(self.repo, &self.settings.write).for_each(|path| reach.set(path, Access::Write));
        paths(self.repo, &self.settings.read).for_each(|path| reach.reveal(path));
        // It is often a link into /run.
        reach.reveal("/etc/resolv.conf");
        for path in home::programs(&reach) {
            let found = real(&path);
            if !private.contains(&found) && !project.iter().any(|folder| found.starts_with(folder)) {
                reach.reveal(path);
            }
        }
        reach
    }

    fn reach(&self, site: &Site<'_>, installs: bool) -> Reach {
        let mut reach = self.common_reach();
        reach.has_network = installs || self.settings.has_network;
        for objects in site.sources.iter().map(|source| source.join("objects")) {
            let borrowed = fs::read_to_string(objects.join("info/alternates")).unwrap_or_default();
            borrowed.lines().for_each(|other| reach.reveal(objects.join(other)));
            reach.reveal(objects);
        }
        for folder in [&site.folder, &site.home, &site.temporary] {
            fs::create_dir_all(folder).ok();
            reach.set(folder, Access::Write);
        }
        site.more.iter().for_each(|(path, access)| reach.set(path, *access));
        reach
    }
}

/// Git's folder, and every checkout in which a person or an agent works.
pub fn project_folders(repo: &Repo) -> Vec<Utf8PathBuf> {
    let mut folders = repo.layout().checkouts;
    folders.push(repo.common.clone());
    folders
}

/// Paths from policy, each of which is absolute, or starts at `~` or at the checkout.
fn paths<'a>(repo: &'a Repo, typed: &'a [String]) -> impl Iterator<Item = Utf8PathBuf> {
    typed.iter().map(|path| match (Utf8Path::new(path).strip_prefix("~"), files::path_in("HOME")) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => repo.root.join(path),
    })
}
