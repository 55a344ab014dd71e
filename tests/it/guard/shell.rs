//! The tables of shell commands that need no look-up.

use super::{Harness, assert_table, furnished};

#[test]
fn shortcuts_are_denied_however_they_are_spelled() {
    let app = furnished();
    let (harness, before) = (Harness::new(&app, "s-1").started("startup"), app.state());
    assert_table(&harness, include_str!("denied.txt"));
    assert_eq!(app.state(), before, "the guard runs nothing");
}

#[test]
fn everyday_commands_pass_and_start_no_program() {
    let app = furnished();
    let harness = Harness::new(&app, "s-1").started("startup");
    let log = app.scratch.outside().join("started");
    for program in ["bd", "git"] {
        app.scratch.shim(program, &format!("echo {program} \"$@\" >>'{log}'")).unwrap();
    }
    assert_table(&harness, include_str!("passed.txt"));
    assert_eq!(std::fs::read_to_string(log).ok(), None);
}
