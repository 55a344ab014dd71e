//! A delivery is one commit of the tested tree, and no attempt's commit is published.

use super::foreign::remote_log;
use crate::scenario::{App, PRP};
use crate::stages::delivery::Ready;

fn on_the_remote(ready: &Ready<'_>, script: &str) -> String {
    ready.campaign.app.sh(&format!("cd {}; B={}; {script}", ready.remote, ready.branch()))
}

/// Someone else's commit on the pushed branch.
fn push_as_another(ready: &Ready<'_>, script: &str) {
    let (remote, branch) = (&ready.remote, ready.branch());
    ready.campaign.app.sh(&format!(
        "cd ..; rm -rf other; git clone -qb {branch} {remote} other; cd other; {script}; git add -A
         git -c user.name=Other -c user.email=other@example.com commit -qm Theirs; git push -q"
    ));
}

/// Sends the work back, and has `script` change it.
fn rework(ready: &Ready<'_>, script: &str) {
    let (campaign, app) = (&ready.campaign, ready.campaign.app);
    app.person().ok(&campaign.line("reject -m More"));
    campaign.in_worktree(&format!("{script}; git add -A; git commit -q --allow-empty -m Work"));
    app.consumer().ok(&campaign.advance("implement"));
}

#[test]
fn what_was_removed_on_the_way_is_in_no_published_history() {
    for mode in ["push", "branch"] {
        let app = App::with_git_hooks();
        let ready = Ready::new(&app, mode);
        rework(&ready, "echo key >deploy.txt");
        rework(&ready, "rm deploy.txt; touch more.txt");
        app.person().ok(&ready.publish());
        let log = remote_log(&ready);
        assert!(log.starts_with("Saved searches\n\nmore.txt\nsearch.txt\nSet the stages"), "{log}");
        assert!(!log.contains("deploy.txt") && !log.contains("Work"), "{log}");
    }
}

#[test]
fn the_message_is_the_implementers_or_else_the_plans() {
    for (request, message) in [
        (None, "Saved searches\n\nS."),
        (Some("Keep searches\r\n\r\n# They were lost.\r\n"), "Keep searches\n\n# They were lost."),
        (Some("## Summary\n\nThey are kept."), "Saved searches\n\nThey are kept."),
    ] {
        let app = App::new();
        let campaign = app.at("review");
        request.into_iter().for_each(|text| app.write(campaign.artifact("request.md"), text));
        campaign.finish("review");
        campaign.finish("deliver");
        app.policy("signoff", "true");
        app.person().ok(&campaign.line("merge"));
        let identity = app.git(&["log", "-1", "--format=%cn <%ce>"]);
        assert_eq!(
            app.git(&["log", "-1", "--format=%B"]),
            format!("{message}\n\nCampaign: {}\nSigned-off-by: {identity}", campaign.id)
        );
        assert_eq!(app.git(&["branch", "--format=%(refname:short)"]), "main");
    }
}

#[test]
fn a_later_delivery_adds_one_commit_and_keeps_what_others_pushed() {
    let app = App::with_git_hooks();
    let ready = Ready::new(&app, "branch");
    app.person().ok(&ready.publish());
    push_as_another(&ready, "touch theirs.txt");
    let theirs = on_the_remote(&ready, "git rev-parse $B");
    let base = app.sh(
        "touch base.txt; git add base.txt; git commit -qm Base; git push -q origin main; git rev-parse main",
    );
    rework(
        &ready,
        "git reset -q --hard HEAD~; echo other >find.txt; git add -A; git commit -qm Work; git merge -q --no-edit main",
    );

    app.policy("verifier.test", "test ! -e theirs.txt");
    app.person().refused(&ready.publish(), &["branch-diverged"]).says("branch-diverged", "failed");
    app.policy("verifier.test", "true");
    app.person().ok(&ready.publish());
    assert_eq!(on_the_remote(&ready, "git log -1 --format=%P $B"), format!("{theirs} {base}"));
    assert_eq!(on_the_remote(&ready, "git diff --name-only main $B"), "find.txt\ntheirs.txt");

    rework(&ready, "echo again >find.txt");
    app.person().ok(&ready.publish());
    assert_eq!(on_the_remote(&ready, "git diff --name-only $B~ $B; git show $B:find.txt"), "find.txt\nagain");
    assert!(!remote_log(&ready).contains("Work"));
}

#[test]
fn a_conflict_with_what_others_pushed_goes_back_to_be_merged() {
    let app = App::new();
    let (ready, agent) = (Ready::new(&app, "branch"), app.consumer());
    app.person().ok(&ready.publish());
    push_as_another(&ready, "echo theirs >search.txt");
    rework(&ready, "echo ours >search.txt");

    agent.follow(app.person().refused(&ready.publish(), &["branch-diverged"]).fix("branch-diverged"));
    let theirs = on_the_remote(&ready, "git rev-parse $B");
    ready
        .campaign
        .in_worktree(&format!("git merge -q {theirs} || echo both >search.txt; git commit -qam Merge"));
    agent.ok(&ready.campaign.advance("implement"));
    app.person().ok(&ready.campaign.line("approve"));
    app.person().ok(&ready.publish());
    assert_eq!(
        on_the_remote(&ready, "git show $B:search.txt; git log -1 --format=%P $B"),
        format!("both\n{theirs}")
    );
}

