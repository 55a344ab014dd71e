//! What `run` asks of a harness, and what a person reads of it, in terms that suit them all.

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use crate::model::attempt::ModelChoice;
use crate::model::session::SessionId;
use crate::text::{one_line, shorten};

/// An agent's text is cut to this length.
const MAX_TEXT_BYTES: usize = 300;

/// One start of a harness.
#[derive(Debug)]
pub struct Launch<'a> {
    /// The user's checkout, which the agent may only read.
    pub checkout: &'a Utf8Path,
    /// Git's common directory, which it may only read too.
    pub git_folder: &'a Utf8Path,
    /// Where `run` keeps every attempt's transcript.
    pub transcripts: Utf8PathBuf,
    pub campaign_folder: Utf8PathBuf,
    /// A folder that its shell may write, for the caches of build tools.
    pub cache: Option<Utf8PathBuf>,
    pub worktree: Option<Utf8PathBuf>,
    pub session: SessionId,
    /// Whether `session` is an earlier one, to be carried on.
    pub resumes: bool,
    pub choice: ModelChoice,
    /// The commands behind the walk's `evidence` gates.
    pub verifiers: Vec<&'a str>,
    pub dollars_left: Option<f64>,
    /// Whether the programs that its sandbox needs are installed.
    pub has_sandbox: bool,
    /// From policy's `arguments.NAME`.
    pub extra_arguments: &'a [String],
}

impl Launch<'_> {
    /// The folder that it works in.
    pub fn folder(&self) -> &Utf8Path {
        self.worktree.as_ref().unwrap_or(&self.campaign_folder)
    }
}

/// A part of a transcript, for a person to read.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(tag = "kind", content = "text", rename_all = "lowercase")]
pub enum Passage {
    Said(String),
    /// A shell command, or another tool with its subject.
    Ran(String),
    Output(String),
    Failed(String),
    /// A line that is no event.
    Printed(String),
}

/// One short line of an agent's text.
pub fn excerpt(text: &str) -> String {
    shorten(&one_line(&text[..text.floor_char_boundary(4 * MAX_TEXT_BYTES)]), MAX_TEXT_BYTES)
}

/// `[name, value]`, if there is a value.
pub(super) fn option(name: &str, value: Option<impl ToString>) -> Vec<String> {
    value.map(|value| vec![name.to_owned(), value.to_string()]).unwrap_or_default()
}

pub(super) fn words(line: &str) -> Vec<String> {
    line.split(' ').map(str::to_owned).collect()
}

/// A JSON string, or else the empty string.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A JSON list, or else the empty list.
pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A new session in a worktree.
#[cfg(test)]
pub(super) fn sample() -> Launch<'static> {
    Launch {
        checkout: "/app".into(),
        git_folder: "/app/.git".into(),
        transcripts: "/app/.git/runs".into(),
        cache: None,
        campaign_folder: "/app/working/campaigns/a-1".into(),
        worktree: Some("/app/.worktrees/a-1".into()),
        session: SessionId::stored("s-1").unwrap(),
        resumes: false,
        choice: "large:high".parse().unwrap(),
        verifiers: vec!["make lint && make test"],
        dollars_left: None,
        has_sandbox: true,
        extra_arguments: &[],
    }
}
