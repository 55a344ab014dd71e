//! One test for each way in which some `bd` differs from the others, or from what one would expect.

use std::process::Stdio;
use std::thread;
use std::time::Duration;

use xtask::{Dialect, Scratch};

use super::on_every_bd;
use crate::scenario::{App, BRIEF, Reply};

fn on(dialect: Dialect) -> App {
    App::on(Scratch::with_stand_in(dialect).unwrap())
}

fn init(id: &str) -> String {
    format!("init --campaign {id}")
}

#[test]
fn hidden_dependents_cost_one_more_call_and_only_where_there_are_some() {
    let [shown, hidden] = [Dialect::V1_0_3, Dialect::V1_0_5].map(|dialect| {
        let app = on(dialect);
        let id = app.continued();
        let calls = |codes: &[&str]| {
            let dry_run = format!("{} --dry-run", init(&id));
            app.bd_calls(|| assert_eq!(app.consumer().run(&dry_run).codes(), codes)).len()
        };
        let alone = calls(&[]);
        app.bd(&["dep", "add", &app.bead("Blocked", &["--type=epic"]), &id]);
        let blocking = calls(&[]);
        app.bead("Child", &[&format!("--parent={id}")]);
        [alone, blocking, calls(&["campaign-has-children"])]
    });
    assert_eq!(hidden, [shown[0], shown[1] + 1, shown[2] + 1]);
}

#[test]
fn children_that_could_not_be_read_are_not_taken_for_none() {
    let app = on(Dialect::V1_3);
    let id = app.continued();
    app.bead("Child", &[&format!("--parent={id}")]);
    app.shim_bd(&format!(
        r#"case "$*" in
            *--children*) echo "Error getting children for {id}: i/o timeout" >&2; echo '{{"{id}":[]}}' ;;
            *) exec "$BD" "$@" ;;
        esac"#
    ));
    app.consumer().inert(&init(&id), 3, &["bd-failed"]).says("bd-failed", "i/o timeout");
}

#[test]
fn the_envelope_is_read_whether_it_is_asked_for_or_imposed() {
    for dialect in [Dialect::V1_0_5, Dialect::Enveloped] {
        let app = on(dialect);
        let session = |id| app.session(id).env("BD_JSON_ENVELOPE", "1");
        let id = session("producer").ok(&app.handoff("continue", "--create")).text("campaign");
        session("consumer").refused(&init("app-absent"), &["bead-not-found"]);
        session("consumer").ok(&init(&id));
    }
}

on_every_bd!(a_fuzzy_id_writes_nothing);

fn a_fuzzy_id_writes_nothing(scratch: Scratch) {
    let app = App::on(scratch);
    app.bead("One", &["--id=app-only1"]);
    let reuse = |id: &str| app.handoff("continue", &format!("--campaign {id}"));
    app.producer().refused(&reuse("app-only"), &["bead-id-inexact"]).says("bead-id-inexact", "app-only1");
    app.bead("Two", &["--id=app-only2"]);
    app.producer().refused(&reuse("app-only"), &["bead-not-found"]);
}

on_every_bd!(a_producer_that_was_coerced_is_still_known);

fn a_producer_that_was_coerced_is_still_known(scratch: Scratch) {
    let app = App::on(scratch);
    let id = app.continued();
    for session in ["456", "true"] {
        app.update(&id, &[&format!("--set-metadata=grill.session_id={session}")]);
        assert_eq!(app.session(session).run(&init(&id)).codes(), ["same-session"]);
    }
}

on_every_bd!(routing_and_directory_labels_hide_no_campaign);

fn routing_and_directory_labels_hide_no_campaign(scratch: Scratch) {
    let app = App::on(scratch);
    let id = app.continued();
    let config = app.read(".beads/config.yaml");
    let elsewhere = app.scratch.outside();
    for setting in
        [format!("routing:\n  default: {elsewhere}"), "directory:\n  labels:\n    repo: web".to_owned()]
    {
        app.write(".beads/config.yaml", format!("{config}\n{setting}\n"));
        let listed = app.scratch.command("bd").args(["list", "--json", "--flat"]).output().unwrap();
        assert!(!String::from_utf8_lossy(&listed.stdout).contains(&id), "{setting} hides nothing");

        let abandon = app.producer().run(&format!("handoff --decision abandon --brief {BRIEF}"));
        assert_eq!(abandon.codes(), ["brief-already-linked"], "{setting}");
    }
}

#[test]
fn a_busy_embedded_store_is_waited_for_until_the_timeout() {
    for (dialect, code) in [(Dialect::V1_0_0, "bd-failed"), (Dialect::V1_3, "bd-timeout")] {
        let app = on(dialect);
        let handoff = app.handoff("continue", "--create");
        let busy = app.scratch.hold_store_lock().unwrap();
        let impatient = app.producer().run(&format!("{handoff} --bd-timeout 1"));
        assert_eq!((impatient.exit, impatient.codes()), (3, vec![code]));

        let mut patient =
            app.producer().command(&handoff).arg("--json").stdout(Stdio::piped()).spawn().unwrap();
        thread::sleep(Duration::from_millis(300));
        assert_eq!(patient.try_wait().unwrap(), None);
        drop(busy);
        assert_eq!(Reply::new(&handoff, &patient.wait_with_output().unwrap())["changed"], true);
    }
}

#[test]
fn an_embedded_store_never_gets_two_calls_at_once() {
    let app = on(Dialect::V1_0_0);
    app.shim_bd(r#"mkdir "$SHIM/running" || touch "$SHIM/overlap"; sleep 0.05; "$BD" "$@"; code=$?; rmdir "$SHIM/running"; exit $code"#);
    app.continued();
    assert!(!app.scratch.outside().join("overlap").exists());
}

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
        assert_eq!(app.consumer().run(&init("a-1")).codes(), [code], "{stderr}");
    }
}

#[test]
fn the_real_bd_says_when_there_is_no_tracker() {
    let app = App::new();
    app.sh("rm -r .beads");
    assert_eq!(app.consumer().run(&init("app-1")).codes(), ["no-tracker"]);
}
