//! Only what was tested and reviewed goes on.

use crate::scenario::{App, BRIEF, MANIFEST, REVIEW};
use crate::stages::delivery::Ready;

#[test]
fn after_the_review_the_branch_gains_nothing_but_its_own_accepted_files() {
    let app = App::with_git_hooks();
    app.policy("delivery", "local");
    let campaign = app.at("deliver");
    let (agent, deliver, workdir) = (app.session("reviewer"), campaign.line("deliver"), campaign.workdir());
    let reviewed = app.git(&["-C", workdir.as_str(), "rev-parse", "HEAD"]);
    let in_worktree =
        |script: &str| app.sh(&format!("cd {workdir}; git reset -q --hard {reviewed}; {script}"));
    let commit = "git add -f working .beads; git commit -q --no-verify -m More";
    let (folder, plan) = (campaign.artifact(""), campaign.artifact("prp.md"));

    for (script, named) in [
        (format!("mkdir working; echo x >working/debug.log; {commit}"), "working/debug.log"),
        (format!("mkdir working; echo 'exit 0' >.beads/hooks/pre-push; {commit}"), ".beads/hooks/pre-push"),
        (format!("mkdir -p {folder}; echo x >{folder}notes.md; {commit}"), "notes.md"),
        (format!("mkdir -p {folder}; echo secret >{plan}; {commit}"), "prp.md"),
    ] {
        in_worktree(&script);
        agent.refused(&deliver, &["stale-evidence"]).says("stale-evidence", named);
    }

    // Only the tree lands, so the history may be anything.
    in_worktree(
        "git commit -q --amend -m Reworded; echo x >key; git add key; git commit -qm Key; git revert --no-edit HEAD",
    );
    agent.ok(&format!("{deliver} --dry-run"));

    app.sh("echo other >other.txt; git add other.txt; git commit -qm Other");
    in_worktree("git merge -q --no-commit main; echo evil >search.txt; git commit -qam Merge");
    agent.refused(&deliver, &["stale-evidence"]).says("stale-evidence", "search.txt");

    in_worktree(&format!("git merge -q --no-edit main; cp -R {}/working .; {commit}", app.root()));
    app.sh("git config pipeline-transition.delivery branch; git init -q --bare ../remote.git");
    app.sh("git remote add origin ../remote.git; git push -q origin main");
    let shipped = app.person().ok(&format!("{deliver} --allow-publish")).text("commit");
    let record = app.record(&campaign.id, 6);
    assert_eq!([&record["commit"], &record["evidence"][0]["verifier"]], [shipped.as_str(), "test"]);
    assert_eq!(app.git(&["show", &format!("{shipped}:{BRIEF}")]), app.read(BRIEF).trim_end());
}

#[test]
fn an_agent_cannot_choose_its_own_gates() {
    let app = App::new();
    let init = format!("init --campaign {}", app.continued());
    app.write(MANIFEST, "entry_stage: create-prp\nstages: [{name: create-prp}]\n");
    app.consumer().refused(&init, &["manifest-uncommitted"]);
    app.git(&["add", MANIFEST]);
    let refusal = app.consumer().refused(&init, &["manifest-uncommitted"]);
    assert_eq!(refusal.problem("manifest-uncommitted")["who"], "person");
    app.person().follow(refusal.fix("manifest-uncommitted"));

    app.edit(MANIFEST, "}]", "}, {name: other}]");
    app.consumer().refused(&init, &["manifest-uncommitted"]);
    app.git(&["checkout", MANIFEST]);
    app.consumer().ok(&init);
}

