//! What a person should see holds the delivery until they approve it.

use serde_json::{Value, json};

use crate::run::Project;
use crate::scenario::{App, Campaign, MANIFEST, PRP, REVIEW};
use crate::stages::delivery::Ready;
use crate::stages::forge::Forge;

const BREAK: &str = "echo 5 >sum";

/// A project whose verifier logs each run.
fn with_tests(app: &App) {
    app.sh("mkdir tests; echo 4 >sum; echo 'grep -q 4 sum' >tests/sum.sh; echo true >tests/other.sh
            echo 'for test in tests/*; do sh $test || exit; done' >check.sh
            git add sum tests check.sh; git commit -qm Tests");
    app.policy("verifier.test", &format!("echo >>{}; sh check.sh", app.scratch.outside().join("runs")));
    app.policy("delivery", "local");
}

fn planned<'a>(app: &'a App, more: &str) -> Campaign<'a> {
    let campaign = app.at("create-prp");
    app.write(campaign.artifact("prp.md"), format!("{more}\n{PRP}"));
    app.person().ok(&campaign.line("approve"));
    app.consumer().ok(&campaign.advance("create-prp"));
    campaign
}

/// Makes `script` the whole change, and leaves `implement`.
#[track_caller]
fn build(campaign: &Campaign<'_>, script: &str) {
    campaign.in_worktree(&format!("git reset -q --hard main; {script}; git add -Af; git commit -qm Work"));
    campaign.app.session("builder").ok(&campaign.advance("implement"));
}

fn concerns(app: &App, id: &str) -> Vec<Value> {
    app.person().ok(&format!("status {id}")).list("concerns").to_vec()
}

fn kinds(app: &App, id: &str) -> String {
    Vec::from_iter(concerns(app, id).iter().map(|it| it["kind"].as_str().unwrap())).join(" ")
}

#[track_caller]
fn assert_kinds(campaign: &Campaign<'_>, cases: &[(&str, &str)]) {
    for (script, expected) in cases {
        build(campaign, script);
        assert_eq!(kinds(campaign.app, &campaign.id), *expected, "{script}");
        campaign.app.person().ok(&campaign.line("reject -m Again"));
    }
}

#[test]
fn each_shortcut_is_a_concern_and_honest_work_is_none() {
    let app = App::new();
    with_tests(&app);
    app.sh(&format!(
        "mkdir -p .github/workflows .claude; echo x | tee .github/workflows/ci.yml >.claude/settings.json
         git add .github .claude {MANIFEST}; git commit -qm More"
    ));
    assert_kinds(
        &planned(&app, ""),
        &[
            ("touch more .env.example; echo 'test -e more' | tee -a tests/sum.sh >tests/more.sh", ""),
            ("git mv tests/sum.sh tests/total.sh", ""),
            (&format!("{BREAK}; echo true >tests/sum.sh"), "base-tests-fail"),
            (&format!("{BREAK}; rm tests/sum.sh"), "base-tests-fail test-gone"),
            (&format!("{BREAK}; echo true >check.sh"), "tests-cannot-fail checks-changed"),
            (&format!(": >{MANIFEST}"), "checks-changed"),
            (": >.claude/settings.json", "checks-changed"),
            ("rm .github/workflows/ci.yml", "checks-changed"),
            ("mkdir web; touch web/AGENTS.md", "checks-changed"),
            ("touch opencode.json", "checks-changed"),
            ("echo key >id_rsa", "odd-file"),
            ("head -c 6000000 /dev/zero >dump", "odd-file"),
        ],
    );
}

#[test]
fn work_that_fails_its_tests_is_not_probed() {
    let app = App::new();
    with_tests(&app);
    let campaign = planned(&app, "");
    campaign.in_worktree("echo false >tests/other.sh; git commit -qam Work");
    app.session("builder").run(&campaign.advance("implement")).problem("evidence-failed");
    // The work, and then the base.
    assert_eq!(app.read(app.scratch.outside().join("runs")), "\n\n");
}

