//! `run`: what one campaign costs, and what eight at once add to that.

use std::time::Duration;

use anyhow::Result;

use crate::bench::steps::{self, CONTINUE, FORMATS, Step};
use crate::bench::subject::Subject;
use crate::bench::table::{self, MIB, Row, mebibytes, milliseconds, times};
use crate::bench::timings::{Format, Timings, interleaved};
use crate::bench::trace::{Helper, Trace};
use crate::bench::words::BRIEF_BYTES;
use crate::bench::{Bench, agent, memory};
use crate::project::{PRODUCT, Project};

const TARGETS: &str = "\
The agent is a script. \"CPU\" is the processor time of `run` and its keepers, without bd's, git's or the agent's.
Target: at most 15 ms of it for each stage.";
const MAX_CPU_PER_STAGE: Duration = Duration::from_millis(15);
const MAX_BD_CALLS: usize = 27;

const AGENTS: usize = 8;
const AGENT_SECONDS: usize = 15;
const MAX_SLOWDOWN: f64 = 1.25;
const MAX_PEAK_BYTES: u64 = 16 * MIB;

const TO_DONE: Step = Step::new("run, from the plan to done", "run {campaign}");
const STAGES_AFTER_PLAN: u32 = 3;

/// From an open campaign to `done`, each with the number of stages that it works on.
const STORY: [(Step, u32); 3] = [
    (Step::new("run, to the plan", "run {campaign}"), 1),
    (Step::new("approve", "approve {campaign}"), 1),
    (TO_DONE, STAGES_AFTER_PLAN),
];

/// Of one campaign, from open to `done`.
struct Cost {
    cpu_per_stage: Duration,
    bd_calls: usize,
}

pub fn run(bench: &Bench) -> Result<Vec<Row>> {
    let (small, (large, description)) = (bench.project()?, bench.large_project()?);
    let mut goals = Vec::new();
    let mut bd_calls = 0;
    for (project, input) in [(&small, "a small repository"), (large, &description)] {
        let cost = one_campaign(project, input, bench.rounds(2))?;
        goals.push(cpu_goal(input, cost.cpu_per_stage));
        bd_calls = bd_calls.max(cost.bd_calls);
    }
    goals.extend(side_by_side(&small, if bench.quick { 2 } else { AGENT_SECONDS })?);
    goals.push(Row::goal(
        "bd calls from an open campaign to done",
        &bd_calls.to_string(),
        "the skills: 30",
        &MAX_BD_CALLS.to_string(),
        bd_calls <= MAX_BD_CALLS,
    ));
    Ok(goals)
}

fn one_campaign(project: &Project, input: &str, rounds: usize) -> Result<Cost> {
    agent::install(project, 0)?;
    let mut timings = STORY.map(|_| Timings::default());
    let subjects = Subject::several(project, rounds * FORMATS.len(), BRIEF_BYTES)?;
    for (format, subject) in interleaved(&FORMATS, rounds).zip(&subjects) {
        steps::take(&[CONTINUE], subject)?;
        for ((step, _), timings) in STORY.iter().zip(&mut timings) {
            timings.push(format, step.trace(subject, format)?);
        }
        agent::ensure_landed(subject)?;
    }

    let mut cost = Cost { cpu_per_stage: Duration::ZERO, bd_calls: 0 };
    let mut rows = Vec::new();
    for ((step, stages), timings) in STORY.iter().zip(&timings) {
        let cpu = timings.median(Trace::own_cpu);
        let row = step.row(timings).cell("CPU", milliseconds(cpu)).cell("Stages", stages);
        rows.push(row.target("CPU", cpu / *stages <= MAX_CPU_PER_STAGE));
        cost.cpu_per_stage = cost.cpu_per_stage.max(cpu / *stages);
        cost.bd_calls += timings.calls_to(Helper::Bd);
    }
    table::print(&format!("Run, {input} (rounds: {rounds})"), TARGETS, rows);
    Ok(cost)
}

/// From approved plans to `done`, which takes two attempts for each campaign.
fn side_by_side(project: &Project, agent_seconds: usize) -> Result<[Row; 3]> {
    agent::install(project, agent_seconds)?;
    let subjects = agent::approved_campaigns(project, 1 + AGENTS)?;
    let one = TO_DONE.trace(&subjects[0], Format::Text)?;
    let mut run_all = project.command(PRODUCT);
    let (eight, memory) = memory::watch(run_all.args(["run", "--all", "--jobs", &AGENTS.to_string()]))?;
    subjects.iter().try_for_each(agent::ensure_landed)?;

    let (agents, slowdown) =
        (format!("agents that take {agent_seconds} s"), eight.div_duration_f64(one.total()));
    Ok([
        cpu_goal(&agents, one.own_cpu() / STAGES_AFTER_PLAN),
        Row::goal(
            &format!("run's memory with {AGENTS} agents"),
            &format!(
                "{} MiB RSS; with {} keepers, {} PSS",
                mebibytes(memory.alone),
                memory.keepers,
                mebibytes(memory.with_keepers)
            ),
            "spec-kit, with one: 47 MiB",
            &format!("{} MiB", MAX_PEAK_BYTES / MIB),
            memory.keepers >= AGENTS && memory.alone.max(memory.with_keepers) <= MAX_PEAK_BYTES,
        ),
        Row::goal(
            &format!("{AGENTS} campaigns at once, {agents}"),
            &format!("{:.1} s, {}", eight.as_secs_f64(), times(slowdown)),
            &format!("one: {:.1} s", one.total().as_secs_f64()),
            &format!("{MAX_SLOWDOWN}x"),
            slowdown <= MAX_SLOWDOWN,
        ),
    ])
}

fn cpu_goal(input: &str, cpu_per_stage: Duration) -> Row {
    Row::goal(
        &format!("run's CPU for one stage, {input}"),
        &format!("{} ms", milliseconds(cpu_per_stage)),
        "spec-kit, one step: 305 ms",
        &format!("{} ms", MAX_CPU_PER_STAGE.as_millis()),
        cpu_per_stage <= MAX_CPU_PER_STAGE,
    )
}
