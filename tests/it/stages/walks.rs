//! Whole walks: the default, the examples, and shorter ones.

use crate::scenario::{App, BRIEF, Campaign, MANIFEST, PRP, REVIEW};

const SEVEN: &str = include_str!("../../../manifests/examples/seven-stages.yaml");
const FOUR: &str = include_str!("../../../manifests/examples/four-stages.yaml");

#[test]
fn the_default_walk_from_brief_to_done() {
    let app = App::with_git_hooks();
    app.policy(
        "verifier.test",
        "test -f fixed.txt -o ! -f search.txt || { echo 'fixed.txt is missing'; exit 1; }",
    );
    app.policy("delivery", "local");
    let campaign = app.at("create-prp");
    let (builder, reviewer) = (app.session("builder"), app.session("reviewer"));

    let leave = campaign.advance("create-prp");
    app.consumer().refused(&leave, &["artifact-missing", "approval-required"]);
    app.write(campaign.artifact("prp.md"), PRP);
    app.person().follow(app.consumer().refused(&leave, &["approval-required"]).fix("approval-required"));
    let moved = app.consumer().ok(&leave);
    assert_eq!(
        [&moved["stage"], &moved["who"], &moved["workdir"]],
        ["implement", "fresh-session", campaign.workdir().as_str()]
    );

    campaign.commit("search.txt");
    builder
        .refused(&campaign.advance("implement"), &["evidence-failed"])
        .says("evidence-failed", "fixed.txt is missing");
    let tested = campaign.commit("fixed.txt");
    builder.ok(&campaign.advance("implement"));
    let record = app.record(&campaign.id, 4);
    assert_eq!([&record["commit"], &record["evidence"][0]["verifier"]], [tested.as_str(), "test"]);
    assert!(record["evidence"][0]["command"].is_string() && record["evidence"][0]["duration_ms"].is_u64());

    app.write(campaign.artifact("review.md"), REVIEW);
    assert_eq!(reviewer.ok(&campaign.verdict("review", "changes_requested"))["stage"], "implement");
    assert_eq!(builder.ok(&campaign.line("context"))["findings"][0]["claim"], "It forgets");
    builder.refused(&campaign.advance("implement"), &["code-unchanged"]);
    let shipped = campaign.commit("search.txt");
    builder.ok(&campaign.advance("implement"));
    reviewer.refused(&campaign.verdict("review", "approved"), &["artifact-unchanged"]);
    app.write(campaign.artifact("review.md"), REVIEW.replace("It.", "It, and it remembers."));
    reviewer.ok(&campaign.verdict("review", "approved"));

    reviewer.follow(
        reviewer.refused(&campaign.advance("deliver"), &["delivery-required"]).fix("delivery-required"),
    );
    assert_eq!(reviewer.within(campaign.workdir()).ok(&campaign.advance("deliver"))["stage"], "done");
    assert_eq!(app.show(&campaign.id)["status"], "closed");
    assert_eq!(
        app.git(&["for-each-ref", "--format=%(refname:short) %(tree)", "refs/heads"]),
        format!("main {}", app.git(&["rev-parse", &format!("{shipped}:")]))
    );
    assert!(!app.exists(".worktrees") && app.exists("fixed.txt"));

    let log = app.person().ok(&campaign.line("log"));
    let operations: Vec<_> =
        log.list("records").iter().map(|record| record["operation"].as_str().unwrap()).collect();
    assert_eq!(
        operations,
        ["init", "approve", "advance", "advance", "rework", "advance", "advance", "deliver", "advance"]
    );
    app.session("reviewer").already_done(&campaign.advance("deliver"));
    app.session("other").refused(&campaign.advance("deliver"), &["stage-mismatch"]);
    app.person().refused(&campaign.line("repair reopen"), &["campaign-closed"]);
    app.person().ok("check");
}

/// Does whatever `context` asks at each stage, each time as a new session. Returns the stages.
fn walk_to_the_end(campaign: &Campaign<'_>) -> Vec<String> {
    let app = campaign.app;
    let mut stages = Vec::new();
    loop {
        let agent = app.session(&format!("session-{}", stages.len()));
        let context = agent.ok(&campaign.line("context"));
        let stage = context.text("stage");
        if stage == "done" {
            return stages;
        }
        if let Some(artifact) = context["artifact"].as_str() {
            app.write(
                artifact,
                context
                    .list("sections")
                    .iter()
                    .map(|name| format!("# {}\nText.\n", name.as_str().unwrap()))
                    .collect::<String>(),
            );
        }
        let mut leave = campaign.advance(&stage);
        for blocker in context.codes_in("blockers") {
            match blocker {
                "approval-required" => {
                    drop(app.person().ok(&campaign.line(&format!("approve --stage {stage}"))))
                }
                "code-unchanged" => drop(campaign.commit("search.txt")),
                "verdict-required" => leave = campaign.verdict(&stage, "approved"),
                "delivery-required" => drop(agent.follow(context.fix(blocker))),
                other => assert_eq!(other, "artifact-missing"),
            }
        }
        agent.ok(&leave);
        stages.push(stage);
    }
}

