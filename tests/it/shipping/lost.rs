//! No only copy is lost, and no fix is a destructive guess.

use crate::scenario::{App, BRIEF, Caller, PRP, REVIEW};
use crate::stages::delivery::Ready;

/// Runs the fix of the one problem that `line` is refused for, and then `line` must pass.
#[track_caller]
fn is_fixed(caller: &Caller<'_>, line: &str, code: &str) -> String {
    let fix = caller.refused(line, &[code]).fix(code).to_owned();
    caller.follow(&fix);
    caller.ok(line);
    fix
}

#[test]
fn a_worktree_with_the_only_copy_of_a_file_is_kept_and_named() {
    let app = App::with_git_hooks();
    let ready = Ready::new(&app, "local");
    let (campaign, workdir) = (&ready.campaign, ready.campaign.workdir());
    app.sh(&format!(
        "printf '.env\\n*.sqlite\\n' >>.git/info/exclude; cd {workdir}; echo a >.env; echo b >dev.sqlite"
    ));
    app.consumer().ok(&ready.deliver());

    let leave = campaign.advance("deliver");
    app.consumer().already_done(&format!("{leave} --dry-run")).says("worktree-kept", ".env, dev.sqlite");
    let done = app.consumer().ok(&leave);
    assert!(workdir.join("dev.sqlite").exists());
    app.person().ok(&campaign.line("status")).says("worktree-kept", "dev.sqlite");
    app.person().follow(done.fix("worktree-kept").rsplit("run: ").next().unwrap());
    assert_eq!(app.person().ok(&campaign.line("status")).list("blockers").len(), 0);
}

#[test]
fn a_repository_inside_the_worktree_is_kept() {
    let app = App::with_git_hooks();
    let campaign = app.walking("{name: create-prp}, {name: build, worktree: true}");
    // The base has a gitlink, and no `.gitmodules`.
    let add_inner = "git init -q inner; git -C inner -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m $PWD
                     git add inner 2>/dev/null; git commit -qm Inner";
    app.sh(add_inner);
    app.consumer().ok(&campaign.advance("create-prp"));
    campaign.in_worktree(add_inner);
    app.consumer().ok(&campaign.advance("build")).says("worktree-kept", "inner/");
}

#[test]
fn what_git_clean_deleted_is_restored() {
    let app = App::with_git_hooks();
    let campaign = app.at("deliver");
    let files = [
        BRIEF.to_owned(),
        campaign.artifact("prp.md"),
        campaign.artifact("review.md"),
        campaign.artifact("verdict-0004.json"),
    ];
    let before = files.clone().map(|file| app.read(file));

    app.git(&["clean", "-qfd", "working"]);
    let context = app.consumer().inert(&campaign.line("context"), 0, &[]);
    assert_eq!((context.text("content"), context.list("artifacts").len()), (before[0].clone(), 2));
    app.consumer().follow(context.fix("checkout-lags"));
    assert_eq!(files.clone().map(|file| app.read(file)), before);

    app.write(&files[2], "Edited since.");
    app.sh(&format!("rm {}", files[1]));
    app.person().ok(&campaign.line("pause"));
    assert_eq!([app.read(&files[1]), app.read(&files[2])], [PRP, "Edited since."]);
    app.consumer().already_done(&campaign.line("repair restore"));
}

