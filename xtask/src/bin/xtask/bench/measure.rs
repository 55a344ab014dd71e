//! Timing a command, and the calls to `bd` that it makes. All times are in milliseconds.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use xtask::Run;

use super::Bench;
use crate::project::Project;

const RESULTS: &str = "../outside/hyperfine.json";
const BD_LOG: &str = "../outside/bd.log";

impl Bench {
    /// The median time of `line`, which must succeed. It is split like a shell's line, but no shell runs it.
    pub fn time(&self, project: &Project, line: &str, flags: &[&str]) -> Result<f64> {
        let mut hyperfine = project.command(&self.hyperfine);
        hyperfine.args(["--shell=none", "--show-output", "--export-json", RESULTS]);
        let printed = hyperfine.args(flags).arg(line).run()?;
        ensure!(
            !printed.contains(r#""changed":false"#),
            "`{line}` had nothing to do, so its time says nothing"
        );
        let results: Value = serde_json::from_str(&project.read(RESULTS)?)?;
        Ok(results["results"][0]["median"].as_f64().context("hyperfine gave no median")? * 1000.0)
    }

    /// Most commands work only once on a campaign.
    pub fn time_once(&self, project: &Project, line: &str) -> Result<f64> {
        self.time(project, line, &["--runs=1"])
    }
}

pub struct BdCalls {
    pub count: usize,
    /// Calls that overlap count once.
    pub time: f64,
}

/// Does `work` with a shim in front of `bd`. The shim's own start-up is not in the time of a call.
pub fn watch_bd<T>(project: &Project, work: impl FnOnce() -> Result<T>) -> Result<(T, BdCalls)> {
    let (shim, bd, log) = (project.bin().join("bd"), project.bd(), project.root().join(BD_LOG));
    let script = format!(
        r#"#!/usr/bin/env bash
start=${{EPOCHREALTIME:?the benchmark needs bash 5}}
'{bd}' "$@"
code=$?
echo "$start $EPOCHREALTIME" >>'{log}'
exit $code
"#
    );
    fs::write(&log, "")?;
    fs::write(&shim, script)?;
    fs::set_permissions(&shim, Permissions::from_mode(0o755))?;
    let result = work();
    fs::remove_file(shim)?;

    let mut calls: Vec<(f64, f64)> = Vec::new();
    for line in project.read(BD_LOG)?.lines() {
        let (start, end) = line.split_once(' ').context("the shim logged half a line")?;
        calls.push((start.parse()?, end.parse()?));
    }
    calls.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut seconds, mut reached) = (0.0, 0.0);
    for &(start, end) in &calls {
        if end > reached {
            seconds += end - start.max(reached);
            reached = end;
        }
    }
    Ok((result?, BdCalls { count: calls.len(), time: seconds * 1000.0 }))
}

/// Of an odd number of samples.
pub fn median(samples: &[f64]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() / 2]
}
