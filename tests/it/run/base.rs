//! Failures that are not the agent's: a red base, a flake, a shared file, and our own git.

use super::Project;

const GREEN: &str = "! grep -s 'r[e]d' health.txt";

impl Project {
    fn set_health(&self, health: &str) {
        self.sh(&self.commits_on_main(&format!("echo {health} >health.txt")));
    }

    /// A verifier that counts its runs, and fails on those that match the shell `pattern`.
    fn flakes_on(&self, pattern: &str) -> String {
        let runs = self.note(&format!("runs-{}", fastrand::u32(..)));
        self.policy("sandbox.write", self.scratch.outside().as_str());
        format!("echo >>'{runs}'; case $(grep -c '' '{runs}') in {pattern}) false ;; esac")
    }
}

#[test]
fn a_red_base_costs_no_attempt_and_a_watch_goes_on_when_it_is_fixed() {
    let project = Project::new();
    project.policy("verifier.test", GREEN);
    project.set_health("red");
    let ids = ["one", "two"].map(|name| project.planned(name, "--walk quick"));

    let runner = project.spawn("--all --watch");
    for id in &ids {
        runner.says(&format!("{id} needs you"));
        let status = project.person().ok(&format!("status {id}"));
        assert!(status["who"] == "person" && status.to_string().contains("the base fails too"), "{status}");
    }
    project.set_health("green");
    ids.iter().for_each(|id| runner.says(&format!("{id} done")));
    assert_eq!(project.starts().len(), 2);
    assert!(ids.iter().all(|id| project.exists(format!("{id}.txt"))));
}

#[test]
fn a_base_that_turns_red_after_the_review_is_waited_for() {
    for delivery in ["local", "none"] {
        let project = Project::new();
        project.policy("delivery", delivery);
        project.policy("verifier.test", GREEN);
        let id = project.planned("search", "");
        project.script("review", "review approved; await red");
        let mut runner = project.spawn(&id);
        runner.says("review: attempt");
        project.set_health("red");
        project.write(project.note("red"), "");
        runner.wait();

        let line = if delivery == "none" { "merge" } else { "run" };
        let reply = project.person().run(&format!("{line} {id}")).to_string();
        assert!(reply.contains("base-failing") && !reply.contains("reject"), "{reply}");
        project.set_health("green");
        project.person().ok(&format!("{line} {id}"));
        assert!(project.exists(format!("{id}.txt")) && project.starts().len() == 2);
    }
}

#[test]
fn resume_lets_the_agent_try_and_a_change_that_fixes_the_base_passes() {
    let project = Project::new();
    project.policy("verifier.test", GREEN);
    project.set_health("red");
    let id = project.planned("search", "--walk quick");
    project.script("implement-2", "echo green >health.txt");
    project.runs(&id, "needs-person", "base-failing");
    project
        .session("builder")
        .refused(&format!("advance {id} --from implement"), &["evidence-failed", "base-failing"]);
    project.person().ok(&format!("resume {id}"));
    project.runs(&id, "done", "");
    assert_eq!(project.starts().len(), 2);
}

#[test]
fn a_fix_that_conflicts_goes_to_the_agent() {
    let project = Project::new();
    project.policy("verifier.test", GREEN);
    project.set_health("red");
    let id = project.planned("search", "");
    project.script("implement-1", "echo still red >health.txt");
    project.script("implement-2", "grep -q '^<<<<<<<' health.txt && echo both >health.txt");
    project.runs(&id, "needs-person", "base-failing");
    project.set_health("green");
    project.runs(&id, "done", "");
    assert_eq!(project.read("health.txt"), "both\n");
    assert!(project.prompt(&id, "implement-2").contains("leave no conflict marker"));
}

