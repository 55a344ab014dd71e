//! The two shorter walks that come with the default stages.

use crate::scenario::{App, Campaign};

/// A campaign on `walk`, with its plan approved and left behind.
fn planned<'a>(app: &'a App, walk: &str) -> Campaign<'a> {
    let handoff = app.handoff("continue", &format!("--create --walk {walk}"));
    let campaign = app.campaign(&app.producer().ok(&handoff).text("campaign"));
    app.consumer().ok(&campaign.line("init"));
    campaign.finish("create-prp");
    campaign
}

#[test]
fn quick_work_is_tested_and_delivered_with_no_review() {
    let app = App::with_git_hooks();
    app.policy("delivery", "local");
    let campaign = planned(&app, "quick");
    app.edit(&campaign.artifact("prp.md"), "[ ]", "[x]");
    campaign.finish("implement");
    campaign.finish("deliver");
    assert_eq!(app.show(&campaign.id)["status"], "closed");
    assert!(app.exists("search.txt"));
}

#[test]
fn research_ends_with_an_approved_document_and_no_branch() {
    let app = App::with_git_hooks();
    app.git(&["config", "--unset", "pipeline-transition.verifier.test"]);
    let campaign = planned(&app, "research");
    let context = app.consumer().ok(&campaign.line("context"));
    assert!(context.text("prompt").starts_with("Answer the brief's question"));

    let document = "## Answer\nYes.\n## Evidence\nThe log.\n## Open questions\nNone.\n";
    app.write(campaign.artifact("research.md"), document);
    let leave = campaign.advance("research");
    app.person().follow(app.consumer().refused(&leave, &["approval-required"]).fix("approval-required"));
    assert_eq!(app.consumer().ok(&leave)["stage"], "done");
    assert_eq!(app.read(campaign.artifact("research.md")), document);
    assert_eq!(app.git(&["for-each-ref", "--format=%(refname:short)", "refs/heads"]), "main");
}
