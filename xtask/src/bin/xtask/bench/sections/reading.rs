//! The commands that read everything, and how their cost grows.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::bench::Bench;
use crate::bench::crowd::{self, FINISHED, Originals};
use crate::bench::steps::repeat;
use crate::bench::table::{self, MIB, Row, thousands, times};
use crate::bench::timings::Timings;
use crate::bench::trace::{Helper, Trace};
use crate::bench::words::{BRIEF_BYTES, Words};
use crate::project::Project;

const TARGETS: &str = "Targets: `lint` of 1,000 briefs within 25 ms; at most 2 calls for `check` and `status`; under \
                       100 MiB for these three and an export.";
const MAX_LINT: Duration = Duration::from_millis(25);
const MAX_BD_CALLS: usize = 2;
const MAX_PEAK_BYTES: u64 = 100 * MIB;

const GROWTH_TARGETS: &str = "Target: ten times the input costs at most 12 times as much.";
const MAX_GROWTH: f64 = 12.0;

/// The timings that have a target for their growth.
struct Sweep {
    check: Timings,
    status: Timings,
}

pub fn run(bench: &Bench) -> Result<Vec<Row>> {
    let (few_briefs, many_briefs) = (lint(bench, 1_000)?, lint(bench, 10_000)?);
    let mut rows = vec![
        lean(&few_briefs, "lint, 1,000 briefs").target("time", few_briefs.own() <= MAX_LINT),
        lean(&many_briefs, "lint, 10,000 briefs"),
    ];

    let workshop = bench.project()?;
    let originals = Originals::make(&workshop)?;
    let few = sweep(bench, &originals, bench.size(1_000), 2, &mut rows)?;
    // One listing of this many takes bd several seconds.
    let many = sweep(bench, &originals, bench.size(10_000), 1, &mut rows)?;

    table::print("Reading", TARGETS, rows);
    let growths = [
        growth("lint", &few_briefs, &many_briefs),
        growth("check", &few.check, &many.check),
        growth("status", &few.status, &many.status),
    ];
    table::print("Reading: growth", GROWTH_TARGETS, growths);
    Ok(Vec::new())
}

fn lint(bench: &Bench, briefs: usize) -> Result<Timings> {
    let (project, mut words) = (bench.project()?, Words::new(briefs));
    for number in 0..briefs {
        project
            .write(&format!("working/grills/brief-{number}.md"), &words.brief(BRIEF_BYTES).text("draft"))?;
    }
    repeat(&project, "lint", bench.rounds(9))
}

/// Every reader of the tracker, on one of `campaigns` campaigns.
fn sweep(
    bench: &Bench,
    originals: &Originals<'_>,
    campaigns: usize,
    rounds: usize,
    rows: &mut Vec<Row>,
) -> Result<Sweep> {
    let project = bench.project()?;
    let beads = originals.copy_into(&project, campaigns)?;
    crowd::import(&project, beads.iter().cloned())?;
    project.write("working/grills/new.md", &Words::new(0).brief(BRIEF_BYTES).text("draft"))?;
    project.commit("Add the briefs")?;

    ensure_sound(&project, &beads, campaigns)?;

    let time = |line: &str| repeat(&project, line, bench.rounds(rounds));
    let label = |command: &str| format!("{command}, {} campaigns", thousands(campaigns));
    let (check, status) = (time("check")?, time("status")?);
    for (command, timings) in [("check", &check), ("status", &status)] {
        rows.push(
            lean(timings, &label(command)).target("calls", timings.calls_to(Helper::Bd) <= MAX_BD_CALLS),
        );
    }
    for (command, args) in [
        ("discover", "--brief working/grills/new.md"),
        ("log", &format!("--campaign {FINISHED}")),
        ("graph", &format!("--campaign {FINISHED}")),
    ] {
        rows.push(time(&format!("{command} {args}"))?.row(&label(command)));
    }
    rows.push(check_export(bench, &project, beads, campaigns * 10)?);
    Ok(Sweep { check, status })
}

/// A copy that `check` passed over, or only warned about, would cost less than a real campaign.
fn ensure_sound(project: &Project, beads: &[String], campaigns: usize) -> Result<()> {
    let export = crowd::write_export(project, beads.iter().cloned())?;
    let printed = project.sh(&format!("pipeline-transition check --json --export {export}"))?;
    let report: Value = serde_json::from_str(&printed)?;
    let is_sound =
        report["campaigns"] == campaigns && report["warnings"].as_array().is_some_and(Vec::is_empty);
    ensure!(is_sound, "expected {campaigns} campaigns and no warning, found {printed:.1000}");
    Ok(())
}

/// On an export that everyday tasks fill up to `size`.
fn check_export(bench: &Bench, project: &Project, beads: Vec<String>, size: usize) -> Result<Row> {
    let export = crowd::write_export(project, crowd::tasks(size - beads.len()).chain(beads))?;
    let timings = repeat(project, &format!("check --export {export}"), bench.rounds(3))?;
    Ok(lean(&timings, &format!("check --export, {} beads", thousands(size))))
}

fn lean(timings: &Timings, name: &str) -> Row {
    timings.row(name).target("memory", timings.peak_bytes() < MAX_PEAK_BYTES)
}

fn growth(command: &str, small: &Timings, large: &Timings) -> Row {
    let of = |figure: fn(&Trace) -> Duration| large.median(figure).div_duration_f64(small.median(figure));
    let (total, own) = (of(Trace::total), of(Trace::own));
    Row::new("Command", command)
        .cell("Total", times(total))
        .cell("Own", times(own))
        .target("total", total <= MAX_GROWTH)
        .target("own", own <= MAX_GROWTH)
}
