//! A delivery takes along no commit but the campaign's own.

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
    ready.campaign.app.git(&["-C", ready.remote.as_str(), "log", "--all", "--format=%s"])
}

/// The command between the last backquotes of a sentence, and the one that ends it.
fn commands_in(fix: &str) -> String {
    format!("{} && {}", fix.rsplit('`').nth(1).unwrap(), fix.rsplit("then run: ").next().unwrap())
}

#[track_caller]
fn assert_the_fix_publishes_only_the_work(app: &App, ready: &Ready<'_>) {
    let refusal = app.person().refused(&ready.publish(), &["foreign-commits"]);
    app.person().follow(&commands_in(refusal.fix("foreign-commits")));
    app.consumer().ok(&ready.campaign.advance("implement"));
    app.person().ok(&ready.publish());
    assert!(remote_log(ready).contains("Work") && !remote_log(ready).contains("Private"));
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
fn a_commit_that_was_dropped_from_the_base_is_not_published_by_the_branch() {
    let app = App::with_git_hooks();
    let ready = ready_after(&app, "none", "true");
    app.sh(&format!(
        "{PRIVATE}; git -C {} merge -q --no-edit main; git reset -q --keep HEAD~",
        ready.campaign.workdir()
    ));
    app.policy("delivery", "branch");
    app.consumer().ok(&format!("{} --rework", ready.campaign.advance("deliver")));
    app.consumer().ok(&ready.campaign.advance("implement"));
    app.person().refused(&ready.publish(), &["foreign-commits"]).says("foreign-commits", "\"Private\"");
}

#[test]
fn the_campaigns_commits_can_be_replayed_without_a_private_base() {
    let app = App::with_git_hooks();
    let ready = ready_after(&app, "none", PRIVATE);
    app.policy("delivery", "branch");
    assert_the_fix_publishes_only_the_work(&app, &ready);
}

#[test]
fn work_that_the_user_tried_on_the_base_is_still_the_campaigns() {
    let app = App::new();
    let ready = ready_after(&app, "branch", "true");
    let (workdir, branch) = (ready.campaign.workdir(), ready.branch());
    app.consumer().ok(&format!("{} --rework", ready.campaign.advance("deliver")));
    ready.campaign.commit("more.txt");
    app.sh(&format!(
        "git commit -q --allow-empty -m Public; git push -q origin main; git -C {workdir} rebase -q main"
    ));
    app.consumer().ok(&ready.campaign.advance("implement"));

    ready.campaign.commit("untested.txt");
    app.git(&["merge", "-q", &branch]);
    app.person().refused(&ready.publish(), &["stale-evidence"]).says("stale-evidence", "untested.txt");
    app.sh(&format!("git reset -q --keep origin/main; git -C {workdir} reset -q --keep HEAD~"));
    app.person().ok(&format!("{} --dry-run", ready.publish()));

    // No rebase is offered that would drop the campaign's commits along with the user's.
    app.sh(&format!("git merge -q {branch}; {PRIVATE}; git -C {workdir} merge -q main"));
    let refusal = app.person().refused(&ready.publish(), &["foreign-commits"]);
    assert!(
        refusal.says("foreign-commits", "\"Private\"").fix("foreign-commits").contains("interactive rebase")
    );
    assert!(!refusal.to_string().contains("\\\"Work"), "{refusal}");
}

#[test]
fn a_base_that_only_another_remote_has_stays_private() {
    let app = App::new();
    let private = format!(
        "git switch -qc internal; {PRIVATE}; git init -q --bare ../inside.git; git remote add inside ../inside.git; \
         git push -qu inside internal"
    );
    let ready = ready_after(&app, "branch", &private);
    assert_the_fix_publishes_only_the_work(&app, &ready);
}

#[test]
fn a_merge_does_not_bring_back_what_was_taken_out_of_the_base() {
    let app = App::new();
    let ready = ready_after(&app, "local", PRIVATE);
    let (agent, try_it) = (app.consumer(), format!("{} --dry-run", ready.deliver()));
    app.sh("git commit -q --amend -m Reworded");
    agent.ok(&try_it);

    for rewrite in ["git reset -q --keep HEAD~", "git commit -q --allow-empty -m Other"] {
        app.sh(rewrite);
        for mode in ["none", "local"] {
            app.policy("delivery", mode);
            agent.refused(&try_it, &["foreign-commits"]).says("foreign-commits", "\"Private\"");
        }
    }
    app.person().follow(&commands_in(agent.run(&try_it).fix("foreign-commits")));
    agent.ok(&ready.campaign.advance("implement"));
    agent.ok(&ready.deliver());
    assert!(app.exists("search.txt") && !app.exists("private.txt"));
}

#[test]
fn a_merge_does_not_undo_a_squash_that_hid_a_secret() {
    let app = App::new();
    let ready =
        ready_after(&app, "local", &format!("{PRIVATE}; echo none >private.txt; git commit -qam Hide"));
    app.sh("git reset -q --soft HEAD~2; git commit -qm Both");
    app.consumer().refused(&ready.deliver(), &["foreign-commits"]).says("foreign-commits", "\"Private\"");
}

#[test]
fn a_plain_rebase_does_not_make_a_dropped_commit_the_campaigns() {
    let app = App::with_git_hooks();
    let ready = ready_after(&app, "none", &format!("touch kept; git add kept; {PRIVATE}"));
    let (campaign, agent, merge) = (&ready.campaign, app.consumer(), ready.campaign.line("merge"));
    agent.ok(&format!("{} --finish", ready.deliver()));
    app.sh("git rm -q private.txt; git commit -q --amend --no-edit");

    let refusal = app.person().refused(&merge, &["foreign-commits"]);
    app.person().follow(refusal.fix("foreign-commits").rsplit("then run: ").next().unwrap());
    let told = agent.ok(&campaign.line("context"))["feedback"][0]["text"].to_string();
    assert!(told.contains("Private") && told.contains("rebase --onto"), "{told}");

    campaign.in_worktree("git rebase -q main; touch more; git add more; git commit -qm More");
    agent.ok(&campaign.advance("implement"));
    let refusal = agent.refused(&ready.deliver(), &["foreign-commits"]);
    app.person().follow(&commands_in(refusal.fix("foreign-commits")));
    agent.ok(&campaign.advance("implement"));
    agent.ok(&ready.deliver());
    app.person().ok(&merge);
    assert!(app.exists("search.txt") && app.exists("kept") && !app.exists("private.txt"));
}

#[test]
fn commits_that_were_merged_from_another_branch_are_not_the_campaigns() {
    for (mode, branch, is_foreign) in
        [("branch", "mine", true), ("local", "campaign/app-other", true), ("local", "mine", false)]
    {
        let app = App::with_git_hooks();
        let ready =
            ready_after(&app, mode, &format!("git switch -qc {branch}; {PRIVATE}; git switch -q main"));
        let campaign = &ready.campaign;
        campaign.in_worktree(&format!(
            "git switch -qc aside; git commit -q --allow-empty -m Aside; git switch -q -; git merge -q aside
             git merge -q --no-edit {branch}"
        ));
        app.consumer().ok(&format!("{} --rework", campaign.advance("deliver")));
        app.consumer().ok(&campaign.advance("implement"));
        let reply = app.person().run(&ready.publish());
        assert_eq!(reply.codes(), Vec::from_iter(is_foreign.then_some("foreign-commits")), "{reply}");
        assert!(!reply.to_string().contains("Aside"), "{reply}");
    }
}
