//! What `setup --check` assumes of Codex.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use camino::Utf8Path;
use serde_json::{Value, json};
use xtask::harnesses::Harnesses;

use crate::scenario::App;

/// The hooks that Codex would load in `folder`, by its own account.
fn hooks_in(harnesses: &Harnesses, folder: &Utf8Path) -> Vec<Value> {
    let mut command = harnesses.command("codex");
    let mut server = command.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    for message in [
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "0"}}}),
        json!({"method": "initialized"}),
        json!({"id": 2, "method": "hooks/list", "params": {"cwds": [folder]}}),
    ] {
        writeln!(input, "{message}").unwrap();
    }
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut replies = lines.by_ref().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let reply = replies.find(|reply| reply["id"] == 2).unwrap();
    drop(input);
    server.wait().unwrap();
    reply["result"]["data"][0]["hooks"].as_array().unwrap_or_else(|| panic!("{reply}")).clone()
}

fn configure_codex(app: &App, more: &str) {
    let config = app.scratch.home().join(".codex/config.toml");
    app.write(&config, app.read(&config) + more);
}

fn trust_the_folder(app: &App) {
    configure_codex(app, &format!("\n[projects.\"{}\"]\ntrust_level = \"trusted\"\n", app.root()));
}

/// Saves what Codex saves when a person trusts the folder and approves its hooks.
pub fn approve_codexs_hooks(app: &App, harnesses: &Harnesses) {
    trust_the_folder(app);
    hooks_in(harnesses, app.root()).iter().for_each(|hook| approve(app, hook));
}

fn approve(app: &App, hook: &Value) {
    configure_codex(app, &format!("[hooks.state.{}]\ntrusted_hash = {}\n", hook["key"], hook["currentHash"]));
}

#[test]
fn check_agrees_with_codex_on_whether_the_hooks_are_approved() {
    let app = App::new();
    app.person().ok("setup --agent codex");
    app.sh("git add -A; git commit -qm 'Set up'");
    let harnesses = Harnesses::start(&app.scratch).unwrap();
    let subfolder = app.root().join("working");
    let warns = || {
        let mut check = harnesses.command("pipeline-transition");
        let output =
            check.args(["-C", subfolder.as_str(), "setup", "--agent=codex", "--check"]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8_lossy(&output.stderr).contains("hooks-may-be-off")
    };
    let trust = |hooks: &[Value]| Vec::from_iter(hooks.iter().map(|hook| hook["trustStatus"].clone()));

    trust_the_folder(&app);
    let hooks = hooks_in(&harnesses, &subfolder);
    assert_eq!((trust(&hooks), warns()), (vec![json!("untrusted"); 2], true));

    hooks.iter().for_each(|hook| approve(&app, hook));
    assert_eq!((trust(&hooks_in(&harnesses, &subfolder)), warns()), (vec![json!("trusted"); 2], false));
}