#[test]
fn a_failed_move_leaves_the_reviewers_own_file() {
    let app = App::with_git_hooks();
    let campaign = app.at("review");
    let kept = campaign.artifact("verdict-0004.json");
    app.write(campaign.artifact("review.md"), REVIEW);
    app.write(&kept, r#"{"visit":4,"verdict":"approved"}"#);
    app.shim_bd(r#"[ "$1" = update ] && exit 1; exec "$BD" "$@""#);
    app.session("reviewer").inert(
        &format!("{} --verdict {kept}", campaign.advance("review")),
        3,
        &["bd-failed"],
    );
}

#[test]
fn an_earlier_version_is_replaced_by_the_next_write() {
    let app = App::new();
    app.sh("git add -A; git commit -qm Draft");
    let campaign = app.at("create-prp");
    let (plan, second) = (campaign.artifact("prp.md"), PRP.replace("S.", "Second."));
    app.write(&plan, PRP);
    app.person().ok(&campaign.line("reject -m Again"));
    app.write(&plan, &second);
    app.person().ok(&campaign.line("reject -m 'The first was better'"));
    app.write(&plan, PRP);
    app.person().ok(&campaign.line("approve"));
    assert_eq!(app.read(&plan), PRP, "going back is an edit while the stage lasts");
    app.consumer().ok(&campaign.advance("create-prp"));

    app.git(&["checkout", "-q", BRIEF]);
    app.write(&plan, second);
    assert!(
        app.session("builder")
            .inert(&campaign.line("context"), 0, &[])
            .text("content")
            .contains("status: approved")
    );
    app.person().ok(&campaign.line("pause"));
    assert!(app.read(BRIEF).contains("status: approved") && app.read(&plan) == PRP);
}

#[test]
fn a_draft_is_taken_from_the_ref_wherever_its_file_went() {
    let app = App::new();
    app.sh("git add manifests; git commit -qm Manifest");
    let (init, draft) = (format!("init --campaign {}", app.continued()), app.read(BRIEF));
    app.sh("git stash -qu; git worktree add -q ../other -b other");

    let clone = app.scratch.second_clone().unwrap();
    let refusal = app.consumer().within(clone).refused(&init, &["brief-missing"]);
    assert!(refusal.fix("brief-missing").starts_with("Copy working/grills/search.md"), "{refusal}");

    app.consumer().ok(&init).says("checkout-lags", "has kept it");
    assert_eq!(app.read(BRIEF), draft.replace("draft", "approved"));
}

#[test]
fn a_branch_or_worktree_that_is_elsewhere_is_found_with_its_work() {
    let app = App::new();
    let campaign = app.walking("{name: create-prp}, {name: build, worktree: true}, {name: last}");
    app.consumer().ok(&campaign.advance("create-prp"));
    let (work, branch) = (campaign.commit("search.txt"), format!("campaign/{}", campaign.id));
    let (agent, leave) = (app.consumer(), format!("{} --dry-run", campaign.advance("build")));

    app.git(&["branch", "-m", &branch, "nicer"]);
    is_fixed(&agent, &leave, "branch-missing");
    app.sh(&format!("git worktree remove {}; git branch -m {branch} nicest", campaign.workdir()));
    is_fixed(&agent, &leave, "branch-missing");

    let clone = app.scratch.second_clone().unwrap();
    app.sh(&format!("cp -R working {clone}"));
    is_fixed(&app.consumer().within(&clone), &leave, "branch-missing");
    assert_eq!(app.git(&["-C", clone.as_str(), "rev-parse", &format!("refs/heads/{branch}")]), work);

    agent.follow(agent.ok(&campaign.line("context")).fix("worktree-missing"));
    app.write(campaign.workdir().join("unsaved.txt"), "mine");
    let renamed = app.root().with_file_name("renamed");
    std::fs::rename(app.root(), &renamed).unwrap();
    let moved = app.consumer().within(&renamed);
    let refusal = moved.run(&leave);
    assert!(refusal.fix("worktree-blocked").contains("worktree repair"), "{refusal}");
    moved.follow(refusal.fix("worktree-blocked"));
    moved.ok(&leave);
    assert!(renamed.join(".worktrees").join(&campaign.id).join("unsaved.txt").exists());
}

#[test]
fn status_and_check_give_the_same_answer() {
    let app = App::new();
    let id = app.initialized();
    let agree = |code: &str| {
        let (checked, status) = (app.person().run("check"), app.person().ok("status"));
        assert_eq!(checked.codes(), [code], "{checked}");
        let [row] = status.list("board") else { panic!("{status}") };
        assert_eq!([&row["state"], &row["campaign"], &row["next"]], ["damaged", &id, checked.fix(code)]);
        app.person().follow(checked.fix(code));
        app.person().ok("check");
    };
    app.update(&id, &["--unset-metadata=grill_brief"]);
    agree("state-forged");
    app.bd(&["close", "--force", &app.epic]);
    agree("parent-closed");

    app.sh("git add -A; git commit -qm Approved; sed -i.old 's/approved/draft/' working/grills/*.md; git commit -qam Revert");
    agree("brief-not-approved");
}

#[test]
fn the_board_offers_no_init_under_a_closed_parent() {
    let app = App::new();
    app.continued();
    app.bd(&["close", "--force", &app.epic]);
    let fix = app.person().refused("check", &["parent-closed"]).fix("parent-closed").to_owned();
    let row = &app.person().ok("status")["board"][0];
    assert_eq!([&row["state"], &row["next"]], ["damaged", &fix]);
}

#[test]
fn an_epic_that_was_closed_along_with_its_campaign_is_offered_back() {
    let app = App::new();
    let id = app.initialized();
    app.bd(&["close", "--force", &id, &app.epic]);
    let reply = app.person().ok(&format!("repair reopen {id}"));
    app.person().follow(reply["warnings"][0]["fix"].as_str().unwrap());
    assert_eq!([&app.show(&id)["status"], &app.show(&app.epic)["status"]], ["open"; 2]);
    app.person().ok("check");
}

#[test]
fn a_stale_export_leads_to_no_repair() {
    let app = App::new();
    let id = app.continued();
    let export = app.scratch.outside().join("export.jsonl");
    app.bd(&["export", "-o", export.as_str()]);
    app.consumer().ok(&format!("init {id}"));
    let refusal = app.person().refused(&format!("check --export {export}"), &["brief-not-draft"]);
    assert!(
        refusal
            .says("brief-not-draft", "may be stale")
            .fix("brief-not-draft")
            .starts_with("Write the export again")
    );
}

#[test]
fn the_brief_of_a_deleted_campaign_is_archived_as_it_was_approved() {
    let app = App::new();
    let campaign = app.walking("{name: create-prp}");
    app.consumer().ok(&campaign.advance("create-prp"));
    app.bd(&["delete", "--force", &campaign.id]);
    is_fixed(&app.consumer(), "check", "brief-not-draft");
    assert!(app.read("working/grills/archive/search.md").contains("status: approved"));
}
