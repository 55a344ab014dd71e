//! Running git, and the questions that we ask of it. Nothing here knows of campaigns.

mod changes;
mod checkouts;
mod commit;
mod fast_forward;
mod file_refs;
mod grep;
mod history;
pub mod layout;
mod merging;
mod remotes;
mod trees;

use std::collections::HashMap;
use std::fs::File;
use std::sync::Mutex;
use std::time::Duration;

use camino::Utf8Path;

pub use self::changes::{ChangedFile, ChangedPath, Entry};
pub use self::checkouts::Checkout;
pub use self::commit::Commit;
pub use self::fast_forward::FastForward;
pub use self::history::Ancestry;
pub use self::layout::Layout;
pub use self::merging::Merge;
pub use self::remotes::{Lease, refspec};
use crate::sys::lock::Lock;
use crate::sys::locked;
use crate::sys::process::{Output, Program, tail};
use crate::text::{one_line, redact_urls};

/// Enough for a large checkout or push, and for the user's own hooks.
const TIMEOUT: Duration = Duration::from_secs(600);

const NO_HOOKS: &str = "core.hooksPath=/dev/null";

const ENVIRONMENT: [(&str, &str); 4] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    // Some editors set this. A pattern of ours would then match nothing.
    ("GIT_LITERAL_PATHSPECS", "0"),
    // The git hooks of bd 1.0.4 would import a stale export over newer beads.
    ("BD_IMPORT_AUTO", "false"),
];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// One value in git's config.
pub struct Setting {
    pub scope: String,
    pub key: String,
    pub value: String,
}

#[derive(Clone, Copy)]
#[must_use]
pub struct Git<'a> {
    folder: &'a Utf8Path,
    git_folder: Option<&'a Utf8Path>,
    lock: Option<&'a Lock>,
    kept_file: Option<&'a File>,
    /// Each as `KEY=VALUE`.
    config: &'a [&'a str],
    env: &'a [(&'a str, &'a str)],
    input: Option<&'a str>,
    memo: Option<&'a Memo>,
    timeout: Duration,
    is_remembered: bool,
}

impl<'a> Git<'a> {
    pub fn at(folder: &'a Utf8Path) -> Self {
        Self {
            folder,
            git_folder: None,
            lock: None,
            kept_file: None,
            config: &[],
            env: &[],
            input: None,
            memo: None,
            timeout: TIMEOUT,
            is_remembered: false,
        }
    }

    pub fn with_memo(self, memo: &'a Memo) -> Self {
        Self { memo: Some(memo), is_remembered: memo.is_snapshot, ..self }
    }

    /// For a question that names only commits, and so always has the same answer.
    fn remembered(self) -> Self {
        Self { is_remembered: true, ..self }
    }

    /// In another checkout of the same repository.
    pub fn in_checkout(self, folder: &'a Utf8Path) -> Self {
        Self { folder, ..self }
    }

