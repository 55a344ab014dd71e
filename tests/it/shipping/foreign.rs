//! A delivery takes along nothing but the campaign's own change.

use super::publishing::STAGES;
use crate::scenario::App;
use crate::stages::delivery::Ready;
use crate::stages::forge::Forge;

/// As [`Ready::new`], but `before` runs in the checkout just before the branch is made.
fn ready_after<'a>(app: &'a App, mode: &str, before: &str) -> Ready<'a> {
    let campaign = app.walking(STAGES);
    let remote = app.scratch.outside().join("remote.git");
    app.sh(&format!(
        "git init -q --bare -b main {remote}; git remote add origin {remote}; git push -q origin main"
    ));
    app.policy("delivery", mode);
    app.sh(before);
    app.consumer().ok(&campaign.advance("create-prp"));
    let commit = campaign.commit("search.txt");
    app.consumer().ok(&campaign.advance("implement"));
    Ready { campaign, commit, remote }
}

const PRIVATE: &str = "echo secret >private.txt; git add private.txt; git commit -qm Private";

pub fn remote_log(ready: &Ready<'_>) -> String {
    ready.campaign.app.git(&["-C", ready.remote.as_str(), "log", "--all", "--format=%s", "--name-only"])
}

#[test]
fn a_pushed_branch_starts_from_the_upstream() {
    for mode in ["branch", "github-pr"] {
        let app = App::with_git_hooks();
        let ready = ready_after(&app, mode, PRIVATE);
        let forge = Forge::new(&ready, "gh");
        app.person().ok(&ready.publish());
        assert_eq!(ready.published(), ready.branch());
        assert_eq!(forge.calls("create").len(), usize::from(mode == "github-pr"));
        assert!(!remote_log(&ready).contains("Private"));
    }
}

#[test]
fn push_refuses_the_users_unpushed_commits() {
    let app = App::with_git_hooks();
    let ready = ready_after(&app, "push", PRIVATE);
    app.sh("git commit -q --allow-empty -m Later");
    for flags in ["", " --dry-run"] {
        let refusal = app.person().refused(&(ready.publish() + flags), &["foreign-commits"]);
        refusal.says("foreign-commits", "\"Private\"").says("foreign-commits", "\"Later\"");
    }
    assert!(!remote_log(&ready).contains("Private"));
    app.git(&["push", "-q", "origin", "main"]);
    app.person().ok(&ready.publish());
}

#[test]
fn a_branch_is_not_pushed_with_a_private_base_and_goes_without_it_once_that_is_gone() {
    let app = App::with_git_hooks();
    let ready = ready_after(&app, "none", PRIVATE);
    app.policy("delivery", "branch");
    app.person().refused(&ready.publish(), &["foreign-commits"]).says("foreign-commits", "\"Private\"");
    app.sh("git reset -q --keep HEAD~");
    app.person().ok(&ready.publish());
    assert_eq!(ready.published(), ready.branch());
    assert!(!remote_log(&ready).to_lowercase().contains("private"));
}

#[test]
fn a_base_that_only_another_remote_has_stays_private() {
    let app = App::new();
    let private = format!(
        "git switch -qc internal; {PRIVATE}; git init -q --bare ../inside.git; git remote add inside ../inside.git; \
         git push -qu inside internal"
    );
    let ready = ready_after(&app, "branch", &private);
    app.person().refused(&ready.publish(), &["foreign-commits"]).says("foreign-commits", "\"Private\"");
}

#[test]
fn what_was_taken_out_of_the_base_does_not_come_back() {
    for rewrite in
        ["git reset -q --keep HEAD~", "git rm -q private.txt; git commit -q --allow-empty --amend -m Other"]
    {
        let app = App::new();
        let ready = ready_after(&app, "none", PRIVATE);
        app.consumer().ok(&format!("{} --finish", ready.deliver()));
        app.sh(rewrite);
        app.person().ok(&ready.campaign.line("merge"));
        assert!(app.exists("search.txt"));
        assert_eq!(app.git(&["log", "--branches", "--oneline", "--", "private.txt"]), "");
        assert_eq!(app.person().ok(&ready.campaign.line("status"))["state"], "done");
    }
}

#[test]
fn nor_does_what_the_branch_merged_later() {
    let app = App::new();
    let ready = ready_after(&app, "local", "true");
    app.sh(PRIVATE);
    app.consumer().ok(&format!("{} --rework", ready.campaign.advance("deliver")));
    ready.campaign.in_worktree("git merge -q --no-edit main");
    app.consumer().ok(&ready.campaign.advance("implement"));
    app.sh("git reset -q --keep HEAD~");
    app.consumer().ok(&ready.deliver());
    assert!(app.exists("search.txt") && !app.exists("private.txt"));
}

#[test]
fn work_that_builds_on_what_was_taken_out_is_a_persons_to_decide() {
    let app = App::new();
    let ready = ready_after(&app, "local", &PRIVATE.replace("private.txt", "search.txt"));
    app.sh("git reset -q --keep HEAD~");
    let refusal = app.consumer().refused(&ready.deliver(), &["foreign-commits"]);
    assert!(refusal.says("foreign-commits", "search.txt").fix("foreign-commits").contains("rebase --onto"));
}

#[test]
fn work_that_the_user_tried_on_the_base_is_still_the_campaigns() {
    let app = App::new();
    let ready = ready_after(&app, "local", "true");
    let campaign = &ready.campaign;
    app.git(&["merge", "-q", &ready.branch()]);
    app.person().ok(&campaign.line("reject -m More"));
    campaign.commit("more.txt");
    app.consumer().ok(&campaign.advance("implement"));

    campaign.commit("untested.txt");
    app.git(&["merge", "-q", &ready.branch()]);
    app.consumer().refused(&ready.deliver(), &["stale-evidence"]).says("stale-evidence", "untested.txt");
    app.sh("git reset -q --keep origin/main");
    campaign.in_worktree("git reset -q --keep HEAD~");
    app.consumer().ok(&ready.deliver());
    assert!(app.exists("search.txt") && app.exists("more.txt"));
}
