//! What every command does about its surroundings: the folder, `bd`, the lock, and bad usage.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, Instant};

use assert_cmd::prelude::*;
use predicates::prelude::*;
use predicates::str::contains;

use crate::scenario::{App, BINARY, BRIEF};

#[test]
fn each_operation_keeps_to_its_bd_calls() {
    let app = App::new();
    let calls = |session: &str, line: &str| app.bd_calls(|| app.session(session).ok(line)).join(" ");
    let id = format!("{}.1", app.epic);
    assert_eq!(calls("a", &app.handoff("park", "--create")), "create list list show update");
    assert_eq!(calls("b", &app.handoff("continue", &format!("--campaign {id}"))), "list list show update");
    assert_eq!(calls("c", &format!("init --campaign {id}")), "show show update");
    assert_eq!(calls("c", &format!("entry-context --campaign {id} --brief {BRIEF}")), "show");

    let spare = app.bead("Spare", &[]);
    let under_epic = format!("--decision continue --parent {}", app.epic);
    for (name, flags, expected) in [
        ("a", "--decision abandon".to_owned(), "list"),
        ("b", format!("{under_epic} --create"), "create list list show"),
        ("c", format!("{under_epic} --campaign {spare}"), "list list show update"),
    ] {
        app.write(format!("working/grills/{name}.md"), crate::scenario::draft(name));
        assert_eq!(calls("a", &format!("handoff --brief working/grills/{name}.md {flags}")), expected);
    }
}

#[test]
fn a_fix_runs_as_printed_from_wherever_the_command_ran() {
    let app = App::new();
    let outside = app.producer().within(app.scratch.outside());
    let reply = outside.ok(&format!("-C {} -C working {}", app.root(), app.handoff("continue", "--create")));
    app.consumer().within(app.scratch.outside()).follow(&reply.text("next"));
    assert!(app.read(BRIEF).contains("approved"));
}

#[test]
fn with_no_repository() {
    let app = App::without_tracker();
    app.consumer().within(app.scratch.outside()).inert("init --campaign app-1", 3, &["no-repository"]);
    app.consumer().inert("-C nowhere init --campaign app-1", 3, &["no-repository"]);
}

#[test]
fn with_no_bd_the_other_problems_are_still_reported() {
    let app = App::without_tracker();
    app.edit(BRIEF, "date: 2027-01-02\n", "");
    app.session(" ").inert(
        &format!("handoff --decision park --brief {BRIEF} --parent app-1 --create"),
        3,
        &["bd-missing", "session-missing", "field-missing"],
    );
    app.person().inert("init --campaign app-1", 3, &["bd-missing", "session-missing"]);
}

#[test]
fn with_no_tracker() {
    let app = App::new();
    let bare = app.scratch.outside().join("bare");
    app.git(&["init", "-q", bare.as_str()]);
    let reply = app.consumer().within(&bare).inert("init --campaign app-1", 3, &["no-tracker"]);
    assert!(reply.fix("no-tracker").contains("bd init"));
}

