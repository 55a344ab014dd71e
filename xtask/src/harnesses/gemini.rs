//! The part of Google's Gemini API that Gemini CLI uses.

use serde_json::{Value, json};

use super::model::{INPUT_TOKENS, OUTPUT_TOKENS, items};
use super::{Message, Request, Role, Step};

/// The model that `path` calls, if it is this API's.
pub fn model_in(path: &str) -> Option<&str> {
    path.strip_prefix("/v1beta/models/")?.strip_suffix(":streamGenerateContent")
}

pub fn is_turn(body: &Value) -> bool {
    !items(&body["tools"]).is_empty()
}

pub fn request(model: &str, body: Value) -> Request {
    let mut messages = vec![Message::new(Role::System, &body["systemInstruction"]["parts"])];
    for content in items(&body["contents"]) {
        if content["role"] == "model" {
            messages.push(Message::new(Role::Model, &content["parts"]));
        } else {
            messages.extend(items(&content["parts"]).iter().map(|part| match part.get("functionResponse") {
                Some(result) => Message::new(Role::Result, &result["response"]),
                None => Message::new(Role::User, part),
            }));
        }
    }
    Request { harness: None, session: String::new(), model: model.to_owned(), effort: None, messages, body }
}

/// The stream that makes Gemini CLI take `step`, or the status to fail with.
pub fn events(step: Step) -> Result<Vec<Value>, u16> {
    let call = |name: &str, args: Value| json!({"functionCall": {"name": name, "args": args}});
    let part = match step {
        Step::Shell(command) => call("run_shell_command", json!({"command": command})),
        Step::Write { path, text } => call("write_file", json!({"file_path": path, "content": text})),
        Step::Tool { name, input } => call(&name, input),
        Step::Say(text) => json!({"text": text}),
        Step::Status(status) => return Err(status),
    };
    Ok(vec![json!({
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS},
    })])
}
