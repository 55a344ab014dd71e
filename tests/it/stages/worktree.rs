//! A campaign's branch and worktree.

use crate::scenario::{App, BRIEF, Campaign, draft};

fn before_the_worktree(app: &App) -> Campaign<'_> {
    app.walking("{name: create-prp}, {name: implement, worktree: true, gates: [evidence: test]}")
}

#[test]
fn it_starts_at_the_base_and_is_hidden_from_git_status() {
    let app = App::with_git_hooks();
    let campaign = before_the_worktree(&app);
    let status = app.git(&["status", "--short"]);
    let leave = campaign.advance("create-prp");
    app.git(&["switch", "-q", "--detach"]);
    app.consumer().refused(&leave, &["base-unknown"]);
    app.policy("base", "$(id);trunk");
    app.consumer().refused(&leave, &["base-unknown"]);

    app.git(&["branch", "$(id);trunk", "HEAD~"]);
    app.consumer().ok(&leave);
    let base = &app.record(&campaign.id, 2)["base"];
    assert_eq!(
        [&base["branch"], &base["commit"]],
        ["$(id);trunk", &app.git(&["rev-parse", &format!("campaign/{}", campaign.id)])]
    );
    assert_eq!(app.git(&["status", "--short"]), status);
    assert!(!campaign.workdir().join(BRIEF).exists());
}

#[test]
fn what_is_in_its_place_is_never_overwritten() {
    let app = App::with_git_hooks();
    let campaign = before_the_worktree(&app);
    app.write(campaign.workdir().join("mine.txt"), "mine");
    app.consumer().refused(&campaign.advance("create-prp"), &["worktree-blocked"]);
}

#[test]
fn a_missing_worktree_is_rebuilt_from_its_branch() {
    let app = App::with_git_hooks();
    app.policy("verifier.test", "test -f search.txt");
    let campaign = before_the_worktree(&app);
    app.consumer().ok(&campaign.advance("create-prp"));
    let commit = campaign.commit("search.txt");

    app.sh("rm -rf .worktrees");
    app.consumer().follow(app.consumer().inert(&campaign.line("context"), 0, &[]).fix("worktree-missing"));
    assert!(campaign.workdir().join("search.txt").exists());

    app.sh("rm -rf .worktrees");
    assert_eq!(app.consumer().ok(&campaign.advance("implement"))["stage"], "done");
    assert_eq!(
        app.git(&["rev-parse", &format!("campaign/{}", campaign.id)]),
        commit,
        "an unmerged branch stays"
    );
    assert!(!app.exists(".worktrees"));
    assert_eq!(app.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn a_worktree_that_strayed_names_the_way_back() {
    let app = App::with_git_hooks();
    let campaign = before_the_worktree(&app);
    app.consumer().ok(&campaign.advance("create-prp"));
    let (leave, branch) = (campaign.advance("implement"), format!("campaign/{}", campaign.id));
    for (mishap, code) in [
        (format!("git -C {} switch -qc other", campaign.workdir()), "worktree-blocked"),
        (format!("git worktree remove {}; git switch -q {branch}", campaign.workdir()), "worktree-blocked"),
        (format!("git branch -qD {branch}"), "branch-missing"),
    ] {
        app.sh(&mishap);
        app.person().follow(app.consumer().refused(&leave, &[code]).fix(code));
        app.consumer().refused(&leave, &["code-unchanged"]);
    }
}

#[test]
fn a_worktree_with_anything_unsaved_outlives_the_campaign() {
    let app = App::with_git_hooks();
    let campaign = before_the_worktree(&app);
    app.consumer().ok(&campaign.advance("create-prp"));
    campaign.commit("search.txt");
    app.git(&["merge", "-q", &format!("campaign/{}", campaign.id)]);
    app.write(campaign.workdir().join("working/notes.md"), "mine");
    app.consumer().ok(&campaign.advance("implement"));
    assert_eq!(
        app.sh(&format!("cd {}; git branch --show-current; cat working/notes.md", campaign.workdir())),
        format!("campaign/{}\nmine", campaign.id)
    );

    app.sh(&format!(
        "git worktree remove --force {}; git switch -q campaign/{}",
        campaign.workdir(),
        campaign.id
    ));
    app.consumer().ok(&campaign.advance("implement"));
    app.git(&["rev-parse", "--verify", "HEAD"]);
}

#[test]
fn a_users_own_worktree_in_that_folder_is_a_checkout_like_any_other() {
    let app = App::with_git_hooks();
    app.git(&["worktree", "add", "-q", ".worktrees/feature"]);
    app.write(".worktrees/feature/working/grills/own.md", draft("Own"));
    let line =
        format!("handoff --decision park --brief working/grills/own.md --parent {} --create", app.epic);
    assert_eq!(app.producer().within(".worktrees/feature").ok(&line)["brief"], "working/grills/own.md");
}

#[test]
fn git_forgets_it_although_another_worktree_has_its_name() {
    let app = App::new();
    let campaign = before_the_worktree(&app);
    let namesake = app.scratch.outside().join(&campaign.id);
    app.git(&["worktree", "add", "-q", "--detach", namesake.as_str()]);
    app.consumer().ok(&campaign.advance("create-prp"));
    campaign.commit("search.txt");
    app.consumer().ok(&campaign.advance("implement"));

    let listed = app.git(&["worktree", "list"]);
    assert!(listed.contains(namesake.as_str()) && !listed.contains(".worktrees"), "{listed}");
}
