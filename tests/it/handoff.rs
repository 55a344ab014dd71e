//! `handoff --decision park|continue`.

use serde_json::json;

use crate::scenario::{App, BRIEF, MANIFEST, draft};

const DRAFT_DIGEST: &str = "sha256:7c792ec4b9cc4d96923fbc7c507ee6b813ea09184d4adc59d1c061fa6b4ed227";

#[test]
fn continue_creates_one_open_campaign_and_stops_before_init() {
    let app = App::new();
    let brief = app.read(BRIEF);
    let reply = app.producer().ok(&app.handoff("continue", "--create"));

    let id = reply.text("campaign");
    assert_eq!(
        reply.json,
        json!({
            "ok": true, "operation": "handoff", "changed": true, "campaign": id, "brief": BRIEF,
            "decision": "continue", "parent": app.epic, "status": "open",
            "next": format!("pipeline-transition init --campaign {id}"), "who": "fresh-session", "warnings": [],
        })
    );
    let bead = app.show(&id);
    assert_eq!(
        bead["metadata"],
        json!({"grill_brief": BRIEF, "grill.feature": "Saved searches", "grill.owner": "test@example.com", "grill.draft_digest": DRAFT_DIGEST, "grill.session_id": "producer"})
    );
    assert_eq!([&bead["status"], &bead["issue_type"], &bead["parent"]], ["open", "epic", app.epic.as_str()]);
    assert_eq!([&bead["title"], &bead["description"]], ["Saved searches", "Campaign for Saved searches."]);
    assert_eq!(app.read(BRIEF), brief, "the brief stays a draft, and gets no link back");
}

#[test]
fn park_creates_one_deferred_campaign_with_no_pipeline_state() {
    let app = App::new();
    let reply = app.producer().ok(&app.handoff("park", "--create"));
    assert_eq!([&reply["status"], &reply["who"]], ["deferred", "person"]);

    let bead = app.show(&reply.text("campaign"));
    assert_eq!([&bead["status"], &bead["metadata"]["grill.session_id"]], ["deferred", "producer"]);
    assert!(!bead["metadata"].to_string().contains("pipeline."));
    assert_eq!(app.read(BRIEF), draft("Saved searches"));
}

