//! The guard, which a harness runs before every tool call, beside a process that does nothing.

use anyhow::Result;
use serde_json::json;

use super::inputs::{CONTINUE, Campaign, INIT, SMALL_BRIEF};
use super::measure::median;
use super::{Bench, Goal};

const MAX_RATIO: f64 = 2.5;

const PAYLOAD: &str = "../outside/payload.json";
const PIPELINE: &str =
    r#"for f in $(git ls-files '*.rs'); do grep -c TODO "$f"; done | sort -n | tail -5 && make"#;

pub fn section(bench: &Bench) -> Result<Vec<Goal>> {
    let project = bench.project()?;
    Campaign::draft(&project, SMALL_BRIEF)?.take(&[CONTINUE, INIT])?;
    let file = json!({ "file_path": project.root().join("src/main.rs").as_str(), "content": "let x = 1;\n".repeat(1000) });
    let time = |line: &str| bench.time(&project, line, &["--warmup=3", "--runs=30", "--input", PAYLOAD]);

    let mut goals = Vec::new();
    for (call, tool, input) in [
        ("command", "Bash", json!({ "command": "cargo test" })),
        ("pipeline", "Bash", json!({ "command": PIPELINE })),
        ("file", "Write", file),
    ] {
        let payload = json!({
            "hook_event_name": "PreToolUse",
            "session_id": "planner",
            "cwd": project.root().as_str(),
            "tool_name": tool,
            "tool_input": input,
        });
        project.write(PAYLOAD, &payload.to_string())?;
        let (mut ours, mut empty) = (Vec::new(), Vec::new());
        // They take turns, and both go by their paths, so that neither pays for a search of `PATH`.
        for _ in 0..bench.full_or_quick(11, 3) {
            empty.push(time("/usr/bin/true")?);
            ours.push(time(&format!("'{}' hook guard", bench.product))?);
        }
        let (ours, empty) = (median(&ours), median(&empty));
        let ratio = ours / empty;
        goals.push(Goal {
            work: format!("The guard on an unrelated {call}"),
            measured: format!("{ours:.2} ms, {ratio:.2}x an empty process's {empty:.2} ms"),
            target: Some((format!("{MAX_RATIO}x"), ratio <= MAX_RATIO)),
        });
    }
    Ok(goals)
}
