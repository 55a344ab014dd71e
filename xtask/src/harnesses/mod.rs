//! The real Claude Code and Codex, talking to a scripted model. Linux only.
//!
//! They run with a cleared environment, a scratch `HOME` and a dummy key, in a network namespace
//! that has only loopback. The model and the repository's tracker are all that they can reach.
//!
//! ```no_run
//! use xtask::harnesses::{Harnesses, Request, Step};
//!
//! let scratch = xtask::Rig::shared().scratch()?;
//! let harnesses = Harnesses::start(&scratch)?;
//! harnesses.script(|request: &Request| match request.steps_taken() {
//!     0 => Step::shell("git status"),
//!     _ => Step::say("Done."),
//! });
//! harnesses.command("claude").args(["-p", "Look around"]).output()?;
//! assert!(harnesses.requests()[1].last_result().contains("On branch main"));
//! # anyhow::Ok(())
//! ```

mod claude;
mod codex;
mod conversation;
mod gemini;
mod install;
mod listener;
mod model;
mod namespace;
mod other_agents;

use std::ffi::{OsStr, OsString};
use std::net::Ipv4Addr;
use std::process::Command;
use std::sync::Arc;
use std::{env, fs, iter};

use anyhow::Result;
use camino::Utf8PathBuf;

pub use self::conversation::{Message, Request, Role, Step};
use self::listener::Serving;
use self::model::Model;
use self::namespace::Namespace;
pub use self::other_agents::OtherAgent;
use crate::Scratch;

const DUMMY_KEY: &str = "dummy-key-for-the-scripted-model";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harness {
    Claude,
    Codex,
}

impl Harness {
    pub const ALL: [Self; 2] = [Self::Claude, Self::Codex];

    /// The name of its program.
    pub fn program(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }

    /// The release that the rig installs.
    pub fn version(self) -> &'static str {
        match self {
            Self::Claude => "2.1.358",
            Self::Codex => "0.177.4",
        }
    }
}

/// Both harnesses, ready to run in one repository. Any number of sessions may run at once.
pub struct Harnesses {
    root: Utf8PathBuf,
    env: Vec<(OsString, OsString)>,
    model: Arc<Model>,
    _servers: Vec<Serving>,
    namespace: Namespace,
}

impl Harnesses {
    /// Installs the harnesses if need be. Until [`script`](Self::script) is called, the model
    /// ends every turn at once.
    pub fn start(scratch: &Scratch) -> Result<Self> {
        Self::start_with(scratch, install::folders()?, |url| {
            Ok([claude::configure(scratch, url), codex::configure(scratch, url)?].concat())
        })
    }

    /// The same, with `agent` in place of both harnesses.
    pub fn start_other(scratch: &Scratch, agent: OtherAgent) -> Result<Self> {
        Self::start_with(scratch, &[install::other_folder(agent)?], |url| agent.configure(scratch, url))
    }

    /// The same, with a `package` of conda-forge in place of both harnesses.
    pub fn start_tool(scratch: &Scratch, package: &str) -> Result<Self> {
        Self::start_with(scratch, &[crate::tool(package)?], |_| Ok(Vec::new()))
    }

    /// `configure` is given the model's URL, and returns the variables that point `programs` at it.
    fn start_with(
        scratch: &Scratch,
        programs: &[Utf8PathBuf],
        configure: impl FnOnce(&str) -> Result<Vec<(&'static str, String)>>,
    ) -> Result<Self> {
        let namespace = Namespace::start()?;
        let model = Arc::new(Model::new());

        // The tracker's port is fixed, so it is taken before the model gets any free one.
        let mut servers = Vec::new();
        if let Some(port) = scratch.tracker_port() {
            servers.push(listener::forward(namespace.listen(port)?, (Ipv4Addr::LOCALHOST, port).into())?);
        }
        let listener = namespace.listen(0)?;
        let url = format!("http://{}", listener.local_addr()?);
        servers.push(Arc::clone(&model).serve(listener)?);

        let mut env = scratch.env();
        let (_, path) = env.iter_mut().find(|(name, _)| name == "PATH").expect("a scratch has a PATH");
        // The scratch repository's own folder stays first, so that a shim can hide a harness.
        let folders = iter::once(scratch.bin()).chain(programs.iter().map(Utf8PathBuf::as_path));
        *path = env::join_paths(folders.map(Into::into).chain(env::split_paths(path)))?;
        // Codex uses a login shell, whose system profile may reset PATH.
        fs::write(scratch.home().join(".profile"), "PATH=$RIG_PATH\n")?;
        let path = path.clone();
        env.push(("RIG_PATH".into(), path));

        let shell = [("SHELL", "/bin/bash".to_owned()), ("LANG", "C.UTF-8".to_owned())];
        env.extend(
            configure(&url)?.into_iter().chain(shell).map(|(name, value)| (name.into(), value.into())),
        );
        Ok(Self { root: scratch.root().to_owned(), env, model, _servers: servers, namespace })
    }

    /// Sets what the model does from now on. Each request calls `script` on a thread of its own,
    /// so it may block to play a slow model. A panic in it is answered with HTTP status 400.
    pub fn script(&self, script: impl Fn(&Request) -> Step + Send + Sync + 'static) {
        self.model.set_script(Arc::new(script));
    }

    /// A command that starts in the repository and in the namespace, with both harnesses on
    /// `PATH`. The process that it spawns becomes `program` itself, so signals reach that.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.namespace.command(program);
        command.current_dir(&self.root).env_clear().envs(self.env.iter().cloned());
        command
    }

    /// Every request that the script was given, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.model.requests()
    }
}
