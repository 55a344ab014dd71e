//! `init`.

use serde_json::json;

use crate::scenario::{App, BRIEF, MANIFEST, draft};

const MARKER: &str = "working/grills/.search.md.init";

fn init(id: &str) -> String {
    format!("init --campaign {id}")
}

#[test]
fn a_fresh_session_approves_the_brief_and_starts_the_pipeline() {
    let app = App::new();
    let id = app.continued();
    app.update(&id, &["--set-metadata=team=search"]);
    app.edit(BRIEF, "Keep them.", "Keep fifty of them.");
    app.sh(&format!("chmod 640 {BRIEF}"));
    let before = app.state().files;
    let reply = app.consumer().ok(&init(&id));

    assert_eq!(
        reply.json,
        json!({
            "ok": true, "operation": "init", "changed": true, "campaign": id, "brief": BRIEF, "stage": "create-prp",
            "next": format!("pipeline-transition entry-context --campaign {id} --brief {BRIEF}"), "who": "agent", "warnings": [],
        })
    );
    let mut expected = before;
    expected
        .entry(BRIEF.into())
        .and_modify(|(_, text)| *text = text.replace("status: draft", "status: approved"));
    assert_eq!(app.state().files, expected, "only the status changes, and no marker is left");

    let digest = format!(
        "sha256:{}",
        &app.sh(&format!("sed 's/^status: approved/status: /' {BRIEF} | shasum -a 256"))[..64]
    );
    let metadata = &app.show(&id)["metadata"];
    let stored = ["pipeline.stage", "pipeline.entry_artifact", "pipeline.brief_digest", "team"]
        .map(|key| &metadata[key]);
    assert_eq!(stored, ["create-prp", BRIEF, &digest, "search"]);
    let record = app.record(&id, 1);
    assert_eq!(
        [&record["operation"], &record["to"], &record["session"], &record["digests"]["brief"]],
        ["init", "create-prp", "consumer", &digest]
    );
    assert_eq!(record["actor"], app.git(&["config", "user.name"]));
    assert!(record["from"].is_null() && record["time"].as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
}

#[test]
fn the_producer_is_refused_however_its_id_is_spelled() {
    let app = App::new();
    let id = app.continued();
    app.consumer().refused(&format!("{} --session-id ' Producer '", init(&id)), &["same-session"]);
    app.person().env("CODEX_SESSION_ID", "producer").refused(&init(&id), &["same-session"]);

    let refusal = app.producer().refused(&init(&id), &["same-session"]);
    assert_eq!(refusal.problem("same-session")["who"], "fresh-session");
    app.consumer().follow(refusal.fix("same-session"));
}

#[test]
fn a_session_id_that_is_not_one_is_refused() {
    let app = App::new();
    let line = init(&app.continued());
    for flag in ["''", "'${CLAUDE_SESSION_ID}'", "'<session id>'", "'$SESSION'"] {
        app.consumer().refused(&format!("{line} --session-id {flag}"), &["session-missing"]);
    }
    app.person().refused(&line, &["session-missing"]);
    app.session(" ").refused(&line, &["session-missing"]);
    app.consumer()
        .env("CODEX_SESSION_ID", "outer")
        .refused(&line, &["session-missing"])
        .says("session-missing", "outer");
    app.consumer().env("CODEX_SESSION_ID", "CONSUMER").ok(&line);
}

#[test]
fn every_failed_check_is_reported_in_one_run() {
    let app = App::new();
    let id = app.parked();
    app.bead("Too early", &[&format!("--parent={id}")]);
    app.bd(&["close", "--force", &app.epic]);
    app.write(MANIFEST, "entry_stage: plan\n");
    app.write(
        BRIEF,
        draft("Another feature")
            .replace("draft", "approved")
            .replace("Keep them.", "<!-- later -->")
            .replace("## Scope", "Scope:"),
    );
    app.edit(BRIEF, "None.", "");
    app.producer().refused(
        &init(&id),
        &[
            "same-session",
            "campaign-deferred",
            "parent-closed",
            "campaign-has-children",
            "entry-stage",
            "feature-mismatch",
            "brief-not-draft",
            "block-missing",
            "block-empty",
        ],
    );
}

#[test]
fn each_fix_of_the_campaign_leads_to_an_init_that_passes() {
    let app = App::new();
    let id = app.parked();
    let repair = |code: &str| {
        let refusal = app.consumer().refused(&init(&id), &[code]);
        app.session("mender").follow(refusal.fix(code));
    };
    repair("campaign-deferred");
    app.update(&id, &["--status=in_progress"]);
    repair("campaign-not-open");
    app.update(&id, &["--status=closed"]);
    repair("campaign-closed");
    app.update(&id, &["--unset-metadata=grill.session_id"]);
    repair("producer-missing");
    app.bead("Too early", &[&format!("--parent={id}")]);
    repair("campaign-has-children");
    app.edit(BRIEF, "draft", "approved");
    repair("brief-not-draft");
    app.sh(&format!("mv {BRIEF} working/grills/moved.md"));
    repair("brief-missing");
    assert_eq!(app.consumer().ok(&init(&id))["brief"], "working/grills/moved.md");
}

#[test]
fn a_campaign_needs_a_parent_and_a_manifest() {
    let app = App::new();
    let id = app.continued();
    app.bd(&["dep", "remove", &id, &app.epic]);
    app.sh(&format!("rm {MANIFEST}"));
    app.consumer().refused(&init(&id), &["parent-missing", "manifest-missing"]);
    app.write(MANIFEST, "entry_stage: create-prp\nstage:\n");
    app.consumer().refused(&init(&id), &["parent-missing", "manifest-invalid"]);
}

#[test]
fn the_pointer_must_lead_safely_to_a_brief() {
    let app = App::new();
    app.consumer().refused(&init(&app.epic), &["pointer-missing"]);
    app.consumer().refused(&init("app-zzzzzz"), &["bead-not-found"]);

    let id = app.continued();
    app.write(app.scratch.outside().join("search.md"), draft("Saved searches"));
    app.write("docs/search.md", draft("Saved searches"));
    app.run("ln", &["-s", app.scratch.outside().join("search.md").as_str(), "working/grills/link.md"]);
    for (pointer, code) in [
        ("../outside/search.md", "pointer-unsafe"),
        ("working/grills/../grills/search.md", "pointer-unsafe"),
        (app.root().join(BRIEF).as_str(), "pointer-unsafe"),
        ("working/grills/link.md", "pointer-unsafe"),
        ("docs/search.md", "brief-location"),
        ("working/grills/gone.md", "brief-missing"),
    ] {
        app.update(&id, &[&format!("--set-metadata=grill_brief={pointer}")]);
        app.consumer().refused(&init(&id), &[code]);
    }
}

#[test]
fn only_the_session_that_initialized_may_repeat_it() {
    let app = App::new();
    let id = app.initialized();
    app.consumer().already_done(&init(&id));
    let refusal = app.session("third").refused(&init(&id), &["already-initialized"]);
    assert_eq!(app.session("third").follow(refusal.fix("already-initialized")), app.read(BRIEF));

    app.edit(BRIEF, "approved", "draft");
    app.session("third").refused(&init(&id), &["already-initialized"]);
    assert_eq!(app.consumer().ok(&init(&id))["changed"], true);
    assert!(app.read(BRIEF).contains("status: approved"));

    app.write(BRIEF, draft("Saved searches") + "More.\n");
    app.consumer().refused(&init(&id), &["brief-changed"]);
}

#[test]
fn pipeline_state_that_init_did_not_write_is_refused() {
    let app = App::new();
    let id = app.continued();
    app.update(&id, &["--set-metadata=pipeline.note=x"]);
    let refusal = app.consumer().refused(&init(&id), &["already-initialized"]);
    app.person().follow(refusal.fix("already-initialized"));
    app.consumer().ok(&init(&id));
}

#[test]
fn a_failed_update_puts_the_brief_back() {
    let app = App::new();
    let id = app.continued();
    app.edit(BRIEF, "status: draft", "status: 'Draft' # for now");
    app.shim_bd(r#"[ "$1" = update ] && { echo 'Error: disk on fire' >&2; exit 1; }; exec "$BD" "$@""#);
    app.consumer().inert(&init(&id), 3, &["bd-failed"]).says("bd-failed", "disk on fire");
}

#[test]
fn an_update_with_no_answer_keeps_the_marker_for_any_consumer_to_finish() {
    let app = App::new();
    let id = app.continued();
    app.shim_bd(r#"[ "$1" = update ] && touch "$SHIM/down"; [ -e "$SHIM/down" ] && exit 1; exec "$BD" "$@""#);
    let reply = app.consumer().run(&init(&id));
    assert_eq!((reply.exit, reply.codes()), (4, vec!["interrupted", "bd-failed"]));
    assert!(app.exists(MARKER) && app.read(BRIEF).contains("status: approved"));

    app.unshim_bd();
    app.producer().refused(&init(&id), &["same-session"]);
    app.consumer().refused(&format!("entry-context --campaign {id} --brief {BRIEF}"), &["not-initialized"]);
    app.session("third").follow(reply.fix("interrupted"));
    assert!(!app.exists(MARKER));
    assert_eq!(app.record(&id, 1)["session"], "third");
}

#[test]
fn an_unregistered_verifier_is_a_warning() {
    let app = App::new();
    app.git(&["config", "--unset", "pipeline-transition.verifier.test"]);
    assert_eq!(app.consumer().ok(&init(&app.continued())).codes_in("warnings"), ["verifier-unregistered"]);
}

#[test]
fn a_handoff_by_the_script_works_with_a_warning() {
    let app = App::new();
    let metadata = format!(r#"--metadata={{"grill_brief":"{BRIEF}","grill.session_id":1000}}"#);
    let id = app.bead("Old", &["--type=epic", &format!("--parent={}", app.epic), &metadata]);
    app.session("1e3").refused(&init(&id), &["same-session"]);
    assert_eq!(app.consumer().ok(&init(&id)).codes_in("warnings"), ["check-skipped"]);
}

#[test]
fn a_draft_of_exactly_the_limit_can_be_approved() {
    let app = App::new();
    let text = draft("Saved searches");
    app.write(BRIEF, format!("{text}{}", "x".repeat((4 << 20) - text.len())));
    let id = app.initialized();
    app.consumer().ok(&format!("entry-context --campaign {id} --brief {BRIEF}"));
}

#[test]
fn another_campaigns_brief_is_not_taken_for_a_moved_one() {
    let app = App::new();
    let id = app.continued();
    app.write("working/grills/twin.md", app.read(BRIEF));
    app.producer().ok(&app.handoff("continue", "--create").replace("search.md", "twin.md"));
    app.sh(&format!("rm {BRIEF}"));
    assert_eq!(app.consumer().ok(&init(&id))["brief"], BRIEF);
    assert!(app.read("working/grills/twin.md").contains("status: draft"));
}
