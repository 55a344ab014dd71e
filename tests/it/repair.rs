//! `repair`.

use crate::scenario::{App, BRIEF, MANIFEST, draft};

const MOVED: &str = "working/grills/moved.md";

#[test]
fn an_agent_may_withdraw_a_campaign_before_init() {
    let app = App::new();
    let id = app.parked();
    let line = format!("repair withdraw --campaign {id} --reason 123");
    assert_eq!(app.producer().ok(&line)["brief"], BRIEF);

    let bead = app.show(&id);
    assert_eq!([&bead["status"], &bead["metadata"]["grill.withdrawn_brief"]], ["closed", BRIEF]);
    assert!(
        bead["metadata"].get("grill_brief").is_none() && !bead["metadata"].to_string().contains("pipeline.")
    );
    app.producer().already_done(&line);
    app.producer().refused(&format!("repair reopen --campaign {id}"), &["pointer-missing"]);
    app.producer()
        .refused(&format!("repair withdraw --campaign {} --reason x", app.epic), &["pointer-missing"]);
}

#[test]
fn only_a_person_withdraws_after_init_and_the_brief_is_free_again() {
    let app = App::new();
    let id = app.initialized();
    app.edit(BRIEF, "Saved searches", "Renamed");
    let refusal = app
        .consumer()
        .refused(&format!("repair withdraw --campaign {id} --reason \"it's off\""), &["person-required"]);
    app.person().follow(refusal.fix("person-required"));

    assert_eq!(app.read(BRIEF), draft("Renamed"));
    let record = app.record(&id, 2);
    assert_eq!([&record["operation"], &record["reason"]], ["withdraw", "it's off"]);
    assert!(record["session"].is_null());
    app.consumer().refused(&format!("context --campaign {id}"), &["pointer-missing"]);
    let successor = app.continued();
    assert_ne!(successor, id);
    app.consumer().ok(&format!("init {successor}"));
    app.person().ok("check");
}

