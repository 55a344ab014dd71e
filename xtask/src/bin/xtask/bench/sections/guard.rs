//! The hooks, which a harness runs before every tool call, beside a process that does nothing.

use std::fs::File;
use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};

use crate::bench::steps;
use crate::bench::subject::Subject;
use crate::bench::table::{self, Row, mebibytes, milliseconds, times};
use crate::bench::timings::{median, timed};
use crate::bench::trace::Trace;
use crate::bench::words::{BRIEF_BYTES, Words};
use crate::bench::{Bench, stopwatch};
use crate::project::PRODUCT;

const TARGETS: &str = "Whole runs with no shim, each after a run of `true`. \"Started\" counts runs of bd, git and sh.\n\
                       Targets: an unrelated call costs at most 2x an empty process, and starts nothing.";
const MAX_RATIO: f64 = 2.0;

const ROUNDS: usize = 300;
/// Enough for a case that waits for `bd`.
const SLOW_ROUNDS: usize = 9;

const ALLOWED: i32 = 0;
const DENIED: i32 = 2;

const PAYLOAD_PATH: &str = "../outside/payload.json";

struct Case {
    name: &'static str,
    hook: &'static str,
    /// What the event adds to the fields that every payload has.
    payload: Value,
    exit_code: i32,
    has_targets: bool,
}

pub fn run(bench: &Bench) -> Result<Vec<Row>> {
    let project = bench.project()?;
    let subject = Subject::several(&project, 1, BRIEF_BYTES)?.remove(0);
    steps::enter(&subject)?;

    let shell = |line: &str| tool_call("Bash", json!({ "command": subject.fill(line) }));
    let source = json!({ "file_path": project.root().join("src/main.rs").as_str(), "content": Words::new(0).phrase(2000) });
    let start = json!({ "hook_event_name": "SessionStart", "source": "startup" });
    let cases = [
        Case::unrelated("unrelated command", shell("cargo test")),
        Case::unrelated(
            "unrelated pipeline",
            shell(
                r#"for f in $(git ls-files '*.rs'); do grep -c TODO "$f"; done | sort -n | tail -5 && make"#,
            ),
        ),
        Case::unrelated("unrelated file", tool_call("Write", source)),
        Case::denied("denial", shell("bd update {campaign} --set-metadata pipeline.stage=done")),
        Case::denied("denial that asks bd", shell("bd close {campaign}")),
        Case {
            name: "session-start",
            hook: "session-start",
            payload: start,
            exit_code: ALLOWED,
            has_targets: false,
        },
    ];
    let (mut rows, mut worst) = (Vec::new(), 0.0);
    for case in cases {
        let has_targets = case.has_targets;
        let (row, ratio) = case.measure(bench, &subject)?;
        rows.push(row);
        if has_targets {
            worst = ratio.max(worst);
        }
    }
    table::print("Guard", TARGETS, rows);
    let (work, goal) = ("the guard, on an unrelated call", format!("{MAX_RATIO}x"));
    Ok(vec![Row::goal(work, &times(worst), "an empty process", &goal, worst <= MAX_RATIO)])
}

fn tool_call(tool: &str, input: Value) -> Value {
    json!({ "hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": input })
}

impl Case {
    fn unrelated(name: &'static str, payload: Value) -> Self {
        Self { name, hook: "guard", payload, exit_code: ALLOWED, has_targets: true }
    }

    fn denied(name: &'static str, payload: Value) -> Self {
        Self { name, hook: "guard", payload, exit_code: DENIED, has_targets: false }
    }

    /// Also gives the ratio to an empty process.
    fn measure(mut self, bench: &Bench, subject: &Subject<'_>) -> Result<(Row, f64)> {
        let project = subject.project;
        self.payload["session_id"] = "planner".into();
        self.payload["cwd"] = project.root().as_str().into();
        project.write(PAYLOAD_PATH, &self.payload.to_string())?;
        let time = |mut command: Command, exit_code| {
            command.args(["hook", self.hook]).stdin(File::open(project.root().join(PAYLOAD_PATH))?);
            timed(&mut command, exit_code).map(|(elapsed, _)| elapsed)
        };

        time(stopwatch::product(project)?, self.exit_code)?;
        let trace = Trace::take(project)?;
        let started = trace.call_count();

        let (mut empty, mut ours) = (Vec::new(), Vec::new());
        for _ in 0..bench.rounds(if started == 0 { ROUNDS } else { SLOW_ROUNDS }) {
            // Both by their paths: a search of `PATH` makes the standard library start them another way.
            empty.push(time(project.command("/usr/bin/true"), ALLOWED)?);
            ours.push(time(project.command(project.bin().join(PRODUCT)), self.exit_code)?);
        }
        let (empty, ours) = (median(empty), median(ours));

        let ratio = ours.div_duration_f64(empty);
        let row = Row::new("Payload", self.name)
            .cell("Ours", milliseconds(ours))
            .cell("Empty process", milliseconds(empty))
            .cell("Ratio", times(ratio))
            .cell("Started", started)
            .cell("Peak MiB", mebibytes(trace.peak_bytes()));
        if !self.has_targets {
            return Ok((row, ratio));
        }
        Ok((row.target("time", ratio <= MAX_RATIO).target("subprocess", started == 0), ratio))
    }
}
