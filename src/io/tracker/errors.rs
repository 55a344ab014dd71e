//! What `bd` means when it complains. Its exit status says too little, so this goes by its words.

use crate::io::process::{self, Output};
use crate::model::campaign::BeadId;
use crate::model::problem::{Code, CommandLine, Next, Problem, Who};
use crate::text::{one_line, shorten};

/// Some embedded stores turn a second process away, before it has done anything.
pub fn is_busy(output: &Output) -> bool {
    !output.status.success() && output.stderr.contains("exclusive lock")
}

/// From 1.3, closing a bead with open children or blockers takes a flag that earlier releases reject.
pub fn refuses_to_close(output: &Output) -> bool {
    output.stderr.contains("cannot close")
}

/// `show` skips a bead that it cannot read just as it skips one that does not exist.
pub fn blames_absence(shown: &Output) -> bool {
    let stderr = shown.stderr.to_lowercase();
    errors(&stderr).all(is_absence)
        && (shown.status.success() || stderr.lines().any(is_absence) || is_absence(&shown.stdout_text()))
}

/// `show --children` exits 0, and lists none, for a parent whose children it could not read.
pub fn admits_error(output: &Output) -> bool {
    errors(&output.stderr.to_lowercase()).next().is_some()
}

fn errors(stderr: &str) -> impl Iterator<Item = &str> {
    stderr.lines().filter(|line| line.starts_with("error"))
}

fn is_absence(line: &str) -> bool {
    // The last is for `null` and its like, which newer releases refuse to look up.
    ["no issue", "ambiguous i", "as an issue id"].iter().any(|words| line.contains(words))
        || line.contains("issue ") && line.ends_with(" not found")
}

pub fn failure(verb: &str, output: &Output) -> Problem {
    let complaint = output.error_text();
    if complaint.contains("no beads database") {
        let fix =
            Next::advice("Create one with `bd init`, or set BEADS_DIR to an existing one").by(Who::Person);
        return Problem::new(Code::NoTracker, "expected a bd tracker in this repository, found none", fix);
    }
    let fix = Next::advice(match verb {
        "create" if complaint.contains("section") => {
            "This tracker validates descriptions: run the same command with a --purpose that has what bd asks for"
        }
        _ => "Mend what bd reports (`bd doctor` may help), then run the same command again",
    });
    Problem::new(Code::BdFailed, format!("`bd {verb}` failed {complaint}"), fix)
}

pub fn blocked(id: &BeadId, blocker: &BeadId) -> Problem {
    let unlink = CommandLine::new("bd dep remove").arg(id).arg(blocker);
    let fix =
        format!("Finish {blocker}, or stop waiting for it with `{unlink}`; then run the same command again");
    let message = format!("bd will not close {id} while {blocker}, which blocks it, is open");
    Problem::new(Code::BdFailed, message, Next::advice(fix).by(Who::Person))
}

pub fn garbled(output: &Output, error: &serde_json::Error) -> Problem {
    let start = one_line(&String::from_utf8_lossy(&output.stdout[..output.stdout.len().min(200)]));
    let message = format!("expected JSON from bd, found `{start}` ({})", shorten(&error.to_string(), 200));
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
            "Check that bd answers (`bd doctor`), then run the same command again, with a larger --bd-timeout if it is only slow",
        ),
        process::Error::Prompted | process::Error::Flood | process::Error::Io(_) => {
            (Code::BdFailed, "Check that `bd version` runs, then run the same command again")
        }
    };
    Problem::new(code, format!("`bd {verb}` {error}"), Next::advice(fix))
}
