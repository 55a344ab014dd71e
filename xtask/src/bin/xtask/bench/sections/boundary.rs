//! `handoff`, `init` and `entry-context`, beside the bare `bd` calls that they make and a baseline.

use std::time::Duration;

use anyhow::{Context, Result};
use camino::Utf8Path;

use crate::bench::steps::{ABANDON, CONTINUE, ENTRY_CONTEXT, INIT, PARK, RESUME, Step};
use crate::bench::subject::Subject;
use crate::bench::table::{self, MIB, Row, milliseconds, thousands, times};
use crate::bench::timings::{Format, Timings, interleaved, median, timed};
use crate::bench::trace::Helper;
use crate::bench::words::BRIEF_BYTES;
use crate::bench::{Bench, crowd};
use crate::project::{PRODUCT, Project};

const COST_TARGETS: &str = "Targets: own cost under 5 ms and within 5% of the time in bd; under 10 MiB; \
                            at most 1, 5, 4, 4, 3 and 1 calls.";
const MAX_OWN: Duration = Duration::from_millis(5);
const MAX_SHARE_OF_BD: f64 = 0.05;
const MAX_PEAK_BYTES: u64 = 10 * MIB;

const RACE_TARGETS: &str = "Whole runs with no shim, interleaved. \"Bare bd\" repeats our recorded calls one after \
                            another.\nTarget: the last row at least 2x as fast as the baseline.";
const MIN_SPEEDUP: f64 = 2.0;

const HEADLINE: &[Step] = &[CONTINUE, INIT, ENTRY_CONTEXT];

/// Each takes one brief from its first step to its last.
const STORIES: [&[Step]; 3] = [&[ABANDON], &[PARK, RESUME], HEADLINE];

#[derive(Clone, Copy)]
enum Contender<'a> {
    Traced(Format),
    Ours,
    BareBd,
    Baseline(&'a Utf8Path),
}

struct Operation {
    step: Step,
    traced: Timings,
    ours: Vec<Duration>,
    bare_bd: Vec<Duration>,
    baseline: Vec<Duration>,
}

pub fn run(bench: &Bench) -> Result<()> {
    let project = bench.project()?;
    report(bench, &project, "a small tracker and a 1 KB brief", BRIEF_BYTES, 7)?;
    report(bench, &project, "a 4 MiB brief", 4 << 20, 3)?;

    let (project, beads) = (bench.project()?, bench.size(10_000));
    crowd::import(&project, crowd::tasks(beads))?;
    report(bench, &project, &format!("a tracker of {} beads", thousands(beads)), BRIEF_BYTES, 3)
}

fn report(bench: &Bench, project: &Project, input: &str, brief_bytes: usize, rounds: usize) -> Result<()> {
    // A traced run comes first: it records the calls that the bare runs repeat.
    let mut contenders = vec![
        Contender::Traced(Format::Text),
        Contender::Ours,
        Contender::Traced(Format::Json),
        Contender::BareBd,
    ];
    contenders.extend(bench.baseline.as_deref().map(Contender::Baseline));
    let rounds = bench.rounds(rounds);

    let mut operations = Vec::new();
    for story in STORIES {
        let subjects = Subject::several(project, rounds * contenders.len(), brief_bytes)?;
        let mut told: Vec<Operation> = story.iter().copied().map(Operation::new).collect();
        for (contender, subject) in interleaved(&contenders, rounds).zip(&subjects) {
            told.iter_mut().try_for_each(|operation| operation.run(contender, subject, &subjects[0]))?;
        }
        operations.extend(told);
    }

    let title = format!("Boundary, {input} (rounds: {rounds})");
    table::print(&title, COST_TARGETS, operations.iter().map(Operation::cost));
    let races = operations.chunks(1).chain([&operations[operations.len() - HEADLINE.len()..]]);
    table::print(&format!("Boundary, {input}: side by side"), RACE_TARGETS, races.map(race));
    Ok(())
}

impl Operation {
    fn new(step: Step) -> Self {
        Self { step, traced: Timings::default(), ours: Vec::new(), bare_bd: Vec::new(), baseline: Vec::new() }
    }

    /// `first` is the subject of the first traced run.
    fn run(&mut self, contender: Contender<'_>, subject: &Subject<'_>, first: &Subject<'_>) -> Result<()> {
        let (project, args) = (subject.project, self.step.args(subject));
        let time = |program: &Utf8Path| timed(project.command(program).args(&args).arg("--json"), 0);
        match contender {
            Contender::Traced(format) => self.traced.push(format, self.step.trace(subject, format)?),
            Contender::Ours => self.ours.push(time(&project.bin().join(PRODUCT))?.0),
            Contender::Baseline(program) => self.baseline.push(time(program)?.0),
            Contender::BareBd => self.bare_bd.push(self.repeat_calls(first, subject)?),
        }
        Ok(())
    }

    /// Makes for `subject` the `bd` calls that the product made for `first`.
    fn repeat_calls(&self, first: &Subject<'_>, subject: &Subject<'_>) -> Result<Duration> {
        let recording = self.traced.traces().next().context("no calls are recorded yet")?;
        let mut total = Duration::ZERO;
        for call in recording.calls_to(Helper::Bd) {
            let args = call.args.iter().map(|arg| arg.replace(&first.name(), &subject.name()));
            total +=
                timed(subject.project.command(subject.project.bd()).args(args).envs(call.env.clone()), 0)?.0;
        }
        Ok(total)
    }

    fn cost(&self) -> Row {
        let Self { step, traced, .. } = self;
        let share = traced.own().div_duration_f64(traced.median(|trace| trace.time_in(Helper::Bd)));
        step.row(traced)
            .cell("Own / bd", format!("{:.1}%", share * 100.0))
            .target("time", traced.own() < MAX_OWN)
            .target("share", share <= MAX_SHARE_OF_BD)
            .target("memory", traced.peak_bytes() < MAX_PEAK_BYTES)
    }
}

/// The operations' times taken together, round by round.
fn race(operations: &[Operation]) -> Row {
    let together = |samples: fn(&Operation) -> &[Duration]| {
        let rounds = 0..samples(&operations[0]).len();
        median(rounds.map(|round| operations.iter().map(|operation| samples(operation)[round]).sum()))
    };
    let (ours, bare_bd, baseline) =
        (together(|it| &it.ours), together(|it| &it.bare_bd), together(|it| &it.baseline));

    let names: Vec<&str> = operations.iter().map(|operation| operation.step.name).collect();
    let row = Row::new("Command", &names.join(" + "))
        .cell("Ours", milliseconds(ours))
        .cell("Bare bd", milliseconds(bare_bd));
    if baseline.is_zero() {
        return row;
    }
    let speedup = baseline.div_duration_f64(ours);
    let row = row.cell("Baseline", milliseconds(baseline)).cell("Speed-up", times(speedup));
    if operations.len() == HEADLINE.len() { row.target("speed-up", speedup >= MIN_SPEEDUP) } else { row }
}
