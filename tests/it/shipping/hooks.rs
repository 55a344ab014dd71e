//! The user's commit hooks and secrets judge the one commit. `tests/projects` has the real hook managers.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::run::Project;
use crate::scenario::App;

/// Adds `script` to the hook, after any part that `bd` has put there.
fn hook(app: &App, name: &str, script: &str) {
    let file = app.root().join(app.git(&["rev-parse", "--git-path", "hooks"])).join(name);
    let earlier = fs::read_to_string(&file).unwrap_or("#!/bin/sh".to_owned());
    app.write(&file, format!("{}\n{script}\n", earlier.replace("exec bd", "bd")));
    fs::set_permissions(&file, fs::Permissions::from_mode(0o755)).unwrap();
}

const COMMIT: &str = "git add -A; git commit -qm Work --no-verify";

#[test]
fn pre_commit_sees_the_whole_change_and_the_users_settings() {
    let app = App::with_git_hooks();
    let (campaign, builder) = (app.at("implement"), app.session("builder"));
    let leave = campaign.advance("implement");
    app.git(&["config", "secrets.patterns", "AKIA"]);
    hook(&app, "pre-commit", r#"! git diff --cached | grep "^+.*$(git config secrets.patterns)""#);
    campaign.in_worktree(&format!("echo AKIA1 >key.txt; {COMMIT}; touch more; {COMMIT}"));
    assert_eq!(
        builder
            .refused(&leave, &["commit-refused"])
            .says("commit-refused", "+AKIA1")
            .problem("commit-refused")["who"],
        "agent"
    );

    app.policy("commit-hooks", "false");
    builder.ok(&format!("{leave} --dry-run"));
    app.policy("commit-hooks", "true");
    campaign.in_worktree(&format!("rm key.txt; {COMMIT}"));
    builder.ok(&leave);
}

#[test]
fn a_hook_is_on_a_branch_that_is_not_the_base() {
    let app = App::new();
    let campaign = app.at("implement");
    campaign.commit("search.txt");
    hook(&app, "pre-commit", "branch=$(git symbolic-ref --short HEAD) && test $branch != main");
    app.session("builder").ok(&campaign.advance("implement"));
}

#[test]
fn the_branch_does_not_choose_its_hooks() {
    let app = App::new();
    app.git(&["config", "core.hooksPath", ".githooks"]);
    hook(&app, "pre-commit", "test ! -e bad");
    app.sh("git add .githooks; git commit -qm Hooks");
    let campaign = app.at("implement");
    campaign.in_worktree(&format!("touch bad; echo true >.githooks/pre-commit; {COMMIT}"));
    app.session("builder").refused(&campaign.advance("implement"), &["commit-refused"]);
}

#[test]
fn commit_msg_judges_the_message_that_lands() {
    let app = App::new();
    let (campaign, builder) = (app.at("implement"), app.session("builder"));
    let leave = campaign.advance("implement");
    campaign.commit("search.txt");
    hook(&app, "commit-msg", r#"grep -q "^Signed-off-by: $(git config user.name) " "$1" && ! grep WIP "$1""#);
    assert!(builder.refused(&leave, &["request-invalid"]).fix("request-invalid").contains("signoff true"));
    app.policy("signoff", "true");
    builder.ok(&leave);

    campaign.finish("review");
    app.policy("delivery", "local");
    builder.refused(&campaign.line("deliver --title WIP"), &["request-invalid"]);
    builder.ok(&campaign.line("deliver --title Done"));
}

#[test]
fn a_hook_that_cannot_run_is_the_persons_move() {
    let app = App::new();
    let campaign = app.at("implement");
    campaign.commit("search.txt");
    hook(&app, "pre-commit", "no-such-linter");
    let refusal = app.session("builder").refused(&campaign.advance("implement"), &["hook-failed"]);
    assert_eq!(refusal.problem("hook-failed")["who"], "person");
    app.person().run("setup --try").says("hook-failed", "no-such-linter");
}

#[test]
fn what_a_formatter_rewrites_is_taken_by_hand_or_by_run() {
    let project = Project::new();
    project.sh("echo 'work 0' >old.txt; git add old.txt; git commit -qm Old");
    hook(&project, "pre-commit", "perl -pi -e s/work/Work/ *.txt");
    project.policy("verifier.test", "! grep work app*.txt");
    let id = project.planned("search", "");
    project.runs(&id, "done", "");
    assert_eq!(project.stages_started(&id), ["implement", "review"]);
    assert_eq!([project.read(format!("{id}.txt")), project.read("old.txt")], ["Work 1\n", "work 0\n"]);

    let (campaign, builder) = (project.campaign(&project.planned("other", "")), project.session("builder"));
    campaign.finish("create-prp");
    campaign.in_worktree(&format!("echo work >new.txt; {COMMIT}"));
    let refusal = builder.refused(&campaign.advance("implement"), &["commit-rewritten"]);
    campaign
        .in_worktree(&format!("{}; {COMMIT}", refusal.fix("commit-rewritten").split('`').nth(1).unwrap()));
    builder.ok(&campaign.advance("implement"));
}

#[test]
fn a_secret_of_a_dotenv_file_that_is_not_included_does_not_land() {
    let app = App::new();
    app.write(".env.local", "DB_PASS=0123456789abcdefgh\n");
    let campaign = app.at("implement");
    campaign.in_worktree(&format!("cp {}/.env.local settings; {COMMIT}", app.root()));
    let refusal = app.session("builder").refused(&campaign.advance("implement"), &["private-file"]);
    refusal.says("private-file", "DB_PASS in settings");
}

#[test]
fn a_known_secret_does_not_land() {
    let app = App::new();
    app.sh("echo .env | tee .gitignore >.worktreeinclude; git add .gitignore; git commit -qm Ignore
            echo API_TOKEN=0123456789abcdefgh >.env");
    let (campaign, builder) = (app.at("implement"), app.session("builder"));
    let leave = campaign.advance("implement");
    campaign.in_worktree(&format!("cp .env .env.test; {COMMIT}"));
    let refusal = builder.refused(&leave, &["private-file"]);
    assert!(!refusal.says("private-file", "API_TOKEN in .env.test").to_string().contains("0123456789abc"));
    app.policy("sandbox.env", "API_TOKEN");
    builder.ok(&format!("{leave} --dry-run"));
    app.policy("sandbox.env", "OTHER");

    campaign.in_worktree(&format!("git mv .env.test notes; echo none >notes; {COMMIT}"));
    app.write(campaign.artifact("request.md"), "Use it\n\nThe token is 0123456789abcdefgh.");
    builder.ok(&leave);
    campaign.finish("review");
    campaign.finish("deliver");
    app.person().ok(&campaign.line("merge"));
    assert!(!app.git(&["log", "-p", "main"]).contains("0123456789abc"));
}

#[test]
fn a_failure_of_prepare_skips_no_hook() {
    let app = App::new();
    let (campaign, builder) = (app.at("implement"), app.session("builder"));
    let (leave, tries) = (campaign.advance("implement"), app.scratch.outside().join("tries"));
    campaign.commit("search.txt");
    hook(&app, "pre-commit", "test ! -e search.txt");
    let in_a_clean_checkout = "case $PWD in */.worktrees/*) exit;; esac";
    for (failures, code) in [(1, "commit-refused"), (2, "prepare-failed")] {
        app.write(&tries, "");
        let fails_at_first = format!("echo >>{tries}; test $(wc -l <{tries}) -gt {failures}");
        app.policy("prepare", &format!("{in_a_clean_checkout}; {fails_at_first}"));
        builder.refused(&leave, &[code]);
    }
}
