//! Codex's settings, and the part of OpenAI's Responses API that it uses.

use std::fs;

use serde_json::{Value, json};

use super::model::{INPUT_TOKENS, OUTPUT_TOKENS, items, new_id, string};
use super::{DUMMY_KEY, Harness, Message, Request, Role, Step};
use crate::Scratch;

pub const ENDPOINT: &str = "/v1/responses";
pub const SESSION_HEADER: &str = "session-id";

const KEY_VARIABLE: &str = "SCRIPTED_MODEL_KEY";

/// How long a call may run before Codex hands the turn back to the model.
const PATIENCE_MS: u32 = 300_000;

pub fn configure(scratch: &Scratch, url: &str) -> anyhow::Result<Vec<(&'static str, String)>> {
    let config = format!(
        r#"model_provider = "scripted"
model_providers.scripted = {{ name = "scripted", base_url = "{url}/v1", env_key = "{KEY_VARIABLE}", wire_api = "responses" }}
analytics.enabled = false
check_for_update_on_startup = false
feedback.enabled = false
# The daemon would outlive the test.
features.daemon_auto_start = false
# The sandbox would leave all of a scratch repository writable, since it is under /tmp.
sandbox_workspace_write.exclude_slash_tmp = true
"#
    );
    let folder = scratch.home().join(".codex");
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("config.toml"), config)?;
    Ok(vec![(KEY_VARIABLE, DUMMY_KEY.to_owned())])
}

pub fn is_turn(body: &Value) -> bool {
    !body["client_metadata"].to_string().contains("thread_title")
}

pub fn request(session: String, body: Value) -> Request {
    let message = |item: &Value| match (item["role"].as_str(), item.get("output")) {
        (_, Some(output)) => Message::new(Role::Result, output),
        (Some("user"), _) => Message::new(Role::User, item),
        (Some("assistant"), _) => Message::new(Role::Model, item),
        _ if item.get("call_id").is_some() => Message::new(Role::Model, item),
        _ => Message::new(Role::System, item),
    };
    Request {
        harness: Some(Harness::Codex),
        session,
        model: string(&body["model"]).unwrap_or_default(),
        effort: string(&body["reasoning"]["effort"]),
        messages: items(&body["input"]).iter().map(message).collect(),
        body,
    }
}

/// The stream that makes Codex take `step`, or the status to fail with.
pub fn events(step: Step, body: &Value) -> Result<Vec<Value>, u16> {
    // Codex gives its newer models one tool, which runs JavaScript that calls the others.
    let has_script_tool = items(&body["input"]).iter().any(|item| !items(&item["tools"]).is_empty());
    let item = match step {
        Step::Shell(command) if has_script_tool => call("exec", shell_script(&command).into()),
        Step::Shell(command) => call("exec_command", json!({"cmd": command, "yield_time_ms": PATIENCE_MS})),
        Step::Write { path, text } if has_script_tool => {
            call("exec", format!("text(await tools.apply_patch({}))", patch(&path, &text)).into())
        }
        Step::Write { path, text } => call("apply_patch", patch(&path, &text)),
        Step::Tool { name, input } => call(&name, input),
        Step::Say(text) => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
        }
        Step::Status(status) => return Err(status),
    };
    let id = new_id("resp");
    let usage = json!({
        "input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    });
    Ok(vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ])
}

/// `name` may be `NAMESPACE.TOOL`. A tool whose input is a string takes free-form text.
fn call(name: &str, input: Value) -> Value {
    let (namespace, name) = name.split_once('.').map_or((None, name), |(space, name)| (Some(space), name));
    let (kind, key, input) = match input {
        Value::String(text) => ("custom_tool_call", "input", text),
        arguments => ("function_call", "arguments", arguments.to_string()),
    };
    json!({"type": kind, "call_id": new_id("call"), "namespace": namespace, "name": name, key: input})
}

/// Runs a command to its end, and reports a failure in the words that Claude Code uses.
fn shell_script(command: &str) -> String {
    format!(
        r#"// @exec: {{"yield_time_ms": {PATIENCE_MS}}}
let call = await tools.exec_command({{cmd: {command}}});
let output = call.output;
while (call.exit_code == null) {{
  call = await tools.write_stdin({{session_id: call.session_id, chars: ""}});
  output += call.output;
}}
text(call.exit_code ? `Exit code ${{call.exit_code}}\n${{output}}` : output);"#,
        command = json!(command),
    )
}

fn patch(path: &str, text: &str) -> Value {
    let lines: String = text.lines().flat_map(|line| ["+", line, "\n"]).collect();
    format!("*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n").into()
}
