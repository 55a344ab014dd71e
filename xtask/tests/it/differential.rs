//! The stand-in's reference dialect against the real `bd`.
//!
//! These need that very release, and so an installer, which `make test` does not ask of someone
//! who has a newer `bd`. `make test-stand-in` runs them.

use std::fs;

use serde_json::{Deserializer, Value, json};
use xtask::{Dialect, Rig, Scratch};

use crate::{column, command, json, stdout};

const LIST: &str = "list --json --flat --all --limit=0 --include-gates --include-infra --include-templates";

/// Fields that vary from run to run, say who made the call, or are tallies for people to read.
const IGNORED: &[&str] = &[
    "created_at",
    "updated_at",
    "closed_at",
    "created_by",
    "owner",
    "assignee",
    "epic_closeable",
    "epic_closed_children",
    "epic_total_children",
    "dependencies_removed",
    "references_updated",
];

const REFERENCE: Dialect = Dialect::V0_62;

#[test]
#[ignore = "needs bd 0.62: make test-stand-in"]
fn the_stand_in_answers_as_the_real_bd_does() {
    let stand_in = Scratch::with_stand_in(REFERENCE).unwrap();
    let real = Rig::with_release(REFERENCE.version()).unwrap().scratch().unwrap();
    let calls = include_str!("script.txt").lines();

    let mut differences = String::new();
    for call in calls.filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (ours, theirs) = (answer(&stand_in, call), answer(&real, call));
        if ours != theirs {
            differences += &format!("bd {call}\nstand-in: {ours}\n    real: {theirs}\n");
        }
    }
    assert!(differences.is_empty(), "{differences}");
}

#[test]
#[ignore = "needs bd 0.62: make test-stand-in"]
fn configuration_hides_beads_unless_the_environment_overrides_it() {
    let visible = |scratch: &Scratch, overrides: &[(&str, &str)]| {
        let mut list = command(scratch, &format!("bd {LIST}"));
        column(&json(list.envs(overrides.iter().copied())), "id").len()
    };
    let unrouted = [("BD_ROUTING_MODE", "explicit"), ("BD_ROUTING_DEFAULT", ".")];
    let unlabelled = [("BD_DIRECTORY_LABELS", "{}")];
    let rig = Rig::with_release(REFERENCE.version()).unwrap();
    let real = || rig.scratch().unwrap();
    let stand_in = || Scratch::with_stand_in(REFERENCE).unwrap();

    for (scratch, planning) in [(real(), real()), (stand_in(), stand_in())] {
        stdout(&mut command(&scratch, "bd create Hidden"));
        let planning = planning.root();
        for (config, overrides) in [
            (format!("routing:\n  default: {planning}\n"), &unrouted[..]),
            (format!("routing:\n  mode: auto\n  maintainer: {planning}\n"), &unrouted),
            ("directory:\n  labels:\n    repo: web\n".to_owned(), &unlabelled),
        ] {
            fs::write(scratch.root().join(".beads/config.yaml"), &config).unwrap();

            assert_eq!(visible(&scratch, &[]), 0, "{config}");
            assert_eq!(visible(&scratch, overrides), 1, "{config}");
        }
    }
}

/// What a program can rely on in the answer to one call.
fn answer(scratch: &Scratch, call: &str) -> Value {
    let line = format!("bd {}", call.replace("LIST", LIST));
    let output = scratch.command("sh").args(["-c", &line]).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    let printed = Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let printed = printed.collect::<Result<Value, _>>().unwrap_or_else(|_| "not JSON".into());
    json!({
        "exit": output.status.code(),
        "stdout": essentials(printed),
        "stderr": (["\"error\":", "no issue found", "ambiguous", "unknown flag", "unknown command"]
            .map(|phrase| stderr.contains(phrase).then_some(phrase))),
    })
}

/// Drops what may differ: ignored fields, the wording of errors and the order of rows.
fn essentials(value: Value) -> Value {
    match value {
        Value::Array(rows) => {
            let mut rows: Vec<_> = rows.into_iter().map(essentials).collect();
            rows.sort_by_key(|row| format!("{} {}", row["id"], row["depends_on_id"]));
            rows.into()
        }
        Value::Object(fields) if fields.contains_key("error") => "an error".into(),
        Value::Object(mut fields) => {
            if fields.contains_key("depends_on_id") {
                fields.remove("metadata");
            }
            let kept = fields.into_iter().filter(|(name, _)| !IGNORED.contains(&name.as_str()));
            kept.map(|(name, value)| (name, essentials(value))).collect()
        }
        scalar => scalar,
    }
}
