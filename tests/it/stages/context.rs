//! `context`.

use serde_json::json;

use crate::scenario::{App, BRIEF, PRP};

#[test]
fn it_gives_a_session_all_that_it_needs_from_either_folder() {
    let app = App::with_git_hooks();
    app.sh("git add -A; git commit -qm 'Add the draft'");
    let campaign = app.at("review");
    let line = campaign.line("context");
    let context = app.person().inert(&line, 0, &[]);

    assert_eq!(
        [&context["stage"], &context["workdir"], &context["content"]],
        ["review", campaign.workdir().as_str(), &app.read(BRIEF)]
    );
    assert_eq!(context["visit"], 4);
    assert_eq!(context["artifact"], app.root().join(campaign.artifact("review.md")).as_str());
    assert_eq!(context["sections"], json!(["What changed", "Assumptions", "Needs attention"]));
    assert_eq!([&context["artifacts"][0]["stage"], &context["artifacts"][0]["content"]], ["create-prp", PRP]);
    assert_eq!(context.codes_in("blockers"), ["artifact-missing", "verdict-required"]);
    assert!(context.text("prompt").starts_with("Review work that you did not write"));

    let inside = app.session("reviewer").within(campaign.workdir().join("working"));
    assert_eq!(inside.ok(&line).json, context.json);
    assert_eq!(inside.ok("status --brief grills/search.md")["stage"], "review");
    assert_eq!(app.bd_calls(|| inside.ok(&line)), ["show"]);
    app.person().refused(&format!("{line} --session-id builder"), &["same-session"]);

    let text = inside.follow(&format!("pipeline-transition {line}"));
    assert!(
        [&context.text("prompt"), &app.read(BRIEF), PRP, &context.text("next")]
            .iter()
            .all(|part| text.contains(part)),
        "{text}"
    );
}

#[test]
fn the_prompt_is_policys_or_the_repositorys_or_the_shipped_one() {
    let app = App::with_git_hooks();
    let campaign = app.at("create-prp");
    let prompt = || app.consumer().inert(&campaign.line("context"), 0, &[]).text("prompt");
    assert!(prompt().contains("into a plan"));
    app.write("manifests/prompts/create-prp.md", "$(touch owned)");
    assert_eq!(prompt(), "$(touch owned)");

    let mine = app.scratch.outside().join("mine.md");
    app.policy("prompt.create-prp", mine.as_str());
    app.consumer().refused(&campaign.line("context"), &["policy-invalid"]);
    app.write(&mine, "Mine.");
    assert_eq!(prompt(), "Mine.");

    app.git(&["config", "--unset", "pipeline-transition.prompt.create-prp"]);
    app.run("ln", &["-sf", mine.as_str(), "manifests/prompts/create-prp.md"]);
    app.consumer().refused(&campaign.line("context"), &["path-unsafe"]);
}

#[test]
fn findings_count_only_as_the_reviewer_gave_them() {
    let app = App::with_git_hooks();
    let campaign = app.walking(
        "{name: create-prp}, {name: review, gates: [verdict], rework: {to: create-prp, max_rounds: 1}}",
    );
    app.consumer().ok(&campaign.advance("create-prp"));
    app.consumer().ok(&campaign.verdict("review", "changes_requested"));
    app.edit(&campaign.artifact("verdict-0002.json"), "It forgets", "It is fine");
    assert_eq!(app.consumer().ok(&campaign.line("context"))["findings"][0]["claim"], "It forgets");

    app.sh("rm -r .git/refs/pipeline-transition/documents");
    let context = app.consumer().ok(&campaign.line("context"));
    assert_eq!((context.list("findings").len(), context.codes_in("warnings")), (0, vec!["check-skipped"]));
}
