//! The only place that starts a program: with a time limit, in its own process group, with both
//! pipes drained, and with no shell around anyone's text.

pub mod agent_secrets;
mod capture;
mod descendants;
mod failure;
pub mod keeper;
mod lifeline;
mod pipes;
mod running;
pub mod signals;
mod trace;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::io::Read;
use std::ops::ControlFlow;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use self::capture::Capture;
pub use self::failure::Failure;
use self::running::Running;
pub use self::trace::mask_traces;
use super::lock::Lock;
use super::sandbox::Sandbox;
use super::waiting::Wait;
use super::waker::Waker;
use crate::text;
use crate::text::shell::{CommandLine, quote};

const MAX_STDOUT_BYTES: usize = 256 << 20;

/// How long a program has between TERM and KILL.
pub const GRACE: Duration = Duration::from_secs(5);

/// Git sets these for its hooks. A child would take them to mean the hook's checkout, wherever it runs.
const GIT_LOCATION: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"];

#[derive(Default)]
#[must_use]
pub struct Program<'a> {
    name: String,
    args: Vec<OsString>,
    folder: Utf8PathBuf,
    /// `None` inherits our environment.
    environment: Option<Vec<(OsString, OsString)>>,
    overrides: Vec<(String, Option<String>)>,
    /// What to call it while we wait.
    label: String,
    timeout: Duration,
    lock: Option<&'a Lock>,
    input: Option<String>,
    is_log: bool,
    is_agent: bool,
    is_kept: bool,
    sandbox: Option<Sandbox>,
    kept_file: Option<&'a File>,
    waker: Option<&'a Waker>,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    /// Only the end, if it was long.
    pub stderr: String,
}

/// What [`Program::watch`] reports. A chunk may end anywhere, even inside a character.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    Stdout(&'a [u8]),
    Stderr(&'a [u8]),
    /// No output is waiting.
    Silence,
    /// Another thread has used the waker of [`Program::woken_by`].
    Woken,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("is not installed, or not on PATH")]
    NotFound,
    #[error("did not finish within {limit:?}")]
    TimedOut { limit: Duration, stderr: String },
    #[error(
        "asked for input at the terminal, which it cannot have here; give it its credentials through an agent or a helper"
    )]
    Prompted,
    #[error("printed more than {MAX_STDOUT_BYTES} bytes")]
    Flood,
    #[error("was stopped")]
    Stopped,
    #[error("could not be run: {0}")]
    Io(#[from] io::Error),
}

