//! A runner that is ended at any moment, and a person who steps in.

use rustix::process::Signal;

use super::{Project, assert_gone};
use crate::scenario::let_hangups_end_children;

#[test]
fn no_signal_leaves_an_agent_or_resets_a_count() {
    let_hangups_end_children();
    let project = Project::new();
    let id = project.planned("search", "");
    project.policy("max-attempts", "4");
    // Each agent holds a lock until its last child is gone, so a second one at once would fail here.
    project.script("implement", r#"exec 9>"$NOTES/alone"; flock -n 9 || touch "$NOTES/twice"; trap 'sleep 0.5; exit' TERM; build; hang"#);

    let mut pids = Vec::new();
    for signal in [Signal::KILL, Signal::TERM, Signal::HUP, Signal::INT] {
        let mut runner = project.spawn(&id);
        pids.extend(project.hanging());
        if signal == Signal::KILL {
            assert_eq!(project.runs(&id, "waiting", "campaign-running").exit, 0);
        }
        runner.signal(signal);
    }
    assert_gone(&pids);
    project.runs(&id, "stopped", "attempts-exhausted");
    assert_eq!(project.endings(&id), ["interrupted"; 4]);
    assert!(!project.note("twice").exists());
    assert_eq!(project.git(&["show", &format!("campaign/{id}:{id}.txt")]).lines().count(), 4);
}

#[test]
fn a_kill_during_a_verifier_repeats_no_attempt() {
    let project = Project::new();
    let id = project.planned("search", "--walk quick");
    // Its process ids are the sandbox's own, so a pipe tells when it is gone.
    let alive = project.note("alive");
    project.run("mkfifo", &[alive.as_str()]);
    project.policy("verifier.test", &format!("(sleep 60; echo survived) >{alive}"));
    let mut runner = project.spawn(&id);
    let verifier = std::fs::File::open(alive).unwrap();
    runner.signal(Signal::KILL);
    assert_eq!(std::io::read_to_string(verifier).unwrap(), "");

    project.policy("verifier.test", "true");
    project.runs(&id, "done", "");
    assert_eq!(
        (project.stages_started(&id), project.endings(&id)),
        (vec!["implement".to_owned()], vec!["finished".to_owned()])
    );
}

/// Kills the runner before each write, and then after it.
#[test]
fn a_kill_around_every_write_repeats_no_attempt() {
    let project = Project::new();
    let id = project.hand_off("search", "");
    project.script("implement-1", "true");
    project.script("review-1", "review changes_requested; echo meddled >stray.txt");
    // The notes say which side of a write is next. Git's writes are told apart by their words.
    let around = format!(
        r#"around() {{
            mark='{}'/"$1"; shift
            [ -z "$RUNNER" ] || [ -e "$mark.after" ] && exec "$@"
            [ -e "$mark.before" ] && {{ touch "$mark.after"; "$@" >/dev/null; }} || touch "$mark.before"
            kill -9 "$RUNNER"; exit 128
        }}
        PATH=${{PATH#*:}}"#,
        project.scratch.outside()
    );
    let bd = r#"[ "$1" = update ] || exec bd "$@"
        around "write-$(echo "$*" | grep -o 'pipeline.audit.[0-9]*' | sort | tail -n 1)" bd "$@""#;
    let git = r#"verb=$(echo " $* " | grep -oE ' (commit|update-ref|checkout|merge|worktree (add|remove)) ' | head -n 1)
        [ -n "$verb" ] || exec git "$@"
        around "write$verb" git "$@""#;
    project.scratch.shim("bd", &format!("{around}\n{bd}")).unwrap();
    project.scratch.shim("git", &format!("{around}\n{git}")).unwrap();

    let mut kills = 0;
    let mut run_to_the_end = || {
        while {
            let output = project
                .scratch
                .command("sh")
                .args(["-c", "RUNNER=$$ exec pipeline-transition run $0", &id])
                .output()
                .unwrap();
            assert!(matches!(output.status.code(), None | Some(0)) && kills < 60, "{output:?}");
            output.status.code().is_none()
        } {
            kills += 1;
        }
    };
    run_to_the_end();
    project.person().ok(&format!("approve {id}"));
    run_to_the_end();

    assert!(kills >= 24, "{kills} kills");
    assert_eq!(
        project.stages_started(&id),
        ["create-prp", "implement", "implement", "review", "implement", "review"]
    );
    assert_eq!(project.endings(&id), ["finished"; 6]);
    assert_eq!(
        (project.read(format!("{id}.txt")), project.exists("stray.txt")),
        ("work 2\nwork 3\n".to_owned(), false)
    );
    assert!(!project.exists(format!(".worktrees/{id}")));
    project.person().ok("check");
}

#[test]
fn a_person_who_steps_in_ends_the_attempt_and_its_work_is_kept() {
    let project = Project::new();
    let id = project.planned("search", "");
    project.policy("max-attempts", "1");
    project.script("implement", "build; hang");
    let runner = project.spawn(&format!("{id} --watch"));

    let agent = project.hanging();
    project.person().ok(&format!("pause {id}"));
    assert_gone(&agent);
    runner.says("paused");
    project.person().ok(&format!("resume {id}"));

    let agent = project.hanging();
    project.person().ok(&format!("reject {id} -m 'Use the old table.'"));
    assert_gone(&agent);

    let agent = project.hanging();
    assert_eq!(project.endings(&id), ["overtaken"; 2]);
    assert!(project.prompt(&id, "implement-3").contains("Use the old table."));
    project.person().ok(&format!("cancel {id} -m 'Not needed.'"));
    assert_gone(&agent);
    runner.says("cancelled");
    assert_eq!(project.endings(&id), ["overtaken"; 3]);
    project.person().ok("check");
    assert_eq!(project.git(&["show", &format!("campaign/{id}:{id}.txt")]).lines().count(), 3);
}

/// A hook stands for whoever writes just after one of `run`'s read-backs.
#[test]
fn a_change_that_nobody_announced_is_neither_overwritten_nor_undone() {
    let project = Project::new();
    project.commit_manifest(
        "entry_stage: create-prp
stages:
  - {name: create-prp, artifact: prp.md, gates: [approval]}
  - {name: implement, worktree: true, gates: [evidence: test]}
  - {name: deliver, gates: [delivered], after: [meddle]}",
    );
    project.policy("hook.meddle", "true");
    let id = project.planned("search", "");
    project.edit(&project.campaign(&id).artifact("prp.md"), "[ ]", "[x]");
    let in_the_checkout = |script: &str| format!("cd '{}' && {script}", project.root());

    // As in a sandbox that lets a writer take the locks, and write nothing under `.git`.
    let ask = format!("rm .git/pipeline-transition/changes && pipeline-transition ask {id} -m Sure?; false");
    project.policy("hook.meddle", &in_the_checkout(&ask));
    let reply = project.runs(&id, "needs-person", "question-open");
    assert!(reply["warnings"][0]["message"].as_str().unwrap().starts_with(&format!("{id}: ")), "{reply}");

    project.policy("hook.meddle", &in_the_checkout(&format!("bd update {id} --status=closed")));
    project.person().ok(&format!("reject {id} -m No."));
    let reply = project.runs(&id, "needs-person", "campaign-closed");
    assert!(!project.exists(format!("{id}.txt")));
    project.person().follow(reply["campaigns"][0]["next"].as_str().unwrap());
    project.runs(&id, "done", "");
}
