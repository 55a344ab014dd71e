//! `merge`: with the default delivery too, only a tested commit reaches the base.

use crate::scenario::App;
use crate::stages::delivery::Ready;

fn commit_on_main(app: &App, file: &str) -> String {
    app.sh(&format!("echo theirs >{file}; git add {file}; git commit -qm Other; git rev-parse HEAD"))
}

#[test]
fn a_merge_onto_a_moved_base_is_tested_first() {
    let app = App::new();
    let ready = Ready::new(&app, "none");
    let merge = ready.campaign.line("merge");
    app.person().refused(&merge, &["stage-mismatch"]);
    app.consumer().ok(&format!("{} --finish", ready.deliver()));
    app.consumer().refused(&merge, &["person-required"]);

    let base = commit_on_main(&app, "other.txt");
    let log = app.scratch.outside().join("tested");
    app.policy("verifier.test", &format!("git rev-parse HEAD >>{log}"));
    assert_eq!(app.person().ok(&merge)["changed"], true);
    assert_eq!(app.git(&["rev-parse", "main", "main^@"]), format!("{}{base}", app.read(log)));
    assert_eq!(app.git(&["branch", "--list", &ready.branch()]), "");
    app.person().already_done(&merge);
    let cancel = format!("pipeline-transition {}", ready.campaign.line("cancel -m Late"));
    assert!(app.person().follow(&cancel).contains("merged already, and stays in main"));
}

#[test]
fn a_merge_that_fails_or_conflicts_goes_back_to_be_merged_on_the_branch() {
    let app = App::new();
    let ready = Ready::new(&app, "none");
    let (campaign, merge) = (&ready.campaign, ready.campaign.line("merge"));
    app.consumer().ok(&format!("{} --finish", ready.deliver()));

    commit_on_main(&app, "other.txt");
    app.policy("verifier.test", "! test -e other.txt -a -e search.txt");
    app.person().refused(&merge, &["base-moved"]).says("base-moved", "with it merged");
    app.policy("verifier.test", "true");
    let base = commit_on_main(&app, "search.txt");
    let refusal = app.person().refused(&merge, &["base-moved"]);
    app.person().follow(refusal.fix("base-moved"));

    let context = app.session("builder").ok(&campaign.line("context"));
    assert_eq!([&context["merge"]["commit"], &context["merge"]["conflicts"][0]], [&base, "search.txt"]);
    app.session("builder").refused(&campaign.advance("implement"), &["merge-required"]);
    app.git(&["-C", campaign.workdir().as_str(), "merge", "--no-edit", "-Xours", "main"]);
    app.session("builder").ok(&campaign.advance("implement"));
    app.person().ok(&campaign.line("approve"));
    app.person().follow(&app.consumer().ok(&ready.deliver()).text("merge"));
    assert_eq!(app.read("search.txt"), "more\n");
}

#[test]
fn a_merge_brings_back_no_commit_that_was_taken_out_of_the_base() {
    let app = App::new();
    let stages = "{name: create-prp}, {name: implement, worktree: true, gates: [evidence: test]}";
    let campaign = app.walking(stages);
    commit_on_main(&app, "secret.txt");
    app.consumer().ok(&campaign.advance("create-prp"));
    campaign.commit("search.txt");
    app.consumer().ok(&campaign.advance("implement"));

    // The walk ends at the stage with the verifier, which must test the merge all the same.
    commit_on_main(&app, "other.txt");
    app.policy("verifier.test", "! test -e other.txt -a -e search.txt");
    app.person().refused(&campaign.line("merge"), &["base-moved"]);
    app.git(&["reset", "-q", "--keep", "HEAD~2"]);
    app.person().ok(&campaign.line("merge"));
    assert!(app.exists("search.txt") && !app.exists("secret.txt"));
}

#[test]
fn a_merge_leads_back_to_a_branch_that_is_gone() {
    for command in ["git branch -m BRANCH feature", "git branch -qD BRANCH"] {
        let app = App::new();
        let ready = Ready::new(&app, "none");
        let merge = ready.campaign.line("merge");
        app.consumer().ok(&format!("{} --finish", ready.deliver()));
        app.sh(&command.replace("BRANCH", &ready.branch()));
        app.person().follow(app.person().refused(&merge, &["branch-missing"]).fix("branch-missing"));
        app.person().ok(&merge);
        ready.assert_landed_on("main");
    }
}