#[test]
fn tests_that_need_an_ignored_file_name_worktreeinclude() {
    let project = Project::new();
    project.policy("verifier.test", "test -e .env");
    project.write(".git/info/exclude", ".env\n");
    project.write(".env", "A=1\n");
    let id = project.planned("search", "--walk quick");
    let reply = project.runs(&id, "needs-person", "base-failing");
    assert!(reply["campaigns"][0]["next"].to_string().contains(".worktreeinclude"), "{reply}");
    project.write(".worktreeinclude", ".env\n");
    project.runs(&id, "done", "");
    assert_eq!(project.starts().len(), 1);
}

#[test]
fn a_flake_in_the_merge_queue_or_in_prepare_is_run_once_more() {
    let project = Project::new();
    project.policy("verifier.test", &project.flakes_on("2"));
    project.policy("prepare", &project.flakes_on("1"));
    let id = project.planned("search", "");
    project.script("review", "review approved; await moved");
    let mut runner = project.spawn(&id);
    runner.says("review: attempt");
    project.set_health("green");
    project.write(project.note("moved"), "");
    runner.wait();

    assert!(project.exists(format!("{id}.txt")), "{}", runner.log());
    assert_eq!(project.stages_started(&id), ["implement", "review"]);
    let status = project.person().output(&format!("status {id}"));
    assert!(String::from_utf8_lossy(&status.stdout).contains("passed only the second time"), "{status:?}");
}

#[test]
fn campaigns_that_share_a_changelog_resolve_in_turn() {
    let project = Project::new();
    project.sh(&project.commits_on_main("echo Changes >changes.txt"));
    let ids = ["one", "two", "three", "four"].map(|name| project.planned(name, ""));
    project.script("implement-1", r#"echo "$PIPELINE_CAMPAIGN" >>changes.txt; until [ "$(grep -c implement "$NOTES/starts")" -ge 4 ]; do sleep 0.02; done"#);
    project.script("implement", "sed -i.old '/^[<=>]/d' changes.txt; rm changes.txt.old");
    project.person().ok("run --all --jobs 4");
    let changes = project.read("changes.txt");
    assert!(ids.iter().all(|id| changes.contains(id)), "{changes}");
    assert_eq!(project.starts().len(), 14);
}

#[test]
fn prepare_runs_again_when_a_merge_changes_what_is_declared() {
    let project = Project::new();
    project.write(".git/info/exclude", "installed\n");
    project.sh(&project.commits_on_main("echo old >requirements.txt"));
    project.policy("prepare", "cp requirements.txt installed");
    let id = project.planned("search", "");
    project.script("implement-1", "echo ours >search.txt; await moved");
    project.script("implement-2", "cat installed >search.txt");
    let mut runner = project.spawn(&id);
    runner.says("implement: attempt");
    project.sh(&project.commits_on_main("echo new >requirements.txt; echo theirs >search.txt"));
    project.write(project.note("moved"), "");
    runner.wait();
    assert_eq!(project.read("search.txt"), "new\n", "{}", runner.log());
}

#[test]
fn a_stale_lock_is_cleared_and_any_other_failure_of_our_git_is_the_persons() {
    let project = Project::new();
    let id = project.planned("search", "--walk quick");
    project.policy("sandbox", "off");
    project.script("implement", r#"build; touch "$(git rev-parse --git-dir)/index.lock""#);
    project.git(&["config", "commit.gpgsign", "true"]);
    project.git(&["config", "gpg.program", "false"]);
    assert_eq!(project.runs(&id, "needs-person", "git-failed").says("git-failed", "gpg failed").exit, 3);
    project.git(&["config", "commit.gpgsign", "false"]);
    project.runs(&id, "done", "");
    assert_eq!(project.starts().len(), 1);
}

#[test]
fn a_mistyped_key_is_refused_before_any_agent_starts() {
    let project = Project::new();
    let id = project.planned("search", "");
    project.policy("maxcost", "5");
    project
        .person()
        .inert(&format!("run {id}"), 1, &["policy-invalid"])
        .says("policy-invalid", "the nearest is max-cost");
}
