//! What the model is asked and what it answers, in terms that fit both harnesses.

use std::fmt;

use serde_json::Value;

use super::Harness;

/// One call of the model.
#[derive(Clone, Debug)]
pub struct Request {
    /// `None` for any other agent.
    pub harness: Option<Harness>,
    /// The harness's id for the session. A subagent has its parent's.
    pub session: String,
    pub model: String,
    pub effort: Option<String>,
    /// The conversation so far, oldest first.
    pub messages: Vec<Message>,
    /// The request as it was sent.
    pub body: Value,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub role: Role,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The harness's instructions.
    System,
    /// A prompt, or what the harness adds in the user's name, such as a skill.
    User,
    /// One of the model's earlier steps.
    Model,
    /// What a tool answered.
    Result,
}

/// What the model does next.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Runs a shell command, and waits for its end.
    Shell(String),
    /// Writes a file with the harness's own tool. Claude Code replaces only a file that it has read.
    Write { path: String, text: String },
    /// Calls any tool by its name.
    Tool { name: String, input: Value },
    /// Ends the turn with these words.
    Say(String),
    /// Fails with this HTTP status, as the API would.
    Status(u16),
}

impl Request {
    /// How many steps the model has taken in this conversation, those before a resume included.
    pub fn steps_taken(&self) -> usize {
        self.texts(Role::Model).count()
    }

    /// What was said in the user's name since the model's last step: the prompt, if this request
    /// begins a turn.
    pub fn prompt(&self) -> String {
        let said = self.news().iter().filter(|message| message.role == Role::User);
        said.map(|message| message.text.as_str()).collect::<Vec<_>>().join("\n")
    }

    /// What the last tool answered, or nothing if none was called.
    pub fn last_result(&self) -> &str {
        self.texts(Role::Result).last().unwrap_or_default()
    }

    /// Whether any message holds `text`.
    pub fn mentions(&self, text: &str) -> bool {
        self.messages.iter().any(|message| message.text.contains(text))
    }

    /// The messages since the model's last step.
    pub fn news(&self) -> &[Message] {
        self.messages.rsplit(|message| message.role == Role::Model).next().unwrap_or_default()
    }

    pub fn texts(&self, role: Role) -> impl Iterator<Item = &str> {
        self.messages.iter().filter(move |message| message.role == role).map(|message| message.text.as_str())
    }
}

impl fmt::Display for Request {
    /// The conversation, without the harness's instructions.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = self.messages.iter().filter(|message| message.role != Role::System);
        shown.try_for_each(|message| writeln!(f, "[{:?}] {}", message.role, message.text))
    }
}

impl Message {
    /// Both APIs give content as a string, or as a list of blocks that hold more content.
    pub(super) fn new(role: Role, content: &Value) -> Self {
        fn text(content: &Value) -> String {
            match content {
                Value::String(text) => text.clone(),
                Value::Array(blocks) => blocks.iter().map(text).collect::<Vec<_>>().join("\n"),
                block => block.get("text").or(block.get("content")).map_or_else(|| block.to_string(), text),
            }
        }
        Self { role, text: text(content) }
    }
}

impl Step {
    pub fn shell(command: impl Into<String>) -> Self {
        Self::Shell(command.into())
    }

    /// A relative `path` starts from the session's folder.
    pub fn write(path: impl Into<String>, text: impl Into<String>) -> Self {
        Self::Write { path: path.into(), text: text.into() }
    }

    pub fn tool(name: impl Into<String>, input: Value) -> Self {
        Self::Tool { name: name.into(), input }
    }

    pub fn say(text: impl Into<String>) -> Self {
        Self::Say(text.into())
    }
}
