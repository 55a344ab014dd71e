//! Every commit is published, and not only their sum.

use super::foreign::remote_log;
use crate::scenario::{App, Campaign};
use crate::stages::delivery::Ready;

fn with_an_included_secret(app: &App) -> Campaign<'_> {
    app.sh("echo .token | tee .gitignore >.worktreeinclude; git add .gitignore; git commit -qm Ignore; echo key >.token");
    app.at("implement")
}

fn history(campaign: &Campaign<'_>) -> String {
    campaign.in_worktree("git log --format= --name-only -c main..")
}

#[test]
fn an_included_file_is_neither_in_the_last_commit_nor_in_an_earlier_one() {
    let app = App::with_git_hooks();
    let (campaign, builder) = (with_an_included_secret(&app), app.session("builder"));
    let leave = campaign.advance("implement");
    campaign.in_worktree("echo dist >.gitignore; touch work; git add -A; git commit -qm Work");
    builder.refused(&leave, &["private-file"]).says("private-file", "are committed: .token");

    campaign.in_worktree("echo .token >>.gitignore; git rm -q --cached .token; git commit -qam Ignore");
    builder.follow(builder.refused(&leave, &["private-file"]).fix("private-file"));
    builder.ok(&leave);
    assert_eq!(history(&campaign), ".gitignore\nwork");
}

#[test]
fn a_removed_file_counts_if_it_is_a_secret_or_is_now_ignored() {
    let app = App::with_git_hooks();
    let (campaign, builder) = (app.at("implement"), app.session("builder"));
    let try_it = format!("{} --dry-run", campaign.advance("implement"));
    campaign.in_worktree(
        "echo a >draft; echo b >test.key; echo c >.env.example; git add -A; git commit -qm Work
         git rm -q draft; git mv test.key moved.key; git commit -qm Tidy",
    );
    builder.ok(&try_it);

    for (file, also) in
        [("api/.env.local", "true"), ("dump.sql", "echo '*.sql' >.gitignore; git add .gitignore")]
    {
        campaign.commit(file);
        campaign.in_worktree(&format!("git rm -q {file}; {also}; git commit -qm Remove"));
        let refusal = builder.refused(&try_it, &["private-file"]);
        builder.follow(refusal.says("private-file", file).fix("private-file"));
        builder.ok(&try_it);
        assert!(!history(&campaign).contains(file));
    }
}

#[test]
fn a_squash_keeps_what_is_published_and_what_was_merged() {
    let app = App::with_git_hooks();
    let (ready, agent) = (Ready::new(&app, "branch"), app.consumer());
    let campaign = &ready.campaign;
    app.person().ok(&ready.publish());
    app.person().ok(&campaign.line("reject -m More"));
    let base = app
        .sh("touch other; git add other; git commit -qm Other; git push -q origin main; git rev-parse main");
    campaign.in_worktree(
        "git merge -q --no-commit main; echo key >id_rsa; touch more; git add -A; git commit -qm Secret",
    );
    campaign.in_worktree("git rm -q id_rsa; git commit -qm Remove");

    let leave = campaign.advance("implement");
    agent.follow(agent.refused(&leave, &["private-file"]).fix("private-file"));
    let parents = campaign.in_worktree("git rev-parse HEAD^@");
    assert!(parents.contains(&base) && parents.contains(&ready.commit), "{parents}");
    agent.ok(&leave);
    app.person().ok(&ready.publish());
    assert!(!remote_log(&ready).contains("Secret"));
}

#[test]
fn a_secret_is_found_if_a_merge_removed_it() {
    let app = App::with_git_hooks();
    let (campaign, builder) = (app.at("implement"), app.session("builder"));
    campaign.commit(".env.local");
    app.sh("touch other; git add other; git commit -qm Other");
    campaign.in_worktree("git merge -q --no-commit main; git rm -qf .env.local; touch work; git add work; git commit -qm Merge");
    builder.refused(&campaign.advance("implement"), &["private-file"]).says("private-file", "were removed");
}

#[test]
fn a_squash_leaves_foreign_commits_foreign() {
    let app = App::with_git_hooks();
    let (ready, agent) = (Ready::new(&app, "branch"), app.consumer());
    let (campaign, leave) = (&ready.campaign, ready.campaign.advance("implement"));
    app.person().ok(&campaign.line("reject -m More"));
    app.sh("git switch -qc mine; touch mine; git add mine; git commit -qm Private; git switch -q main");
    campaign.in_worktree("git merge -q --no-edit mine; echo key >.env; git add .env; git commit -qm Secret");
    campaign.in_worktree("git rm -q .env; git commit -qm Remove");
    agent.follow(agent.refused(&leave, &["private-file"]).fix("private-file"));
    agent.ok(&leave);
    app.person().refused(&ready.publish(), &["foreign-commits"]).says("foreign-commits", "Private");
}

#[test]
fn a_repository_in_the_worktree_ships_only_as_files() {
    let app = App::with_git_hooks();
    let (campaign, builder) = (app.at("implement"), app.session("builder"));
    let leave = campaign.advance("implement");
    campaign.in_worktree(
        "git init -q web; touch web/app.js; git -C web add .; git -C web -c user.name=A -c user.email=a@example.com commit -qm A
         git add web 2>/dev/null; git commit -qm Web",
    );
    builder.refused(&leave, &["nested-repository"]).says("nested-repository", "web");
    campaign.in_worktree("git rm -q --cached web; rm -rf web/.git; git add web; git commit -qm Files");
    builder.ok(&leave);
}
