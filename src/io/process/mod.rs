//! The only place that starts a program: with a time limit, in its own process group, with both
//! pipes drained, and with no shell around anyone's text.

mod running;
mod signals;

use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use camino::Utf8Path;

use crate::io::lock::Lock;
use crate::io::waiting::Wait;
use crate::text;
use running::Running;

const MAX_STDOUT_BYTES: usize = 256 << 20;

/// Git sets these for its hooks. A child would take them to mean the hook's checkout, wherever it runs.
const GIT_LOCATION: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"];

pub struct Program<'a> {
    command: Command,
    /// What to call it while we wait.
    label: String,
    timeout: Duration,
    lock: Option<&'a Lock>,
    input: Option<String>,
    is_log: bool,
}

pub struct Output {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    /// The end of it.
    pub stderr: String,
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
    #[error("could not be run: {0}")]
    Io(#[from] io::Error),
}

impl<'a> Program<'a> {
    pub fn new(program: &str, label: String, folder: &Utf8Path, timeout: Duration) -> Self {
        #[expect(clippy::disallowed_methods, reason = "this is the one door")]
        let mut command = Command::new(program);
        command.current_dir(folder).process_group(0);
        for name in GIT_LOCATION {
            command.env_remove(name);
        }
        Self { command, label, timeout, lock: None, input: None, is_log: false }
    }

    #[must_use]
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    /// Starts from `variables`, in place of our own environment. Their `PATH` finds the program.
    #[must_use]
    pub fn only_env(mut self, variables: &[(OsString, OsString)]) -> Self {
        let kept = variables.iter().filter(|(name, _)| GIT_LOCATION.iter().all(|other| name != other));
        self.command.env_clear().envs(kept.cloned());
        self
    }

    /// `None` removes the variable.
    #[must_use]
    pub fn env(mut self, name: &str, value: Option<&str>) -> Self {
        match value {
            Some(value) => self.command.env(name, value),
            None => self.command.env_remove(name),
        };
        self
    }

    /// Gives the child the lock as its stdin, so that a retry waits for its write even if we are
    /// killed. A server that it starts gets another stdin, and so does not inherit the lock.
    #[must_use]
    pub fn holding(self, lock: Option<&'a Lock>) -> Self {
        Self { lock, ..self }
    }

    #[must_use]
    pub fn input(self, input: String) -> Self {
        Self { input: Some(input), ..self }
    }

    /// Sends stdout to stderr, for a program whose output is only a log.
    #[must_use]
    pub fn logging(self) -> Self {
        Self { is_log: true, ..self }
    }

    pub fn run(self) -> Result<Output, Error> {
        self.stream(|_| ()).map(|((), output)| output)
    }

    /// Lets `read` take stdout as it comes. Of what it reads, the output keeps only the start.
    pub fn stream<T>(self, read: impl FnOnce(&mut dyn Read) -> T) -> Result<(T, Output), Error> {
        let Self { mut command, label, timeout, lock, input, is_log } = self;
        let (stdout, stdout_end) = io::pipe()?;
        let (stderr, stderr_end) = io::pipe()?;
        let stdin = match (lock, &input) {
            (Some(lock), _) => lock.share()?.into(),
            (None, Some(_)) => Stdio::piped(),
            (None, None) => Stdio::null(),
        };
        command.stdin(stdin).stdout(stdout_end);
        if is_log {
            command.stdout(stderr_end.try_clone()?);
        }
        command.stderr(stderr_end);
        let mut child = command.spawn().map_err(|error| {
            if error.kind() == io::ErrorKind::NotFound { Error::NotFound } else { error.into() }
        })?;
        // The command has our copies of the pipes' write ends, which would keep them open.
        drop(command);

        if let Some((mut stdin, input)) = child.stdin.take().zip(input) {
            std::thread::spawn(move || stdin.write_all(input.as_bytes()));
        }
        let mut running = Running::new(child, [stdout, stderr], Wait::new(&label, timeout));
        let read = read(&mut running);
        Ok((read, running.finish()?))
    }
}

impl Output {
    pub fn stdout_text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    /// How it ended and its last words, on one line.
    pub fn error_text(&self) -> String {
        let said = if self.stderr.trim().is_empty() { self.stdout_text() } else { self.stderr.clone() };
        format!("({}): {}", self.status, text::one_line(tail(&said)))
    }
}

/// The end of a program's output, short enough for a message.
pub fn tail(output: &str) -> &str {
    let output = output.trim_end();
    let lines = output.rmatch_indices('\n').nth(19).map_or(0, |(at, _)| at + 1);
    &output[lines.max(output.ceil_char_boundary(output.len().saturating_sub(2000)))..]
}

/// Runs `background` on another thread while this one runs `foreground`.
pub fn alongside<A: Send, B>(
    background: impl FnOnce() -> A + Send,
    foreground: impl FnOnce() -> B,
) -> (A, B) {
    std::thread::scope(|scope| {
        let thread = scope.spawn(background);
        let second = foreground();
        (thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), second)
    })
}
