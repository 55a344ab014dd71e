//! `run`: what one campaign costs, and what eight at once add to that. It needs Linux's `/proc`.

use std::fs::{self, File};
use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use xtask::Run;

use super::inputs::{CONTINUE, Campaign, SMALL_BRIEF};
use super::measure::Trace;
use super::{Bench, Goal};
use crate::project::{PRODUCT, Project};

const MAX_BD_CALLS: usize = 36;
const MAX_MIB: f64 = 16.0;
const MAX_SLOWDOWN: f64 = 1.25;

const AGENTS: usize = 8;
/// `implement`, `review` and `deliver`.
const STAGES_AFTER_PLAN: usize = 3;

const RUN: &str = "run {campaign}";
const APPROVE: &str = "approve {campaign}";

pub fn section(bench: &Bench) -> Result<Vec<Goal>> {
    let project = bench.project()?;
    install_agent(&project, 0)?;
    let first = Campaign::draft(&project, SMALL_BRIEF)?;
    first.take(&[CONTINUE])?;
    let mut bd_calls = 0;
    for args in [RUN, APPROVE, RUN] {
        bd_calls += Trace::of(&project, &first.fill(args))?.bd_calls();
    }
    ensure_landed(&first)?;

    let mut approved = Vec::new();
    for _ in 0..=AGENTS {
        let campaign = Campaign::draft(&project, SMALL_BRIEF)?;
        campaign.take(&[CONTINUE, RUN, APPROVE])?;
        approved.push(campaign);
    }
    let seconds = bench.full_or_quick(15, 4);
    install_agent(&project, seconds)?;
    let one = watch_run(&project, &[&approved[0].fill("{campaign}")])?;
    ensure_landed(&approved[0])?;
    let all = watch_run(&project, &["--all", "--jobs", &AGENTS.to_string()])?;
    approved.iter().try_for_each(ensure_landed)?;
    ensure!(all.keepers >= AGENTS, "expected {AGENTS} agents at once, but saw {} keepers", all.keepers);

    let slowdown = all.seconds / one.seconds;
    Ok(vec![
        Goal {
            work: "`bd` calls under `run`, from an open campaign to `done`".to_owned(),
            measured: bd_calls.to_string(),
            target: Some((MAX_BD_CALLS.to_string(), bd_calls <= MAX_BD_CALLS)),
        },
        Goal {
            work: "`run`'s CPU for one stage".to_owned(),
            measured: format!("{:.1} ms", all.cpu_ms / (AGENTS * STAGES_AFTER_PLAN) as f64),
            target: None,
        },
        Goal {
            work: format!("`run`'s memory with {AGENTS} agents"),
            measured: format!("{:.1} MiB; {:.1} MiB with its keepers", all.mib, all.mib_with_keepers),
            target: Some((format!("{MAX_MIB} MiB"), all.mib.max(all.mib_with_keepers) <= MAX_MIB)),
        },
        Goal {
            work: format!("{AGENTS} campaigns from approval to `done`, with agents that take {seconds} s"),
            measured: format!("{:.1} s, {slowdown:.2}x one campaign's {:.1} s", all.seconds, one.seconds),
            target: Some((format!("{MAX_SLOWDOWN}x"), slowdown <= MAX_SLOWDOWN)),
        },
    ])
}

/// Makes a script the project's agent. Each attempt takes it `seconds`.
pub fn install_agent(project: &Project, seconds: usize) -> Result<()> {
    project.write("../outside/agent.sh", include_str!("agent.sh"))?;
    let register = r#"git config pipeline-transition.agent scripted
                      git config pipeline-transition.command.scripted "$0""#;
    project.shell(register).arg(format!("sh '{}/agent.sh' {seconds}", project.outside())).run().map(drop)
}

/// `run` also exits with 0 when a campaign needs a person, and that would be quicker.
pub fn ensure_landed(campaign: &Campaign<'_>) -> Result<()> {
    let landed = campaign.sh("test -e {campaign}.txt; test ! -e {worktree}");
    landed.with_context(|| campaign.fill("`run` did not take {campaign} to done"))
}

#[derive(Default)]
pub struct Usage {
    pub seconds: f64,
    /// Of `run`'s own process, and none of its children.
    pub cpu_ms: f64,
    /// The peak of its resident memory.
    pub mib: f64,
    /// The most that was seen at once, with shared pages counted once.
    pub mib_with_keepers: f64,
    pub keepers: usize,
}

/// Runs `run` to its end, which must be a success. `hyperfine` would add git, `bd` and the agents
/// to the CPU and the memory.
pub fn watch_run(project: &Project, args: &[&str]) -> Result<Usage> {
    const LOG: &str = "../outside/run.log";
    let log = File::create(project.root().join(LOG))?;
    let mut run = project.command(PRODUCT);
    run.arg("run").args(args).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
    let (start, mut child, mut usage) = (Instant::now(), run.spawn()?, Usage::default());
    let pid = child.id().to_string();

    // It is left unreaped, so that `/proc` still has its CPU time.
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    while waitid(WaitId::Pid(Pid::from_child(&child)), peek)?.is_none() {
        let keepers = keepers_of(&pid);
        let together = keepers.iter().chain([&pid]).map(|pid| mebibytes(pid, "smaps_rollup", "Pss:")).sum();
        usage.keepers = usage.keepers.max(keepers.len());
        usage.mib_with_keepers = usage.mib_with_keepers.max(together);
        usage.mib = usage.mib.max(mebibytes(&pid, "status", "VmHWM:"));
        sleep(Duration::from_millis(100));
    }
    usage.seconds = start.elapsed().as_secs_f64();
    let stat = read(&pid, "stat");
    let status = child.wait()?;
    ensure!(status.success(), "`run` ended with {status}:\n{}", project.read(LOG)?);

    // `utime` and `stime`, in hundredths of a second.
    let (_, fields) = stat.rsplit_once(") ").context("measuring `run` needs Linux's /proc")?;
    for ticks in fields.split(' ').skip(11).take(2) {
        usage.cpu_ms += ticks.parse::<f64>()? * 10.0;
    }
    Ok(usage)
}

fn keepers_of(parent: &str) -> Vec<String> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let is_keeper = |pid: &String| {
        read(pid, "cmdline").contains("--internal-keeper")
            && read(pid, "status").contains(&format!("PPid:\t{parent}\n"))
    };
    entries.filter_map(|entry| entry.file_name().into_string().ok()).filter(is_keeper).collect()
}

fn mebibytes(pid: &str, file: &str, label: &str) -> f64 {
    let text = read(pid, file);
    let kibibytes = text.lines().find_map(|line| line.strip_prefix(label)?.split_whitespace().next());
    kibibytes.and_then(|number| number.parse::<f64>().ok()).unwrap_or_default() / 1024.0
}

/// Empty if the process has ended.
fn read(pid: &str, file: &str) -> String {
    fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default()
}
