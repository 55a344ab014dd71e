//! Tests of the test rig itself.

mod dialects;
mod differential;
mod lifetime;
mod scratch;

use std::process::Command;

use serde_json::Value;
use xtask::Scratch;

/// The trimmed stdout of a command that must succeed.
#[track_caller]
fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// The JSON printed by a command that must succeed.
#[track_caller]
fn json(command: &mut Command) -> Value {
    serde_json::from_str(&stdout(command)).unwrap()
}

/// A command line in which no argument holds a space.
fn command(scratch: &Scratch, line: &str) -> Command {
    let mut words = line.split(' ');
    let mut command = scratch.command(words.next().unwrap());
    command.args(words);
    command
}

/// One field of every row.
fn column<'a>(rows: &'a Value, field: &str) -> Vec<&'a Value> {
    rows.as_array().unwrap().iter().map(|row| &row[field]).collect()
}