#[test]
fn a_bd_that_hangs_is_stopped_with_all_that_it_started() {
    let app = App::new();
    let alive = app.scratch.outside().join("alive");
    app.run("mkfifo", &[alive.as_str()]);
    for trap in ["", "trap '' TERM;"] {
        app.shim_bd(&format!(r#"{trap} sleep 600 3>"$SHIM/alive" & wait"#));
        let alive = alive.clone();
        let reader = std::thread::spawn(move || std::fs::read(alive).unwrap());

        let start = Instant::now();
        let reply = app.consumer().inert("init --campaign app-1 --bd-timeout 1.5", 3, &["bd-timeout"]);
        assert!(reply.stderr.starts_with("Waiting for `bd show`\n"), "{reply}");
        // The read ends only once the grandchild is gone.
        reader.join().unwrap();
        assert!(start.elapsed() < Duration::from_secs(300), "it ended by itself");
    }
}

#[test]
fn a_bd_that_prints_garbage_is_never_taken_for_an_empty_tracker() {
    let app = App::new();
    for script in [
        "echo 'Welcome to bd!'",
        "true",
        "echo '{}'",
        "echo '[{}]'",
        r#"printf '[{"id":"app-1","sta'"#,
        r"printf '\377\033[2J'",
    ] {
        app.shim_bd(script);
        app.person().inert(&format!("handoff --decision abandon --brief {BRIEF}"), 3, &["bd-output"]);
    }
    let text = app.consumer().output("init --campaign app-1");
    assert!(!text.stderr.contains(&0x1b), "{text:?}");
}

#[test]
fn a_database_error_is_not_a_missing_bead() {
    let app = App::new();
    app.shim_bd(r#"echo 'Error fetching app-1: connection refused' >&2; echo '{"error":"no issues found matching the provided IDs"}'; exit 1"#);
    app.consumer().inert("init --campaign app-1", 3, &["bd-failed"]).says("bd-failed", "connection refused");
}

#[test]
fn a_server_that_bd_leaves_running_holds_neither_us_nor_the_lock() {
    let app = App::new();
    app.shim_bd(r#"exec 9<&0; { while [ -d "$SHIM" ]; do sleep 1; done; } <&9 & exec "$BD" "$@""#);
    let id = app.continued();
    app.consumer().ok(&format!("init --campaign {id} --lock-timeout 0"));
}

#[test]
fn a_writer_waits_for_the_lock_and_says_so() {
    let app = App::new();
    let line = format!("init --campaign {}", app.continued());
    let lock = File::open(app.root().join(".git/pipeline-transition/lock")).unwrap();
    lock.lock().unwrap();
    app.consumer().inert(&format!("{line} --lock-timeout 0.1"), 3, &["lock-busy"]).says("lock-busy", "lsof");

    let mut waiter =
        app.consumer().command(&line).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let said = BufReader::new(waiter.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(said.starts_with("Waiting for another writer"), "{said}");
    lock.unlock().unwrap();
    assert!(waiter.wait().unwrap().success());
}

#[test]
fn bad_usage_is_one_object_too() {
    let app = App::without_tracker();
    for (line, operation) in [
        ("", ""),
        ("frobnicate", ""),
        ("init --campaign 'a b'", "init"),
        ("-C init repair reopen --force", "repair reopen"),
    ] {
        let reply = app.person().inert(line, 2, &["usage"]);
        assert_eq!(reply["operation"], operation);
        assert!(app.person().follow(reply.fix("usage")).contains("Usage:"));
    }
    assert_eq!(app.person().inert("init", 2, &["usage"]).fix("usage"), "pipeline-transition status");
}

#[test]
fn text_gives_the_cause_the_fix_and_whose_move_it_is() {
    let app = App::new();
    let id = app.continued();
    let refusal = contains("error[same-session]: ")
        .and(contains(format!("fix (a fresh session): pipeline-transition init --campaign {id}\n")));
    app.producer().command(&format!("init --campaign {id}")).assert().code(1).stdout("").stderr(refusal);
}

#[test]
fn under_the_scripts_name_it_answers_in_json() {
    let app = App::new();
    app.run("ln", &["-s", BINARY, app.scratch.bin().join("pipeline-transition.sh").as_str()]);
    let printed =
        app.producer().follow(&format!("pipeline-transition.sh {}", app.handoff("park", "--create")));
    assert_eq!(serde_json::from_str::<serde_json::Value>(&printed).unwrap()["status"], "deferred");

    let run = app.person().follow("pipeline-transition.sh run --all --dry-run || true");
    assert_eq!(serde_json::from_str::<serde_json::Value>(&run).unwrap()["operation"], "run");
    // A harness reads a hook's reason on stderr, whatever our name.
    app.write("call.json", r#"{"tool_name": "Bash", "tool_input": {"command": "git push --mirror"}}"#);
    let denial = app.person().follow("pipeline-transition.sh hook guard <call.json 2>&1 || true");
    assert!(denial.starts_with("error[state-forged]"), "{denial}");
}
