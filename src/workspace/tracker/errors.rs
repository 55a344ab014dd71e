//! Classifies `bd`'s errors by their text, since its exit status says too little.

use super::output;
use crate::model::id::BeadId;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::sys::process;
use crate::sys::process::Output;
use crate::text::{one_line, redact_urls, shorten};

/// Not `bd doctor`, which does not run on an embedded store.
const HEALTH_CHECK: &str = "bd list --limit 1";

/// What `bd dep add` says of an edge that it will never take.
const EDGE_REFUSALS: [&str; 5] = [
    "cannot be blocked by its",
    "is already a child of",
    "would create a cycle",
    "already exists with type",
    "can only block other",
];

/// Some embedded stores turn a second process away, before it has done anything.
pub fn is_busy(output: &Output) -> bool {
    !output.status.success() && cause(output).contains("exclusive lock")
}

/// From 1.3, closing a bead with open children or blockers takes a flag that earlier releases reject.
pub fn refuses_to_close(output: &Output) -> bool {
    // It exits 0 if another bead has closed. Then stdout has that bead, whose own text may say anything.
    let said = if output.status.success() { &output.stderr } else { &cause(output) };
    said.contains("cannot close")
}

pub fn rejects_flag(output: &Output, flag: &str) -> bool {
    // Search all of stderr: a long usage text may follow the error.
    !output.status.success() && output.stderr.contains(&format!("unknown flag: {flag}"))
}

/// Under `--json` an error may be on stdout, while stderr has only a warning, or the reason for it.
fn cause(output: &Output) -> String {
    let Some(error) = output::error(&output.stdout) else { return output.error_text() };
    let words = format!("{}\n{}", shorten(&error, 1000), process::tail(&output.stderr));
    format!("({}): {}", output.status, redact_urls(&one_line(&words)))
}

/// Whether `show` left beads out only because they do not exist. It also skips those that it cannot read.
pub fn blames_absence(shown: &Output) -> bool {
    let stderr = shown.stderr.to_lowercase();
    stderr.lines().filter(|line| line.starts_with("error")).all(is_absence)
        && (shown.status.success() || stderr.lines().any(is_absence) || is_absence(&shown.stdout_text()))
}

fn is_absence(line: &str) -> bool {
    // The last is for `null` and its like, which newer releases refuse to look up.
    ["no issue", "ambiguous i", "as an issue id"].iter().any(|words| line.contains(words))
        || line.contains("issue ") && line.ends_with(" not found")
}

pub fn failure(verb: &str, output: &Output) -> Problem {
    let cause = cause(output);
    if cause.contains("no beads database") {
        let fix =
            Next::advice("Create one with `bd init`, or set BEADS_DIR to an existing one").by(Who::Person);
        return Problem::new(Code::NoTracker, "expected a bd tracker in this repository, found none", fix);
    }
    let fix = Next::advice(match verb {
        "create" if cause.contains("section") => {
            "This tracker validates descriptions: run the same command with a --purpose that has what bd asks for".to_owned()
        }
        _ => format!("Fix the bd error above (`{HEALTH_CHECK}` shows whether bd works), then run the same command again"),
    });
    Problem::new(Code::BdFailed, format!("`bd {verb}` failed {cause}"), fix).blaming_any_sandbox()
}

pub fn blocker_failure(blocker: &BeadId, output: &Output) -> Problem {
    let cause = cause(output);
    if !EDGE_REFUSALS.iter().any(|words| cause.contains(words)) {
        return failure("dep", output);
    }
    let fix = Next::advice(format!("Run the same command without `--after {blocker}`"));
    Problem::new(
        Code::DependencyInvalid,
        format!("bd refuses to make the campaign wait for {blocker} {cause}"),
        fix,
    )
}

pub fn garbled(output: &Output, error: &serde_json::Error) -> Problem {
    let start = one_line(&String::from_utf8_lossy(&output.stdout[..output.stdout.len().min(200)]));
    let message = format!("expected JSON from bd, found `{start}` ({})", shorten(&error.to_string(), 200));
    unexpected_output(message)
}

pub fn no_dependents() -> Problem {
    unexpected_output("expected `bd show` to give a bead's children, but it only counts them".to_owned())
}

fn unexpected_output(message: String) -> Problem {
    let fix = "Check that `bd version` names beads 0.59 or later, then run the same command again";
    Problem::new(Code::BdOutput, message, Next::advice(fix))
}

pub fn unavailable(verb: &str, error: &process::Error) -> Problem {
    let (code, fix) = match error {
        process::Error::NotFound => {
            let fix = Next::advice("Install bd from https://github.com/gastownhall/beads and put it on PATH")
                .by(Who::Person);
            return Problem::new(Code::BdMissing, format!("bd {error}"), fix);
        }
        process::Error::TimedOut { .. } => (
            Code::BdTimeout,
            format!(
                "Check that bd answers (`{HEALTH_CHECK}`), then run the same command again, with a larger --bd-timeout if it is only slow"
            ),
        ),
        _ => (Code::BdFailed, "Check that `bd version` runs, then run the same command again".to_owned()),
    };
    Problem::new(code, format!("`bd {verb}` {error}"), Next::advice(fix))
}
