//! Verdicts, rework, and evidence that has gone stale.

use serde_json::json;

use crate::scenario::{App, REVIEW};

#[test]
fn a_verdict_is_typed_and_for_this_visit() {
    let app = App::with_git_hooks();
    let campaign = app.walking("{name: create-prp, gates: [verdict]}, {name: build}");
    let leave = format!("{} --verdict working/v.json", campaign.advance("create-prp"));
    app.consumer().refused(&campaign.advance("create-prp"), &["verdict-required"]);
    app.consumer().refused(&leave, &["verdict-invalid"]);

    let finding = |severity, reproduced| json!({"severity": severity, "claim": "c", "evidence": "e", "reproduced": reproduced});
    for (verdict, code, words) in [
        (json!("Looks good to me"), "verdict-invalid", "expected a JSON object"),
        (json!({"visit": 1, "verdict": "lgtm"}), "verdict-invalid", "unknown variant"),
        (json!({"verdict": "approved"}), "verdict-invalid", "visit"),
        (
            json!({"visit": 1, "verdict": "approved", "findings": [finding("critical", true)]}),
            "verdict-invalid",
            "no critical",
        ),
        (
            json!({"visit": 1, "verdict": "changes_requested", "findings": [finding("critical", false)]}),
            "verdict-invalid",
            "reproduced",
        ),
        (json!({"visit": 1, "verdict": "changes_requested"}), "verdict-invalid", "needs a finding"),
        (
            json!({"visit": 1, "verdict": "changes_requested", "findings": [finding("low", false)]}),
            "changes-requested",
            "no `rework`",
        ),
        (json!({"visit": 7, "verdict": "approved"}), "verdict-stale", "visit 1"),
    ] {
        app.write("working/v.json", verdict.to_string());
        app.consumer().refused(&leave, &[code]).says(code, words);
    }

    app.write("working/v.json", "\u{feff}```json\r\n{\"visit\": 1, \"verdict\": \"approved\"}\r\n```\r\n");
    app.consumer().ok(&leave);
    assert!(app.read(campaign.artifact("verdict-0001.json")).contains("approved"));
    let refusal = app
        .consumer()
        .refused(&format!("{} --verdict working/v.json", campaign.advance("build")), &["gate-absent"]);
    app.consumer().refused(&format!("{} --rework", campaign.advance("build")), &["gate-absent"]);
    app.consumer().follow(refusal.fix("gate-absent"));
}

#[test]
fn rounds_run_out_until_a_person_allows_another() {
    let app = App::with_git_hooks();
    let campaign = app.walking(
        "{name: create-prp}, {name: review, gates: [verdict], rework: {to: create-prp, max_rounds: 0}}",
    );
    for _ in 0..2 {
        app.consumer().ok(&campaign.advance("create-prp"));
        let send_back = campaign.verdict("review", "changes_requested");
        let refusal = app.consumer().refused(&send_back, &["rework-exhausted"]);
        let extra_round = refusal.fix("rework-exhausted").trim_start_matches("pipeline-transition");
        app.consumer().refused(extra_round, &["person-required"]);
        app.person().ok(extra_round);
        app.person().already_done(extra_round);
        assert_eq!(app.consumer().ok(&send_back)["stage"], "create-prp");
    }
    app.person().refused(&campaign.line("approve --stage review --extra-round"), &["stage-mismatch"]);
}

#[test]
fn nobody_reviews_their_own_work_from_any_round() {
    let app = App::with_git_hooks();
    let campaign = app.at("review");
    app.session("builder").refused(&campaign.line("context"), &["same-session"]);
    app.session("reviewer").ok(&campaign.verdict("review", "changes_requested"));

    campaign.commit("search.txt");
    app.session("reviewer").refused(&campaign.advance("implement"), &["same-session"]);
    app.session("second builder").ok(&campaign.advance("implement"));
    app.write(campaign.artifact("review.md"), REVIEW);
    let approve = campaign.verdict("review", "approved");
    for session in ["builder", "second builder"] {
        app.session(session).refused(&approve, &["same-session"]);
    }
    app.session("reviewer").ok(&approve);
}

#[test]
fn what_is_approved_and_delivered_is_what_was_tested() {
    let app = App::with_git_hooks();
    let campaign = app.walking(
        "{name: create-prp}, {name: implement, worktree: true, gates: [evidence: test]}, \
         {name: review, gates: [verdict], rework: {to: implement, max_rounds: 0}}, {name: deliver, gates: [delivered]}",
    );
    let agent = app.session("builder");
    agent.ok(&campaign.advance("create-prp"));
    campaign.finish("implement");

    app.write(campaign.workdir().join("search.txt"), "edited");
    let approve = campaign.verdict("review", "approved");
    agent.refused(&approve, &["stale-evidence"]).says("stale-evidence", "search.txt");
    campaign.commit("search.txt");
    agent.follow(agent.refused(&approve, &["stale-evidence"]).fix("stale-evidence"));
    agent.ok(&campaign.advance("implement"));
    agent.refused(&approve, &["verdict-stale"]);
    campaign.commit(".beads/issues.jsonl");
    campaign.finish("review");

    agent.ok(&campaign.line("deliver"));
    campaign.commit("sneaked.txt");
    agent.refused(&campaign.line("deliver"), &["stale-evidence"]).says("stale-evidence", "sneaked.txt");
    agent.refused(&campaign.advance("deliver"), &["stale-evidence"]);
}

#[test]
fn code_that_changed_after_its_review_goes_back_to_it() {
    let app = App::with_git_hooks();
    let campaign = app.walking("{name: create-prp}, {name: implement, worktree: true}, {name: review, gates: [verdict]}, {name: verify, gates: [evidence: test]}");
    app.consumer().ok(&campaign.advance("create-prp"));
    campaign.finish("implement");
    campaign.finish("review");
    campaign.commit("sneaked.txt");
    app.consumer().follow(
        app.consumer().refused(&campaign.advance("verify"), &["stale-evidence"]).fix("stale-evidence"),
    );
    assert_eq!(app.show(&campaign.id)["metadata"]["pipeline.stage"], "review");
}

#[test]
fn evidence_whose_record_is_lost_counts_for_nothing() {
    let app = App::with_git_hooks();
    let campaign = app.at("deliver");
    app.update(&campaign.id, &["--unset-metadata=pipeline.audit.0004"]);
    app.person()
        .follow(app.consumer().refused(&campaign.line("deliver"), &["audit-damaged"]).fix("audit-damaged"));
    app.consumer().refused(&campaign.line("deliver"), &["stale-evidence"]);
}

#[test]
fn rework_is_no_way_around_the_limit_on_rounds() {
    let app = App::with_git_hooks();
    let campaign = app.walking("{name: create-prp, gates: [evidence: test]}, {name: review, gates: [verdict], rework: {to: create-prp, max_rounds: 0}}");
    app.consumer().ok(&campaign.advance("create-prp"));
    app.consumer().refused(&format!("{} --rework", campaign.advance("review")), &["rework-exhausted"]);
}

#[test]
fn a_verdict_is_not_for_edits_that_were_never_committed() {
    let app = App::with_git_hooks();
    let campaign = app.walking("{name: create-prp}, {name: implement, worktree: true, gates: [verdict]}");
    app.consumer().ok(&campaign.advance("create-prp"));
    campaign.commit("search.txt");
    app.write(campaign.workdir().join("search.txt"), "edited");
    app.consumer().refused(&campaign.verdict("implement", "approved"), &["uncommitted-changes"]);
}