fn with_seven_stages() -> App {
    let app = App::with_git_hooks();
    app.commit_manifest(SEVEN);
    app.policy("verifier.smoke", "test -f search.txt");
    app.policy("hook.release-window", r#"echo '{"verdict":"pass"}'"#);
    app.policy("hook.announce", &format!("cat >>{}/announced", app.scratch.outside()));
    app
}

#[test]
fn the_seven_stage_example() {
    let app = with_seven_stages();
    assert_eq!(
        walk_to_the_end(&app.at("create-prp")),
        ["create-prp", "prepare", "doing", "review", "deliver", "verify", "close"]
    );
    assert_eq!(app.read(app.scratch.outside().join("announced")).lines().count(), 1);
}

#[test]
fn the_four_stage_example() {
    let app = App::with_git_hooks();
    app.commit_manifest(FOUR);
    assert_eq!(walk_to_the_end(&app.at("create-prp")), ["create-prp", "implement", "review", "verify"]);
}

#[test]
fn a_shorter_walk_is_chosen_at_handoff() {
    let app = with_seven_stages();
    let id = app.producer().ok(&app.handoff("continue", "--create --walk agent")).text("campaign");
    assert_eq!(app.show(&id)["metadata"]["grill.walk"], "agent");
    let campaign = app.campaign(&id);

    app.edit(MANIFEST, "agent:", "robot:");
    app.consumer().refused(&campaign.line("init"), &["walk-unknown"]);
    app.write(MANIFEST, SEVEN);
    app.consumer().ok(&campaign.line("init"));
    assert_eq!(walk_to_the_end(&campaign), ["create-prp", "doing", "verify", "close"]);
}

#[test]
fn an_edited_manifest_neither_weakens_nor_blocks_a_running_campaign() {
    let app = App::with_git_hooks();
    let campaign = app.at("create-prp");
    app.write(MANIFEST, "entry_stage: create-prp\nstages: [{name: create-prp}]\n");
    app.consumer().refused(&campaign.advance("create-prp"), &["artifact-missing", "approval-required"]);
    app.write(MANIFEST, "]broken");
    campaign.finish("create-prp");

    app.update(
        &campaign.id,
        &[r#"--set-metadata=pipeline.snapshot={"blocks":[],"stages":[{"name":"implement"}]}"#],
    );
    let refusal = app.session("builder").refused(&campaign.advance("implement"), &["snapshot-changed"]);
    app.write(MANIFEST, "entry_stage: create-prp\n");
    app.person().follow(refusal.fix("snapshot-changed"));
    campaign.finish("implement");
}

#[test]
fn a_changed_walk_is_named_to_a_repeated_move_and_once_the_campaign_is_done() {
    let app = App::new();
    let campaign = app.walking("{name: create-prp}, {name: build}");
    let tamper = || app.update(&campaign.id, &["--set-metadata=pipeline.snapshot=garbled"]);
    app.consumer().ok(&campaign.advance("create-prp"));
    tamper();
    let refusal = app.consumer().refused(&campaign.advance("create-prp"), &["snapshot-changed"]);
    app.person().follow(refusal.fix("snapshot-changed"));

    app.consumer().ok(&campaign.advance("build"));
    tamper();
    app.person().refused(&campaign.line("merge"), &["snapshot-changed"]);
    let refusal = app.consumer().refused(&campaign.line("context"), &["snapshot-changed"]);
    app.person().follow(refusal.fix("snapshot-changed"));
    app.consumer().ok(&campaign.line("context"));
}

#[test]
fn a_campaign_from_the_script_is_pinned_by_its_first_move() {
    let app = App::with_git_hooks();
    app.write(MANIFEST, "entry_stage: create-prp\nstages: [{name: create-prp}, {name: build}]\n");
    let campaign = app.campaign(&app.initialized_by_the_script());
    app.consumer().ok(&campaign.advance("create-prp"));
    app.write(MANIFEST, "entry_stage: create-prp\n");
    assert_eq!(app.consumer().ok(&campaign.advance("build"))["stage"], "done");
    assert!(app.read(BRIEF).contains("approved"));
    app.person().ok("check");
}

#[test]
fn a_move_is_made_once() {
    let app = App::with_git_hooks();
    let campaign = app.walking("{name: create-prp}, {name: second}, {name: third}");
    let leave = campaign.advance("create-prp");
    assert_eq!(app.consumer().already_done(&format!("{leave} --dry-run")).list("steps").len(), 2);
    app.person().env("GEMINI_CLI", "1").refused(&leave, &["session-missing"]);
    assert_eq!(app.bd_calls(|| app.consumer().ok(&leave)), ["show", "show", "update"]);

    assert_eq!(app.consumer().already_done(&leave)["stage"], "second");
    app.session("twin")
        .follow(app.session("twin").refused(&leave, &["stage-mismatch"]).fix("stage-mismatch"));
    app.consumer().refused(&campaign.advance("third"), &["stage-mismatch"]);
    app.edit(BRIEF, "Keep them.", "Drop them.");
    app.consumer().refused(&campaign.advance("second"), &["brief-changed"]);
}

#[test]
fn a_campaign_with_two_hundred_records_still_works() {
    let app = App::with_git_hooks();
    let campaign = app.at("create-prp");
    let mut record = app.record(&campaign.id, 1);
    (record["operation"], record["from"]) = ("reopen".into(), "create-prp".into());
    let flags: Vec<String> =
        (2..=200).map(|number| format!("--set-metadata=pipeline.audit.{number:04}={record}")).collect();
    app.update(&campaign.id, &flags.iter().map(String::as_str).collect::<Vec<_>>());

    campaign.reach("review");
    assert_eq!(app.person().ok(&campaign.line("context"))["visit"], 203);
    app.person().ok("check");
}

#[test]
fn graph_draws_the_gates_and_marks_the_stage() {
    let app = App::with_git_hooks();
    let campaign =
        app.walking(r#"{name: create-prp, artifact: a.md, gates: [sections: ['x"] --> <b>`y`|']]}"#);
    assert_eq!(
        app.person().ok(&campaign.line("graph"))["mermaid"],
        "flowchart TD\n    s0[\"create-prp<br>writes a.md\"]\n    s1([\"done\"])\n    \
         s0 -->|\"sections: x#34;#93; --#62; #60;b#62;#96;y#96;#124;\"| s1\n    classDef current stroke-width:4px\n    class s0 current\n"
    );
}
