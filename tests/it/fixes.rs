//! Fixes that are commands, run as printed. The rest are run where their refusals are tested.

use std::fs::File;

use crate::scenario::{App, BRIEF, MANIFEST};

#[test]
fn a_missing_manifest_is_made() {
    let app = App::new();
    let init = format!("init --campaign {}", app.continued());
    app.sh(&format!("rm {MANIFEST}"));
    app.consumer().follow(app.consumer().refused(&init, &["manifest-missing"]).fix("manifest-missing"));
    app.noted_session("next").ok(&init);
}

#[test]
fn a_wrong_bead_leads_to_the_right_ones() {
    let app = App::new();
    let task = app.bead("A task", &[]);
    for (parent, code) in [(task.as_str(), "parent-invalid"), ("app-zzzzzz", "bead-not-found")] {
        let refusal =
            app.producer().refused(&app.handoff("park", "--create").replace(&app.epic, parent), &[code]);
        assert!(app.producer().follow(refusal.fix(code)).contains(&app.epic));
    }

    let id = app.continued();
    for (wrong, code) in [(task.as_str(), "pointer-missing"), ("app-zzzzzz", "bead-not-found")] {
        let refusal = app.consumer().refused(&format!("init --campaign {wrong}"), &[code]);
        assert!(app.consumer().follow(refusal.fix(code)).contains(&format!("init --campaign {id}")));
    }
}

#[test]
fn a_renamed_brief_is_relinked_and_then_resumed() {
    let app = App::new();
    let resume =
        app.handoff("continue", &format!("--campaign {}", app.parked())).replace("search.md", "moved.md");
    app.sh(&format!("mv {BRIEF} working/grills/moved.md"));
    app.producer().follow(app.producer().refused(&resume, &["campaign-taken"]).fix("campaign-taken"));
    app.producer().ok(&resume);
}

#[test]
fn a_write_that_was_never_stored_is_made_again() {
    let app = App::new();
    let id = app.continued();
    app.shim_bd(r#"[ "$1" = update ] && { echo '[]'; exit 0; }; exec "$BD" "$@""#);
    let reply = app.consumer().run(&format!("init --campaign {id}"));
    assert_eq!((reply.exit, reply.codes()), (4, vec!["not-stored"]));
    app.unshim_bd();

    assert_eq!(
        app.person().refused("check", &["init-unfinished"]).fix("init-unfinished"),
        reply.fix("not-stored").trim_end_matches(" --json")
    );
    app.consumer().follow(reply.fix("not-stored"));
    app.person().ok("check");
}

#[test]
fn a_busy_lock_is_tried_again() {
    let app = App::new();
    let init = format!("init --campaign {} --lock-timeout 0", app.continued());
    let lock = File::open(app.root().join(".git/pipeline-transition/lock")).unwrap();
    lock.lock().unwrap();
    let reply = app.consumer().inert(&init, 3, &["lock-busy"]);
    lock.unlock().unwrap();
    app.consumer().follow(reply.fix("lock-busy"));
}

#[test]
fn a_missing_export_is_written() {
    let app = App::new();
    let check = "check --export 'my beads.jsonl'";
    app.person().follow(app.person().refused(check, &["export-invalid"]).fix("export-invalid"));
    app.person().ok(check);
}
