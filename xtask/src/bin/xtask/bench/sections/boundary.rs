//! `handoff`, `init` and `entry-context`, beside a baseline.

use std::time::Duration;

use anyhow::Result;
use camino::Utf8Path;

use crate::bench::Bench;
use crate::bench::steps::{ABANDON, CONTINUE, ENTRY_CONTEXT, INIT, PARK, RESUME, Step};
use crate::bench::subject::Subject;
use crate::bench::table::{self, MIB, Row, milliseconds, times};
use crate::bench::timings::{Format, Timings, interleaved, median, timed};
use crate::bench::trace::Helper;
use crate::bench::words::BRIEF_BYTES;
use crate::project::{PRODUCT, Project};

const TARGETS: &str = "\
\"Ours\" and \"Baseline\" are whole runs with no shim, interleaved.
Targets: own cost under 5 ms and within 5% of the time in bd; under 10 MiB; at most 1, 5, 4, 4, 3 and 1 calls.";
const MAX_OWN: Duration = Duration::from_millis(5);
const MAX_SHARE_OF_BD: f64 = 0.05;
const MAX_PEAK_BYTES: u64 = 10 * MIB;
const MIN_SPEEDUP: f64 = 2.0;

const CONTENDERS: [Contender; 4] =
    [Contender::Traced(Format::Text), Contender::Ours, Contender::Traced(Format::Json), Contender::Baseline];

#[derive(Clone, Copy)]
enum Contender {
    Traced(Format),
    Ours,
    Baseline,
}

struct Operation {
    step: Step,
    traced: Timings,
    ours: Vec<Duration>,
    baseline: Vec<Duration>,
}

pub fn run(bench: &Bench) -> Result<Vec<Row>> {
    let (small, (large, description)) = (bench.project()?, bench.large_project()?);
    Ok(vec![
        report(bench, &small, "a small tracker", BRIEF_BYTES, 7)?,
        report(bench, &small, "a 4 MiB brief", 4 << 20, 3)?,
        report(bench, large, &description, BRIEF_BYTES, 7)?,
    ])
}

/// Returns the headline. The other stories get fewer rounds.
fn report(bench: &Bench, project: &Project, input: &str, brief_bytes: usize, rounds: usize) -> Result<Row> {
    let tell = |story: &[Step], rounds: usize| -> Result<Vec<Operation>> {
        let subjects = Subject::several(project, rounds * CONTENDERS.len(), brief_bytes)?;
        let mut told: Vec<Operation> = story.iter().copied().map(Operation::new).collect();
        for (contender, subject) in interleaved(&CONTENDERS, rounds).zip(&subjects) {
            told.iter_mut().try_for_each(|operation| operation.run(bench, contender, subject))?;
        }
        Ok(told)
    };
    let (rounds, few_rounds) = (bench.rounds(rounds), bench.rounds(rounds / 2));
    let mut others = tell(&[ABANDON], few_rounds)?;
    others.extend(tell(&[PARK, RESUME], few_rounds)?);
    let headline = tell(&[CONTINUE, INIT, ENTRY_CONTEXT], rounds)?;

    let title = format!("Boundary, {input} (rounds: {few_rounds}, and {rounds} for the last three)");
    table::print(&title, TARGETS, others.iter().chain(&headline).map(Operation::row));

    let (ours, baseline) = (together(&headline, |it| &it.ours), together(&headline, |it| &it.baseline));
    let speedup = baseline.div_duration_f64(ours);
    Ok(Row::goal(
        &format!("continue + init + entry-context, {input}"),
        &format!("{} ms, {} as fast", milliseconds(ours), times(speedup)),
        &format!("baseline: {} ms", milliseconds(baseline)),
        &format!("{MIN_SPEEDUP}x"),
        speedup >= MIN_SPEEDUP,
    ))
}

impl Operation {
    fn new(step: Step) -> Self {
        Self { step, traced: Timings::default(), ours: Vec::new(), baseline: Vec::new() }
    }

    fn run(&mut self, bench: &Bench, contender: Contender, subject: &Subject<'_>) -> Result<()> {
        let (project, args) = (subject.project, self.step.args(subject));
        let time = |program: &Utf8Path| timed(project.command(program).args(&args).arg("--json"), 0);
        match contender {
            Contender::Traced(format) => self.traced.push(format, self.step.trace(subject, format)?),
            Contender::Ours => self.ours.push(time(&project.bin().join(PRODUCT))?.0),
            Contender::Baseline => self.baseline.push(time(&bench.baseline)?.0),
        }
        Ok(())
    }

    fn row(&self) -> Row {
        let Self { step, traced, .. } = self;
        let share = traced.own().div_duration_f64(traced.median(|trace| trace.time_in(Helper::Bd)));
        let (ours, baseline) = (median(self.ours.clone()), median(self.baseline.clone()));
        step.row(traced)
            .cell("Own / bd", format!("{:.1}%", share * 100.0))
            .cell("Ours", milliseconds(ours))
            .cell("Baseline", milliseconds(baseline))
            .cell("Speed-up", times(baseline.div_duration_f64(ours)))
            .target("time", traced.own() < MAX_OWN)
            .target("share", share <= MAX_SHARE_OF_BD)
            .target("memory", traced.peak_bytes() < MAX_PEAK_BYTES)
    }
}

/// The operations' times added up round by round, and then the median of the rounds.
fn together(operations: &[Operation], samples: fn(&Operation) -> &[Duration]) -> Duration {
    let rounds = 0..samples(&operations[0]).len();
    median(rounds.map(|round| operations.iter().map(|operation| samples(operation)[round]).sum()))
}
