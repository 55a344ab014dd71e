//! Git with no hook, and with no setting that would leave a checkout incomplete or stale.

use std::fs::File;
use std::time::Duration;

use camino::Utf8Path;

use crate::io::process::{Output, Program};
use crate::model::problem::{Code, Next, Problem};
use crate::text::redact_urls;

const TIMEOUT: Duration = Duration::from_secs(600);

const SETTINGS: [&str; 10] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.trustCtime=true",
    "core.checkStat=default",
    "core.useReplaceRefs=false",
    "maintenance.auto=false",
];

pub struct GitCall<'a> {
    program: Program<'a>,
    label: String,
}

impl<'a> GitCall<'a> {
    /// Runs git in a checkout.
    pub fn at(folder: &Utf8Path, verb: &str, args: &[&str]) -> Self {
        Self::configured(folder, &[], verb, args)
    }

    /// Each of `settings` is a `KEY=VALUE`.
    pub fn configured(folder: &Utf8Path, settings: &[&str], verb: &str, args: &[&str]) -> Self {
        let label = format!("`git {verb}`");
        let program = Program::new("git", label.clone(), folder, TIMEOUT)
            .args(SETTINGS.iter().chain(settings).flat_map(|setting| ["-c", setting]))
            .args([verb].iter().chain(args))
            .env("GIT_TERMINAL_PROMPT", Some("0"))
            .env("GIT_OPTIONAL_LOCKS", Some("0"));
        Self { program, label }
    }

    /// On a git folder, whether or not its checkout still exists.
    pub fn on(git_folder: &Utf8Path, verb: &str, args: &[&str]) -> Self {
        Self::at(git_folder, verb, args)
            .env("GIT_DIR", git_folder.as_str())
            .env("GIT_WORK_TREE", git_folder.as_str())
    }

    /// Makes git write to `folder`, which `index` tracks and `lock` guards.
    #[must_use]
    pub fn into_folder(self, folder: &Utf8Path, index: &Utf8Path, lock: &'a File) -> Self {
        let call = self.env("GIT_WORK_TREE", folder.as_str()).env("GIT_INDEX_FILE", index.as_str());
        Self { program: call.program.kept_holding(lock), ..call }
    }

    #[must_use]
    pub fn env(self, name: &str, value: &str) -> Self {
        Self { program: self.program.env(name, Some(value)), ..self }
    }

    #[must_use]
    pub fn input(self, input: String) -> Self {
        Self { program: self.program.input(input), ..self }
    }

    pub fn run(self) -> Result<Output, Problem> {
        self.accepting(&[0])
    }

    /// For a question to which exit status 1, with no output, is an answer.
    pub fn ask(self) -> Result<String, Problem> {
        self.accepting(&[0, 1]).map(|output| output.stdout_text().trim_end_matches('\n').to_owned())
    }

    fn accepting(self, codes: &[i32]) -> Result<Output, Problem> {
        let cause = match self.program.run() {
            Ok(output) if output.status.code().is_some_and(|code| codes.contains(&code)) => {
                return Ok(output);
            }
            Ok(output) => output.error_text(),
            Err(error) => error.to_string(),
        };
        let fix = Next::advice("Fix the git error above, then run the same command again");
        Err(Problem::new(Code::GitFailed, format!("{} failed {}", self.label, redact_urls(&cause)), fix))
    }
}