#[test]
fn resuming_replaces_the_producer_and_still_needs_another_session() {
    let app = App::new();
    let parked = app.producer().ok(&app.handoff("park", "--create"));
    let id = parked.text("campaign");
    app.session("resumer").follow(&parked.text("next"));

    let bead = app.show(&id);
    assert_eq!([&bead["status"], &bead["metadata"]["grill.session_id"]], ["open", "resumer"]);
    assert_eq!(bead["metadata"]["grill.past_sessions"], r#"["producer"]"#);
    for session in ["resumer", "producer"] {
        app.session(session).refused(&format!("init --campaign {id}"), &["same-session"]);
    }
    app.consumer().ok(&format!("init --campaign {id}"));
}

#[test]
fn repeating_a_handoff_changes_nothing() {
    let app = App::new();
    let id = app.parked();
    assert_eq!(app.producer().already_done(&app.handoff("park", "--create"))["campaign"], id);
    app.session(" PRODUCER ").already_done(&app.handoff("park", &format!("--campaign {id}")));
}

#[test]
fn reuse_adopts_a_parentless_bead_and_keeps_what_is_not_ours() {
    let app = App::new();
    let id = app.bead("Old idea", &[r#"--metadata={"team":"search","size":3}"#]);
    let reply = app.session("1e3").ok(&app.handoff("continue", &format!("--campaign {id} --title New")));
    assert_eq!(reply.codes_in("warnings"), ["flag-ignored"]);

    let bead = app.show(&id);
    assert_eq!([&bead["parent"], &bead["title"]], [app.epic.as_str(), "Old idea"]);
    assert_eq!(
        bead["metadata"],
        json!({"team": "search", "size": 3, "grill_brief": BRIEF, "grill.feature": "Saved searches", "grill.owner": "test@example.com", "grill.draft_digest": DRAFT_DIGEST, "grill.session_id": "1e3"})
    );
}

#[test]
fn titles_and_purposes_stay_text_and_fit() {
    let app = App::new();
    let reply = app
        .producer()
        .ok(&app.handoff("continue", r#"--create --title '-x $(touch owned)' --purpose '--all; "q"'"#));
    let bead = app.show(&reply.text("campaign"));
    assert_eq!([&bead["title"], &bead["description"]], ["-x $(touch owned)", r#"--all; "q""#]);
    assert!(!app.exists("owned"));

    let feature = "検索".repeat(200);
    app.write("working/grills/it's long.md", draft(&feature));
    let reply = app.producer().ok(&format!(
        r#"handoff --decision park --brief "working/grills/it's long.md" --parent {} --create"#,
        app.epic
    ));
    let bead = app.show(&reply.text("campaign"));
    assert_eq!(bead["title"], format!("{}検…", "検索".repeat(82)));
    assert_eq!(bead["metadata"]["grill.feature"], feature);
    app.session("resumer").follow(&reply.text("next"));
}

#[test]
fn a_dry_run_lists_the_steps_and_writes_nothing() {
    let app = App::new();
    let reply = app.producer().already_done(&app.handoff("park", "--create --dry-run"));
    assert_eq!(reply.list("steps").len(), 4, "{reply}");
    assert!(!app.exists(".git/pipeline-transition"));
    assert!(app.producer().follow(&reply.text("next")).contains(r#""changed":true"#));
}

#[test]
fn unfinished_blocks_and_an_absent_manifest_are_only_warnings() {
    let app = App::new();
    app.edit(BRIEF, "Keep them.", "");
    app.edit(BRIEF, "## Scope", "## Reach");
    app.sh(&format!("rm {MANIFEST}"));
    let reply = app.producer().ok(&app.handoff("continue", "--create"));
    assert_eq!(reply.codes_in("warnings"), ["block-empty", "block-missing", "manifest-missing"]);
}

#[test]
fn every_failed_check_is_reported_in_one_run() {
    let app = App::new();
    let task = app.bead("A task", &[]);
    app.update(&task, &["--status=closed"]);
    app.write(
        "docs/search.md",
        draft("X").replace("draft", "approved").replace("2027-01-02", "soon\nbead: app-1")
            + "## Scope\nAgain.\n",
    );
    app.session(" ").refused(
        &format!("handoff --decision continue --brief docs/search.md --parent {task} --campaign app-zzzzzz --walk brisk"),
        &[
            "session-missing", "field-invalid", "backlink", "brief-not-draft", "brief-location", "block-duplicate",
            "walk-unknown", "parent-invalid", "parent-closed", "bead-not-found",
        ],
    );
}

#[test]
fn a_linked_brief_gets_no_second_campaign() {
    let app = App::new();
    let id = app.continued();
    let other_epic = app.bead("Other", &["--type=epic"]);
    let under_other = format!("handoff --decision continue --brief {BRIEF} --parent {other_epic} --create");
    app.producer().refused(&under_other, &["brief-already-linked"]);
    let spare = app.bead("Spare", &[]);
    app.producer()
        .refused(&app.handoff("continue", &format!("--campaign {spare}")), &["brief-already-linked"]);

    let refusal =
        app.person().refused(&app.handoff("park", "--create --session-id other"), &["brief-already-linked"]);
    app.person().follow(refusal.fix("brief-already-linked"));
    let bead = app.show(&id);
    assert_eq!([&bead["status"], &bead["metadata"]["grill.session_id"]], ["deferred", "other"]);
}

#[test]
fn a_closed_campaign_keeps_its_brief_until_it_is_withdrawn() {
    let app = App::new();
    let id = app.continued();
    app.update(&id, &["--status=closed"]);
    app.producer().refused(&app.handoff("continue", &format!("--campaign {id}")), &["campaign-closed"]);
    let refusal = app.producer().refused(&app.handoff("continue", "--create"), &["brief-already-linked"]);
    app.producer().follow(refusal.fix("brief-already-linked"));
    assert_ne!(app.continued(), id);
}

#[test]
fn an_initialized_campaign_is_not_handed_off_again() {
    let app = App::new();
    let id = app.initialized();
    app.producer()
        .refused(&app.handoff("continue", "--create"), &["brief-not-draft", "brief-already-linked"]);
    let refusal = app.producer().refused(
        &app.handoff("park", &format!("--campaign {id}")),
        &["brief-not-draft", "already-initialized"],
    );
    assert!(app.producer().follow(refusal.fix("brief-not-draft")).contains("## Problem"));
}

#[test]
fn a_reused_bead_must_be_free() {
    let app = App::new();
    let reuse = |id: &str, codes: &[&str]| {
        app.producer().refused(&app.handoff("continue", &format!("--campaign {id}")), codes)
    };

    reuse(
        &app.bead("Taken", &[r#"--metadata={"grill_brief":"working/grills/other.md"}"#]),
        &["campaign-taken"],
    );
    reuse(&app.bead("Staged", &[r#"--metadata={"pipeline.stage":"review"}"#]), &["already-initialized"]);
    reuse(&app.epic, &["parent-invalid"]);

    let busy = app.bead("Busy", &["--type=epic"]);
    let child = app.bead("Child", &[&format!("--parent={busy}")]);
    app.update(&busy, &["--status=in_progress"]);
    reuse(&busy, &["campaign-not-open", "campaign-has-children"]).says("campaign-has-children", &child);

    app.producer().follow(reuse(&child, &["parent-mismatch"]).fix("parent-mismatch"));
    assert_eq!(app.show(&child)["metadata"]["grill_brief"], BRIEF);
}

#[test]
fn a_campaign_awaiting_init_is_no_parent() {
    let app = App::new();
    let id = app.continued();
    app.write("working/grills/next.md", draft("Next"));
    let nested = format!("handoff --decision continue --brief working/grills/next.md --parent {id} --create");
    app.producer().refused(&nested, &["parent-invalid"]);
    app.consumer().ok(&format!("init --campaign {id}"));
    app.producer().ok(&nested);
}

#[test]
fn a_fragment_of_an_id_is_refused() {
    let app = App::new();
    let fragment = app.epic.trim_start_matches("app-");
    let line = format!("handoff --decision continue --brief {BRIEF} --parent {fragment} --create");
    app.producer().refused(&line, &["bead-id-inexact"]).says("bead-id-inexact", &app.epic);
}

#[test]
fn another_worktrees_brief_of_the_same_name_is_not_taken_for_the_linked_one() {
    let app = App::new();
    let id = app.continued();
    let other = app.scratch.outside().join("other");
    app.git(&["worktree", "add", "-q", other.as_str()]);
    app.write(other.join(MANIFEST), app.read(MANIFEST));
    app.write(other.join(BRIEF), draft("Full-text search"));

    app.producer().within(&other).refused(&app.handoff("continue", "--create"), &["feature-mismatch"]);
    app.session("other")
        .within(&other)
        .refused(&app.handoff("continue", "--create"), &["brief-already-linked"]);
    let refusal =
        app.consumer().within(&other).refused(&format!("init --campaign {id}"), &["feature-mismatch"]);
    assert_eq!(refusal.problem("feature-mismatch")["who"], "person", "an agent would make the names agree");
}

#[test]
fn two_beads_with_one_pointer_are_untangled_by_the_fix() {
    let app = App::new();
    let id = app.continued();
    let twin = app.bead(
        "Twin",
        &[&format!("--parent={}", app.epic), &format!(r#"--metadata={{"grill_brief":"{BRIEF}"}}"#)],
    );
    let line = app.handoff("park", &format!("--campaign {id}"));
    let refusal = app.producer().refused(&line, &["duplicate-link"]);
    app.producer().follow(refusal.fix("duplicate-link"));
    assert_eq!(app.show(&twin)["status"], "closed");
    app.producer().ok(&line);
}

#[test]
fn the_users_judgments_are_required() {
    let app = App::without_tracker();
    let usage = |flags: &str, count| {
        app.producer().inert(&format!("handoff --brief {BRIEF} {flags}"), 2, &vec!["usage"; count])
    };
    usage("--decision continue", 2);
    usage("--decision park --create", 1).says("usage", "--parent");
    usage("--decision park --parent app-1", 1).says("usage", "--create or --campaign");
    usage("--decision park --parent app-1 --create --campaign app-2", 1);
    usage("--decision abandon --parent app-1", 1);
    assert_eq!(usage("--decision maybe", 1)["operation"], "handoff");
}

#[test]
fn another_kind_of_link_to_the_parent_is_found_before_any_write() {
    let app = App::new();
    let id = app.bead("Found on the way", &[&format!("--deps=discovered-from:{}", app.epic)]);
    let line = app.handoff("continue", &format!("--campaign {id}"));
    app.producer().follow(app.producer().refused(&line, &["parent-invalid"]).fix("parent-invalid"));
    app.producer().ok(&line);
}
