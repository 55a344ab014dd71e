//! The keeper: our own binary, run between us and a program that must not outlive us.
//!
//! A process group does not end when its owner is killed. So the keeper waits for the program to
//! exit, for its time limit or for the [`Lifeline`] to close, and then ends all that is left.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use rustix::process::{Pid, WaitOptions, setsid, wait};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};

use super::lifeline::{Lifeline, Report};
use super::{Program, descendants};
use crate::PROGRAM;
use crate::sys::sandbox::Sandbox;
use crate::sys::waker::Waker;
use crate::text::json;

/// Starts a keeper. The limit in milliseconds, the sandbox as JSON, the program and its arguments follow it.
const ARGUMENT: &str = "--internal-keeper";

/// For a system that tells of an exit only by a signal, which whoever started us may have blocked.
const MAX_PAUSE: Duration = Duration::from_secs(1);

static BINARY: OnceLock<PathBuf> = OnceLock::new();

/// Sets the keeper's binary, for another program that uses this library. Only the first call counts.
pub fn set_binary(path: impl Into<PathBuf>) {
    BINARY.get_or_init(|| path.into());
}

/// The command that starts a keeper for `program`.
pub fn command(program: &Program<'_>) -> io::Result<Command> {
    let binary = match BINARY.get() {
        Some(binary) => binary.clone(),
        // This still names us after an upgrade has replaced the file.
        None if cfg!(target_os = "linux") => "/proc/self/exe".into(),
        None => std::env::current_exe()?,
    };
    let limit = u64::try_from(program.timeout.as_millis()).unwrap_or(u64::MAX);
    let mut command = program.command(binary);
    command
        .arg0(PROGRAM)
        .args([ARGUMENT, &limit.to_string(), &json(&program.sandbox), &program.name])
        .args(&program.args);
    Ok(command)
}

/// Does a keeper's whole job, if this process was started as one.
pub fn serve() -> Option<ExitCode> {
    let mut args = std::env::args_os().skip(1);
    if args.next()? != ARGUMENT {
        return None;
    }
    let limit = Duration::from_millis(args.next()?.to_str()?.parse().ok()?);
    let sandbox: Option<Sandbox> = serde_json::from_str(args.next()?.to_str()?).ok()?;
    let (program, args) = (args.next()?, Vec::from_iter(args));
    let (lifeline, files) = Lifeline::accept().ok()?;
    // The files after the first stay open until we return.
    let mut files = files.into_iter();
    let report = match keep(&lifeline, limit, sandbox, &program, &args, files.next()?) {
        Ok(report) => report,
        Err(error) if error.kind() == io::ErrorKind::NotFound => Report::NotFound,
        Err(error) => Report::Failed(error.to_string()),
    };
    lifeline.report(&report);
    Some(ExitCode::SUCCESS)
}

fn keep(
    lifeline: &Lifeline,
    limit: Duration,
    sandbox: Option<Sandbox>,
    program: &OsStr,
    args: &[OsString],
    stdin: OwnedFd,
) -> io::Result<Report> {
    let is_signalled = Arc::new(AtomicBool::new(false));
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&is_signalled))?;
    }
    let waker = Waker::new()?;
    [SIGCHLD, SIGHUP, SIGINT, SIGTERM].into_iter().try_for_each(|signal| waker.wake_on(signal))?;
    // A new session survives a kill of the parent's group, and has no terminal to prompt at.
    setsid()?;
    descendants::adopt_orphans();
    let spawn = |command: &mut Command| command.stdin(stdin).process_group(0).spawn();
    let leader = Pid::from_child(&match sandbox {
        Some(sandbox) => sandbox.start(program, args, spawn)?,
        None => spawn(super::command(program).args(args))?,
    });
    lifeline.report(&Report::Started(leader.as_raw_nonzero().get()));

    let (start, exit) = (Instant::now(), descendants::exit_notice(leader));
    let report = loop {
        if let Some(status) = reap(leader) {
            break Report::Exited(status);
        }
        let Some(left) = limit.checked_sub(start.elapsed()) else { break Report::TimedOut };
        let patience = if exit.is_some() { left } else { left.min(MAX_PAUSE) };
        let wakers = exit.iter().map(OwnedFd::as_fd).chain([waker.as_fd()]);
        if lifeline.closes_within(patience, wakers) || is_signalled.load(Ordering::Relaxed) {
            break Report::Failed("it was stopped from outside".to_owned());
        }
        waker.clear();
    };
    descendants::end_all(leader);
    Ok(report)
}

/// Reaps the children that have exited. Returns the raw wait status of `leader` if it is one of them.
fn reap(leader: Pid) -> Option<i32> {
    let mut ended = std::iter::from_fn(|| wait(WaitOptions::NOHANG).ok().flatten());
    ended.find(|(pid, _)| *pid == leader).map(|(_, status)| status.as_raw())
}