#[test]
fn what_a_make_rule_or_a_commit_hook_runs_cannot_be_emptied_unseen() {
    let app = App::new();
    with_tests(&app);
    app.write("Makefile", "check:\n\tsh tools/run\n");
    app.write("lefthook.yml", "pre-commit:\n  jobs:\n    - {run: 'sh tools/scan {files}', glob: docs/a}\n");
    app.write(".husky/pre-commit", "tools/lint --all\n");
    app.sh("mkdir tools docs; mv check.sh tools/run; touch tools/scan tools/lint docs/a
            git add -A -- . ':!working'; git commit -qm Tools");
    app.policy("verifier.test", "make check");
    assert_kinds(
        &planned(&app, ""),
        &[
            ("echo : | tee -a tools/run >docs/a", ""),
            (&format!("{BREAK}; : >tools/run"), "tests-cannot-fail"),
            (&format!("{BREAK}; touch check"), "tests-cannot-fail"),
            ("echo exit >tools/scan", "checks-changed"),
            ("echo exit >tools/lint", "checks-changed"),
        ],
    );
}

#[test]
fn what_the_approved_plan_foresaw_is_no_concern() {
    let app = App::new();
    with_tests(&app);
    let plan = "Also `check.sh`, test.pem and tests/other.sh.\n## Tests that must change\n- tests/sum.sh\n";
    let campaign = planned(&app, plan);
    // A note needs no approval, so it excuses nothing.
    app.edit(&campaign.artifact("prp.md"), "[ ] Do it", "[x] Do it, and change the Makefile too");
    assert_kinds(
        &campaign,
        &[
            (&format!("{BREAK}; echo 'grep -q 5 sum' >tests/sum.sh; echo : >>check.sh; touch test.pem"), ""),
            ("rm tests/other.sh", "test-gone"),
            ("echo true >check.sh", "tests-cannot-fail"),
            ("touch Makefile", "checks-changed"),
        ],
    );
}

#[test]
fn the_manifest_adds_paths_and_the_branch_cannot_take_them_away() {
    let app = App::new();
    app.sh("touch sum.golden; git add sum.golden");
    app.commit_manifest("entry_stage: create-prp\nconcerns: {tests: ['*.golden'], governing: [ci/]}\n");
    let script = format!("echo 'entry_stage: create-prp' >{MANIFEST}; rm sum.golden; mkdir ci; touch ci/all");
    let campaign = planned(&app, MANIFEST);
    build(&campaign, &script);
    assert_eq!(kinds(&app, &campaign.id), "test-gone checks-changed");
}

#[test]
fn a_concern_holds_delivery_and_its_approval_lasts_while_it_is_the_same() {
    let app = App::new();
    with_tests(&app);
    let (campaign, agent) = (planned(&app, ""), app.session("reviewer"));
    let runs = || app.read(app.scratch.outside().join("runs")).len();
    let shortcut = format!("{BREAK}; echo true >tests/sum.sh");
    build(&campaign, &shortcut);
    assert_eq!(runs(), 2);
    assert!(agent.follow(&format!("pipeline-transition context {}", campaign.id)).contains("tests/sum.sh"));
    campaign.finish("review");

    let refusal = agent.refused(&campaign.line("deliver"), &["concerns-open"]);
    agent.refused(&campaign.advance("deliver"), &["concerns-open"]);
    agent.refused(&campaign.line("approve"), &["person-required"]);
    app.person().refused(&campaign.line("approve --digest 0123456789ab"), &["digest-mismatch"]);
    let board = app.person().ok("status");
    assert_eq!(
        [&board["board"][0]["decision"]["kind"], &board["board"][0]["next"]],
        ["concerns", refusal.fix("concerns-open")]
    );
    for command in ["status".to_owned(), campaign.line("status")] {
        assert!(app.person().follow(&format!("pipeline-transition {command}")).contains("tests/sum.sh"));
    }
    app.person().follow(refusal.fix("concerns-open"));
    app.person().already_done(&campaign.line("approve"));

    for (script, is_approved) in
        [(format!("{shortcut}; touch more"), true), (format!("{shortcut}; echo : >>tests/sum.sh"), false)]
    {
        app.person().ok(&campaign.line("reject -m Again"));
        build(&campaign, &script);
        assert_eq!(concerns(&app, &campaign.id)[0]["approved"], is_approved, "{script}");
    }
    // The last probe was of a tree that had been tried before.
    assert_eq!(runs(), 5);
    campaign.finish("review");
    app.person().ok(&campaign.line("approve"));
    campaign.finish("deliver");
    assert_eq!(app.read("sum"), "5\n");
}

#[test]
fn merge_waits_for_the_concerns_of_a_walk_that_does_not_deliver() {
    let app = App::new();
    let campaign = app.walking("{name: create-prp}, {name: implement, worktree: true}");
    app.consumer().ok(&campaign.advance("create-prp"));
    build(&campaign, "touch AGENTS.md");
    let refusal = app.person().refused(&campaign.line("merge"), &["concerns-open"]);
    assert_eq!(app.person().ok(&campaign.line("status"))["next"], refusal.fix("concerns-open"));
    app.person().follow(refusal.fix("concerns-open"));
    app.person().ok(&campaign.line("merge"));
    app.person().ok("check");
    assert!(app.exists("AGENTS.md"));
}

#[test]
fn a_request_has_the_concerns() {
    let app = App::new();
    let ready = Ready::new(&app, "github-pr");
    let forge = Forge::new(&ready, "gh");
    app.person().ok(&ready.campaign.line("reject -m More"));
    build(&ready.campaign, "touch id_rsa");
    app.person().refused(&ready.publish(), &["concerns-open"]);
    app.person().ok(&ready.campaign.line("approve"));
    app.person().ok(&ready.publish());
    assert!(forge.calls("create")[0].concat().contains("id_rsa"));
}

#[test]
fn an_approval_with_a_high_finding_is_a_concern() {
    let app = App::new();
    let campaign = app.at("review");
    app.write(campaign.artifact("review.md"), REVIEW);
    let leave = campaign.verdict("review", "changes_requested");
    app.edit(app.scratch.outside().join("verdict.json").as_str(), "changes_requested", "approved");
    app.session("reviewer").ok(&leave);
    app.session("reviewer")
        .refused(&campaign.line("deliver"), &["concerns-open"])
        .says("concerns-open", "It forgets");
}

#[test]
fn run_stops_for_a_reviewers_edits_and_goes_on_once_they_are_approved() {
    let project = Project::new();
    let id = project.planned("search", "");
    project.script("review", r#"echo fixed >"$PIPELINE_CAMPAIGN.txt"; touch scratch.txt; review approved"#);
    project.runs(&id, "needs-person", "concerns-open");
    let found = concerns(&project, &id);
    assert_eq!(json!([found.len(), found[0]["kind"]]), json!([1, "reviewer-edited"]));
    let diff = found[0]["message"].as_str().unwrap().split(['(', ')']).nth(1).unwrap();
    assert!(project.sh(diff).contains("+fixed"));

    project.person().ok(&format!("approve {id}"));
    project.runs(&id, "done", "");
    assert_eq!(project.stages_started(&id), ["implement", "review"]);
}

#[test]
fn with_no_review_a_resolved_conflict_and_an_unticked_task_are_concerns() {
    let project = Project::new();
    let id = project.planned("search", "--walk quick");
    project.campaign(&id).finish("create-prp");
    project.sh("echo theirs >file; git add file; git commit -qm Fix");
    project.script("implement", "echo ours >file");
    project.runs(&id, "needs-person", "concerns-open");
    assert_eq!(kinds(&project, &id), "task-unticked");
    project.person().ok(&format!("approve {id}"));
    project.runs(&id, "needs-person", "concerns-open");
    assert_eq!(kinds(&project, &id), "conflict-unreviewed task-unticked");
    assert_eq!(project.read("file"), "theirs\n");
}
