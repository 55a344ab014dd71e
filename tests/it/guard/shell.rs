//! The tables of shell commands, and what a look-up costs.

use super::{Harness, PASS, cases, furnished};
use crate::scenario::{App, BRIEF, draft};

#[track_caller]
fn assert_table(harness: &Harness<'_>, table: &str) {
    let cases = cases(table);
    let wrong = cases.iter().filter_map(|(expected, command)| {
        let ruling = harness.bash(command);
        (ruling.code != *expected).then(|| format!("$ {command}\nexpected {expected}, got {ruling:?}\n"))
    });
    let wrong: Vec<String> = wrong.collect();
    assert!(wrong.is_empty(), "{} of {} are wrong:\n{}", wrong.len(), cases.len(), wrong.concat());
}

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

#[test]
fn campaigns_are_guarded_and_other_beads_are_not() {
    let app = App::new();
    let campaign = |slug: &str, decision| {
        let brief = format!("working/grills/{slug}.md");
        app.write(&brief, draft(slug));
        app.producer().ok(&app.handoff(decision, "--create").replace(BRIEF, &brief)).text("campaign")
    };
    let (new, parked, running) = (campaign("new", "continue"), campaign("parked", "park"), app.initialized());
    let task = app.bead("Task", &["--parent", &app.epic]);
    let fragment = new.trim_start_matches("app-");

    let ids = [
        ("{new}", &*new),
        ("{parked}", &parked),
        ("{running}", &running),
        ("{task}", &task),
        ("{epic}", &app.epic),
        ("{fragment}", fragment),
    ];
    let table =
        ids.iter().fold(include_str!("tracker.txt").to_owned(), |table, (name, id)| table.replace(name, id));
    assert_table(&Harness::new(&app, "s-1").started("startup"), &table);
}

#[test]
fn a_call_with_no_id_means_the_bead_that_bd_last_touched() {
    let app = App::new();
    let (harness, id) = (Harness::new(&app, "s-1"), app.continued());
    app.update(&id, &["--priority=1"]);
    assert_eq!(harness.bash("bd close").code, "campaign-guarded");
    app.bead("Task", &[]);
    assert_eq!(harness.bash("bd close").code, PASS);
}

#[test]
fn each_denial_names_the_command_that_does_the_job() {
    let app = App::new();
    let (harness, id) = (Harness::new(&app, "s-1"), app.continued());
    let status_after_fix = |command: &str| {
        app.session("s-1").follow(harness.bash(&format!("bd {command} {id}")).fix());
        app.show(&id)["status"].clone()
    };
    assert_eq!(status_after_fix("defer"), "deferred");
    assert_eq!(status_after_fix("undefer"), "open");
    app.update(&id, &["--status=closed"]);
    assert_eq!(status_after_fix("reopen"), "open");
    assert_eq!(status_after_fix("close"), "closed");
    assert_eq!(harness.bash(&format!("bd delete -f {id}")).code, PASS, "a withdrawn bead is no campaign");
}

#[test]
fn many_beads_cost_one_look_up_and_a_failed_one_blocks_nothing() {
    let app = App::new();
    let (harness, tasks) =
        (Harness::new(&app, "s-1"), ["One", "Two", "Three"].map(|title| app.bead(title, &[])));
    let command = format!("for id in {}; do bd update $id --claim; bd close $id; done", tasks.join(" "));
    assert_eq!(app.bd_calls(|| assert_eq!(harness.bash(&command).code, PASS)), ["show"]);

    app.shim_bd("echo 'Error: the server is down' >&2; exit 1");
    assert_eq!(harness.bash(&command).code, PASS);
}
