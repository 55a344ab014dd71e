//! The API fails, the money runs out, or the agent is stopped.

use pipeline_transition::sys::waiting::wait_until;
use serde_json::json;
use xtask::Run;
use xtask::harnesses::{Harness, Step};

use super::{PATIENCE, Project};
use crate::scenario::Reply;

#[test]
fn claude_meets_a_401_a_429_and_a_500() {
    no_failure_of_the_api_costs_an_attempt(Harness::Claude, "claude auth login");
}

#[test]
fn codex_meets_a_401_a_429_and_a_500() {
    no_failure_of_the_api_costs_an_attempt(Harness::Codex, "codex login");
}

fn no_failure_of_the_api_costs_an_attempt(harness: Harness, sign_in: &str) {
    let project = Project::quick(harness).planned();
    project.policy("max-attempts", "1");
    project.policy("backoff", "2");
    // Left to themselves, they retry for up to three minutes.
    let retries =
        ["request", "stream"].map(|kind| format!("-c model_providers.scripted.{kind}_max_retries=0"));
    project.policy("arguments.codex", &retries.join(" "));
    let start = |flags| {
        let mut command = project.command(flags);
        command.env("CLAUDE_CODE_MAX_RETRIES", "0");
        project.start(command)
    };

    let mut run = start("--all --json");
    run.turn("implement").end_with(Step::Status(401));
    project.harnesses.script(|_| Step::Status(401));
    let reply = run.ends("needs-person");
    assert_eq!((reply.exit, &reply["campaigns"][0]["attempts"]), (3, &0.into()), "{reply}");
    assert!(reply.fix("agent-unavailable").contains(sign_in), "{reply}");
    let help = project.harnesses.command("sh").args(["-c", &format!("{sign_in} --help")]).run().unwrap();
    assert!(help.contains(&format!("Usage: {sign_in}")), "{help}");

    // A new `run` does not wait out the last one's backoff.
    let mut run = start("--all");
    let mut turn = run.turn("implement");
    turn.ok("echo Before >before");
    let limited = turn.end_with(Step::Status(429));
    run.says("is tried again at");
    drop(run);

    let mut run = start("--all --json");
    run.turn("implement").end_with(Step::Status(500));
    let mut turn = run.turn("implement");
    turn.ok("echo After >after");
    let last = turn.end();
    let reply = run.ends("done");

    assert!(last.session == limited.session && last.mentions("echo Before"), "it is not resumed:\n{last}");
    assert_eq!(reply["campaigns"][0]["attempts"], 1, "{reply}");
    assert_eq!(project.git(&["show", "main:before", "main:after"]), "Before\nAfter");
}

#[test]
fn claude_is_stopped_in_a_command_and_then_by_max_cost() {
    let project = Project::quick(Harness::Claude).planned();
    let worktree = project.campaign(&project.id).workdir();

    // While a command runs, its sandbox keeps empty files such as `.bashrc` in the worktree.
    let mut run = project.start(project.command("--all --json"));
    run.turn("implement").end_with(Step::shell("touch begun; sleep 600"));
    assert!(wait_until(PATIENCE, || worktree.join("begun").exists()));
    project.person().ok(&format!("pause {}", project.id));
    run.ends("needs-person");
    assert_eq!(project.git(&["diff", "--name-only", &format!("main...campaign/{}", project.id)]), "begun");

    project.person().ok(&format!("resume {}", project.id));
    project.policy("verifier.test", "test ! -e begun");
    project.policy("max-cost", "0.03");
    // A subagent's tokens count too.
    project.harnesses.script(|request| {
        if request.mentions("was refused") {
            Step::shell("true")
        } else if request.mentions("Look around") {
            Step::say("Done.")
        } else {
            Step::tool(
                "Agent",
                json!({"description": "Look", "prompt": "Look around", "run_in_background": false}),
            )
        }
    });
    let reply = Reply::new("run", &project.command("--all --json").output().unwrap());
    reply.says("cost-exceeded", "maximum budget");
    let usage = &reply["campaigns"][0]["usage"];
    assert!((0.03..0.04).contains(&usage["cost_usd"].as_f64().unwrap()), "{reply}");
    let requests = project.harnesses.requests();
    assert!(requests.iter().any(|request| !request.mentions("one stage")), "no subagent ran");
    assert_eq!(usage["input_tokens"], 1000 * requests.len(), "{reply}");
}

#[test]
fn codex_loses_its_connection_and_no_attempt_counts() {
    let project = Project::quick(Harness::Codex).planned();
    project.policy("max-attempts", "1");
    project.policy("backoff", "2");
    project.policy("arguments.codex", "-c model_providers.scripted.stream_max_retries=0");
    let mut run = project.start(project.command("--all --json"));
    // A response that ends with no event, first in the middle of the work and then before any.
    let mut turn = run.turn("implement");
    turn.ok("echo Begun >work");
    turn.end_with(Step::Status(200));
    for _resumed_and_then_afresh in 0..2 {
        run.turn("implement").end_with(Step::Status(200));
    }
    run.says("stream disconnected");
    let mut turn = run.turn("implement");
    turn.ok("echo Work >work");
    turn.end();
    assert_eq!(run.ends("done")["campaigns"][0]["attempts"], 1);
}

#[test]
fn claude_gets_a_429_for_ever_and_the_person_is_told() {
    let project = Project::quick(Harness::Claude).planned();
    project.policy("backoff", "0.2");
    let mut command = project.command("--all");
    command.env("CLAUDE_CODE_MAX_RETRIES", "0");
    let mut run = project.start(command);
    project.harnesses.script(|_| Step::Status(429));
    run.says("needs you: claude cannot work");
    run.says("The script says to fail.");
    assert!(!run.has_exited() && project.attempts().is_empty());
}

#[test]
fn claude_times_out_under_max_cost_and_is_not_started_again() {
    let project = Project::quick(Harness::Claude).planned();
    project.policy("max-cost", "5");
    project.policy("attempt-timeout", "15");
    let mut run = project.start(project.command("--all --json"));
    run.turn("implement").end_with(Step::shell("sleep 600"));
    run.ends("stopped").says("cost-exceeded", "before it gave its cost");
    assert_eq!(project.attempts().len(), 1);
}
