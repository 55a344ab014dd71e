//! Policy and flags: who may run, who works, and with which model.

use super::Project;

#[test]
fn an_agent_or_a_bad_value_is_refused_before_anything_starts() {
    let project = Project::new();
    let id = project.hand_off("search", "");
    project.hand_off("export", "");
    project.session("an-agent").refused("run --all", &["person-required"]);
    project.person().env("PIPELINE_SESSION", "ours").refused("run --all", &["person-required"]);
    for flags in [
        "",
        "--all --agent nobody",
        "--all --model reveiw=opus",
        "--all --model review=opus:hgih",
        "--all --jobs 0",
    ] {
        assert_eq!(project.person().run(&format!("run {flags}")).codes(), ["usage"], "{flags}");
    }
    project.policy("max-attempts", "many");
    project.policy("delivery", "by-post");
    project.person().refused(&format!("run {id}"), &["policy-invalid", "policy-invalid"]);
    assert!(project.starts().is_empty());
}

#[test]
fn budget_difficulty_overrides_and_pins_choose_the_model() {
    let project = Project::new();
    let id = project.hand_off("search", "--difficulty hard");
    project.policy("budget", "eco");
    project
        .policy("command.other", &format!("touch '{}'; {}", project.note("other"), project.agent_command()));
    project.policy("agent.review", "other");
    project.policy("model.implementation.eco", "small");

    project.runs(
        &format!("{id} --budget quality --model review=pinned:low"),
        "needs-person",
        "approval-required",
    );
    assert!(!project.note("other").exists());
    project.person().ok(&format!("approve {id}"));
    project.runs(&id, "done", "");
    let models: Vec<_> = project.starts().into_iter().map(|[.., model]| model).collect();
    assert_eq!(models, [":xhigh", "small:medium", "pinned:low"]);
    assert!(project.note("other").exists());
}

#[test]
fn a_dry_run_shows_each_command_and_interactive_opens_the_harness() {
    let project = Project::new();
    let id = project.hand_off("search", "");
    project.policy("agent.review", "codex");
    let reply = project.person().inert(&format!("run {id} --agent claude --dry-run"), 0, &[]);
    let steps: Vec<&str> = reply.list("steps").iter().filter_map(|step| step.as_str()).collect();
    let expected = [
        [&format!("cd {} &&", project.root()), "--model opus --effort medium"],
        [&format!(".worktrees/{id} &&"), "--model sonnet --effort high"],
        ["codex exec", "model_reasoning_effort=medium"],
    ];
    assert_eq!(steps.len(), expected.len(), "{reply}");
    for (step, parts) in steps.iter().zip(expected) {
        assert!(parts.iter().all(|part| step.contains(part)), "{step}");
    }

    project.policy("agent.review", "claude");
    project.scratch.shim("claude", r#"echo "$PWD: $*""#).unwrap();
    let no_memory = r#"--settings {"autoMemoryEnabled":false}"#;
    let opened = |id: &str| {
        String::from_utf8(project.person().output(&format!("run {id} --agent claude --interactive")).stdout)
            .unwrap()
    };
    assert_eq!(
        opened(&id),
        format!("{}: /create-prp {id} {no_memory} --model opus --effort medium\n", project.root())
    );
    let building = project.planned("export", "");
    project.person().ok(&format!("advance {building} --from create-prp"));
    assert!(
        opened(&building).contains(&format!(
            ".worktrees/{building}: /resume-campaign {building} {no_memory} --model sonnet"
        ))
    );
}

#[test]
fn only_the_agent_gets_its_secrets_and_it_gets_no_others() {
    let project = Project::new();
    let id = project.planned("search", "--walk quick");
    let list = |who: &str| format!("env | grep -o '^[A-Z]*_TOKEN' | sort >'{}'", project.note(who));
    project.script("implement", &format!("{}; work", list("agent")));
    project.policy("verifier.test", &list("test"));
    for (key, value) in [("sandbox", "off"), ("agent-secrets", "AGENT_TOKEN"), ("sandbox.env", "BOTH_TOKEN")]
    {
        project.policy(key, value);
    }
    let names = ["AGENT_TOKEN", "BOTH_TOKEN", "PUSH_TOKEN"];
    names.iter().fold(project.person(), |person, name| person.env(name, "dummy")).ok(&format!("run {id}"));
    assert_eq!(project.read(project.note("agent")), "AGENT_TOKEN\nBOTH_TOKEN\n");
    assert_eq!(project.read(project.note("test")), "BOTH_TOKEN\nPUSH_TOKEN\n");
}
