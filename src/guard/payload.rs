//! The JSON that Claude Code and Codex give a hook.

use camino::Utf8PathBuf;
use serde::Deserialize;

use super::call::{Content, MAX_BYTES};
use super::{Reading, UNKNOWN, files, patch, shell};
use crate::harness::EMPTY_STARTS;
use crate::model::problem::Problem;
use crate::model::session::SessionId;
use crate::text::BOM;
use crate::text::shell::quote;

/// A struct and not a `Value`, so that other fields are skipped without recursion, however deep.
#[derive(Debug, Deserialize)]
pub struct Payload {
    session_id: Option<String>,
    agent_id: Option<String>,
    cwd: Option<Utf8PathBuf>,
    /// How a session began: `startup`, `clear`, `resume`, `compact` or `fork`.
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
struct Edit {
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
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

    pub fn starts_empty(&self) -> bool {
        self.source.as_deref().is_some_and(|source| EMPTY_STARTS.contains(&source)) && !self.is_subagent()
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
    pub fn check_tool(&self, reading: &mut Reading) -> Option<Result<(), Problem>> {
        let input = || serde_json::from_str::<Input>(self.input()).ok();
        Some(match self.tool_name.as_deref()? {
            "" => return None,
            "Bash" | "PowerShell" | "Monitor" | "shell" => shell::read(&input()?.command?.text(), reading),
            "apply_patch" => patch::check(&input()?.command?.text(), &self.folder()),
            "Write" => {
                let Input { file_path, content, .. } = input()?;
                files::check_write(&self.folder().join(file_path?), &Content::text(content?))
            }
            "Edit" | "MultiEdit" => {
                let Input { file_path, edits, .. } = input()?;
                let edits = edits.or_else(|| Some(vec![serde_json::from_str(self.input()).ok()?]))?;
                let edited = |text| edits.iter().try_fold(text, Edit::apply).unwrap_or(UNKNOWN.into());
                files::check_edit(&self.folder().join(file_path?), edited)
            }
            _ => Ok(()),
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
    fn apply(text: String, edit: &Self) -> Option<String> {
        let (old, new) = (edit.old_string.replace("\r\n", "\n"), &edit.new_string);
        let count = if edit.replace_all == Some(true) { text.matches(&old).count() } else { 1 };
        (count.saturating_mul(new.len()) <= MAX_BYTES).then(|| text.replacen(&old, new, count))
    }
}
