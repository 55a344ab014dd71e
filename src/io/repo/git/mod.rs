//! Running git, and the plain questions that we ask of it.

mod changes;
mod checkouts;
mod history;
mod memo;
mod merging;
mod reflog;
mod remotes;
mod unpublished;

pub(super) use memo::Memo;
pub(super) use remotes::FETCH;
pub use unpublished::{Unpublished, Version};

use std::collections::HashMap;
use std::fs::File;
use std::time::Duration;

use camino::Utf8Path;

use crate::io::lock::Lock;
use crate::io::process::{Output, Program, tail};
use crate::model::id::Commit;
use crate::model::policy::{Policy, SECTION};
use crate::model::problem::{Code, Next, Problem};
use crate::text::{one_line, redact_urls};

/// Enough for a large checkout or push, and for the user's own hooks.
const TIMEOUT: Duration = Duration::from_secs(600);

const ENVIRONMENT: [(&str, &str); 3] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    // The git hooks of bd 1.0.4 would import a stale export over newer beads.
    ("BD_IMPORT_AUTO", "false"),
];

#[derive(Clone, Copy)]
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
            is_remembered: false,
        }
    }

    pub(super) fn with_memo(self, memo: &'a Memo) -> Self {
        Self { memo: Some(memo), is_remembered: memo.is_snapshot, ..self }
    }

    /// For a question that names only commits, and so always has the same answer.
    fn remembered(self) -> Self {
        Self { is_remembered: true, ..self }
    }

    /// In another checkout of the same repository.
    #[must_use]
    pub fn in_checkout(self, folder: &'a Utf8Path) -> Self {
        Self { folder, ..self }
    }

    pub fn folder(self) -> &'a Utf8Path {
        self.folder
    }

    /// For writes: git keeps the lock, and finishes, even if we are killed.
    #[must_use]
    pub fn holding(self, lock: &'a Lock) -> Self {
        Self { lock: Some(lock), ..self }
    }

    /// For writes that must end when we do. `file` stays locked until git has ended.
    #[must_use]
    pub fn kept_holding(self, file: &'a File) -> Self {
        Self { kept_file: Some(file), ..self }
    }

    /// Uses `git_folder` for this folder, whatever its own `.git` says.
    #[must_use]
    pub fn with_git_folder(self, git_folder: &'a Utf8Path) -> Self {
        Self { git_folder: Some(git_folder), ..self }
    }

    #[must_use]
    pub fn with_config(self, config: &'a [&'a str]) -> Self {
        Self { config, ..self }
    }

    /// For a write under the repository's lock, which no slow hook may hold up.
    #[must_use]
    pub fn without_hooks(self) -> Self {
        self.with_config(&["core.hooksPath=/dev/null"])
    }

    #[must_use]
    pub fn with_env(self, env: &'a [(&'a str, &'a str)]) -> Self {
        Self { env, ..self }
    }

    #[must_use]
    pub fn with_input(self, input: &'a str) -> Self {
        Self { input: Some(input), ..self }
    }

    pub fn policy(self) -> Result<Policy, Problem> {
        let wanted = format!(r"^({SECTION}\.|user\.(name|email)$)");
        let listed =
            self.ask(&["config", "-z", "--show-scope", "--get-regexp", &wanted])?.unwrap_or_default();
        let fields: Vec<&str> = listed.split('\0').collect();
        // The `command` scope comes from the caller's environment, and the caller sets no policy.
        let settings =
            fields.chunks_exact(2).filter(|entry| entry[0] != "command" || !entry[1].starts_with(SECTION));
        let pairs: Vec<_> = settings
            .map(|entry| (entry[0], entry[1].split_once('\n').unwrap_or((entry[1], "true"))))
            .collect();
        // Git lists the narrowest scope last, and its values replace those of the wider ones.
        let narrowest: HashMap<&str, &str> = pairs.iter().map(|(scope, (key, _))| (*key, *scope)).collect();
        let kept = pairs.iter().filter(|(scope, (key, _))| narrowest[key] == *scope);
        Ok(kept.map(|(_, (key, value))| ((*key).to_owned(), (*value).to_owned())).collect())
    }

    pub fn set_policy(self, key: &str, value: &str) -> Result<(), Problem> {
        self.run(&["config", "--local", "--replace-all", "--", key, value]).map(drop)
    }

    pub fn branch_tip(self, branch: &str) -> Result<Option<Commit>, Problem> {
        let name = format!("refs/heads/{branch}");
        // A snapshot is asked about many branches, and one list answers for them all.
        let pattern = if self.memo.is_some_and(|memo| memo.is_snapshot) { "refs/heads/" } else { &name };
        let listed = self.run(&["for-each-ref", "--format=%(refname) %(objectname)", pattern])?;
        Ok(listed.lines().find_map(|line| line.strip_prefix(&name)?.strip_prefix(' ')?.parse().ok()))
    }

    pub fn commit(self, revision: &str) -> Result<Option<Commit>, Problem> {
        let id = self.ask(&[
            "rev-parse",
            "--quiet",
            "--verify",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ])?;
        Ok(id.and_then(|id| id.try_into().ok()))
    }

    /// For a commit that was named on the command line.
    pub fn require_commit(self, named: &Commit) -> Result<Commit, Problem> {
        self.commit(named.as_str())?.ok_or_else(|| {
            let fix = Next::advice("Fetch it, then run the same command again");
            Problem::new(Code::Usage, format!("this clone has no commit {}", named.short()), fix)
        })
    }

    /// The bytes that a checkout of `commit` would write at `path`.
    pub fn file(self, commit: &Commit, path: &str) -> Result<Vec<u8>, Problem> {
        self.bytes(&["cat-file", "--filters", &format!("{}:{path}", commit.as_str())])
    }

    /// What git printed, as it is.
    pub fn bytes(self, args: &[&str]) -> Result<Vec<u8>, Problem> {
        self.succeed(args).map(|output| output.stdout)
    }

    /// What git printed, without the last line end.
    pub fn run(self, args: &[&str]) -> Result<String, Problem> {
        self.succeed(args).map(|output| text(&output))
    }

    /// For a command whose exit status 1 means "no".
    pub fn ask(self, args: &[&str]) -> Result<Option<String>, Problem> {
        self.answer(args).map(|(is_yes, printed)| is_yes.then_some(printed))
    }

    /// The same, with what it printed either way.
    fn answer(self, args: &[&str]) -> Result<(bool, String), Problem> {
        let output = self.call(args)?;
        match output.status.code() {
            Some(code @ (0 | 1)) => Ok((code == 0, text(&output))),
            _ => Err(failure(args, &output.error_text())),
        }
    }

    fn succeed(self, args: &[&str]) -> Result<Output, Problem> {
        let output = self.call(args)?;
        if output.status.success() {
            return Ok(output);
        }
        // A hook may give its reasons on stdout, while git gives its own on stderr.
        let said = output.stdout_text() + &output.stderr;
        Err(failure(args, &format!("({}): {}", output.status, one_line(tail(&said)))))
    }

    fn call(self, args: &[&str]) -> Result<Output, Problem> {
        match self.memo {
            Some(memo) if self.is_remembered => {
                let question = [&[self.folder.as_str(), self.input.unwrap_or_default()], args].concat();
                memo.answer(question.join("\0"), || self.start(args))
            }
            _ => self.start(args),
        }
    }

    fn start(self, args: &[&str]) -> Result<Output, Problem> {
        let mut program = Program::new("git", label(args), self.folder, TIMEOUT)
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

fn failure(args: &[&str], cause: &str) -> Problem {
    let fix = Next::advice("Fix the git error above, then run the same command again");
    Problem::new(Code::GitFailed, format!("{} failed {}", label(args), redact_urls(cause)), fix)
        .blaming_any_sandbox()
}