    pub fn folder(self) -> &'a Utf8Path {
        self.folder
    }

    /// For writes: git keeps the lock, and finishes, even if we are killed.
    pub fn holding(self, lock: &'a Lock) -> Self {
        Self { lock: Some(lock), ..self }
    }

    /// For writes that must end when we do. `file` stays locked until git has ended.
    pub fn kept_holding(self, file: &'a File) -> Self {
        Self { kept_file: Some(file), ..self }
    }

    /// Uses `git_folder` for this folder, whatever its own `.git` says.
    pub fn with_git_folder(self, git_folder: &'a Utf8Path) -> Self {
        Self { git_folder: Some(git_folder), ..self }
    }

    pub fn with_config(self, config: &'a [&'a str]) -> Self {
        Self { config, ..self }
    }

    /// For a write under the repository's lock, which no slow hook may hold up.
    pub fn without_hooks(self) -> Self {
        self.with_config(&[NO_HOOKS])
    }

    pub fn with_env(self, env: &'a [(&'a str, &'a str)]) -> Self {
        Self { env, ..self }
    }

    pub fn with_input(self, input: &'a str) -> Self {
        Self { input: Some(input), ..self }
    }

    /// The settings whose keys match the regular expression `keys`, the narrowest scope last.
    pub fn settings(self, keys: &str) -> Result<Vec<Setting>, Error> {
        let listed = self.ask(&["config", "-z", "--show-scope", "--get-regexp", keys])?.unwrap_or_default();
        let fields: Vec<&str> = listed.split('\0').collect();
        let setting = |[scope, entry]: &[&str; 2]| {
            let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            Setting { scope: (*scope).to_owned(), key: key.to_owned(), value: value.to_owned() }
        };
        Ok(fields.as_chunks().0.iter().map(setting).collect())
    }

    pub fn set_config(self, key: &str, value: &str) -> Result<(), Error> {
        self.run(&["config", "--local", "--replace-all", "--", key, value]).map(drop)
    }

    pub fn branch_tip(self, branch: &str) -> Result<Option<Commit>, Error> {
        let name = format!("refs/heads/{branch}");
        // A snapshot is asked about many branches, and one list answers for them all.
        let pattern = if self.memo.is_some_and(|memo| memo.is_snapshot) { "refs/heads/" } else { &name };
        let listed = self.run(&["for-each-ref", "--format=%(refname) %(objectname)", pattern])?;
        Ok(listed.lines().find_map(|line| line.strip_prefix(&name)?.strip_prefix(' ')?.parse().ok()))
    }

    pub fn commit(self, revision: &str) -> Result<Option<Commit>, Error> {
        let id = self.ask(&[
            "rev-parse",
            "--quiet",
            "--verify",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ])?;
        Ok(id.and_then(|id| id.try_into().ok()))
    }

    /// Whether this clone has it.
    pub fn has_commit(self, commit: &Commit) -> Result<bool, Error> {
        // Only a yes lasts: a missing commit may be fetched later.
        Ok(self.remembered().commit(commit.as_str())?.is_some() || self.commit(commit.as_str())?.is_some())
    }

    /// The bytes that a checkout of `commit` would write at `path`.
    pub fn file(self, commit: &Commit, path: &str) -> Result<Vec<u8>, Error> {
        self.bytes(&["cat-file", "--filters", &format!("{commit}:{path}")])
    }

    /// What git printed, as it is.
    pub fn bytes(self, args: &[&str]) -> Result<Vec<u8>, Error> {
        self.succeed(args).map(|output| output.stdout)
    }

    /// What git printed, without the last line end.
    pub fn run(self, args: &[&str]) -> Result<String, Error> {
        self.succeed(args).map(|output| text(&output))
    }

    /// The fields that git printed, each of which `-z` has ended.
    pub fn list(self, args: &[&str]) -> Result<Vec<String>, Error> {
        Ok(self.run(args)?.split_terminator('\0').map(str::to_owned).collect())
    }

    /// For a command whose exit status 1 means "no".
    pub fn ask(self, args: &[&str]) -> Result<Option<String>, Error> {
        self.answer(args).map(|(is_yes, printed)| is_yes.then_some(printed))
    }

    /// The same, with what it printed either way.
    fn answer(self, args: &[&str]) -> Result<(bool, String), Error> {
        let output = self.call(args)?;
        match output.status.code() {
            Some(code @ (0 | 1)) => Ok((code == 0, text(&output))),
            _ => Err(failure(args, &output.error_text())),
        }
    }

    fn succeed(self, args: &[&str]) -> Result<Output, Error> {
        let output = self.call(args)?;
        if output.status.success() {
            return Ok(output);
        }
        // A hook may give its reasons on stdout, while git gives its own on stderr.
        let said = output.stdout_text() + &output.stderr;
        Err(failure(args, &format!("({}): {}", output.status, one_line(tail(&said)))))
    }

    fn call(self, args: &[&str]) -> Result<Output, Error> {
        let Some(memo) = self.memo.filter(|_| self.is_remembered) else { return self.start(args) };
        let question = [&[self.folder.as_str(), self.input.unwrap_or_default()], args].concat().join("\0");
        if let Some(known) = locked(&memo.answers).get(&question) {
            return Ok(known.clone());
        }
        let output = self.start(args)?;
        // An error is not kept: a commit that is missing now may be fetched later.
        if matches!(output.status.code(), Some(0 | 1)) {
            locked(&memo.answers).insert(question, output.clone());
        }
        Ok(output)
    }

    fn start(self, args: &[&str]) -> Result<Output, Error> {
        let mut program = Program::new("git", label(args), self.folder, self.timeout)
            .args(self.config.iter().flat_map(|setting| ["-c", setting]))
            .args(args)
            .holding(self.lock);
        for (name, value) in ENVIRONMENT.iter().chain(self.env) {
            program = program.env(name, Some(value));
        }
        if let Some(git_folder) = self.git_folder {
            program = program.env("GIT_DIR", Some(git_folder.as_str()));
            program = program.env("GIT_WORK_TREE", Some(self.folder.as_str()));
        }
        if let Some(file) = self.kept_file {
            program = program.kept_holding(file);
        }
        if let Some(input) = self.input {
            program = program.input(input.to_owned());
        }
        program.run().map_err(|error| failure(args, &error.to_string()))
    }
}

fn text(output: &Output) -> String {
    output.stdout_text().trim_end_matches('\n').to_owned()
}

fn label(args: &[&str]) -> String {
    format!("`git {}`", args.iter().find(|arg| !arg.starts_with('-')).unwrap_or(&""))
}

fn failure(args: &[&str], cause: &str) -> Error {
    Error(format!("{} failed {}", label(args), redact_urls(cause)))
}

/// What git has answered before.
#[derive(Debug, Default)]
pub struct Memo {
    /// Whether every answer is kept, or only those that cannot change.
    pub is_snapshot: bool,
    answers: Mutex<HashMap<String, Output>>,
}

impl Memo {
    pub fn snapshot() -> Self {
        Self { is_snapshot: true, ..Self::default() }
    }
}
