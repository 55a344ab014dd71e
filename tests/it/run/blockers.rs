//! `run`, `status` and `context` agree on what blocks a move, and on who must act.

use xtask::{Dialect, Scratch};

use super::Project;
use crate::scenario::App;

#[test]
fn the_agent_gets_the_advice_that_comes_with_a_failed_test() {
    let project = Project::new();
    project.policy("verifier.test", "test ! -e needs-a-fixture");
    project.script("implement-1", "build; touch needs-a-fixture");
    project.script("implement-2", "rm needs-a-fixture");
    let id = project.planned("search", "");
    project.runs(&id, "done", "");

    let prompt = project.prompt(&id, "implement-2");
    assert!(
        prompt.contains("It sees no file that git ignores") && !prompt.contains("same command"),
        "{prompt}"
    );
}

#[test]
fn context_lists_the_private_file_that_advance_refuses() {
    let app = App::new();
    app.sh("echo .env >>.gitignore; echo .env >.worktreeinclude; git add .gitignore .worktreeinclude");
    app.sh("git commit -qm Ignore; echo API_TOKEN=0123456789abcdef0123 >.env");
    let campaign = app.at("implement");
    campaign.in_worktree("echo API_TOKEN=0123456789abcdef0123 >.env; git add -f .env; git commit -qm Leak");

    let context = app.session("builder").ok(&campaign.line("context"));
    assert_eq!(context.codes_in("blockers"), ["private-file"], "{context}");
    app.session("builder").refused(&campaign.advance("implement"), &["private-file"]);
}

#[test]
fn status_lists_a_run_that_git_halted_until_a_run_gets_past_it() {
    let project = Project::new();
    let id = project.planned("search", "");
    // Git cannot make a branch below one that exists.
    project.git(&["branch", "campaign"]);
    assert_eq!(project.runs(&id, "needs-person", "git-failed").exit, 3);

    let board = project.person().ok("status --mine");
    let decision = &board["board"][0]["decision"];
    assert_eq!(decision["code"], "git-failed", "{board}");
    assert!(decision["message"].as_str().unwrap().contains("refs/heads/campaign"), "{board}");

    project.git(&["branch", "--delete", "campaign"]);
    project.runs(&id, "done", "");
    assert!(project.person().ok("status --mine").list("board").is_empty());
}

/// Defers the campaign once, just after the read-back of its `write`th write.
fn defer_after(project: &Project, id: &str, write: usize) {
    project.shim_bd(&format!(
        r#""$BD" "$@" || exit
        echo "$1" >>"$SHIM/calls"
        if [ "$(grep -c update "$SHIM/calls")" = {write} ] && [ "$1" = show ] && mkdir "$SHIM/deferred" 2>/dev/null; then
            "$BD" show --json --id={id} >"$SHIM/then.json"
            "$BD" update --status=deferred -- {id} >/dev/null
        fi"#
    ));
}

#[test]
fn a_defer_between_any_two_moves_is_obeyed() {
    // The writes before delivery: to implement, an attempt, to review, an attempt, and to deliver.
    for write in 1..=5 {
        let project = Project::of(App::on(Scratch::with_stand_in(Dialect::V1_3).unwrap()));
        let id = project.planned("search", "");
        let main = project.git(&["rev-parse", "main"]);
        defer_after(&project, &id, write);
        project.runs(&id, "needs-person", "campaign-paused");
        project.unshim_bd();

        let then: serde_json::Value = serde_json::from_str(&project.read(project.note("then.json"))).unwrap();
        let stage =
            |bead: &serde_json::Value| bead["metadata"]["pipeline.stage"].as_str().unwrap().to_owned();
        assert_eq!(stage(&project.show(&id)), stage(&then[0]), "after write {write}");
        assert_eq!(project.git(&["rev-parse", "main"]), main, "after write {write}");

        project.person().ok(&format!("resume {id}"));
        project.runs(&id, "done", "");
    }
}

#[test]
fn a_defer_during_a_write_is_no_failure_and_starts_no_agent() {
    let project = Project::new();
    let id = project.planned("search", "");
    project.shim_bd(&format!(
        r#""$BD" "$@" || exit
        case "$*" in *'"operation":"attempt"'*) "$BD" update --status=deferred -- {id} >/dev/null ;; esac"#
    ));
    assert_eq!(project.runs(&id, "needs-person", "campaign-paused").exit, 0);
    assert!(project.starts().is_empty());
}