#[test]
fn a_second_round_lands_on_the_base_that_has_the_first() {
    let app = App::new();
    let ready = Ready::new(&app, "local");
    app.consumer().ok(&ready.deliver());
    rework(&ready, "echo other >search.txt");
    app.consumer().ok(&ready.deliver());
    assert_eq!(app.sh("git show main:search.txt main~:search.txt"), "other\nmore");
}

#[test]
fn a_retry_lands_the_commit_that_was_signed() {
    let app = App::new();
    let ready = Ready::new(&app, "local");
    let sign = r#"cat >/dev/null; echo >>"$0.calls"; printf '\n[GNUPG:] SIG_CREATED \n' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\n%s\n' $$"#;
    app.scratch.shim("gpg", sign).unwrap();
    app.sh("git config commit.gpgSign true; touch .git/index.lock");
    app.consumer().inert(&ready.deliver(), 3, &["git-failed"]);
    app.sh("rm .git/index.lock");
    app.consumer().ok(&ready.deliver());
    assert!(app.git(&["cat-file", "commit", "main"]).contains("gpgsig"));
    assert_eq!(app.read(app.scratch.bin().join("gpg.calls")), "\n");
}

#[test]
fn a_verifier_that_was_corrected_since_tests_the_work_again() {
    let app = App::new();
    let ready = Ready::new(&app, "none");
    app.consumer().ok(&format!("{} --finish", ready.deliver()));
    app.policy("verifier.test", "test ! -e search.txt");
    app.person().refused(&ready.campaign.line("merge"), &["evidence-failed"]);
}

#[test]
fn a_plan_that_the_branch_has_committed_with_other_ticks_lands() {
    let app = App::new();
    let campaign = app.at("implement");
    let (plan, ticked) = (campaign.artifact("prp.md"), PRP.replace("[ ]", "[x]"));
    app.write(campaign.workdir().join(&plan), PRP);
    app.write(&plan, &ticked);
    campaign.in_worktree("git add working");
    ["implement", "review", "deliver"].into_iter().for_each(|stage| campaign.finish(stage));
    let secret = "s3cr3t-0123456789abcdef";
    app.write(&plan, ticked.replace("Do it", &format!("Do it, with {secret}")));
    app.person().env("API_TOKEN", secret).refused(&campaign.line("merge"), &["private-file"]);
    app.write(&plan, &ticked);
    app.person().ok(&campaign.line("merge"));
    assert_eq!([app.read(&plan), app.git(&["show", &format!("main:{plan}")]) + "\n"], [&*ticked; 2]);
}

#[test]
fn nothing_lands_during_a_rebase_or_a_bisect() {
    let app = App::new();
    let ready = Ready::new(&app, "local");
    for (operation, start, end) in [
        ("rebase", "! git rebase -q --exec false HEAD~", "git rebase --abort"),
        ("bisect", "git bisect start", "git bisect reset"),
        (
            "git am",
            "! git format-patch -1 --stdout --root $(git rev-list --max-parents=0 HEAD) | git am",
            "git am --abort",
        ),
        (
            "README.md",
            "echo a >README.md; git stash -q; echo b >README.md; git add README.md; ! git stash pop",
            "git checkout HEAD README.md",
        ),
    ] {
        app.sh(start);
        app.consumer().refused(&ready.deliver(), &["local-changes"]).says("local-changes", operation);
        app.sh(end);
    }
    app.consumer().ok(&ready.deliver());
}

#[test]
fn a_branch_that_is_reset_to_behind_the_base_has_no_work() {
    let app = App::new();
    app.sh("touch one; git add one; git commit -qm One");
    let campaign = app.at("implement");
    campaign.commit("search.txt");
    campaign.in_worktree("git reset -q --hard main~");
    app.session("builder").refused(&campaign.advance("implement"), &["code-unchanged"]);
}

#[test]
fn a_submodule_commit_that_only_the_worktree_has_does_not_land() {
    let app = App::new();
    let library = app.scratch.outside().join("library");
    let identity = "-c user.name=Test -c user.email=test@example.com";
    app.sh(&format!(
        "git config --global protocol.file.allow always; git init -q -b main {library}; \
         git -C {library} {identity} commit -q --allow-empty -m One; git submodule -q add {library} lib; git commit -qm Lib"
    ));
    let ready = Ready::new(&app, "local");
    rework(&ready, &format!("git -C lib {identity} commit -q --allow-empty -m Two"));
    let refusal = app.consumer().refused(&ready.deliver(), &["submodule-unpushed"]);
    app.person().follow(refusal.fix("submodule-unpushed").split('`').nth(1).unwrap());
    app.consumer().ok(&ready.deliver());
}

#[test]
fn an_included_file_does_not_ship() {
    let app = App::with_git_hooks();
    app.sh("echo .token | tee .gitignore >.worktreeinclude; git add .gitignore; git commit -qm Ignore; echo key >.token");
    let (campaign, builder) = (app.at("implement"), app.session("builder"));
    let leave = campaign.advance("implement");
    campaign.in_worktree("echo dist >.gitignore; touch work; git add -A; git commit -qm Work");
    builder.refused(&leave, &["private-file"]).says("private-file", "are committed: .token");
    campaign.in_worktree("echo .token >>.gitignore; git rm -q --cached .token; git commit -qam Ignore");
    builder.ok(&leave);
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

#[test]
fn a_dry_run_that_would_finish_says_so() {
    let app = App::new();
    let reply = app.person().already_done(&app.at("deliver").line("deliver --finish --dry-run"));
    assert_eq!(reply.list("steps").last().unwrap(), "leave deliver", "{reply}");
}
