//! The JSON that Claude Code and Codex give a hook.

use camino::Utf8PathBuf;
use serde::Deserialize;

use super::call::MAX_BYTES;
use crate::model::session::SessionId;
use crate::text::BOM;
use crate::text::shell::quote;

/// A struct and not a `Value`, so that other fields are skipped without recursion, however deep.
#[derive(Debug, Default, Deserialize)]
pub struct Payload {
    session_id: Option<String>,
    agent_id: Option<String>,
    cwd: Option<Utf8PathBuf>,
    source: Option<String>,
    tool_name: Option<String>,
    tool_input: Option<Box<serde_json::value::RawValue>>,
}

/// The inputs of the tools that we know. Another tool may use these names for anything.
#[derive(Deserialize)]
struct Input {
    #[serde(alias = "cmd", alias = "input")]
    command: Option<Script>,
    file_path: Option<Utf8PathBuf>,
    content: Option<String>,
    edits: Option<Vec<Edit>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Script {
    Text(String),
    Words(Vec<String>),
}

#[derive(Deserialize)]
pub struct Edit {
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
}

pub enum Tool {
    Shell(String),
    Patch(String),
    Write { path: Utf8PathBuf, text: String },
    Edit { path: Utf8PathBuf, edits: Vec<Edit> },
    Other,
}

impl Payload {
    pub fn parse(json: &str) -> Option<Self> {
        serde_json::from_str(json.trim_start_matches(BOM)).ok()
    }

    pub fn session(&self) -> Option<SessionId> {
        SessionId::stored(self.session_id.as_deref()?)
    }

    /// A subagent has its parent's session id, and may have its conversation too.
    pub fn is_subagent(&self) -> bool {
        self.agent_id.as_ref().is_some_and(|id| !id.is_empty())
    }

    /// How a session began: `startup`, `clear`, `resume`, `compact` or `fork`.
    pub fn source(&self) -> &str {
        self.source.as_deref().unwrap_or_default()
    }

    pub fn folder(&self) -> Utf8PathBuf {
        let given = self.cwd.as_deref().filter(|cwd| !cwd.as_str().is_empty()).unwrap_or(".".into());
        camino::absolute_utf8(given).unwrap_or_else(|_| given.to_owned())
    }

    /// The tool's input as JSON, and none of what the harness adds around it.
    pub fn input(&self) -> &str {
        self.tool_input.as_ref().map_or("", |input| input.get())
    }

    /// `None` for a tool with no name, or one that we know with an input of another shape.
    pub fn tool(&self) -> Option<Tool> {
        let input = || serde_json::from_str::<Input>(self.input()).ok();
        Some(match self.tool_name.as_deref()? {
            "" => return None,
            "Bash" | "PowerShell" | "Monitor" | "shell" => Tool::Shell(input()?.command?.text()),
            "apply_patch" => Tool::Patch(input()?.command?.text()),
            "Write" => {
                let Input { file_path, content, .. } = input()?;
                Tool::Write { path: file_path?, text: content? }
            }
            "Edit" | "MultiEdit" => {
                let Input { file_path, edits, .. } = input()?;
                let only = || serde_json::from_str(self.input()).ok().map(|edit| vec![edit]);
                Tool::Edit { path: file_path?, edits: edits.or_else(only)? }
            }
            _ => Tool::Other,
        })
    }
}

impl Script {
    fn text(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Words(words) => words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" "),
        }
    }
}

impl Edit {
    /// `None` if the result is too large to work out.
    pub fn apply(&self, text: &str) -> Option<String> {
        let (old, new) = (self.old_string.replace("\r\n", "\n"), &self.new_string);
        let count = if self.replace_all == Some(true) { text.matches(&old).count() } else { 1 };
        (count.saturating_mul(new.len()) <= MAX_BYTES).then(|| text.replacen(&old, new, count))
    }
}
