//! Finding the tracker, and saying why when it or the lock cannot be reached.

use std::fs::File;
use std::io::{Error, ErrorKind, Write};

use pipeline_transition::model::problem::{Action, Problem};
use pipeline_transition::sys::lock::Lock;
use xtask::{Dialect, Scratch};

use super::{TIMEOUT, on_every_bd};
use crate::scenario::App;

const SANDBOX_FLAGS: &str = "-c sandbox_workspace_write.network_access=true --add-dir";

#[test]
fn an_absent_bead_is_told_from_a_failure_by_what_bd_says() {
    let app = App::without_tracker();
    for (stderr, code) in [
        (r#"Error fetching a-1: no issue found matching "a-1""#, "bead-not-found"),
        ("Issue a-1 not found", "bead-not-found"),
        (r#"Error fetching a-1: ambiguous issue ID: "a-1" matches 2 issues"#, "bead-not-found"),
        (
            r#"Error fetching null: refusing "null" as an issue ID: that is what tooling prints"#,
            "bead-not-found",
        ),
        ("Error fetching a-1: failed to search issues: table not found: issues", "bd-failed"),
        ("Error fetching a-1: ambiguous column name", "bd-failed"),
        ("Error: no beads database found", "no-tracker"),
    ] {
        let script = format!(
            r#"echo '{stderr}' >&2; echo '{{"error":"no issues found matching the provided IDs"}}'; exit 1"#
        );
        app.scratch.shim("bd", &script).unwrap();
        assert_eq!(app.consumer().run("init --campaign a-1").codes(), [code], "{stderr}");
    }
}

#[test]
fn the_real_bd_says_when_there_is_no_tracker() {
    let app = App::new();
    app.sh("rm -r .beads");
    assert_eq!(app.consumer().run("init --campaign app-1").codes(), ["no-tracker"]);
}

on_every_bd!(a_tracker_in_a_subfolder_is_found_from_below_it);

fn a_tracker_in_a_subfolder_is_found_from_below_it(scratch: Scratch) {
    let app = App::on(scratch);
    let id = app.continued();
    app.sh("mkdir -p apps/web/src; mv .beads apps/web");
    let init = format!("init --campaign {id}");
    assert_eq!(app.consumer().within("apps/web/src").ok(&init)["stage"], "create-prp");
}

#[test]
fn an_error_on_stdout_comes_before_a_warning_on_stderr() {
    let app = App::without_tracker();
    for stdout in
        [r#"{"error":"the disk is full"}"#, r#"{"data":{"error":"the disk is full"},"schema_version":1}"#]
    {
        let script = format!("echo 'warning: beads.role not configured' >&2; echo '{stdout}'; exit 1");
        app.scratch.shim("bd", &script).unwrap();
        for line in ["status", "init --campaign a-1"] {
            app.consumer().run(line).says("bd-failed", "the disk is full warning: beads.role");
        }
    }
}

#[test]
fn a_password_in_an_address_that_bd_names_is_left_out() {
    let app = App::without_tracker();
    app.scratch
        .shim("bd", "echo 'Error: cannot reach https://me:made-up@dolt.example/app' >&2; exit 1")
        .unwrap();
    app.consumer().run("status").says("bd-failed", "cannot reach https://***@dolt.example/app");
}

#[test]
fn the_check_that_a_fix_names_runs_on_an_embedded_store() {
    let app = App::on(Scratch::with_stand_in(Dialect::V1_3).unwrap());
    for script in ["exit 1", "exec sleep 60"] {
        app.shim_bd(script);
        let reply = app.person().run("status --bd-timeout 1");
        app.unshim_bd();
        let check = reply["problems"][0]["fix"].as_str().unwrap().split('`').nth(1).unwrap();
        assert!(app.person().follow(check).contains(&app.epic), "{reply}");
    }
}

#[test]
fn a_sandbox_is_named_with_the_flags_that_lift_it() {
    let app = App::without_tracker();
    let denied = "Error: failed to open database: dial tcp 127.0.0.1:3307: socket: operation not permitted";
    app.scratch.shim("bd", &format!("echo '{denied}' >&2; exit 1")).unwrap();
    let reply = app.consumer().run("status");
    assert!(reply["problems"][0]["fix"].as_str().unwrap().contains(SANDBOX_FLAGS), "{reply}");

    let blames_it = |error: Error| matches!(Problem::io("lock", ".git", &error).fix.action, Action::Advice(fix, _) if fix.contains(SANDBOX_FLAGS));
    assert!(blames_it(rustix::io::Errno::ROFS.into()));
    assert!(!blames_it(ErrorKind::StorageFull.into()));
}

#[test]
fn the_lock_is_open_for_writing_as_nfs_needs() {
    let app = App::without_tracker();
    File::create(app.scratch.outside().join("lock")).unwrap();
    let lock = Lock::acquire(&app.scratch.outside().join("lock"), "the lock", TIMEOUT).unwrap();
    lock.file().write_all(b"\n").unwrap();
}
