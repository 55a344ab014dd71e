//! Each difference between dialects shows in exactly the releases that have it.

use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use xtask::Dialect::{self, *};
use xtask::Scratch;

use crate::scratch::assert_checkouts_share_beads;
use crate::{column, command, json, stdout};

/// A tracker with the epic `app-root` and its child `app-root.1`.
fn family(dialect: Dialect) -> Scratch {
    let scratch = Scratch::with_stand_in(dialect).unwrap();
    stdout(&mut command(&scratch, "bd create Root --id=app-root --type=epic"));
    stdout(&mut command(&scratch, "bd create Child --parent=app-root"));
    scratch
}

fn dialects_where(holds: impl Fn(&Scratch) -> bool) -> Vec<Dialect> {
    Dialect::ALL.into_iter().filter(|&dialect| holds(&family(dialect))).collect()
}

/// The JSON that `bd` answers with, out of its envelope.
fn data(scratch: &Scratch, args: &str) -> Value {
    let reply = json(&mut command(scratch, &format!("bd --json {args}")));
    reply.get("data").unwrap_or(&reply).clone()
}

fn fails(scratch: &Scratch, args: &str) -> bool {
    !command(scratch, &format!("bd {args}")).output().unwrap().status.success()
}

#[test]
fn dependents_give_way_to_counts() {
    let hidden = dialects_where(|scratch| {
        let root = &data(scratch, "show app-root")[0];
        root.get("dependents").is_none() && root["dependent_count"] == 1
    });
    assert_eq!(hidden, [V1_3]);

    let on_request = dialects_where(|scratch| !fails(scratch, "show --include-dependents app-root"));
    assert_eq!(on_request, [V1_3]);

    let listed = dialects_where(|scratch| {
        column(&data(scratch, "show --children app-root")["app-root"], "id") == ["app-root.1"]
    });
    assert_eq!(listed, Dialect::ALL);
}

#[test]
fn replies_gain_a_schema_version_and_then_an_envelope() {
    let versioned = dialects_where(|scratch| {
        json(&mut command(scratch, "bd show --json --children app-root"))["schema_version"] == 1
    });
    assert_eq!(versioned, [V1_3]);

    let enveloped = |switch| {
        dialects_where(|scratch| {
            let mut list = command(scratch, "bd list --json");
            json(list.env("BD_JSON_ENVELOPE", switch))["data"].is_array()
        })
    };
    assert_eq!(enveloped("1"), [V1_3]);
    assert_eq!(enveloped("0"), []);
}

#[test]
fn dotted_keys_become_filters() {
    let found = dialects_where(|scratch| {
        data(scratch, "update --set-metadata=a.b=c app-root");
        data(scratch, "list --metadata-field=a.b=c") != json!([])
    });
    assert_eq!(found, [V1_3]);
}

#[test]
fn a_future_date_comes_to_defer() {
    let deferred = dialects_where(|scratch| {
        data(scratch, "update --defer=2999-01-01 app-root")[0]["status"] == "deferred"
    });
    assert_eq!(deferred, [V1_3]);
}

#[test]
fn the_newest_releases_refuse_more_and_write_all_or_nothing() {
    for args in [
        "show oot.1",
        "create Again --id=app-root",
        "update --title=Anonymous",
        "update --status=closed app-root",
    ] {
        assert_eq!(dialects_where(|scratch| fails(scratch, args)), [V1_3], "bd {args}");
    }
    assert_eq!(dialects_where(|scratch| !fails(scratch, "update --force --status=closed app-root")), [V1_3]);
    let untouched = dialects_where(|scratch| {
        assert!(fails(scratch, "update --title=New --parent=app-absent app-root"));
        data(scratch, "show app-root")[0]["title"] == "Root"
    });
    assert_eq!(untouched, [V1_3]);
}

#[test]
fn the_newest_releases_leave_a_lock_file_and_vet_metadata() {
    assert_eq!(dialects_where(|scratch| scratch.root().join(".beads.gate.lock").exists()), [V1_3]);
    assert_eq!(dialects_where(|scratch| fails(scratch, "create Odd --metadata=[]")), [V1_3]);
}