#[test]
fn withdrawing_a_duplicate_leaves_the_brief_to_the_campaign_that_runs() {
    let app = App::new();
    let id = app.initialized();
    let twin = app.bead("Twin", &[&format!(r#"--metadata={{"grill_brief":"{BRIEF}"}}"#)]);
    app.consumer().ok(&format!("repair withdraw --campaign {twin} --reason duplicate"));
    app.consumer().ok(&format!("entry-context --campaign {id} --brief {BRIEF}"));
}

#[test]
fn relink_takes_only_the_same_brief() {
    let app = App::new();
    let id = app.initialized();
    let relink = |path: &str| format!("repair relink --campaign {id} --brief {path}");
    app.write("working/grills/other.md", draft("Other"));
    app.producer().ok(&format!(
        "handoff --decision park --brief working/grills/other.md --parent {} --create",
        app.epic
    ));
    app.consumer().refused(
        &relink("working/grills/other.md"),
        &["feature-mismatch", "brief-changed", "brief-already-linked"],
    );
    app.write("docs/search.md", app.read(BRIEF));
    app.consumer().refused(&relink("docs/search.md"), &["brief-location"]);

    app.sh(&format!("mv {BRIEF} {MOVED}"));
    app.consumer().ok(&relink(MOVED));
    app.consumer().already_done(&relink(MOVED));
    assert_eq!(app.record(&id, 2)["operation"], "relink");
    app.consumer().ok(&format!("entry-context --campaign {id} --brief {MOVED}"));
}

#[test]
fn reparent_vets_the_new_parent() {
    let app = App::new();
    let id = app.initialized();
    let reparent = |parent: &str| format!("repair reparent --campaign {id} --parent {parent}");
    let child = app.bead("Part", &["--type=epic", &format!("--parent={id}")]);
    let grandchild = app.bead("Piece", &["--type=epic", &format!("--parent={child}")]);
    for parent in [&id, &child, &grandchild, &app.bead("Task", &[])] {
        app.consumer().refused(&reparent(parent), &["parent-invalid"]);
    }

    let epic = app.bead("Better", &["--type=epic"]);
    app.consumer().ok(&reparent(&epic));
    app.consumer().already_done(&reparent(&epic));
    assert_eq!([&app.show(&id)["parent"], &app.record(&id, 2)["parent"]], [epic.as_str(); 2]);
}

#[test]
fn a_handoff_under_another_parent_names_reparent() {
    let app = App::new();
    let id = app.parked();
    let line = format!(
        "handoff --decision continue --brief {BRIEF} --parent {} --campaign {id}",
        app.bead("Better", &["--type=epic"])
    );
    let refusal = app.producer().refused(&line, &["parent-mismatch"]);
    app.person().follow(refusal.fix("parent-mismatch"));
    app.producer().ok(&line);
}

#[test]
fn before_init_a_campaign_is_not_relinked_to_an_approved_copy() {
    let app = App::new();
    let relink = format!("repair relink --campaign {} --brief {MOVED}", app.continued());
    app.write(MOVED, app.read(BRIEF).replace("draft", "approved"));
    app.person().follow(app.person().refused(&relink, &["brief-not-draft"]).fix("brief-not-draft"));
    app.person().ok(&relink);
    app.person().ok("check");
}

#[test]
fn reopen_neither_resumes_a_parked_campaign_nor_undoes_a_claim_after_init() {
    let app = App::new();
    let id = app.parked();
    let reopen = format!("repair reopen --campaign {id}");
    app.consumer().refused(&reopen, &["campaign-deferred"]);

    app.consumer().ok(&format!("init {}", app.continued()));
    app.update(&id, &["--status=in_progress"]);
    app.consumer().already_done(&reopen);
    app.update(&id, &["--status=closed"]);
    app.consumer().ok(&reopen);
    assert_eq!([&app.show(&id)["status"], &app.record(&id, 2)["operation"]], ["open", "reopen"]);
}

#[test]
fn reapprove_is_for_a_person_and_a_whole_brief() {
    let app = App::new();
    let id = app.continued();
    let line = format!("repair reapprove --campaign {id} --reason edited");
    app.person().refused(&line, &["not-initialized"]);

    app.consumer().ok(&format!("init {id}"));
    app.person().already_done(&line);
    app.edit(BRIEF, "Keep them.", "");
    app.consumer().refused(&line, &["person-required", "block-empty"]);
    app.write(BRIEF, draft("Renamed"));
    app.person().ok(&line);
    app.person().already_done(&line);
    assert_eq!(app.read(BRIEF), draft("Renamed").replace("draft", "approved"));
    assert_eq!(app.show(&id)["metadata"]["grill.feature"], "Renamed");
}

#[test]
fn no_repair_but_resync_builds_on_forged_state() {
    let app = App::new();
    let id = app.initialized();
    app.update(&id, &["--set-metadata=pipeline.stage=deliver", "--status=closed"]);
    for repair in ["reopen", "reapprove --reason x", "withdraw --reason x", "repin"] {
        app.person().refused(&format!("repair {repair} --campaign {id}"), &["state-forged"]);
    }

    let resync = format!("repair resync --campaign {id} --reason forged");
    app.consumer().refused(&resync, &["person-required"]);
    assert_eq!(app.person().ok(&resync)["stage"], "create-prp");
    app.person().already_done(&resync);
    assert_eq!([&app.show(&id)["status"], &app.record(&id, 2)["operation"]], ["open", "resync"]);
}

#[test]
fn a_trail_from_a_later_release_is_left_alone() {
    let app = App::new();
    let id = app.initialized();
    app.update(&id, &[r#"--set-metadata=pipeline.audit.0002={"v":99,"operation":"teleport"}"#]);
    app.person().refused(&format!("repair resync --campaign {id} --reason x"), &["audit-newer"]);
}

#[test]
fn redraft_leaves_a_running_campaigns_brief_approved() {
    let app = App::new();
    let line = format!("repair redraft --brief {BRIEF}");
    app.consumer().already_done(&line);
    app.initialized();
    app.consumer().refused(&line, &["brief-already-linked"]);
}

#[test]
fn repin_adopts_the_manifest_if_the_campaign_still_fits() {
    let app = App::new();
    let id = app.initialized();
    let campaign = app.campaign(&id);
    campaign.reach("implement");
    let repin = format!("repair repin --campaign {id}");
    app.person().already_done(&repin);

    let stages = |second: &str| {
        app.write(MANIFEST, format!("entry_stage: create-prp\nstages: [{{name: create-prp}}, {second}]\n"))
    };
    for unfit in ["{name: build}", "{name: implement}"] {
        stages(unfit);
        app.person().refused(&repin, &["walk-incompatible"]);
    }
    stages("{name: implement, worktree: true}");
    app.consumer().refused(&repin, &["person-required"]);
    app.person().ok(&repin);
    campaign.commit("search.txt");
    assert_eq!(app.consumer().ok(&campaign.advance("implement"))["stage"], "done");
}

#[test]
fn an_agent_cannot_swap_a_brief_that_has_no_digest() {
    let app = App::new();
    let relink = format!("repair relink --campaign {} --brief {MOVED}", app.initialized_by_the_script());
    app.write(MOVED, app.read(BRIEF));
    app.consumer().refused(&relink, &["person-required"]);
    app.sh(&format!("rm {BRIEF}"));
    app.consumer().ok(&relink);
}
