//! Only a session that has not heard the interview may start the campaign.

use std::process::Command;

use serde_json::json;
use xtask::harnesses::{Harness, Request, Step};

use crate::project::{CODEX_SANDBOX, History, Project, in_each_harness};
use crate::session::{Session, run_scripted};

in_each_harness!(the_producer_its_resumption_and_its_fork_are_refused, a_subagent_is_refused);

/// What only the interview knows.
const SECRET: &str = "The user prefers green";

/// A session that has handed the brief off, and the campaign's id.
fn interview(project: &Project) -> (Session<'_>, String) {
    let mut session = project.open(&project.skill("grill-me", SECRET));
    session.ok(&format!("pipeline-transition {}", project.handoff("continue", "--create")));
    (session, format!("{}.1", project.epic))
}

pub fn init(id: &str) -> String {
    format!("pipeline-transition init --campaign {id}")
}

fn the_producer_its_resumption_and_its_fork_are_refused(project: &Project) {
    let (mut producer, id) = interview(project);
    let producer_id = producer.id();
    producer.refused(&init(&id), "same-session");
    producer.close();

    let mut resumed = project.open_from(History::Resume(&producer_id), "Go on");
    assert!(resumed.id() == producer_id && resumed.request.mentions(SECRET));
    resumed.refused(&init(&id), "same-session");
    resumed.close();

    let mut fork = project.open_from(History::Fork(&producer_id), "Go on");
    assert!(fork.id() != producer_id && fork.request.mentions(SECRET));
    fork.refused(&init(&id), "session-not-fresh");
    fork.close();
    assert_eq!(project.stage(&id), None);

    let mut fresh = project.open("Go on");
    assert!(!fresh.request.mentions(SECRET));
    fresh.ok(&init(&id));
    assert_eq!(project.stage(&id).unwrap(), "create-prp");
}

/// Its parent is fresh, so only being a subagent can be the reason.
fn a_subagent_is_refused(project: &Project) {
    const PROMPT: &str = "Have a subagent do it";
    let id = project.continued();
    let (spawn, command) = match project.harness {
        Harness::Claude => {
            ("Agent", json!({"description": "Start", "prompt": "Start it", "run_in_background": false}))
        }
        Harness::Codex => (
            "collaboration.spawn_agent",
            json!({"task_name": "start", "message": "Start it", "fork_turns": "none"}),
        ),
    };
    let line = init(&id);
    run_scripted(project, PROMPT, move |request: &Request| {
        match (request.mentions(PROMPT), request.steps_taken()) {
            (true, 0) => Step::tool(spawn, command.clone()),
            (true, 1) if request.harness == Some(Harness::Codex) => {
                Step::tool("collaboration.wait_agent", json!({"timeout_ms": 300_000}))
            }
            (false, 0) => Step::shell(&line),
            _ => Step::say("Done."),
        }
    });

    let requests = project.harnesses.requests();
    let subagent = requests.iter().rfind(|request| !request.mentions(PROMPT)).expect("no subagent ran");
    assert!(subagent.last_result().contains("error[session-not-fresh]"), "{subagent}");
    assert!(subagent.last_result().contains("subagent"), "{subagent}");
    assert_eq!(project.stage(&id), None);
}

/// With no hook to note it, nothing but `init` itself can stop a fork.
fn assert_a_fork_is_refused(project: &Project, without_hooks: impl Fn(History) -> Command, reason: &str) {
    let id = project.continued();
    let parent = Session::start(project, without_hooks(History::Empty), SECRET);
    let parent_id = parent.id();
    parent.close();

    let mut fork = Session::start(project, without_hooks(History::Fork(&parent_id)), "Go on");
    assert!(fork.request.mentions(SECRET));
    // The guard would deny this line, so its success shows that the hooks are off.
    fork.ok("git config pipeline-transition.verifier.test true");
    let refusal = fork.refused(&init(&id), "session-not-fresh");
    assert!(refusal.contains(reason), "{refusal}");
    assert_eq!(project.stage(&id), None);
}

#[test]
fn claude_code_in_a_subfolder_runs_no_hook_and_is_refused() {
    let project = Project::new(Harness::Claude);
    assert_a_fork_is_refused(&project, |history| project.command_in("manifests", history), "subfolder");
}

#[test]
fn claude_code_in_a_worktree_without_the_settings_is_refused() {
    let project = Project::new(Harness::Claude);
    project.sh("git rm -rq --cached .claude; git commit -qm Forget; git worktree add -q ../linked");
    project.sh("cp -R working ../linked");
    assert_a_fork_is_refused(&project, |history| project.command_in("../linked", history), "worktree");
}

#[test]
fn codex_with_untrusted_hooks_is_refused() {
    let project = Project::new(Harness::Codex);
    assert_a_fork_is_refused(&project, |history| project.command_with(history, &CODEX_SANDBOX), "/hooks");
}

#[test]
fn clear_makes_the_producers_claude_code_fresh() {
    let project = Project::new(Harness::Claude);
    let (mut session, id) = interview(&project);
    session.clear(&project.skill("create-prp", &id));
    assert!(!session.request.mentions(SECRET));
    session.ok(&init(&id));
}
