//! `entry-context`.

use serde_json::json;

use crate::scenario::{App, BRIEF, MANIFEST, draft};

fn entry(id: &str) -> String {
    format!("entry-context --campaign {id} --brief {BRIEF}")
}

#[test]
fn it_prints_the_exact_bytes_that_it_verified() {
    let app = App::new();
    app.write(BRIEF, format!("\u{feff}{}", draft("Saved searches").trim_end().replace('\n', "\r\n")));
    let id = app.initialized();

    assert_eq!(app.consumer().output(&entry(&id)).stdout, app.read(BRIEF).as_bytes());
    let reply = app.person().inert(&entry(&id), 0, &[]);
    assert_eq!([&reply["content"], &reply["stage"]], [app.read(BRIEF).as_str(), "create-prp"]);
    assert_eq!(
        reply["blocks"],
        json!({"Problem": "Searches get lost.", "Decisions": "Keep them.", "Scope": "The search page.", "Open Questions": "None."})
    );
}

#[test]
fn it_needs_neither_the_lock_nor_the_manifest() {
    let app = App::new();
    let id = app.initialized();
    let lock = std::fs::File::open(app.root().join(".git/pipeline-transition/lock")).unwrap();
    lock.lock().unwrap();
    app.write(MANIFEST, "]broken");
    app.update(&id, &["--status=in_progress"]);
    app.consumer()
        .within("working/grills")
        .ok(&format!("entry-context --campaign {id} --brief ./search.md --lock-timeout 0"));
}

#[test]
fn a_file_of_the_same_name_elsewhere_is_not_the_brief() {
    let app = App::new();
    let id = app.initialized();
    app.write("app/build/search.md", app.read(BRIEF));
    let refusal = app
        .consumer()
        .refused(&format!("entry-context --campaign {id} --brief app/build/search.md"), &["brief-mismatch"]);
    app.consumer().follow(refusal.fix("brief-mismatch"));

    app.update(&id, &["--set-metadata=pipeline.entry_artifact=app/build/search.md"]);
    let refusal = app.consumer().refused(&entry(&id), &["brief-mismatch", "state-forged"]);
    app.person().follow(refusal.fix("brief-mismatch"));
    app.consumer().ok(&entry(&id));
}

#[test]
fn the_brief_must_be_as_it_was_approved() {
    let app = App::new();
    let id = app.initialized();
    app.write(BRIEF, app.read(BRIEF).replace('\n', "\r\n"));
    app.consumer().ok(&entry(&id));

    for (old, new, code) in
        [("Keep them.", "Drop them.", "brief-changed"), ("approved", "draft", "brief-not-approved")]
    {
        app.edit(BRIEF, old, new);
        let refusal = app.consumer().refused(&entry(&id), &[code]);
        assert_eq!(refusal.problem(code)["who"], "person");
        app.person().follow(refusal.fix(code));
        app.consumer().ok(&entry(&id));
    }
}

#[test]
fn the_campaign_must_be_at_the_entry_stage_and_not_closed() {
    let app = App::new();
    let id = app.continued();
    let refusal = app.consumer().refused(&entry(&id), &["not-initialized"]);
    app.consumer().follow(refusal.fix("not-initialized"));

    app.update(&id, &["--status=closed"]);
    let refusal = app.consumer().refused(&entry(&id), &["campaign-closed"]);
    app.consumer().follow(refusal.fix("campaign-closed"));

    app.campaign(&id).reach("implement");
    let refusal = app.consumer().refused(&entry(&id), &["stage-mismatch"]);
    app.session("builder").follow(refusal.fix("stage-mismatch"));
}

#[test]
fn a_stage_and_an_approval_made_by_hand_do_not_pass() {
    let app = App::new();
    let id = app.continued();
    app.update(
        &id,
        &[
            "--set-metadata=pipeline.stage=create-prp",
            &format!("--set-metadata=pipeline.entry_artifact={BRIEF}"),
        ],
    );
    app.edit(BRIEF, "draft", "approved");
    app.producer().refused(&entry(&id), &["state-forged"]);
}

#[test]
fn a_campaign_that_the_script_initialized_works_with_a_warning() {
    let app = App::new();
    let id = app.initialized_by_the_script();
    let reply = app.consumer().ok(&entry(&id));
    app.person().follow(reply.fix("check-skipped"));
    assert!(app.consumer().ok(&entry(&id)).list("warnings").is_empty());
}

#[test]
fn the_script_may_have_initialized_a_campaign_that_we_handed_off() {
    let app = App::new();
    let id = app.initialized_by_the_script();
    app.update(&id, &["--set-metadata=grill.feature=Saved searches"]);
    app.consumer().ok(&entry(&id));
}
