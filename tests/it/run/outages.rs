//! Agents that fail having done nothing.

use super::Project;
use super::harness::error;

const NO_CREDIT: &str = "echo 'No credit is left' >&2; exit 1";

#[test]
fn the_third_failure_is_told_and_no_attempt_counts() {
    let project = Project::new();
    let ids = ["one", "two"].map(|name| project.planned(name, "--walk quick"));
    project.policy("max-attempts", "1");
    project.policy("backoff", "0.2");
    project.script("implement", NO_CREDIT);

    let reply = project.person().run("run --all --jobs 1");
    assert_eq!((reply.says("agent-unavailable", "No credit is left").exit, project.starts().len()), (3, 3));
    assert!(
        reply.list("campaigns").iter().all(|it| it["attempts"] == 0 && it["outcome"] == "needs-person"),
        "{reply}"
    );

    project.script("implement", "build");
    project.person().ok("run --all");
    assert!(ids.iter().all(|id| project.exists(format!("{id}.txt"))));
}

#[test]
fn a_watch_and_a_limit_with_no_reset_tell_the_person_and_keep_trying() {
    let runs = [("--watch", NO_CREDIT.to_owned(), "No credit is left"), ("", error(429), "API Error")].map(
        |(flag, script, words)| {
            let project = Project::new();
            let id = project.planned("search", "--walk quick");
            project.imitate_claude();
            project.policy("backoff", "0.2");
            project.policy("attention", &format!("cat >>'{}'", project.note("told")));
            project.script("implement", &script);
            (project.spawn(&format!("{id} {flag}")), project, id, words)
        },
    );
    for (runner, project, id, words) in &runs {
        runner.says(&format!("{id} needs you"));
        project.script("implement", "build");
        assert!(runner.log().contains(&format!("claude cannot work: {words}")), "{}", runner.log());
    }
    for (runner, project, id, words) in &runs {
        runner.says(&format!("{id} done"));
        assert_eq!(project.endings(id), ["finished"]);
        let told = project.read(project.note("told"));
        assert!(told.lines().count() == 1 && told.contains(words), "{told}");
    }
}

#[test]
fn a_watch_outlasts_a_registry_that_is_down() {
    let project = Project::new();
    let id = project.planned("search", "--walk quick");
    project.policy("prepare", &format!("test -e '{}'", project.note("registry")));
    let runner = project.spawn("--all --watch");
    runner.says(&format!("{id} needs you"));
    project.write(project.note("registry"), "");
    runner.says(&format!("{id} done"));
    assert_eq!(project.endings(&id), ["finished"]);
}

#[test]
fn an_agent_that_works_for_another_campaign_fails_by_this_ones_fault() {
    let project = Project::new();
    let [bad, good] = ["one", "two"].map(|name| project.planned(name, "--walk quick"));
    project.policy("backoff", "0.2");
    project.script(
        "implement",
        &format!("[ $PIPELINE_CAMPAIGN != {bad} ] || {{ echo 'Too long' >&2; exit 1; }}; build"),
    );
    let reply = project.runs("--all --jobs 1", "stopped", "no-progress");
    assert_eq!(reply.says("no-progress", "failed: Too long").exit, 1);
    assert!(project.exists(format!("{good}.txt")));
}

#[test]
fn an_attempt_that_loses_its_service_goes_on_once_for_free() {
    let project = Project::new();
    let id = project.planned("search", "--walk quick");
    project.imitate_claude();
    project.policy("max-attempts", "1");
    let call = r#"{"type":"assistant","message":{"content":[{"type":"tool_use","id":"t","name":"Bash"}]}}"#;
    project.script("implement", &format!("echo '{call}'; build; {}", error(400)));
    project.runs(&id, "stopped", "attempts-exhausted");
    assert_eq!((project.starts().len(), project.endings(&id)), (2, vec!["failed".to_owned()]));
}

#[test]
fn an_attempt_of_unknown_cost_stops_a_campaign_that_has_a_cap() {
    let project = Project::new();
    let id = project.planned("search", "--walk quick");
    project.imitate_claude();
    project.policy("max-cost", "5");
    project.policy("attempt-timeout", "2");
    project.script("implement-1", "build; hang");
    project.runs(&id, "stopped", "cost-exceeded").says("cost-exceeded", "before it gave its cost");
    assert_eq!(project.starts().len(), 1);
    project.person().ok(&format!("resume {id}"));
    project.policy("attempt-timeout", "600");
    project.runs(&id, "done", "");
}