impl<'a> Program<'a> {
    pub fn new(program: &str, label: String, folder: &Utf8Path, timeout: Duration) -> Self {
        Self { name: program.to_owned(), folder: folder.to_owned(), label, timeout, ..Self::default() }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    /// Starts from `variables`, in place of our own environment. Their `PATH` finds the program.
    pub fn only_env(self, variables: &[(OsString, OsString)]) -> Self {
        Self { environment: Some(variables.to_vec()), ..self }
    }

    /// `None` removes the variable.
    pub fn env(mut self, name: &str, value: Option<&str>) -> Self {
        self.overrides.push((name.to_owned(), value.map(str::to_owned)));
        self
    }

    /// It gets the [`agent_secrets`].
    pub fn agent(self) -> Self {
        Self { is_agent: true, ..self }
    }

    /// Gives the child the lock as its stdin, so that a retry waits for its write even if we are
    /// killed. A server that it starts gets another stdin, and so does not inherit the lock.
    pub fn holding(self, lock: Option<&'a Lock>) -> Self {
        Self { lock, ..self }
    }

    pub fn input(self, input: String) -> Self {
        Self { input: Some(input), ..self }
    }

    /// Sends stdout to stderr, for a program whose output is only a log.
    pub fn logging(self) -> Self {
        Self { is_log: true, ..self }
    }

    /// Runs it under a [`keeper`], with no terminal. Whatever it starts ends when it does, or when we do.
    pub fn kept(self) -> Self {
        Self { is_kept: true, ..self }
    }

    /// Has a keeper start it inside `sandbox`, if there is one. The keeper stays outside.
    pub fn within(self, sandbox: Option<Sandbox>) -> Self {
        Self { is_kept: self.is_kept || sandbox.is_some(), sandbox, ..self }
    }

    /// As [`kept`](Self::kept). The keeper also has `file` open, and so holds its lock, until all are gone.
    pub fn kept_holding(self, file: &'a File) -> Self {
        Self { kept_file: Some(file), ..self.kept() }
    }

    /// Lets another thread interrupt [`watch`](Self::watch)'s wait.
    pub fn woken_by(self, waker: &'a Waker) -> Self {
        Self { waker: Some(waker), ..self }
    }

    pub fn run(self) -> Result<Output, Error> {
        self.stream(|_| ()).map(|((), output)| output)
    }

    /// Lets `read` take stdout as it comes. Of what it reads, the output keeps only the start.
    pub fn stream<T>(self, read: impl FnOnce(&mut dyn Read) -> T) -> Result<(T, Output), Error> {
        let mut capture = Capture::new(Running::start(&self)?, Wait::new(&self.label, self.timeout));
        let read = read(&mut capture);
        Ok((read, capture.finish()?))
    }

    /// Hands each chunk of output to `watcher` and keeps none. The watcher answers with how long it can wait
    /// for the next event. Once it breaks, the program is stopped; what that prints meanwhile is still handed over.
    pub fn watch(
        self,
        mut watcher: impl FnMut(Event<'_>) -> ControlFlow<(), Duration>,
    ) -> Result<ExitStatus, Error> {
        let mut running = Running::start(&self)?;
        let mut patience = Duration::ZERO;
        loop {
            let mut wants_stop = false;
            let ended = running.step(patience, &mut |event| match watcher(event) {
                ControlFlow::Continue(wanted) => patience = wanted,
                ControlFlow::Break(()) => (wants_stop, patience) = (true, Duration::MAX),
            });
            if let Some(ended) = ended {
                return ended;
            }
            if wants_stop {
                running.stop(Error::Stopped);
            }
        }
    }

    /// What a person would type to start it, with the variables that it is given.
    pub fn line(&self) -> String {
        let assignment =
            |(name, value): &(_, Option<String>)| Some(format!("{name}={} ", quote(value.as_ref()?)));
        let start = self.overrides.iter().filter_map(assignment).collect::<String>() + &self.name;
        let command = CommandLine::new(&start).args(self.args.iter().map(|arg| arg.display()));
        CommandLine::new("cd").arg(&self.folder).then(&command).to_string()
    }

    /// For a program that a person uses, and that has no time limit.
    pub fn on_our_terminal(self) -> Command {
        let mut command = self.command(&self.name);
        command.args(&self.args);
        command
    }

    /// A command for `executable`, in this program's folder and environment.
    fn command(&self, executable: impl AsRef<OsStr>) -> Command {
        let mut command = command(executable);
        command.current_dir(&self.folder);
        if let Some(variables) = &self.environment {
            command.env_clear().envs(variables.iter().cloned());
        }
        for name in GIT_LOCATION.into_iter().chain(agent_secrets::withheld(self.is_agent)) {
            command.env_remove(name);
        }
        for (name, value) in &self.overrides {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }
}

#[expect(clippy::disallowed_methods, reason = "every other use goes through this one")]
pub(super) fn command(executable: impl AsRef<OsStr>) -> Command {
    Command::new(executable)
}

impl Output {
    pub fn stdout_text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    /// The exit status and the end of the output, on one line, with no URL's password.
    pub fn error_text(&self) -> String {
        let said = if self.stderr.trim().is_empty() { self.stdout_text() } else { self.stderr.clone() };
        format!("({}): {}", self.status, text::one_line(tail(&text::redact_urls(&said))))
    }
}

/// The end of a program's output, short enough for a message.
pub fn tail(output: &str) -> &str {
    let output = output.trim_end();
    let lines = output.rmatch_indices('\n').nth(19).map_or(0, |(at, _)| at + 1);
    &output[lines.max(output.ceil_char_boundary(output.len().saturating_sub(2000)))..]
}

/// Runs `background` on another thread while this one runs `foreground`, or after it if no thread can start.
/// Only `foreground` may use rayon: this thread may be the last that its pool has free.
pub fn alongside<A: Send, B>(background: impl Fn() -> A + Sync, foreground: impl FnOnce() -> B) -> (A, B) {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, &background);
        let second = foreground();
        let first = match thread {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(_) => background(),
        };
        (first, second)
    })
}