#[test]
fn a_retry_is_the_same_request() {
    let app = App::with_git_hooks();
    let campaign = app.at("review");
    let reviewer = app.session("reviewer");
    app.write(campaign.artifact("review.md"), REVIEW);
    let approve = campaign.verdict("review", "approved");
    reviewer.ok(&approve);
    reviewer.already_done(&approve);

    let file = app.scratch.outside().join("second.json");
    let finding =
        r#"{"severity":"critical","claim":"It loses data","evidence":"I saw it","reproduced":true}"#;
    app.write(&file, format!(r#"{{"visit":4,"verdict":"changes_requested","findings":[{finding}]}}"#));
    for flags in [
        format!("--verdict {file}"),
        "--verdict /no/such/file".to_owned(),
        "--rework".to_owned(),
        String::new(),
    ] {
        reviewer.refused(&format!("{} {flags}", campaign.advance("review")), &["stage-mismatch"]);
    }

    let child = app.bead("Forgotten", &[&format!("--parent={}", campaign.id)]);
    let delivered = reviewer.ok(&campaign.line("deliver --finish"));
    assert_eq!(
        (delivered.text("stage"), delivered.codes_in("warnings")),
        ("deliver".to_owned(), vec!["children-open"])
    );
    reviewer.refused(&campaign.advance("deliver"), &["children-open"]).says("children-open", &child);
}

#[test]
fn the_printed_merge_takes_the_tested_commit_and_no_other() {
    let app = App::with_git_hooks();
    let ready = Ready::new(&app, "none");
    app.sh(&format!(
        "git tag {}; echo other >other.txt; git add other.txt; git commit -qm Other",
        ready.branch()
    ));
    let delivered = app.consumer().ok(&ready.deliver());
    assert_eq!(delivered.codes_in("warnings"), ["base-moved"]);
    delivered.says("base-moved", "will test it again");
    app.sh("echo theirs >search.txt; git add search.txt; git commit -qm Theirs");
    app.consumer().ok(&ready.deliver()).says("base-moved", "will conflict in search.txt");
    app.sh("git reset -q --hard HEAD^");
    let merge = app.consumer().ok(&ready.campaign.advance("deliver")).text("merge");

    app.sh(&format!(
        "git switch -q {}; echo x >late.txt; git add late.txt; git commit -qm Late",
        ready.branch()
    ));
    assert!(app.person().follow(&merge).contains("that change is left out"));
    assert_eq!(app.git(&["ls-tree", "--name-only", "main", "search.txt", "late.txt"]), "search.txt");
}

#[test]
fn work_on_the_base_is_not_the_campaigns() {
    let app = App::with_git_hooks();
    let campaign = app.at("implement");
    let (builder, leave) = (app.session("builder"), campaign.advance("implement"));
    let commit_on_main =
        |file: &str| app.sh(&format!("echo half >{file}; git add {file}; git commit -qm Half"));

    for how in ["--ff-only", "--no-ff"] {
        commit_on_main(&format!("half{how}.txt"));
        app.git(&["-C", campaign.workdir().as_str(), "merge", "--no-edit", how, "main"]);
        builder.refused(&leave, &["code-unchanged"]);
    }
    commit_on_main("stray.txt");
    campaign.commit("search.txt");
    builder.ok(&leave).says("base-gained-code", "stray.txt");
}

#[test]
fn a_bead_whose_id_git_forbids_in_a_branch_still_gets_one() {
    let app = App::with_git_hooks();
    app.commit_manifest(
        "entry_stage: create-prp\nstages: [{name: create-prp}, {name: build, worktree: true}]\n",
    );
    let id = app.bead("Locks", &["--type=epic", "--id=app-file.lock"]);
    app.producer().ok(&app.handoff("continue", &format!("--campaign {id}")));
    let campaign = app.campaign(&id);
    app.consumer().ok(&campaign.line("init"));
    app.consumer().ok(&campaign.advance("create-prp"));
    campaign.commit("search.txt");
    assert_eq!(app.consumer().ok(&campaign.advance("build"))["stage"], "done");
}

#[test]
fn neither_the_interviewer_nor_a_builder_who_left_the_move_to_a_person_may_review() {
    let app = App::new();
    let campaign = app.at("create-prp");
    app.write(campaign.artifact("prp.md"), crate::scenario::PRP);
    app.person().ok(&campaign.line("approve"));
    app.session("builder").ok(&campaign.advance("create-prp"));
    campaign.commit("search.txt");
    app.producer().refused(&campaign.advance("implement"), &["same-session"]);
    app.person().ok(&campaign.advance("implement"));

    for (session, why) in [("builder", "worked on implement"), ("producer", "the interview")] {
        app.session(session).refused(&campaign.line("context"), &["same-session"]).says("same-session", why);
    }
    app.session("reviewer").ok(&campaign.line("context"));
}
