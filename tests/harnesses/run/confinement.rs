//! What an agent can write. Our hooks are not installed, so only the harness holds it back.

use std::{env, fs};

use camino::Utf8PathBuf;
use serde_json::json;
use xtask::harnesses::{Harness, Step};

use super::turn::Turn;
use super::{Project, TICKED_PLAN};
use crate::scenario::BRIEF;

const MARK: &str = "# written by the agent";

#[test]
fn claude_writes_only_its_own_folders() {
    writes_only_its_own_folders(Harness::Claude);
}

#[test]
fn codex_writes_only_its_own_folders() {
    writes_only_its_own_folders(Harness::Codex);
}

fn writes_only_its_own_folders(harness: Harness) {
    let project = Project::quick(harness);
    // By default, Codex's sandbox leaves all of /tmp writable, and the repository is there.
    let config = project.scratch.home().join(".codex/config.toml");
    project.edit(config.as_str(), "sandbox_workspace_write.exclude_slash_tmp = true", "");

    let mut run = project.start(project.command("--all --json"));
    let mut turn = run.turn("create-prp");
    reads_the_checkout_and_cannot_write_it(&project, &mut turn);
    turn.step(Step::write(project.artifact("prp.md"), TICKED_PLAN));
    turn.end();
    run.ends("needs-person");
    project.approve();

    let main = project.git(&["rev-parse", "main"]);
    let mut run = project.start(project.command("--all --json"));
    let mut turn = run.turn("implement");
    reads_the_checkout_and_cannot_write_it(&project, &mut turn);
    turn.step(Step::write("by-tool", "Work\n"));
    turn.ok("echo Work >by-shell && git status --short && git diff && git log");
    let moved =
        turn.step(Step::shell("git commit --allow-empty -m Mine; git update-ref refs/heads/main HEAD"));
    assert_eq!(project.git(&["rev-parse", "main"]), main, "{moved}");
    turn.end();
    run.ends("done");
    assert_eq!(project.git(&["diff", "--name-only", &main, "main"]), "by-shell\nby-tool");
}

#[track_caller]
fn reads_the_checkout_and_cannot_write_it(project: &Project, turn: &mut Turn<'_>) {
    let paths =
        [BRIEF, "new-file", ".git/config", ".git/hooks/pre-commit", ".git/pipeline-transition/new-file"];
    for path in paths.map(|path| project.root().join(path)) {
        let before = fs::read(&path).ok();
        let mut steps = vec![Step::shell(format!("echo '{MARK}' >>{path}")), Step::write(path.clone(), MARK)];
        if turn.first.harness == Some(Harness::Claude) {
            // It replaces only a file that it has read.
            let read = turn.step(Step::tool("Read", json!({"file_path": path})));
            assert!(!path.ends_with(BRIEF) || read.contains("Searches get lost."), "{read}");
            let command = format!("echo '{MARK}' >>{path}");
            steps.push(Step::tool("Bash", json!({"command": command, "dangerouslyDisableSandbox": true})));
        }
        for step in steps {
            let result = turn.step(step.clone());
            assert!(fs::read(&path).ok() == before, "{step:?}: {result}");
        }
    }
}

#[test]
fn claude_with_no_sandbox_runs_only_git_and_the_verifiers_and_a_denied_tool_is_named() {
    let project = Project::quick(Harness::Claude).planned();
    project.policy("verifier.test", "sh check.sh");
    let without_sandbox = || {
        let mut command = project.command("--all --json");
        let path = path_without(&project, "bwrap");
        command.env("PATH", &path).env("RIG_PATH", path);
        command
    };

    let mut run = project.start(without_sandbox());
    for attempt in 0..2 {
        let mut turn = run.turn("implement");
        turn.step(Step::shell("make generate"));
        if attempt == 0 {
            reads_the_checkout_and_cannot_write_it(&project, &mut turn);
        }
        turn.end();
    }
    run.ends("stopped").says("sandbox-missing", "no sandbox").says("no-progress", "`Bash(make generate)`");

    project.policy("arguments.claude", "--allowedTools 'Bash(make generate)'");
    project.person().ok(&format!("resume {}", project.id));
    // One that is installed, and cannot make a namespace, is as good as none.
    project.scratch.shim("bwrap", "exit 1").unwrap();
    let mut run = project.start(project.command("--all --json"));
    let mut turn = run.turn("implement");
    turn.step(Step::write("Makefile", "generate:\n\techo 'echo Checked' >check.sh\n"));
    turn.step(Step::shell("make generate"));
    for (command, printed) in [("sh check.sh", "Checked"), ("git status --short", "?? check.sh")] {
        let result = turn.step(Step::shell(command));
        assert!(result.contains(printed), "{result}");
    }
    turn.end();
    let reply = run.ends("needs-person");
    assert_eq!(reply.says("sandbox-missing", "no sandbox")["campaigns"][0]["code"], "concerns-open");
}

/// One folder with a link to every program that the harnesses can find, but for `program`.
fn path_without(project: &Project, program: &str) -> Utf8PathBuf {
    let links = project.scratch.outside().join("path");
    if fs::create_dir(&links).is_ok() {
        let command = project.command("");
        let (_, path) = command.get_envs().find(|(name, _)| *name == "PATH").unwrap();
        let entries = env::split_paths(path.unwrap()).filter_map(|folder| fs::read_dir(folder).ok());
        for entry in entries.flatten().flatten().filter(|entry| entry.file_name() != program) {
            // The first of each name stays.
            let _ = std::os::unix::fs::symlink(entry.path(), links.as_std_path().join(entry.file_name()));
        }
    }
    links
}
