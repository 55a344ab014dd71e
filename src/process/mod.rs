//! The only place that starts a program: with a time limit, in its own process group, with both
//! pipes drained, and with no shell around anyone's text.

mod signals;

use std::ffi::{OsStr, OsString};
use std::io::{self, PipeReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use camino::Utf8Path;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::lock::Lock;
use crate::text;
use crate::waiting::Wait;
use signals::Forwarding;

const MAX_STDOUT_BYTES: usize = 256 << 20;
const TAIL_BYTES: usize = 256 << 10;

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
        let Self { mut command, label, timeout, lock, input, is_log } = self;
        let (stdout, stdout_end) = io::pipe()?;
        let (stderr, stderr_end) = io::pipe()?;
        let stdin = match (lock, &input) {
            (Some(lock), _) => lock.share()?.into(),
            (None, Some(_)) => Stdio::piped(),
            (None, None) => Stdio::null(),
        };
        command
            .stdin(stdin)
            .stdout(if is_log { stderr_end.try_clone()? } else { stdout_end })
            .stderr(stderr_end);
        let mut child = command.spawn().map_err(|error| {
            if error.kind() == io::ErrorKind::NotFound { Error::NotFound } else { error.into() }
        })?;
        // The command has our copies of the pipes' write ends, which would keep them open.
        drop(command);

        let group = Pid::from_child(&child);
        let _forwarding = Forwarding::to(group);
        if let Some((mut stdin, input)) = child.stdin.take().zip(input) {
            std::thread::spawn(move || stdin.write_all(input.as_bytes()));
        }
        let mut streams = [stdout, stderr].map(|pipe| Stream { pipe: Some(pipe), bytes: Vec::new() });
        let status = drain(&mut child, &mut streams, Wait::new(&label, timeout));
        if !matches!(status, Ok(Some(_))) {
            // The whole group, or a grandchild would carry on with the work.
            kill_process_group(group, Signal::KILL).ok();
            child.wait()?;
        }

        let [stdout, stderr] = streams.map(|stream| stream.bytes);
        let stderr = String::from_utf8_lossy(&stderr).into_owned();
        match status? {
            Some(status) => Ok(Output { status, stdout, stderr }),
            None => Err(Error::TimedOut { limit: timeout, stderr }),
        }
    }
}

impl Output {
    pub fn stdout_text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    /// How it ended and its last words, on one line.
    pub fn complaint(&self) -> String {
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

struct Stream {
    /// Until its end.
    pipe: Option<PipeReader>,
    bytes: Vec<u8>,
}

/// Reads both streams until the child has exited. `None` if time ran out first.
fn drain(
    child: &mut Child,
    streams: &mut [Stream; 2],
    mut wait: Wait<'_>,
) -> Result<Option<ExitStatus>, Error> {
    loop {
        let status = child.try_wait()?;
        let is_open = streams.iter().any(|stream| stream.pipe.is_some());
        // A server that the child started may keep the pipes open, so after its exit wait for nothing.
        let patience = if status.is_none() && is_open { Duration::from_millis(50) } else { Duration::ZERO };
        let has_read = read_ready(streams, patience)?;

        let [stdout, stderr] = streams;
        if stdout.bytes.len() > MAX_STDOUT_BYTES {
            return Err(Error::Flood);
        }
        if stderr.bytes.len() > 2 * TAIL_BYTES {
            stderr.bytes.drain(..TAIL_BYTES);
        }
        let in_time = status.is_none() && !is_open && wait.pause() || wait.left().is_some();
        if !in_time || status.is_some() && !has_read {
            return Ok(status);
        }
    }
}

fn read_ready(streams: &mut [Stream; 2], patience: Duration) -> io::Result<bool> {
    let mut polled: Vec<_> =
        streams.iter().flat_map(|stream| &stream.pipe).map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
    let patience = Timespec::try_from(patience).unwrap_or_default();
    rustix::io::retry_on_intr(|| poll(&mut polled, Some(&patience)))?;
    let ready: Vec<bool> = polled.iter().map(|pipe| !pipe.revents().is_empty()).collect();

    let mut buffer = [0; 16 << 10];
    for (stream, _) in
        streams.iter_mut().filter(|stream| stream.pipe.is_some()).zip(&ready).filter(|(_, ready)| **ready)
    {
        match stream.pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(&mut buffer))? {
            0 => stream.pipe = None,
            count => stream.bytes.extend_from_slice(&buffer[..count]),
        }
    }
    Ok(ready.contains(&true))
}
