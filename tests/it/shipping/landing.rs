//! A moved base costs a merge and a test, and a new review only if it conflicts or fails.

use crate::scenario::{App, BRIEF, Campaign};
use crate::stages::delivery::Ready;

/// At `deliver` on the default walk, with a verifier that lists the commits that it passes.
fn reviewed(app: &App) -> Campaign<'_> {
    let log = app.scratch.outside().join("passed");
    app.policy(
        "verifier.test",
        &format!("test ! -e poison.txt -o -e antidote.txt -o ! -e search.txt && git rev-parse HEAD >>{log}"),
    );
    app.policy("delivery", "local");
    app.at("deliver")
}

fn passed(app: &App) -> Vec<String> {
    app.read(app.scratch.outside().join("passed")).lines().map(str::to_owned).collect()
}

fn commit_on_main(app: &App, file: &str) {
    app.sh(&format!("echo theirs >{file}; git add {file}; git commit -qm Other"));
}

#[test]
fn a_clean_merge_is_tested_once_and_ships() {
    let app = App::with_git_hooks();
    let campaign = reviewed(&app);
    app.sh("git tag main; git config merge.ff only");
    commit_on_main(&app, "other.txt");

    let finish = campaign.line("deliver --finish");
    let mut reply = None;
    let calls = app.bd_calls(|| reply = Some(app.session("reviewer").ok(&finish)));
    // git itself calls `bd hooks` after it moves the user's checkout.
    assert_eq!(
        calls.iter().filter(|call| *call != "hooks").collect::<Vec<_>>(),
        ["show", "show", "show", "show", "update", "update"]
    );
    let (reply, main) = (reply.unwrap(), app.git(&["rev-parse", "refs/heads/main"]));
    assert_eq!([&reply["stage"], &reply["commit"]], ["done", main.as_str()]);
    assert_eq!(passed(&app)[1..], [main]);
    assert!(app.exists("search.txt") && app.exists("other.txt") && !app.exists(".worktrees"));
    app.session("reviewer").already_done(&finish);
    assert_eq!(app.person().ok(&campaign.line("status"))["state"], "done");
}

#[test]
fn a_conflict_goes_back_to_be_merged_and_reviewed() {
    let app = App::with_git_hooks();
    let campaign = reviewed(&app);
    commit_on_main(&app, "search.txt");
    let (reviewer, builder, leave) =
        (app.session("reviewer"), app.session("builder"), campaign.advance("implement"));

    let refusal = reviewer.refused(&campaign.line("deliver"), &["base-moved"]);
    reviewer.follow(refusal.says("base-moved", "search.txt").fix("base-moved"));
    let context = builder.ok(&campaign.line("context"));
    assert_eq!(context["merge"]["conflicts"][0], "search.txt");
    assert!(context.text("reason").contains("the base has moved"));
    builder.refused(&leave, &["merge-required"]);

    let in_worktree = |script: &str| app.sh(&format!("cd {}; {script}", campaign.workdir()));
    in_worktree("git merge main || git commit -qam Merge");
    builder.refused(&leave, &["merge-required"]).says("merge-required", "conflict markers: search.txt");
    in_worktree("echo both >search.txt; git commit -qam Resolve");
    builder.ok(&leave);
    reviewer.refused(&campaign.line("deliver"), &["stage-mismatch"]);
    campaign.finish("review");
    campaign.finish("deliver");
    assert_eq!(app.read("search.txt"), "both\n");
    app.git(&["diff", "--exit-code", "main", &passed(&app).pop().unwrap()]);
    // It reverts alone, and leaves the other's work.
    app.git(&["revert", "--no-edit", "main"]);
    assert_eq!(app.read("search.txt"), "theirs\n");
}

#[test]
fn a_merge_that_fails_its_test_does_not_ship() {
    let app = App::with_git_hooks();
    let campaign = reviewed(&app);
    commit_on_main(&app, "poison.txt");
    let (reviewer, builder, leave) =
        (app.session("reviewer"), app.session("builder"), campaign.advance("implement"));

    let refusal = reviewer.refused(&campaign.line("deliver"), &["base-moved"]);
    reviewer.follow(refusal.says("base-moved", "the verifier `test` failed").fix("base-moved"));
    builder.follow(builder.refused(&leave, &["merge-required"]).fix("merge-required"));
    builder.refused(&leave, &["evidence-failed"]);
    campaign.commit("antidote.txt");
    builder.ok(&leave);
}

#[test]
fn a_branch_starts_from_the_named_base_and_says_if_that_is_behind() {
    let app = App::with_git_hooks();
    let campaign = app.walking("{name: create-prp}, {name: build, worktree: true}");
    app.sh("git commit -q --allow-empty -m Theirs; git update-ref refs/remotes/origin/main HEAD; git reset -q HEAD~");
    let printed =
        app.consumer().follow(&format!("pipeline-transition {} 2>&1", campaign.advance("create-prp")));
    assert!(
        printed.contains("on a branch from main at") && printed.contains("behind origin/main"),
        "{printed}"
    );
}

#[test]
fn a_signed_merge_is_tested_once_by_every_verifier_that_passed_the_branch() {
    let app = App::new();
    let log = app.scratch.outside().join("passed");
    for name in ["test", "lint"] {
        app.policy(&format!("verifier.{name}"), &format!("echo {name} >>{log}"));
    }
    app.policy("delivery", "local");
    let campaign = app.walking(
        "{name: create-prp}, {name: implement, worktree: true, gates: [evidence: test]}, \
         {name: polish, gates: [evidence: lint]}, {name: deliver, gates: [delivered]}",
    );
    app.consumer().ok(&campaign.advance("create-prp"));
    campaign.commit("search.txt");
    app.consumer().ok(&campaign.advance("implement"));
    app.consumer().ok(&campaign.advance("polish"));
    commit_on_main(&app, "other.txt");
    // As with gpg, no two signatures are the same.
    let sign = r#"cat >/dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\n%s\n' $$"#;
    app.scratch.shim("gpg", sign).unwrap();
    app.git(&["config", "commit.gpgSign", "true"]);

    app.consumer().ok(&campaign.line("deliver"));
    assert_eq!(passed(&app), ["test", "lint", "test", "lint"]);
    assert!(app.git(&["cat-file", "commit", "main"]).contains("gpgsig"));
}

#[test]
fn a_brief_that_the_branch_has_committed_is_not_in_its_own_way() {
    let app = App::new();
    let ready = Ready::new(&app, "local");
    ready.commit_the_brief();
    let brief = app.read(BRIEF);
    app.consumer().ok(&ready.deliver());
    assert_eq!([app.read(BRIEF), app.git(&["status", "--short", "working"])], [brief, String::new()]);
}

#[test]
fn the_printed_merge_runs_where_the_base_is_checked_out() {
    let app = App::new();
    let ready = Ready::new(&app, "none");
    app.sh("git switch -qc mine; git worktree add -q ../trunk main");
    app.person().follow(&app.consumer().ok(&format!("{} --finish", ready.deliver())).text("merge"));
    ready.assert_landed_on("main");
    assert_eq!(app.git(&["branch", "--show-current"]), "mine");
}
