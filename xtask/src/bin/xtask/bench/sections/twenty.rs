//! Twenty live campaigns: `status` with and without a long history in the tracker, and then `run`.

use anyhow::Result;
use xtask::Run;

use crate::bench::steps::{self, FORMATS, LEAVE_PLANNING};
use crate::bench::table::{self, Row, milliseconds, thousands, times};
use crate::bench::timings::{Format, Timings, interleaved};
use crate::bench::trace::{Helper, Trace};
use crate::bench::{Bench, agent, crowd};

const CAMPAIGNS: usize = 20;
const MAX_BD_CALLS: usize = 2;
const MAX_SLOWDOWN: f64 = 1.5;

pub fn run(bench: &Bench) -> Result<Vec<Row>> {
    let (old, new, closed) = (bench.project()?, bench.project()?, bench.size(10_000));
    let subjects = agent::approved_campaigns(&old, CAMPAIGNS)?;
    crowd::import(&new, old.sh("bd export")?.lines().map(String::from))?;
    new.command("cp").args(["-R", old.root().join("working").as_str(), "."]).run()?;
    crowd::import(&old, crowd::closed_tasks(closed))?;

    let (mut alone, mut among) = (Timings::default(), Timings::default());
    for format in interleaved(&FORMATS, bench.rounds(5)) {
        alone.push(format, steps::trace(&new, &["status"], format)?);
        among.push(format, steps::trace(&old, &["status"], format)?);
    }

    subjects.iter().try_for_each(|subject| steps::take(&[LEAVE_PLANNING], subject))?;
    let with_worktrees = steps::repeat(&old, "status", bench.rounds(3))?;

    agent::install(&old, 0)?;
    let (mut run_all, jobs) = (Timings::default(), CAMPAIGNS.to_string());
    run_all.push(Format::Json, steps::trace(&old, &["run", "--all", "--jobs", &jobs], Format::Json)?);
    subjects.iter().try_for_each(agent::ensure_landed)?;

    let history = format!("among {} closed beads", thousands(closed));
    let rows = [
        alone.row("status, with no other beads"),
        among.row(&format!("status, {history}")),
        with_worktrees.row("the same, each with a worktree"),
        run_all.row("run --all, from there to done"),
    ];
    table::print(&format!("{CAMPAIGNS} campaigns"), "The agent is a script that ends at once.", rows);

    let (calls, alone, among) =
        (among.calls_to(Helper::Bd), alone.median(Trace::total), among.median(Trace::total));
    let slowdown = among.div_duration_f64(alone);
    Ok(vec![Row::goal(
        &format!("status of {CAMPAIGNS} campaigns {history}"),
        &format!("{calls} calls; {} ms, {}", milliseconds(among), times(slowdown)),
        &format!("with none: {} ms", milliseconds(alone)),
        &format!("{MAX_BD_CALLS} calls; {MAX_SLOWDOWN}x"),
        calls <= MAX_BD_CALLS && slowdown <= MAX_SLOWDOWN,
    )])
}
