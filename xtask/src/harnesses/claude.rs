//! Claude Code's settings, and the part of Anthropic's Messages API that it uses.

use serde_json::{Value, json};

use super::model::{INPUT_TOKENS, OUTPUT_TOKENS, items, new_id, string};
use super::{DUMMY_KEY, Harness, Message, Request, Role, Step};
use crate::Scratch;

pub const ENDPOINT: &str = "/v1/messages";
pub const SESSION_HEADER: &str = "x-claude-code-session-id";

pub fn configure(scratch: &Scratch, url: &str) -> Vec<(&'static str, String)> {
    vec![
        ("ANTHROPIC_BASE_URL", url.to_owned()),
        ("ANTHROPIC_API_KEY", DUMMY_KEY.to_owned()),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".to_owned()),
        ("CLAUDE_CODE_TMPDIR", scratch.tmp().to_string()),
        ("DISABLE_AUTOUPDATER", "1".to_owned()),
    ]
}

/// Other requests, such as for a title, offer no tools.
pub fn is_turn(body: &Value) -> bool {
    !items(&body["tools"]).is_empty()
}

pub fn request(session: String, body: Value) -> Request {
    let mut messages = vec![Message::new(Role::System, &body["system"])];
    for message in items(&body["messages"]) {
        let content = &message["content"];
        match message["role"].as_str() {
            Some("assistant") => messages.push(Message::new(Role::Model, content)),
            Some("user") if content.is_array() => messages.extend(items(content).iter().map(|block| {
                Message::new(if block["type"] == "tool_result" { Role::Result } else { Role::User }, block)
            })),
            Some("user") => messages.push(Message::new(Role::User, content)),
            _ => messages.push(Message::new(Role::System, content)),
        }
    }
    Request {
        // Other agents speak this API too, without the header.
        harness: (!session.is_empty()).then_some(Harness::Claude),
        session,
        model: string(&body["model"]).unwrap_or_default(),
        effort: string(&body["output_config"]["effort"]),
        messages,
        body,
    }
}

/// The stream that makes Claude Code take `step`, or the status to fail with.
pub fn events(step: Step, body: &Value) -> Result<Vec<Value>, u16> {
    let call = |name: &str, input: Value| {
        let block = json!({"type": "tool_use", "id": new_id("toolu"), "name": name, "input": {}});
        (block, json!({"type": "input_json_delta", "partial_json": input.to_string()}), "tool_use")
    };
    let (block, delta, stop_reason) = match step {
        Step::Shell(command) => call("Bash", json!({"command": command})),
        Step::Write { path, text } => call("Write", json!({"file_path": path, "content": text})),
        Step::Tool { name, input } => call(&name, input),
        Step::Say(text) => {
            (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}), "end_turn")
        }
        Step::Status(status) => return Err(status),
    };
    let usage = json!({"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS});
    let message = json!({
        "id": new_id("msg"), "type": "message", "role": "assistant", "model": body["model"],
        "content": [], "usage": usage,
    });
    Ok(vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ])
}
