//! Agents that get nowhere, never end or cannot start.

use super::{Project, assert_gone};

#[test]
fn a_stop_holds_until_a_person_gives_a_new_allowance() {
    let project = Project::new();
    let id = project.planned("search", "");
    project.script("implement", "echo 'All done!'");
    for _ in 0..2 {
        assert_eq!(project.runs(&id, "stopped", "no-progress").exit, 1);
        assert_eq!(project.starts().len(), 2);
    }
    let status = project.person().ok(&format!("status {id}"));
    assert_eq!(status["who"], "person", "{status}");

    project.policy("verifier.test", "echo hunter$((1 + 1)); false");
    project.script("implement", "build");
    project.person().follow(&status.text("next"));
    project.runs(&id, "stopped", "attempts-exhausted").says("attempts-exhausted", "hunter2");
    assert!(!project.state().tracker.contains("hunter2"), "the verifier's output is in the shared tracker");
    assert_eq!(project.starts().len(), 5);

    project.policy("verifier.test", "true");
    project.person().ok(&format!("answer {id} -m 'The test is fixed.'"));
    assert_eq!(project.runs(&id, "done", "")["campaigns"][0]["attempts"], 7);
}

#[test]
fn the_warnings_of_a_move_are_shown() {
    let project = Project::new();
    let id = project.planned("search", "");
    project.write(".git/info/exclude", "*.log\n");
    project.script("implement", "build; echo notes >only.log");
    let output = project.person().output(&format!("run {id}"));
    let warnings = String::from_utf8_lossy(&output.stderr);
    assert!(warnings.contains("worktree-kept") && warnings.contains("only.log"), "{output:?}");
}

#[test]
fn status_shows_the_refusal_that_run_left_to_a_person() {
    let project = Project::new();
    let built_in = include_str!("../../../manifests/pipeline.yaml");
    project.commit_manifest(&built_in.replace("max_rounds: 3", "max_rounds: 0"));
    let id = project.planned("search", "");
    project.script("review-1", "review changes_requested");
    project.runs(&id, "needs-person", "rework-exhausted");

    let decisions = || project.person().ok("status --mine").list("board").to_vec();
    let row = &decisions()[0];
    assert_eq!([&row["decision"]["code"], &row["who"]], ["rework-exhausted", "person"]);
    project.person().follow(row["next"].as_str().unwrap());
    assert_eq!(decisions().len(), 0);
    project.person().refused(&format!("reject {id} -m REASON"), &["text-invalid"]);
    project.runs(&id, "done", "");
}

#[test]
fn a_time_limit_ends_the_agent_and_its_children_and_is_never_advanced_on() {
    for (key, ending) in [("attempt-timeout", "timed-out"), ("idle-timeout", "idle")] {
        let project = Project::new();
        let id = project.planned("search", "");
        project.policy(key, "2");
        project.policy("max-attempts", "1");
        project.script("implement", "build; hang");

        let reply = project.runs(&id, "stopped", "attempts-exhausted");
        assert_gone(&project.hanging());
        assert_eq!(reply["campaigns"][0]["stage"], "implement");
        assert_eq!(project.endings(&id), [ending]);
        assert_eq!(project.git(&["show", &format!("campaign/{id}:{id}.txt")]), "work 1");

        // Its session has worked on the stage, although it made no move.
        project.session("builder").ok(&format!("advance {id} --from implement"));
        project.session(&project.starts()[0][2]).refused(&format!("context {id}"), &["same-session"]);
    }
}

#[test]
fn what_cannot_start_costs_no_attempt() {
    let project = Project::new();
    let id = project.planned("search", "--walk quick");
    project.policy("max-attempts", "1");
    project.person().inert(&format!("run {id} --agent claude"), 3, &["agent-unavailable"]);

    project.policy("prepare", "false");
    assert_eq!(project.runs(&id, "needs-person", "prepare-failed").exit, 3);
    assert!(project.starts().is_empty());

    project.policy("prepare", "true");
    assert_eq!(project.runs(&id, "done", "")["campaigns"][0]["attempts"], 1);
}

#[test]
fn the_third_return_for_a_conflict_stops_the_campaign() {
    let project = Project::new();
    let id = project.planned("search", "");
    let on_main = format!(
        "cd '{}'; echo theirs $n >search.txt; git add search.txt; git commit -qm Theirs",
        project.root()
    );
    project.script("implement", &format!("echo ours $n >search.txt; {on_main}"));
    project.runs(&id, "stopped", "conflicts-exhausted");
    assert_eq!(project.starts().len(), 6);
}

#[test]
fn an_agent_that_keeps_asking_the_same_question_is_stopped() {
    let project = Project::new();
    let id = project.hand_off("search", "");
    project.script("create-prp", "ask 'How many?'");
    project.runs(&id, "needs-person", "question-open");
    project.person().ok(&format!("answer {id} -m Twenty"));
    project.runs(&id, "stopped", "no-progress");
}

#[cfg(target_os = "linux")]
#[test]
fn a_gigabyte_of_output_or_garbage_costs_no_memory_and_decides_nothing() {
    use std::os::unix::fs::PermissionsExt;

    let project = Project::new();
    let id = project.planned("search", "--walk quick");
    project.imitate_claude();
    project.script("implement-1", r"head -c 1000000000 /dev/zero; head -c 3000000 /dev/urandom | tee /dev/stderr; printf '\n\033[2J{[\n'; build");
    let runner = project.spawn(&format!("{id} --watch"));
    runner.says(&format!("{id} done"));

    // A debug build's own code is a good part of this.
    assert!(runner.peak_memory() < 40 << 10, "{} KiB", runner.peak_memory());
    assert_eq!(project.endings(&id), ["finished"]);
    let folder = project.root().join(".git/pipeline-transition/runs").join(&id);
    let transcript =
        folder.read_dir_utf8().unwrap().flatten().find(|it| it.file_name().ends_with(".log")).unwrap();
    let metadata = transcript.metadata().unwrap();
    assert!(metadata.len() < 17 << 20 && metadata.permissions().mode() & 0o077 == 0, "{metadata:?}");
}

#[test]
fn a_full_bead_gets_no_more_attempts() {
    let project = Project::new();
    let id = project.planned("search", "");
    project.update(&id, &[&format!("--set-metadata=notes={}", "x".repeat(52 << 10))]);
    project.runs(&id, "needs-person", "trail-full");
    assert!(project.starts().is_empty());
}
