//! A campaign's way in and out again, through the binary, on every `bd`.

use serde_json::json;
use xtask::Scratch;

use super::on_every_bd;
use crate::scenario::{App, BRIEF, draft};

on_every_bd!(park_resume_init_and_withdraw);

/// Each session's id is one that `bd` would turn into a number or a boolean.
fn park_resume_init_and_withdraw(scratch: Scratch) {
    let app = App::on(scratch);
    let id = app.session("123").ok(&app.handoff("park", "--create")).text("campaign");
    let parked = app.show(&id);
    assert_eq!([&parked["status"], &parked["metadata"]["grill.session_id"]], ["deferred", "123"]);

    app.update(&id, &["--set-metadata=team=search", "--set-metadata=points=3", "--defer=2999-01-01"]);
    let theirs = app.show(&id)["metadata"].take();
    app.session("true").ok(&app.handoff("continue", &format!("--campaign {id}")));
    let resumed = app.show(&id);
    assert_eq!([&resumed["status"], &resumed["metadata"]["grill.session_id"]], ["open", "true"]);
    assert_eq!(resumed["defer_until"], json!(null), "a date would hide the campaign from `bd ready`");

    let init = format!("init --campaign {id}");
    for producer in ["123", "TRUE"] {
        assert_eq!(app.session(producer).run(&init).codes(), ["same-session"]);
    }
    assert_eq!(app.session("1e3").ok(&init)["stage"], "create-prp");
    assert_eq!(app.session("1e3").ok(&init)["changed"], false);
    assert_eq!(app.record(&id, 1)["session"], "1e3");
    let entry = app.consumer().ok(&format!("entry-context --campaign {id} --brief {BRIEF}"));
    assert_eq!(entry["content"], draft("Saved searches").replace("draft", "approved"));

    // The newest releases would not close a bead with an open child unless told to.
    app.bead("Task", &[&format!("--parent={id}")]);
    app.person().ok(&format!("repair withdraw --campaign {id} --reason superseded"));
    let withdrawn = app.show(&id);
    let metadata = &withdrawn["metadata"];
    assert_eq!([&withdrawn["status"], &metadata["grill.withdrawn_brief"]], ["closed", BRIEF]);
    assert_eq!(metadata.get("grill_brief"), None);
    assert_eq!([&metadata["team"], &metadata["points"]], [&theirs["team"], &theirs["points"]]);
    assert_eq!(app.read(BRIEF), draft("Saved searches"));
    assert_ne!(app.continued(), id);
}
