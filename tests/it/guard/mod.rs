//! `hook guard` and `hook session-start`, called as a harness calls them.

mod edits;
mod hostile;
mod sessions;
mod shell;
mod tracker;

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::scenario::{App, MANIFEST, draft};

pub const PASS: &str = "pass";
const APPROVED: &str = "working/grills/billing.md";

/// One session's harness.
pub struct Harness<'a> {
    app: &'a App,
    /// What every payload holds.
    common: Value,
    /// A `ulimit` command to run the guard under.
    limit: Option<&'static str>,
}

/// A hook's answer: [`PASS`] or a denial's code, and what it said.
#[derive(Debug)]
pub struct Ruling {
    pub code: String,
    pub stderr: String,
}

impl<'a> Harness<'a> {
    pub fn new(app: &'a App, session: &str) -> Self {
        Self {
            app,
            common: json!({"session_id": session, "cwd": app.root(), "transcript_path": null}),
            limit: None,
        }
    }

    pub fn with(mut self, field: &str, value: &str) -> Self {
        self.common[field] = value.into();
        self
    }

    fn limited(self, limit: &'static str) -> Self {
        Self { limit: Some(limit), ..self }
    }

    #[track_caller]
    pub fn started(self, source: &str) -> Self {
        let payload = self.payload(json!({"hook_event_name": "SessionStart", "source": source}));
        assert_eq!(hook(self.app, "session-start", payload.as_bytes()).code, PASS);
        self
    }

    #[track_caller]
    pub fn bash(&self, command: &str) -> Ruling {
        self.tool("Bash", json!({"command": command}))
    }

    #[track_caller]
    fn tool(&self, name: &str, input: Value) -> Ruling {
        let payload =
            self.payload(json!({"hook_event_name": "PreToolUse", "tool_name": name, "tool_input": input}));
        let Some(limit) = self.limit else { return hook(self.app, "guard", payload.as_bytes()) };
        let mut command = self.app.scratch.command("sh");
        command.args(["-c", &format!("{limit} && exec pipeline-transition hook guard")]);
        ruling(command, payload.as_bytes())
    }

    fn payload(&self, mut fields: Value) -> String {
        fields.as_object_mut().unwrap().extend(self.common.as_object().unwrap().clone());
        fields.to_string()
    }
}

impl Ruling {
    #[track_caller]
    fn fix(&self) -> &str {
        self.stderr.split_once("\n  fix").unwrap().1.split_once(": ").unwrap().1.trim_end()
    }
}

#[track_caller]
fn hook(app: &App, name: &str, payload: &[u8]) -> Ruling {
    ruling(app.person().command(&format!("hook {name}")), payload)
}

/// Checks what every answer promises: exit 0 and silence, or exit 2 with a reason and a fix on stderr.
#[track_caller]
fn ruling(mut command: Command, payload: &[u8]) -> Ruling {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(payload).unwrap();
    let output = child.wait_with_output().unwrap();

    let stderr = String::from_utf8(output.stderr).unwrap();
    let code = match (output.status.code(), stderr.strip_prefix("error[")) {
        (Some(0), _) if stderr.is_empty() => PASS,
        (Some(2), Some(rest)) if rest.contains("\n  fix") => rest.split(']').next().unwrap(),
        _ => panic!("the hook ended with {}: {stderr}", output.status),
    };
    assert_eq!(output.stdout, b"");
    Ruling { code: code.to_owned(), stderr }
}

/// No tracker; the hooks, a draft, an approved brief with a link to it, and some files for `bd` to read.
fn furnished() -> App {
    let app = App::without_tracker();
    app.write(MANIFEST, "entry_stage: create-prp\nbrief:\n  projects: [apps/*]\n");
    app.person().ok("setup");
    app.write(APPROVED, draft("Billing").replace("draft", "approved"));
    app.sh(&format!("ln -s {APPROVED} link.md"));
    app.write("forged.json", r#"{"team": "a", "pipeline.stage": "done"}"#);
    app.write("rows.jsonl", "{\"id\":\"a-1\"}\n{\"id\":\"a-2\",\"metadata\":{\"grill_brief\":\"x.md\"}}\n");
    app
}

/// Each command of a table, with the code to expect.
fn cases(table: &str) -> Vec<(&str, String)> {
    let (mut cases, mut code) = (Vec::<(&str, String)>::new(), "");
    for line in table.lines().filter(|line| !line.is_empty() && !line.starts_with("# ")) {
        match (line.strip_prefix("== "), line.strip_prefix("$ ")) {
            (Some(next), _) => code = next,
            (_, Some(command)) => cases.push((code, command.to_owned())),
            _ => cases.last_mut().unwrap().1 += &format!("\n{line}"),
        }
    }
    cases
}

#[track_caller]
fn assert_table(harness: &Harness<'_>, table: &str) {
    let cases = cases(table);
    let wrong = cases.iter().filter_map(|(expected, command)| {
        let ruling = harness.bash(command);
        (ruling.code != *expected).then(|| format!("$ {command}\nexpected {expected}, got {ruling:?}\n"))
    });
    let wrong: Vec<String> = wrong.collect();
    assert!(wrong.is_empty(), "{} of {} are wrong:\n{}", wrong.len(), cases.len(), wrong.concat());
}
