//! Two clones that share a tracker, with no setting for it.

use camino::Utf8PathBuf;

use super::Project;
use crate::scenario::Caller;

/// A second clone with the same agent, which has all that is committed.
fn second_clone(project: &Project) -> Utf8PathBuf {
    let clone = project.scratch.second_clone().unwrap();
    for setting in project.git(&["config", "--local", "--get-regexp", "^pipeline-transition"]).lines() {
        let (key, value) = setting.split_once(' ').unwrap();
        project.git(&["-C", clone.as_str(), "config", "--add", key, value]);
    }
    clone
}

fn person_in<'a>(project: &'a Project, clone: &Utf8PathBuf) -> Caller<'a> {
    project.person().within(clone)
}

#[test]
fn another_clones_open_attempt_is_left_alone_and_shown_at_work() {
    let project = Project::new();
    let id = project.planned("search", "");
    project.sh("git add -A; git commit -qm Plan");
    let clone = second_clone(&project);
    project.script("implement", r#"touch "$NOTES/begun"; await go; build"#);
    let runner = project.spawn(&id);
    runner.says("implement: attempt 1");
    let before = project.show(&id)["metadata"].clone();

    let there = || person_in(&project, &clone);
    assert!(there().ok("run --all").list("campaigns").is_empty());
    let named = there().ok(&format!("run {id}"));
    assert_eq!(
        [&named["campaigns"][0]["outcome"], &named["campaigns"][0]["code"]],
        ["waiting", "in-another-clone"]
    );
    let status = there().ok("status");
    assert!(
        status["board"][0]["at_work_on"].is_string() && status["board"][0]["decision"].is_null(),
        "{status}"
    );
    let text = there().follow("pipeline-transition status");
    assert!(text.contains("at work on") && !text.contains("cut short") && !text.contains("run "), "{text}");
    assert_eq!(project.show(&id)["metadata"], before);

    project.write(project.note("go"), "");
    runner.says("1 of 1 campaign done");
    assert_eq!(project.stages_started(&id), ["implement", "review"]);
}

#[test]
fn a_plan_in_another_clone_is_neither_missing_nor_written_again() {
    let project = Project::new();
    let id = project.hand_off("search", "");
    project.sh("git add -A; git commit -qm Brief");
    let clone = second_clone(&project);
    project.runs(&id, "needs-person", "approval-required");

    let there = || person_in(&project, &clone);
    let status = there().ok("status --mine");
    assert_eq!(
        [&status["board"][0]["state"], &status["board"][0]["decision"]["code"]],
        ["running", "in-another-clone"]
    );
    there().refused(&format!("approve {id}"), &["in-another-clone"]);
    assert_eq!(there().ok(&format!("run {id}"))["campaigns"][0]["code"], "in-another-clone");
    assert_eq!(project.stages_started(&id), ["create-prp"]);
}

#[test]
fn a_person_lets_another_clone_go_on_when_a_run_is_gone() {
    let project = Project::new();
    let id = project.planned("search", "");
    project.script("implement-1", "hang");
    let runner = project.spawn(&id);
    project.hanging();
    drop(runner);
    // As if the clone had been made anew from a backup of its files.
    project.sh("rm -r .git/pipeline-transition/clone .git/pipeline-transition/runs");

    project.runs(&id, "waiting", "in-another-clone");
    project.person().ok(&format!("resume {id}"));
    assert_eq!(project.runs(&id, "done", "")["campaigns"][0]["attempts"], 3);
}

#[test]
fn a_run_takes_other_peoples_campaigns_only_when_told_to() {
    let project = Project::new();
    let [first, second] = ["first", "second"].map(|name| project.hand_off(name, ""));
    let teammate = || {
        project
            .person()
            .env("GIT_CONFIG_COUNT", "1")
            .env("GIT_CONFIG_KEY_0", "user.email")
            .env("GIT_CONFIG_VALUE_0", "teammate@example.com")
    };

    assert!(teammate().ok("run --all").list("campaigns").is_empty());
    teammate().ok(&format!("run {first}"));
    assert_eq!(teammate().ok("run --all").list("campaigns").len(), 1, "it has begun here");
    assert!(project.stages_started(&second).is_empty());
    teammate().ok("run --all --everyone");
    assert_eq!(
        [project.stages_started(&first), project.stages_started(&second)],
        [["create-prp"], ["create-prp"]]
    );
}

#[test]
fn work_that_was_finished_in_another_clone_is_not_called_merged() {
    let project = Project::new();
    let id = project.planned("search", "");
    project.sh("git add -A; git commit -qm Plan; git config pipeline-transition.delivery none");
    let clone = second_clone(&project);
    project.runs(&id, "done", "");

    person_in(&project, &clone).refused(&format!("merge {id}"), &["in-another-clone"]);
    project.person().ok(&format!("merge {id}"));
}
