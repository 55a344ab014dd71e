//! Several campaigns at once.

use super::Project;

#[test]
fn campaigns_start_by_priority_and_build_on_what_they_depend_on() {
    let project = Project::new();
    let first = project.planned("first", "--walk quick");
    let dependent = project.planned("dependent", "--walk quick");
    project.bd(&["dep", "add", &dependent, &first]);
    let urgent = project.planned("urgent", "--walk quick");
    project.update(&dependent, &["--priority=0"]);
    project.update(&urgent, &["--priority=1"]);
    project.script(
        "implement",
        &format!(r#"[ "$PIPELINE_CAMPAIGN" != {dependent} ] || [ -e {first}.txt ] && build"#),
    );

    project.person().ok("run --all --jobs 1");
    let order: Vec<_> = project.starts().into_iter().map(|[campaign, ..]| campaign).collect();
    assert_eq!(order, [urgent, first, dependent]);
}

#[test]
fn three_campaigns_work_at_once_and_land_in_turn() {
    all_land_with_one_review_each(3, 3);
}

#[test]
#[ignore = "slow; `make test-crowd` runs it"]
fn twenty_campaigns_all_land() {
    all_land_with_one_review_each(20, 8);
}

fn all_land_with_one_review_each(count: usize, jobs: usize) {
    let project = Project::new();
    let ids: Vec<_> = (0..count).map(|number| project.planned(&format!("feature-{number}"), "")).collect();
    // No builder finishes until `jobs` of them are at work, and no more agents than that ever are.
    let counted = format!(
        r#"touch "$NOTES/busy-$$"; busy=$(ls "$NOTES" | grep -c ^busy-); [ "$busy" -le {jobs} ] || touch "$NOTES/crowded"
        [ "$busy" -lt {jobs} ] || touch "$NOTES/full"; await full; work; rm "$NOTES/busy-$$""#
    );
    project.script("implement", &counted);
    project.script("review", &counted);

    let reply = project.person().ok(&format!("run --all --jobs {jobs}"));
    assert!(reply.list("campaigns").iter().all(|campaign| campaign["outcome"] == "done"), "{reply}");
    for id in ids {
        assert_eq!(project.stages_started(&id), ["implement", "review"]);
        assert_eq!(project.git(&["show", &format!("main:{id}.txt")]), "work 1");
    }
    assert!(!project.note("crowded").exists());
}
