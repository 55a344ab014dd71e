//! This program's second role: a shim that runs another, and logs when it started and ended.
//!
//! One shim launches the product, and others stand on its `PATH` under the names of the programs
//! that it runs. A single run thus shows where its time went, however much `bd`'s own time varies.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, UNIX_EPOCH};
use std::{env, iter};

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use rustix::process::{Pid, WaitId, WaitIdOptions, getppid, getsid, waitid};
use serde::{Deserialize, Serialize};

use super::timings::{median, timed};
use crate::project::{PRODUCT, Project};

const LOG_VARIABLE: &str = "STOPWATCH_LOG";

/// Verifiers and agents run under `sh`.
const WATCHED: [&str; 3] = ["bd", "git", "sh"];

/// Under this name the shim runs its arguments, and leaves the other shims on their `PATH`.
const LAUNCHER: &str = "launch";

/// One run of one program.
#[derive(Serialize, Deserialize)]
pub struct Call {
    pub program: String,
    pub args: Vec<String>,
    pub start: Duration,
    pub end: Duration,
    /// Known for the product only. It cannot read lower than a shim's own, which is a few MiB.
    pub peak_bytes: u64,
    /// The processor time that the product's launcher is charged for: all of it, or this call's part.
    pub cpu: Duration,
}

/// What a shim adds to a call, beyond what it logs.
#[derive(Default)]
pub struct Overhead {
    pub time: Duration,
    pub cpu: Duration,
}

pub fn install(project: &Project) -> Result<()> {
    let folder = shims(project);
    fs::create_dir(&folder)?;
    for name in WATCHED.into_iter().chain([LAUNCHER]) {
        symlink(env::current_exe()?, folder.join(name))?;
    }
    Ok(())
}

/// The product, with a stopwatch on it and on all that it starts.
pub fn product(project: &Project) -> Result<Command> {
    let mut launcher = shim(project, LAUNCHER)?;
    launcher.arg(project.bin().join(PRODUCT));
    Ok(launcher)
}

/// Empties the log. Its calls are in the order that they ended, so the product's is the last.
pub fn take_calls(project: &Project) -> Result<Vec<Call>> {
    let lines = fs::read_to_string(log(project))?;
    fs::remove_file(log(project))?;
    lines.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
}

/// As it is just now. The time is the least of several tries, so that a busy machine cannot flatter the product.
pub fn overhead(project: &Project) -> Result<Overhead> {
    let (mut time, mut cpus) = (Duration::MAX, Vec::new());
    for _ in 0..5 {
        let cpu_before = cpu_of(UsageWho::RUSAGE_CHILDREN)?;
        let (waited, _) = timed(shim(project, "sh")?.args(["-c", ":"]).stdin(Stdio::null()), 0)?;
        let charged = cpu_of(UsageWho::RUSAGE_CHILDREN)? - cpu_before;
        let call = take_calls(project)?.pop().context("the shim logged nothing")?;
        time = time.min(waited.saturating_sub(call.end - call.start));
        cpus.push(charged.saturating_sub(call.cpu));
    }
    Ok(Overhead { time, cpu: median(cpus) })
}

fn shim(project: &Project, name: &str) -> Result<Command> {
    let (_, path) = project.env().into_iter().find(|(name, _)| name == "PATH").context("no PATH")?;
    let path = env::join_paths(iter::once(shims(project).into()).chain(env::split_paths(&path)))?;
    let mut shim = project.command(shims(project).join(name));
    shim.env("PATH", path).env(LOG_VARIABLE, log(project));
    Ok(shim)
}

fn shims(project: &Project) -> Utf8PathBuf {
    project.outside().join("stopwatch")
}

fn log(project: &Project) -> Utf8PathBuf {
    project.outside().join("stopwatch.jsonl")
}

/// Acts as a shim if started as one, and gives the exit code of the program that it ran.
pub fn run_if_called() -> Option<Result<Option<i32>>> {
    env::var_os(LOG_VARIABLE).map(|log| run(&log))
}

fn run(log: &OsStr) -> Result<Option<i32>> {
    let mut args = env::args();
    let link = args.next().unwrap_or_default();
    let program = Path::new(&link).file_name().unwrap_or_default().display().to_string();
    let args: Vec<String> = args.collect();

    let start = UNIX_EPOCH.elapsed()?;
    let code = if program == LAUNCHER { launch(&args)? } else { pass_on(&program, &args)? };
    let end = UNIX_EPOCH.elapsed()?;

    let own_cpu = if program == LAUNCHER { Duration::ZERO } else { cpu_of(UsageWho::RUSAGE_SELF)? };
    let cpu = own_cpu + cpu_of(UsageWho::RUSAGE_CHILDREN)?;
    let call = Call { program, args, start, end, peak_bytes: peak_bytes_of_children()?, cpu };
    let line = serde_json::to_string(&call)? + "\n";
    File::options().append(true).create(true).open(log)?.write_all(line.as_bytes())?;
    Ok(code)
}

fn launch(command_line: &[String]) -> Result<Option<i32>> {
    let (program, args) = command_line.split_first().context("nothing to launch")?;
    Ok(Command::new(program).args(args).status()?.code())
}

/// Runs the real program, without the shims on its `PATH`.
fn pass_on(program: &str, args: &[String]) -> Result<Option<i32>> {
    let path = env::join_paths(env::split_paths(&env::var_os("PATH").unwrap_or_default()).skip(1))?;
    let mut child = Command::new(program).args(args).env("PATH", path).spawn()?;
    // A keeper leads its session, and would reap the child if we did not. Then its time would count as ours.
    if Some(getsid(None)?) == getppid() {
        return Ok(child.wait()?.code());
    }
    // Left for `init` to reap. A child's peak memory counts towards whoever reaps it, and on up,
    // so `bd`'s would hide the product's.
    let ended = waitid(WaitId::Pid(Pid::from_child(&child)), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)?;
    Ok(ended.and_then(|ended| ended.exit_status()))
}

fn cpu_of(who: UsageWho) -> Result<Duration> {
    let usage = getrusage(who)?;
    Ok(Duration::from_micros((usage.user_time() + usage.system_time()).num_microseconds().try_into()?))
}

fn peak_bytes_of_children() -> Result<u64> {
    let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
    Ok(u64::try_from(getrusage(UsageWho::RUSAGE_CHILDREN)?.max_rss())? * unit)
}
