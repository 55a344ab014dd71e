//! Starting a program so that the operating system keeps it within a [`Reach`].

mod bubblewrap;
#[cfg(target_os = "linux")]
mod landlock;
mod reach;
mod seatbelt;

use std::ffi::{OsStr, OsString};
use std::io;
use std::process::{Child, Command};
use std::sync::OnceLock;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
pub use reach::{Access, Reach};
use serde::{Deserialize, Serialize};

use super::process::{self, Program};

const PROOF_LIMIT: Duration = Duration::from_secs(60);

/// What root keeps: enough to unpack an archive or to become a database's user, but not to undo a mount.
const ROOT_CAPABILITIES: [&str; 7] = [
    "CAP_CHOWN",
    "CAP_DAC_OVERRIDE",
    "CAP_FOWNER",
    "CAP_KILL",
    "CAP_NET_BIND_SERVICE",
    "CAP_SETGID",
    "CAP_SETUID",
];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
pub enum Backend {
    /// With the path of `bwrap`.
    #[strum(to_string = "bubblewrap")]
    Bubblewrap(Utf8PathBuf),
    #[cfg(target_os = "linux")]
    Landlock,
    #[strum(to_string = "sandbox-exec")]
    Seatbelt,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sandbox {
    pub backend: Backend,
    pub reach: Reach,
}

impl Backend {
    /// The best one that works here, or why each does not. They are tried once in a process.
    pub fn find() -> Result<&'static Self, &'static str> {
        static FOUND: OnceLock<Result<Backend, String>> = OnceLock::new();
        let found = FOUND.get_or_init(|| {
            let mut failures = Vec::new();
            for backend in Self::candidates() {
                match backend.prove() {
                    Ok(()) => return Ok(backend),
                    Err(why) => failures.push(format!("{backend} {why}")),
                }
            }
            Err(failures.join("; "))
        });
        found.as_ref().map_err(String::as_str)
    }

    /// Whether a program gets a loopback and a `/tmp` of its own.
    pub fn has_namespaces(&self) -> bool {
        matches!(self, Self::Bubblewrap(_))
    }

    /// Whether a folder can be kept read-only while new files are made beside it.
    pub fn can_deny(&self) -> bool {
        matches!(self, Self::Bubblewrap(_) | Self::Seatbelt)
    }

    #[cfg(target_os = "linux")]
    fn candidates() -> Vec<Self> {
        let bwrap = which::which("bwrap").ok().and_then(|path| path.try_into().ok());
        vec![Self::Bubblewrap(bwrap.unwrap_or_else(|| "bwrap".into())), Self::Landlock]
    }

    #[cfg(not(target_os = "linux"))]
    fn candidates() -> Vec<Self> {
        vec![Self::Seatbelt]
    }

    /// A program must run, and one of its two writes must be stopped.
    fn prove(&self) -> Result<(), String> {
        let failed = |error: io::Error| format!("cannot be tried in the temporary folder: {error}");
        let scratch = tempfile::tempdir().or_else(|_| tempfile::tempdir_in("/tmp")).map_err(failed)?;
        let folder = <&Utf8Path>::try_from(scratch.path()).map_err(|error| failed(error.into_io_error()))?;
        let (allowed, denied) = (folder.join("allowed"), folder.join("denied"));
        std::fs::create_dir(&allowed).map_err(failed)?;
        let mut reach = Reach::read_only();
        reach.set(&allowed, Access::Write);

        let program = Program::new("/bin/sh", "the sandbox".to_owned(), &allowed, PROOF_LIMIT)
            .args(["-c", "true >../denied; true >written"])
            .within(Some(Sandbox { backend: self.clone(), reach }));
        let output = program.run().map_err(|error| error.to_string())?;
        if !output.status.success() || !allowed.join("written").exists() {
            return Err(format!("failed {}", output.error_text()));
        }
        if denied.exists() { Err("did not stop a write".to_owned()) } else { Ok(()) }
    }
}

impl Sandbox {
    /// Starts `program` inside. `spawn` gives the command its files, and starts it.
    pub(super) fn start(
        &self,
        program: &OsStr,
        args: &[OsString],
        spawn: impl FnOnce(&mut Command) -> io::Result<Child> + Send,
    ) -> io::Result<Child> {
        let (wrapper, options) = match &self.backend {
            Backend::Bubblewrap(path) => (path.as_str(), bubblewrap::options(&self.reach)),
            Backend::Seatbelt => (seatbelt::PROGRAM, seatbelt::options(&self.reach)),
            #[cfg(target_os = "linux")]
            Backend::Landlock => {
                return landlock::confined(&self.reach, || spawn(process::command(program).args(args)));
            }
        };
        spawn(process::command(wrapper).args(options).arg("--").arg(program).args(args))
    }
}
