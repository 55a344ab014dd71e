//! `approve --as-is`.

use crate::run::Project;
use crate::scenario::{App, PRP};

const TICK_ONE: &str = r#"build; sed 's/\[ \] Do it/[x] Do it/' "$folder/prp.md" >"$NOTES/plan"; cp "$NOTES/plan" "$folder/prp.md""#;

/// Its implementer has done one task of two, and given up.
fn half_done(project: &Project, flags: &str) -> String {
    let id = project.planned("search", flags);
    project.write(project.campaign(&id).artifact("prp.md"), format!("{PRP}- [ ] Do more\n"));
    project.person().ok(&format!("approve {id}"));
    project.script("implement-1", TICK_ONE);
    project.script("implement", "true");
    project.runs(&id, "stopped", "no-progress");
    id
}

/// Runs the command that `status ID` offers.
fn take_as_is(project: &Project, id: &str) {
    let status = project.person().follow(&format!("pipeline-transition status {id}"));
    let offered = status.lines().find_map(|line| line.strip_prefix("  To take the work as it is: "));
    project.person().follow(offered.expect(&status));
    project.person().already_done(&format!("approve {id} --as-is"));
}

#[test]
fn a_reviewer_with_no_round_left_is_overruled_along_with_the_concerns_shown() {
    let project = Project::new();
    let id = project.planned("search", "");
    project.script("implement", "build; echo 'all:' >Makefile");
    project.script(
        "review",
        r#"review changes_requested; sed -i.old "s/forgets/forgets $n/" "$folder/verdict.json""#,
    );
    project.runs(&id, "needs-person", "rework-exhausted");
    let show = || project.person().follow(&format!("pipeline-transition show {id}"));
    let shown = show();
    assert!(shown.contains("Round 4.") && shown.contains("It forgets 4"), "{shown}");
    assert!(shown.contains("Concerns\n  - Files that govern the checks have changed: Makefile"), "{shown}");
    assert!(shown.contains("To send it back") && !shown.contains("verdict-required"), "{shown}");

    project.session("agent").refused(&format!("approve {id} --as-is"), &["person-required"]);
    take_as_is(&project, &id);
    let started = project.starts().len();
    project.runs(&id, "done", "");
    assert!(project.starts().len() == started && project.exists("Makefile"));
    assert!(show().contains("It forgets 4") && show().contains("changes requested, and overruled by "));
    assert!(project.records(&id).iter().any(|it| it["operation"] == "as-is" && it["overruled"] == "review"));
    let digest = project.person().follow("pipeline-transition log --since yesterday");
    assert!(digest.contains("took it as it was, overruling review"), "{digest}");
    project.person().ok("check");
}

#[test]
fn a_stand_off_is_settled_with_no_further_attempt() {
    let project = Project::new();
    let id = project.planned("search", "");
    project.script("implement-1", "build");
    project.script("implement", r#"echo 'It does not forget.' >"$folder/reply.md""#);
    project.script("review", "review changes_requested");
    project.runs(&id, "needs-person", "question-open");
    take_as_is(&project, &id);
    let started = project.starts().len();
    project.runs(&id, "done", "");
    assert_eq!(project.starts().len(), started);
}

#[test]
fn unfinished_tasks_are_accepted_and_any_review_still_follows() {
    for (flags, further) in [("", &["review"][..]), ("--walk quick", &[])] {
        let project = Project::new();
        let id = half_done(&project, flags);
        take_as_is(&project, &id);
        let started = project.starts().len();
        project.runs(&id, "done", "");
        assert_eq!(project.stages_started(&id)[started..], *further);
    }
}

#[test]
fn a_failing_test_is_never_passed() {
    let project = Project::new();
    let id = half_done(&project, "--walk quick");
    project.policy("verifier.test", &format!("test ! -e {id}.txt"));
    take_as_is(&project, &id);
    project.person().refused(&format!("advance {id} --from implement"), &["evidence-failed"]);
    project.runs(&id, "stopped", "no-progress");
    assert!(!project.exists(format!("{id}.txt")));
}

#[test]
fn it_is_for_one_commit_and_needs_something_to_overrule() {
    let app = App::new();
    let campaign = app.at("implement");
    let as_is = campaign.line("approve --as-is");
    campaign.commit("search.txt");
    app.person().refused(&as_is, &["gate-absent"]);
    campaign.finish("implement");
    app.session("reviewer").ok(&campaign.verdict("review", "changes_requested"));
    app.person().ok(&as_is);
    campaign.finish("implement");
    assert!(app.person().run(&campaign.advance("review")).codes().contains(&"verdict-required"));
}

#[test]
fn the_review_of_a_plan_is_overruled_and_that_of_its_code_still_follows() {
    let project = Project::new();
    let stages = "{name: create-prp, artifact: prp.md, gates: [approval]}, {name: critique, gates: [verdict]}, \
                  {name: implement, worktree: true, gates: [{evidence: test}]}, {name: review, gates: [verdict]}";
    project.commit_manifest(&format!("entry_stage: create-prp\nstages: [{stages}]\n"));
    let id = project.planned("search", "");
    project.script("critique", "review changes_requested");
    project.runs(&id, "needs-person", "changes-requested");
    assert!(project.person().follow(&format!("pipeline-transition show {id}")).contains("It forgets"));
    take_as_is(&project, &id);
    let started = project.starts().len();
    project.person().ok(&format!("run {id}"));
    assert_eq!(project.stages_started(&id)[started..], ["implement", "review"]);
    project.person().ok("check");
}

#[test]
fn a_second_time_on_one_commit_overrules_only_a_review_that_has_come() {
    let app = App::new();
    let campaign = app.walking(
        "{name: create-prp, artifact: prp.md, gates: [approval]}, \
         {name: implement, worktree: true, gates: [{evidence: test}]}, {name: review, gates: [verdict]}",
    );
    let as_is = campaign.line("approve --as-is");
    campaign.finish("create-prp");
    app.write(campaign.artifact("prp.md"), format!("{PRP}- [x] Do more\n"));
    app.person().ok(&campaign.line("approve"));
    campaign.commit("search.txt");
    app.person().ok(&as_is);
    app.session("builder").ok(&campaign.advance("implement"));
    app.person().already_done(&as_is);

    app.session("reviewer").refused(&campaign.verdict("review", "changes_requested"), &["changes-requested"]);
    app.write(campaign.artifact("verdict.json"), app.read(app.scratch.outside().join("verdict.json")));
    app.person().ok(&as_is);
    app.person().already_done(&as_is);
    app.person().ok(&campaign.advance("review"));
}
