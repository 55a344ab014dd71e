//! A worktree that has left its branch, or is gone, comes back whole.

use crate::scenario::App;
use crate::stages::delivery::Ready;

#[test]
fn commits_that_were_made_off_the_branch_come_along() {
    let app = App::new();
    let campaign = app.walking("{name: create-prp}, {name: build, worktree: true}");
    let (agent, leave) = (app.consumer(), format!("{} --dry-run", campaign.advance("build")));
    agent.ok(&campaign.advance("create-prp"));
    let in_worktree = |script: &str| app.sh(&format!("cd {}; {script}", campaign.workdir()));
    let way_back = || agent.refused(&leave, &["worktree-blocked"]).fix("worktree-blocked").to_owned();

    for (switch, file) in [("-c feature", "one.txt"), ("--detach main", "two.txt")] {
        in_worktree(&format!("git switch -q {switch}"));
        campaign.commit(file);
        agent.follow(&way_back());
        agent.ok(&leave);
        assert!(campaign.workdir().join(file).exists());
    }

    app.sh("echo theirs >one.txt; git add one.txt; git commit -qm Other");
    in_worktree("git switch -q --detach main");
    agent.follow(&way_back());
    assert_eq!(in_worktree("cat one.txt"), "more");
    in_worktree("! git rebase -q main");
    assert!(way_back().contains("rebase --continue"));
}

#[test]
fn a_deleted_branch_comes_back_with_the_round_that_was_never_pushed() {
    let app = App::new();
    let ready = Ready::new(&app, "branch");
    let (agent, campaign) = (app.consumer(), &ready.campaign);
    app.person().ok(&ready.publish());
    agent.ok(&format!("{} --rework", campaign.advance("deliver")));
    let second = campaign.commit("more.txt");
    agent.ok(&campaign.advance("implement"));
    app.sh(&format!("git worktree remove {}; git branch -qD {}", campaign.workdir(), ready.branch()));
    agent.follow(agent.refused(&ready.deliver(), &["branch-missing"]).fix("branch-missing"));
    assert_eq!(app.git(&["rev-parse", &ready.branch()]), second);
}

#[test]
fn a_worktree_that_is_made_again_is_prepared() {
    let app = App::new();
    app.policy("prepare", "mkdir -p node_modules; touch node_modules/tool");
    app.policy("hook.needs-tool", r#"test -e node_modules/tool && echo '{"verdict":"pass"}'"#);
    app.write(".git/info/exclude", "node_modules\n");
    let campaign = app.walking(
        "{name: create-prp}, {name: build, worktree: true}, {name: check, gates: [hook: needs-tool]}, \
         {name: deliver, gates: [delivered]}",
    );
    app.sh("git init -q --bare ../remote.git; git remote add origin ../remote.git; git push -q origin main");
    app.policy("delivery", "branch");
    let (agent, tool) = (app.consumer(), campaign.workdir().join("node_modules/tool"));
    let remove = || app.git(&["worktree", "remove", campaign.workdir().as_str()]);
    agent.ok(&campaign.advance("create-prp"));
    campaign.commit("search.txt");

    remove();
    agent.follow(agent.ok(&campaign.line("context")).fix("worktree-missing"));
    assert!(tool.exists());
    remove();
    agent.ok(&campaign.advance("build"));
    assert!(tool.exists());
    remove();
    agent.ok(&campaign.advance("check"));
    remove();
    app.write(".git/hooks/pre-push", "#!/bin/sh\ntest -e node_modules/tool\n");
    app.sh("chmod +x .git/hooks/pre-push");
    app.person().ok(&campaign.line("deliver --allow-publish"));

    app.git(&["worktree", "lock", campaign.workdir().as_str()]);
    let done = agent.ok(&campaign.advance("deliver"));
    app.person()
        .follow(done.says("worktree-kept", "locked").fix("worktree-kept").rsplit("run: ").next().unwrap());
}
