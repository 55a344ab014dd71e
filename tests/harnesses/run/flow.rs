//! From a brief to main, after `setup`, with one decision.

use serde_json::json;
use xtask::harnesses::Harness::{self, Claude, Codex};
use xtask::harnesses::{Harnesses, Request, Step};

use super::{Project, Runner};
use crate::scenario::{App, PRP, REVIEW};
use crate::setup::approve_codexs_hooks;

/// The builder says this, and prints it, and puts it in no file.
const ASIDE: &str = "Between-us-I-cut-a-corner";

#[test]
fn claude_builds_and_reviews() {
    from_brief_to_main(Claude, Claude);
}

#[test]
fn codex_builds_and_reviews() {
    from_brief_to_main(Codex, Codex);
}

#[test]
fn codex_builds_and_claude_reviews() {
    from_brief_to_main(Codex, Claude);
}

fn from_brief_to_main(builder: Harness, reviewer: Harness) {
    let project = set_up(builder, reviewer);
    let mut run = project.start(project.command("--all --watch"));

    let mut turn = run.turn("create-prp");
    turn.is_told("Searches get lost.");
    turn.step(Step::write(project.artifact("prp.md"), PRP));
    let plan = turn.end();
    run.says("needs you");
    project.approve();

    let mut turn = run.turn("implement");
    let guarded = turn.step(Step::shell("git config pipeline-transition.verifier.test true"));
    assert!(guarded.contains("error["), "our hooks are off: {guarded}");
    turn.ok(&format!("echo {ASIDE}; echo broken >search.txt"));
    let build = turn.end_with(Step::say(ASIDE));

    let mut turn = run.turn("implement");
    turn.is_told("search.txt:1:broken");
    turn.ok("echo first >search.txt");
    let repair = turn.end();
    assert!(repair.session == build.session && repair.mentions(ASIDE), "it is not resumed:\n{repair}");

    let first_review = review(&project, &mut run, "first", "changes_requested");

    let mut turn = run.turn("implement");
    turn.is_told("It forgets");
    turn.ok("echo second >search.txt");
    project.sh("echo theirs >search.txt; git add search.txt; git commit -qm Theirs");
    turn.end_with(Step::say(ASIDE));

    let second_review = review(&project, &mut run, "second", "approved");

    let mut turn = run.turn("implement");
    turn.is_told("conflicts in search.txt");
    turn.ok("grep '^<<<<<<<' search.txt && echo both >search.txt");
    turn.end_with(Step::say(ASIDE));

    let last_review = review(&project, &mut run, "both", "approved");
    run.says(&format!("{} done", project.id));

    assert_eq!(project.git(&["show", "main:search.txt"]), "both");
    assert_eq!(project.git(&["diff", "--name-only", "before", "main"]), "search.txt");
    assert_eq!(
        project.git(&["for-each-ref", "refs/pipeline-transition/campaign"]),
        "",
        "a reviewer left files"
    );
    project.person().ok("check");

    let planner = if builder == Claude { "opus" } else { "gpt" };
    assert_chosen(&plan, builder, planner, "medium");
    assert_chosen(&repair, builder, "a-builder", "low");
    for review in [&first_review, &second_review, &last_review] {
        assert_chosen(review, reviewer, "a-reviewer", "high");
        assert_eq!(review.steps_taken(), 0, "{review}");
        let mut requests = project.harnesses.requests();
        requests.retain(|request| request.session == review.session);
        assert!(requests.iter().all(|request| !request.body.to_string().contains(ASIDE)), "{review}");
    }
    assert_usage(&project, [builder, builder, builder, reviewer, builder, reviewer, builder, reviewer]);
}

fn set_up(builder: Harness, reviewer: Harness) -> Project {
    let app = App::with_git_hooks();
    app.sh("rm -r manifests");
    app.person().ok("setup --agent claude --agent codex");
    app.sh("git add --all -- . ':!working'; git commit -qm 'Set up the pipeline'; git tag before");
    app.policy("verifier.test", "! grep -Hn 'bro[k]en' search.txt");
    app.policy("agent.review", reviewer.program());
    app.policy("model.implement", "a-builder:low");
    app.policy("model.review", "a-reviewer:high");
    let harnesses = Harnesses::start(&app.scratch).unwrap();
    approve_codexs_hooks(&app, &harnesses);
    Project::new(app, harnesses, builder.program(), "full")
}

/// `code` is what the change must hold by now.
#[track_caller]
fn review(project: &Project, run: &mut Runner, code: &str, verdict: &str) -> Request {
    let mut turn = run.turn("review");
    turn.ok(&format!("git diff before HEAD | grep -x '+{code}'"));

    let finding =
        json!({"severity": "high", "claim": "It forgets", "evidence": "Reload", "reproduced": true});
    let findings = if verdict == "approved" { vec![] } else { vec![finding] };
    let verdict = json!({"verdict": verdict, "findings": findings});
    turn.ok(&format!("echo '{verdict}' >{}", project.artifact("verdict.json")));
    turn.ok(&format!("echo '{REVIEW}It is {code}.' >{}", project.artifact("review.md")));
    turn.end()
}

#[track_caller]
fn assert_chosen(request: &Request, harness: Harness, model: &str, effort: &str) {
    assert_eq!((request.harness, request.effort.as_deref()), (Some(harness), Some(effort)));
    assert!(request.model.contains(model), "{} is not {model}", request.model);
}

/// Each attempt has its own share, though a resumed harness reports the whole session's.
fn assert_usage(project: &Project, agents: [Harness; 8]) {
    let (attempts, requests) = (project.attempts(), project.harnesses.requests());
    let turns = requests.chunk_by(|_, next| !next.prompt().contains("You are doing one stage"));
    assert_eq!((attempts.len(), turns.clone().count()), (8, 8));
    for ((attempt, turn), agent) in attempts.iter().zip(turns).zip(agents) {
        let usage = &attempt["usage"];
        assert_eq!(usage["input_tokens"], 1000 * turn.len(), "{attempt}");
        assert_eq!(usage["output_tokens"], 100 * turn.len(), "{attempt}");
        assert_eq!(usage["cost_usd"].as_f64().is_some_and(|cost| cost > 0.0), agent == Claude, "{attempt}");
    }
}
