//! Timing a command, and the programs that it starts. All times are in milliseconds.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use xtask::Run;

use super::Bench;
use crate::project::{PRODUCT, Project};

const RESULTS: &str = "../outside/hyperfine.json";
const PRINTED: &str = "../outside/printed";

/// The commands with which git makes a folder hold a commit's files.
const CHECKOUTS: [&str; 4] = [" worktree add ", " read-tree --reset ", " clean -ffdxq", " --ff-only "];

impl Bench {
    /// The median time of `line`, which must succeed. It is split like a shell's line, but no shell runs it.
    pub fn time(&self, project: &Project, line: &str, flags: &[&str]) -> Result<f64> {
        let mut hyperfine = project.command(&self.hyperfine);
        hyperfine.args(["--shell=none", "--show-output", "--export-json", RESULTS]);
        check_changed(line, &hyperfine.args(flags).arg(line).run()?)?;
        let results: Value = serde_json::from_str(&project.read(RESULTS)?)?;
        Ok(results["results"][0]["median"].as_f64().context("hyperfine gave no median")? * 1000.0)
    }

    /// Most commands work only once on a campaign.
    pub fn time_once(&self, project: &Project, line: &str) -> Result<f64> {
        self.time(project, line, &["--runs=1"])
    }
}

/// One run of the product, and the programs that it started, as its `--verbose` lines tell of them.
pub struct Trace {
    pub total: f64,
    /// Each command line, and when it ran.
    calls: Vec<(String, Range<f64>)>,
}

impl Trace {
    /// `line` must succeed. It is split like a shell's line, but no shell runs it.
    pub fn of(project: &Project, line: &str) -> Result<Self> {
        let words = shlex::split(line).context("a quote is not closed")?;
        let mut command = project.command(project.bin().join(PRODUCT));
        command.arg("--verbose").args(words).stdin(Stdio::null()).stderr(Stdio::piped());
        command.stdout(File::create(project.root().join(PRINTED))?);
        let start = Instant::now();
        let now = || start.elapsed().as_secs_f64() * 1000.0;
        let mut child = command.spawn()?;

        let (mut calls, mut said) = (BTreeMap::<String, (String, Range<f64>)>::new(), String::new());
        for line in BufReader::new(child.stderr.take().context("no stderr")?).lines() {
            let line = line?;
            // The first line with a number is a start, and the second its end.
            match line.strip_prefix('[').and_then(|line| line.split_once("] ")) {
                Some((number, call)) => {
                    calls.entry(number.to_owned()).or_insert((call.to_owned(), now()..0.0)).1.end = now();
                }
                None => said += &line,
            }
        }
        let (status, total, printed) = (child.wait()?, now(), project.read(PRINTED)?);
        ensure!(status.success(), "`{line}` failed ({status}):\n{printed}{said}");
        check_changed(line, &printed)?;
        let mut calls = Vec::from_iter(calls.into_values());
        calls.sort_by(|(_, a), (_, b)| a.start.total_cmp(&b.start));
        Ok(Self { total, calls })
    }

    pub fn bd_calls(&self) -> usize {
        self.calls.iter().filter(|(call, _)| is_bd(call)).count()
    }

    /// The time in which none of the calls that `is_left_out` picks was running.
    pub fn time_outside(&self, is_left_out: impl Fn(&str) -> bool) -> f64 {
        let (mut time, mut reached) = (self.total, 0.0);
        for (_, span) in self.calls.iter().filter(|(call, _)| is_left_out(call)) {
            if span.end > reached {
                time -= span.end - span.start.max(reached);
                reached = span.end;
            }
        }
        time
    }
}

pub fn is_bd(call: &str) -> bool {
    call.starts_with("bd ")
}

pub fn is_checkout(call: &str) -> bool {
    call.starts_with("git ") && CHECKOUTS.iter().any(|words| call.contains(words))
}

fn check_changed(line: &str, printed: &str) -> Result<()> {
    ensure!(!printed.contains(r#""changed":false"#), "`{line}` had nothing to do, so its time says nothing");
    Ok(())
}

/// Of an odd number of samples.
pub fn median(samples: &[f64]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() / 2]
}
