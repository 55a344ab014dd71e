//! Submodules, wherever their commits are.

use super::building;
use crate::scenario::App;

/// The submodule `vendor/lib`, which has the submodule `inner`.
fn with_submodules() -> App {
    let app = App::new();
    app.sh(&format!(
        "git config --global user.name Test; git config --global user.email test@example.com
         git config --global protocol.file.allow always
         (cd {}
          for name in inner lib; do git init -q $name; echo one >$name/file; git -C $name add .; git -C $name commit -qm One; done
          cd lib; git submodule -q add ../inner; git commit -qm Inner)
         git submodule -q add ../outside/lib vendor/lib; git submodule -q update --init --recursive",
        app.scratch.outside()
    ));
    app
}

#[test]
fn a_commit_that_only_the_worktree_has_is_tested() {
    let app = with_submodules();
    let outside = app.scratch.outside();
    app.sh(&format!("mv {outside}/lib {outside}/offline; git config --global --unset protocol.file.allow"));
    app.sh("mkdir stray; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),stray");
    let campaign = building(&app, &[(".gitignore", "*.log")]);
    assert_eq!(campaign.in_worktree("cat vendor/lib/inner/file; git status --porcelain"), "one");
    assert_eq!(campaign.in_worktree("git -C vendor/lib remote get-url origin"), outside.join("lib"));
    assert_eq!(app.git(&["config", "submodule.vendor/lib.url"]), outside.join("lib"));
    assert_eq!(campaign.only_copies(), [""; 0]);
    campaign.passes("grep one vendor/lib/inner/file && touch vendor/lib/litter");

    campaign.in_worktree(
        "echo two >vendor/lib/inner/file; for folder in vendor/lib/inner vendor/lib .; do git -C $folder commit -qam Two; done",
    );
    campaign.passes("grep two vendor/lib/inner/file && test -d stray -a ! -e vendor/lib/litter");
    assert_eq!(campaign.only_copies(), ["vendor/lib/.git", "vendor/lib/inner/.git"]);

    campaign.in_worktree("git rm -qf vendor/lib; git commit -qm Remove");
    campaign.passes("test ! -e vendor");
}

#[test]
fn one_that_is_not_on_this_machine_is_fetched() {
    let app = with_submodules();
    let campaign = building(&app, &[]);
    campaign.in_worktree("git submodule -q deinit --all -f; rm -rf $(git rev-parse --git-dir)/modules");
    app.sh("git submodule -q deinit --all -f; rm -rf .git/modules; git config --global --unset protocol.file.allow");
    let refusal = campaign.fails("true", "git-failed", "agent");
    refusal.says("git-failed", "submodule vendor/lib").says("git-failed", "not allowed");

    app.git(&["config", "--global", "protocol.file.allow", "always"]);
    campaign.passes("grep one vendor/lib/inner/file");
    app.git(&["config", "submodule.vendor/lib.update", "none"]);
    campaign.passes("test ! -e vendor/lib/file");
}

#[test]
fn at_done_they_keep_the_worktree_only_if_they_hold_work() {
    let app = with_submodules();
    app.git(&["commit", "-qm", "Add the library"]);
    let campaign = app.walking("{name: create-prp}, {name: build, worktree: true}");
    let (agent, leave) = (app.consumer(), campaign.advance("build"));
    let is_kept = |named: &str| _ = agent.ok(&format!("{leave} --dry-run")).says("worktree-kept", named);
    agent.ok(&campaign.advance("create-prp"));
    campaign.commit("work.txt");

    campaign.in_worktree("echo mine >vendor/lib/inner/notes");
    is_kept("vendor/lib");
    campaign.in_worktree("cd vendor/lib/inner; git switch -qc mine; git add notes; git commit -qm Mine; git switch -q --detach HEAD~");
    is_kept("vendor/lib/inner/.git");
    campaign.in_worktree("git -C vendor/lib submodule -q deinit --all");
    is_kept("modules/inner");

    campaign
        .in_worktree("git -C vendor/lib submodule -q update --init; git -C vendor/lib/inner branch -qD mine");
    agent.ok(&leave);
    assert!(!campaign.workdir().exists() && app.exists("vendor/lib/inner/file"));
}

#[test]
fn a_git_folder_that_was_made_in_the_worktree_is_not_obeyed() {
    let app = with_submodules();
    let campaign = building(&app, &[]);
    let ran = app.scratch.outside().join("ran");
    campaign.in_worktree(&format!(
        "cd vendor/lib; own=$(git rev-parse --absolute-git-dir); rm .git; cp -R $own .git
         sed -i.old /worktree/d .git/config; git config core.fsmonitor 'touch {ran}; false'"
    ));
    campaign.passes("true");
    assert!(!ran.exists());
    campaign.in_worktree("git status");
    assert!(ran.exists());
}
