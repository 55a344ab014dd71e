//! What a person sees in `status` and `log`.

mod attempts;
mod commands;
mod crowd;
mod grammar;
mod log;
mod morning;
mod overview;
mod scale;
mod show;

use crate::scenario::Caller;

/// What a command prints for a reader. It must succeed.
#[track_caller]
fn read(caller: &Caller<'_>, line: &str) -> String {
    caller.follow(&format!("pipeline-transition {line}"))
}

#[track_caller]
fn assert_in_order(text: &str, expected: &[&str]) {
    expected.iter().fold(text, |rest, words| {
        rest.split_once(words).unwrap_or_else(|| panic!("no {words:?}, or not in its place:\n{text}")).1
    });
}
