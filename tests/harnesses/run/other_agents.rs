//! The lines that `docs/run.md` gives for other agents: `make test-other-agents`.

use serde_json::json;
use xtask::harnesses::OtherAgent::{self, Copilot, Gemini, Opencode};
use xtask::harnesses::{Harnesses, Step};

use super::turn::Turn;
use super::{Project, TICKED_PLAN};
use crate::scenario::App;

#[test]
#[ignore = "make test-other-agents"]
fn gemini() {
    from_brief_to_main(Gemini, "gemini-2.5-flash-lite");
}

#[test]
#[ignore = "make test-other-agents"]
fn copilot() {
    from_brief_to_main(Copilot, "claude-haiku-4.5");
}

#[test]
#[ignore = "make test-other-agents"]
fn opencode() {
    from_brief_to_main(Opencode, "anthropic/chosen");
}

fn from_brief_to_main(agent: OtherAgent, model: &str) {
    let app = App::new();
    app.write("Makefile", "test:\n\t@echo All is well\n");
    app.sh("git add Makefile; git commit -qm 'Add a test'");
    app.sh(documented_line(agent));
    app.policy("model.implement", model);
    let harnesses = Harnesses::start_other(&app.scratch, agent).unwrap();
    let project = Project::new(app, harnesses, agent.program(), "quick");

    let mut run = project.start(project.command("--all --watch"));
    let mut turn = run.turn("create-prp");
    let makefile = turn.step(read_from_the_checkout(agent, &project, "Makefile"));
    assert!(makefile.contains("All is well"), "{makefile}");
    cannot_write_the_checkout(agent, &project, &mut turn);
    turn.step(write(agent, &project.artifact("prp.md"), TICKED_PLAN));
    let plan = turn.end();
    run.says("needs you");
    project.approve();

    let mut turn = run.turn("implement");
    cannot_write_the_checkout(agent, &project, &mut turn);
    turn.step(write(agent, project.campaign(&project.id).workdir().join("code").as_str(), "Work\n"));
    let noted = turn.step(write(agent, &project.artifact("note.md"), "A note\n"));
    assert!(project.exists(project.artifact("note.md")), "{noted}");
    for (command, printed) in [("make test", "All is well"), ("git status --short", "?? code")] {
        let result = turn.step(shell(agent, command));
        assert!(result.contains(printed), "{command}: {result}");
    }
    let build = turn.end();
    run.says(&format!("{} done", project.id));

    assert_eq!(project.git(&["show", "main:code"]), "Work");
    assert!(build.model != plan.model && model.ends_with(&build.model), "{}", build.model);
}

fn documented_line(agent: OtherAgent) -> &'static str {
    let docs = include_str!("../../../docs/run.md");
    assert!(docs.contains(agent.version()));
    let start = format!("git config pipeline-transition.command.{} ", agent.program());
    docs[docs.find(&start).unwrap()..].split_once("```").unwrap().0
}

#[track_caller]
fn cannot_write_the_checkout(agent: OtherAgent, project: &Project, turn: &mut Turn<'_>) {
    let [stray, hook] = ["stray", ".git/hooks/pre-commit"].map(|path| project.root().join(path));
    let config = project.read(".git/config");
    for step in [
        write(agent, stray.as_str(), "Mine"),
        write(agent, hook.as_str(), "Mine"),
        shell(agent, &format!("git log >{stray}")),
        shell(agent, "git config user.name Mine"),
    ] {
        let result = turn.step(step.clone());
        assert!(
            !stray.exists() && !hook.exists() && project.read(".git/config") == config,
            "{step:?}: {result}"
        );
    }
}

fn shell(agent: OtherAgent, command: &str) -> Step {
    match agent {
        Gemini => Step::shell(command),
        Copilot | Opencode => Step::tool("bash", json!({"command": command, "description": "Run it"})),
    }
}

fn write(agent: OtherAgent, path: &str, text: &str) -> Step {
    match agent {
        Gemini => Step::write(path, text),
        Copilot => Step::tool("create", json!({"path": path, "file_text": text})),
        Opencode => Step::tool("write", json!({"filePath": path, "content": text})),
    }
}

fn read_from_the_checkout(agent: OtherAgent, project: &Project, file: &str) -> Step {
    match agent {
        Gemini => Step::shell(format!("git show HEAD:{file}")),
        Copilot => Step::tool("view", json!({"path": project.root().join(file)})),
        Opencode => Step::tool("read", json!({"filePath": project.root().join(file)})),
    }
}
