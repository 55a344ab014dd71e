//! Delivered is not merged.

use serde_json::json;

use crate::scenario::App;
use crate::stages::delivery::Ready;
use crate::stages::forge::{Forge, URL};

fn state(ready: &Ready<'_>) -> String {
    ready.campaign.app.person().ok(&ready.campaign.line("status")).text("state")
}

#[test]
fn a_merge_a_squash_and_a_rebase_all_count_here_or_upstream() {
    let app = App::with_git_hooks();
    let ready = Ready::new(&app, "branch");
    app.consumer().ok(&format!("{} --rework", ready.campaign.advance("deliver")));
    ready.campaign.commit("search.txt");
    app.consumer().ok(&ready.campaign.advance("implement"));
    app.person().ok(&format!("{} --finish", ready.publish()));
    let (branch, start) = (ready.branch(), app.git(&["rev-parse", "main"]));
    let (other, edit_again) =
        ("git commit -q --allow-empty -m Other", "echo later >search.txt; git commit -qam Later");

    for (script, expected) in [
        (other.to_owned(), "unmerged"),
        (format!("{other}; git cherry-pick {branch}~"), "unmerged"),
        (format!("git merge -q --no-ff --no-edit {branch}"), "done"),
        // A merge that is undone is forgotten.
        (other.to_owned(), "unmerged"),
        (format!("git merge -q --squash {branch}; git commit -qm Squash"), "done"),
        (format!("{other}; git merge -q --squash {branch}; git commit -qm Squash; {edit_again}"), "done"),
        (format!("{other}; git cherry-pick {start}..{branch}; {edit_again}"), "done"),
        (format!("git update-ref refs/remotes/origin/main {branch}"), "done"),
    ] {
        app.sh(&format!("git reset -q --hard {start}; {script}"));
        assert_eq!(state(&ready), expected, "{script}");
    }
    app.person().refused(&format!("reject {} -m Late", ready.campaign.id), &["campaign-closed"]);
}

#[test]
fn unmerged_work_goes_back_onto_the_same_branch_and_request() {
    let app = App::with_git_hooks();
    let ready = Ready::new(&app, "github-pr");
    let (forge, campaign) = (Forge::new(&ready, "gh"), &ready.campaign);
    let finish = format!("{} --finish --title T --summary S", ready.publish());
    let next = app.person().ok(&finish).text("next");
    assert!(next.contains(URL), "{next}");
    assert_eq!(app.person().ok(&campaign.line("status"))["next"], next);
    assert!(!campaign.workdir().exists());

    assert_eq!(app.person().ok(&format!("reject {} -m 'Add a test.'", campaign.id))["stage"], "implement");
    assert_eq!((state(&ready).as_str(), app.show(&campaign.id)["status"].take()), ("running", "open".into()));
    let second = campaign.commit("test.txt");
    app.consumer().ok(&campaign.advance("implement"));
    forge.list(&[forge.request("OPEN", &ready.commit, "T", "S")]);
    assert_eq!(json!([app.person().ok(&finish)["url"], forge.calls("create").len()]), json!([URL, 1]));
    app.git(&["diff", "--exit-code", &format!("origin/{}", ready.branch()), &second]);

    assert_eq!(state(&ready), "unmerged");
    let cancel = format!("pipeline-transition cancel {} -m 'It will not be merged.'", campaign.id);
    assert!(app.person().follow(&cancel).contains(URL));
    assert_eq!(state(&ready), "withdrawn");
    app.person().ok("check");
}

#[test]
fn research_ends_in_a_document_that_a_person_approves() {
    let app = App::new();
    let id = app.producer().ok(&app.handoff("continue", "--create --walk research")).text("campaign");
    let campaign = app.campaign(&id);
    app.consumer().ok(&campaign.line("init"));
    campaign.finish("create-prp");
    app.write(
        campaign.artifact("research.md"),
        "## Answer\nYes.\n## Evidence\nI looked.\n## Open questions\nNone.\n",
    );
    let leave = campaign.advance("research");
    app.person()
        .follow(app.session("reader").refused(&leave, &["approval-required"]).fix("approval-required"));
    app.person().ok(&leave);
    assert_eq!(app.person().ok(&campaign.line("status"))["state"], "done");
    assert_eq!(app.git(&["branch", "--list", "campaign/*"]), "");
}

#[test]
fn the_grant_that_status_prints_follows_the_mode_and_a_renamed_base() {
    let app = App::new();
    let ready = Ready::new(&app, "branch");
    let status = || app.person().ok(&ready.campaign.line("status"));
    app.consumer().ok(&ready.deliver());
    app.policy("delivery", "push");
    assert_eq!(status()["who"], "agent");

    app.consumer().ok(&ready.deliver());
    app.sh("git branch -m main trunk; git push -q origin trunk");
    app.policy("base", "trunk");
    app.person().follow(&status().text("next"));
    assert_eq!(ready.published(), "trunk");
}