#[test]
fn the_newest_releases_judge_a_blocker_by_family_and_not_by_type() {
    let refused = |edge: &str| {
        dialects_where(|scratch| {
            for (id, kind) in [("top", "epic"), ("low", "epic"), ("task", "task")] {
                data(scratch, &format!("create Bead --id=app-{id} --type={kind}"));
            }
            data(scratch, "update --parent=app-top app-root");
            data(scratch, "update --parent=app-root app-low");
            fails(scratch, &format!("dep add {edge}"))
        })
    };
    assert_eq!(refused("app-low app-top"), [V1_3]);
    assert_eq!(refused("app-top app-low"), [V1_3]);
    assert_eq!(refused("app-task app-top"), [V0_62]);
}

#[test]
fn errors_move_to_stdout_and_leave_stderr_to_warnings() {
    let on_stdout = dialects_where(|scratch| {
        stdout(&mut command(scratch, "git config --unset beads.role"));
        let output = command(scratch, "bd create --json Orphan --parent=app-absent").output().unwrap();
        String::from_utf8_lossy(&output.stdout).contains("not found") && output.stderr.starts_with(b"warning")
    });
    assert_eq!(on_stdout, [V1_3]);
}

#[test]
fn an_embedded_store_has_no_doctor() {
    assert_eq!(dialects_where(|scratch| stdout(&mut command(scratch, "bd doctor")).is_empty()), [V1_3]);
}

#[test]
fn older_releases_close_an_epic_with_its_last_child() {
    let left_open = dialects_where(|scratch| {
        data(scratch, "close app-root.1");
        data(scratch, "show app-root")[0]["status"] == "open"
    });
    assert_eq!(left_open, [V1_3]);
}

#[test]
fn older_releases_cannot_update_a_large_bead() {
    let updated = dialects_where(|scratch| {
        data(scratch, &format!("update --set-metadata=long={} app-root", "x".repeat(1 << 16)));
        !fails(scratch, "update --unset-metadata=long app-root")
    });
    assert_eq!(updated, [V1_3]);
}

#[test]
fn a_slowed_store_serves_one_process_at_a_time() {
    let (scratch, per_query) = (family(V1_3), Duration::from_millis(50));
    scratch.slow_store(per_query).unwrap();
    let start = Instant::now();
    let show = || command(&scratch, "bd show --children app-root").stdout(Stdio::null()).spawn().unwrap();
    for mut process in [show(), show()] {
        assert!(process.wait().unwrap().success());
    }
    let (elapsed, calls) = (start.elapsed(), scratch.store_calls().unwrap());

    assert_eq!(
        calls.iter().map(|call| (call.verb.as_str(), call.queries)).collect::<Vec<_>>(),
        [("show", 3); 2]
    );
    assert!((per_query * 6..=elapsed).contains(&calls.iter().map(|call| call.busy).sum()));
}

#[test]
fn exports_come_to_mix_kinds_of_record() {
    let mixed = dialects_where(|scratch| {
        let export = stdout(&mut command(scratch, "bd export"));
        let records = export.lines().map(|line| line.parse::<Value>().unwrap()).collect();
        column(&records, "_type") == ["issue", "issue", "memory"]
    });
    assert_eq!(mixed, [V1_3]);
}

#[test]
fn a_list_stops_at_fifty_and_leaves_out_gates_and_messages() {
    let scratch = Scratch::with_stand_in(V1_3).unwrap();
    for issue_type in ["task"; 51].into_iter().chain(["gate", "message"]) {
        data(&scratch, &format!("create Bead --type={issue_type}"));
    }
    let rows = |args| column(&data(&scratch, args), "id").len();

    assert_eq!(rows("list"), 50);
    assert_eq!(rows("list --limit=0"), 51);
    assert_eq!(rows("list --limit=0 --include-gates --include-infra"), 53);
}

#[test]
fn a_busy_store_is_waited_for() {
    let scratch = family(V1_3);
    let lock = scratch.hold_store_lock().unwrap();

    let mut list = command(&scratch, "bd list").stdout(Stdio::null()).spawn().unwrap();
    thread::sleep(Duration::from_millis(200));
    assert_eq!(list.try_wait().unwrap(), None);

    drop(lock);
    assert!(list.wait().unwrap().success());
}

#[test]
fn clones_and_worktrees_share_the_store() {
    assert_checkouts_share_beads(&Scratch::with_stand_in(V1_3).unwrap());
}
