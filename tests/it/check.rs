//! `check`.

use crate::scenario::{App, BRIEF, MANIFEST, Reply, draft};

/// Runs `check` on the tracker, and on its export with `bd` out of reach. Both must agree.
#[track_caller]
fn check(app: &App) -> Reply {
    let export = app.scratch.outside().join("export.jsonl");
    app.write(&export, app.bd(&["export"]));
    let live = app.person().run("check");
    let exported = app.person().env("PATH", &only_git(app)).run(&format!("check --export {export}"));
    assert_eq!((exported.exit, exported.codes()), (live.exit, live.codes()));
    assert_eq!(exported["warnings"], live["warnings"]);
    live
}

fn only_git(app: &App) -> String {
    let folder = app.scratch.outside().join("only-git");
    app.sh(&format!("mkdir -p {folder}; ln -sf \"$(command -v git)\" {folder}"));
    folder.into_string()
}

/// The damage is found as `code` alone, and its fix, run as printed, repairs it.
#[track_caller]
fn is_repaired(app: &App, code: &str) {
    let found = check(app);
    assert_eq!((found.exit, found.codes()), (1, vec![code]), "{found}");
    let by = if found.problem(code)["who"] == "person" { app.person() } else { app.session("fixer") };
    by.follow(found.fix(code));
    app.person().ok("check");
}

#[test]
fn damage_to_a_running_campaign() {
    let app = App::new();
    let id = app.at("implement").id;
    app.sh("git add -A; git commit -qm 'Add the brief'");
    assert_eq!(check(&app)["campaigns"], 1);

    for (damage, code) in [
        ("--set-metadata=pipeline.stage=done", "state-forged"),
        ("--unset-metadata=grill_brief", "state-forged"),
        ("--unset-metadata=pipeline.audit.0002", "audit-damaged"),
        ("--set-metadata=pipeline.audit.0004=scribble", "audit-damaged"),
        ("--set-metadata=pipeline.audit.999999999=x", "state-forged"),
        ("--unset-metadata=pipeline.snapshot", "snapshot-changed"),
        ("--status=closed", "campaign-closed"),
        ("--status=blocked", "campaign-not-open"),
    ] {
        app.update(&id, &[damage]);
        is_repaired(&app, code);
    }
    app.edit(BRIEF, "Keep them.", "Drop them.");
    is_repaired(&app, "brief-changed");
    app.sh(&format!("mv {BRIEF} working/grills/moved.md"));
    is_repaired(&app, "brief-missing");
    app.sh("git add -A; git commit -qm Move; git rm -q working/grills/moved.md; git commit -qm Delete");
    app.consumer().follow(app.person().ok("check").fix("checkout-lags"));
    assert!(check(&app).list("warnings").is_empty());
}

#[test]
fn damage_before_init() {
    let app = App::new();
    app.edit(BRIEF, "draft", "approved");
    is_repaired(&app, "brief-not-draft");

    let id = app.continued();
    app.edit(BRIEF, "draft", "approved");
    is_repaired(&app, "brief-not-draft");
    app.bead("Too early", &[&format!("--parent={id}")]);
    is_repaired(&app, "campaign-has-children");
    app.update(&id, &["--set-metadata=pipeline.stage=implement"]);
    is_repaired(&app, "state-forged");
    app.update(&app.epic, &["--set-metadata=pipeline.stage=done"]);
    is_repaired(&app, "state-forged");

    let parent = format!("--parent={}", app.epic);
    for (pointer, code) in [(BRIEF, "duplicate-link"), ("../../etc/passwd", "pointer-unsafe")] {
        app.bead(
            "Stray",
            &[&parent, &format!(r#"--metadata={{"grill_brief":"{pointer}","grill.session_id":"s"}}"#)],
        );
        is_repaired(&app, code);
    }
    app.bd(&["close", "--force", &app.epic]);
    assert_eq!(check(&app).codes(), ["parent-closed"]);
}

#[test]
fn a_trail_that_lost_its_only_record_goes_back_to_before_init() {
    let app = App::new();
    let id = app.initialized();
    app.update(&id, &["--unset-metadata=pipeline.audit.0001"]);
    is_repaired(&app, "state-forged");
    app.session("third").ok(&format!("init --campaign {id}"));
}

#[test]
fn a_checkout_that_lags_is_only_a_warning() {
    let app = App::new();
    app.git(&["branch", "before"]);
    app.sh("git add manifests working; git commit -qm 'Add the draft'; git branch draft");
    app.initialized();
    app.sh("git commit -qam Approve");
    for branch in ["before", "draft"] {
        app.git(&["switch", "-q", branch]);
        let found = check(&app);
        assert_eq!((found.exit, found.codes_in("warnings")), (0, vec!["checkout-lags"]), "{found}");
    }
}

#[test]
fn a_finished_campaigns_files_are_not_checked() {
    let app = App::new();
    let campaign = app.walking("{name: create-prp}");
    app.consumer().ok(&campaign.advance("create-prp"));
    app.edit(BRIEF, "Keep them.", "Drop them.");
    assert_eq!(check(&app).exit, 0);
    app.update(&campaign.id, &["--status=open"]);
    app.edit(BRIEF, "Drop them.", "Keep them.");
    is_repaired(&app, "state-forged");
}

#[test]
fn check_and_status_make_at_most_two_calls_however_many_campaigns_there_are() {
    let app = App::new();
    for name in ["a", "b", "c"] {
        app.write(format!("working/grills/{name}.md"), draft(name));
        app.producer().ok(&format!(
            "handoff --decision continue --brief working/grills/{name}.md --parent {} --create",
            app.epic
        ));
    }
    assert_eq!(app.bd_calls(|| app.person().ok("check")), ["list"]);
    assert_eq!(app.bd_calls(|| app.person().ok("status")), ["list", "list"]);
}

#[test]
fn an_export_that_is_not_one_names_its_line() {
    let app = App::without_tracker();
    app.person().refused("check --export export.jsonl", &["export-invalid"]);
    app.write(
        "export.jsonl",
        "\u{feff}{\"_type\":\"memory\",\"key\":\"k\"}\r\n\r\n{\"id\":\"app-1\",\"status\":\"open\"}\r\n",
    );
    app.person().follow("pipeline-transition check --export - <export.jsonl");
    app.write("export.jsonl", app.read("export.jsonl") + "{\"id\":\"app-2\",\"sta");
    assert_eq!(
        app.person().refused("check --export export.jsonl", &["export-invalid"]).problem("export-invalid")["line"],
        4
    );
}

#[test]
fn annotations_keep_users_text_as_text() {
    let app = App::without_tracker();
    app.write(MANIFEST, "entry_stage: \"50%\\n::error::forged\"\n");
    app.write("working/grills/a,b:c.md", draft("X").replace("draft", "approved"));
    app.write("export.jsonl", "");
    let output = app.person().output("check --export export.jsonl --format github");
    let printed = String::from_utf8(output.stdout).unwrap();
    let lines: Vec<&str> = printed.lines().collect();

    assert_eq!((output.status.code(), lines.len()), (Some(1), 2), "{printed}");
    assert!(
        lines[0].starts_with("::error file=manifests/pipeline.yaml,line=1,col=14,title=entry-stage::")
            && lines[0].contains("50%25%0A::error::forged"),
        "{printed}"
    );
    assert!(
        lines[1].starts_with("::error file=working/grills/a%2Cb%3Ac.md,line=4,col=9,title=brief-not-draft::"),
        "{printed}"
    );
}
