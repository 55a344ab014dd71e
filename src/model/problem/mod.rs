//! What went wrong, as data: a code, a cause, and what to do next.

mod code;
mod next;

use std::ops::Range;

pub use self::code::{Class, Code, Exit};
pub use self::next::{Action, Next, Then, Who, is_our_name};
use crate::git;
use crate::sys::{files, lock};
pub use crate::text::Place;
use crate::text::Source;
use crate::text::shell::quote;

/// One failed check, or one warning.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Problem {
    pub code: Code,
    pub message: String,
    pub fix: Next,
    pub place: Option<Box<Place>>,
}

impl Problem {
    pub fn new(code: Code, message: impl Into<String>, fix: Next) -> Self {
        Self { code, message: message.into(), fix, place: None }
    }

    /// A problem that is fixed by replacing the line at `place` with `corrected`.
    pub fn on_line(code: Code, message: impl Into<String>, place: Place, corrected: String) -> Self {
        let fix = format!("Change line {} of {} to: {corrected}", place.line, place.file);
        Self::new(code, message, Next::advice(fix)).at(Place { corrected: Some(corrected), ..place })
    }

    /// The same, where only `span` of that line has to give way to `replacement`.
    pub fn in_line(
        code: Code,
        message: String,
        source: Source<'_>,
        span: Range<usize>,
        replacement: &str,
    ) -> Self {
        Self::on_line(code, message, source.place(span.start), source.line_with(span, replacement))
    }

    pub fn io(action: &str, path: impl std::fmt::Display, error: &std::io::Error) -> Self {
        let fix = Next::advice("Check free space and permissions there").then_repeat();
        Self::new(Code::Io, format!("cannot {action} {path}: {error}"), fix).blaming_any_sandbox()
    }

    pub fn at(self, place: Place) -> Self {
        Self { place: Some(Box::new(place)), ..self }
    }

    /// For a place where the problems of several campaigns are shown together.
    pub fn about(self, campaign: impl std::fmt::Display) -> Self {
        Self { message: format!("{campaign}: {}", self.message), ..self }
    }

    pub fn fixed_by(self, fix: Next) -> Self {
        Self { fix, ..self }
    }
}

/// Everything that the checks of one run found. As an error, it holds at least one problem.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diagnostics {
    pub problems: Vec<Problem>,
    pub warnings: Vec<Problem>,
}

impl Diagnostics {
    pub fn warning(warning: Problem) -> Self {
        Self { problems: Vec::new(), warnings: vec![warning] }
    }

    /// Reports a fatal `failure` together with the error in `earlier`, if any.
    pub fn along_with<T>(earlier: &Result<T, Problem>, failure: Problem) -> Self {
        earlier.as_ref().err().cloned().into_iter().chain([failure]).collect::<Vec<_>>().into()
    }

    pub fn add_problems(&mut self, problems: impl IntoIterator<Item = Problem>) {
        self.problems.extend(problems);
    }

    pub fn add_warnings(&mut self, warnings: impl IntoIterator<Item = Problem>) {
        self.warnings.extend(warnings);
    }

    pub fn absorb(&mut self, other: Self) {
        self.add_problems(other.problems);
        self.add_warnings(other.warnings);
    }

    /// Notes a failed check, so that the remaining ones still run.
    pub fn check<T>(&mut self, result: Result<T, impl Into<Self>>) -> Option<T> {
        result.map_err(|found| self.absorb(found.into())).ok()
    }

    /// Ends the checks. `checked` is what they produced, which is absent only if one failed.
    pub fn conclude<T>(self, checked: Option<T>) -> Result<(T, Vec<Problem>), Self> {
        match checked {
            Some(checked) if self.problems.is_empty() => Ok((checked, self.warnings)),
            _ => Err(self),
        }
    }

    /// Ends checks that produce nothing but warnings.
    pub fn into_warnings(self) -> Result<Vec<Problem>, Self> {
        self.conclude(Some(())).map(|((), warnings)| warnings)
    }

    /// Whether the campaign has only changed since the caller read it, so that reading it again may do.
    pub fn is_outdated(&self) -> bool {
        self.exit() == Exit::Refused
            && self.problems.iter().any(|problem| problem.code.class() == Class::Outdated)
    }

    /// Whether another clone wrote first.
    pub fn has_lost_a_race(&self) -> bool {
        self.problems.iter().any(|problem| problem.code == Code::LostRace)
    }

    /// The highest exit status among the problems.
    pub fn exit(&self) -> Exit {
        self.problems.iter().map(|problem| problem.code.exit()).max().unwrap_or(Exit::Refused)
    }
}

impl<T: Into<Problem>> From<T> for Diagnostics {
    fn from(problem: T) -> Self {
        vec![problem.into()].into()
    }
}

impl From<Vec<Problem>> for Diagnostics {
    fn from(problems: Vec<Problem>) -> Self {
        Self { problems, warnings: Vec::new() }
    }
}

/// The errors for a socket or a write that a sandbox forbids. A file's mode gives "permission denied".
const SYMPTOMS: [&str; 2] = ["operation not permitted", "read-only file system"];

const FIX: &str = "If this is Codex's sandbox, which keeps bd from its socket and makes .git read-only, \
    start Codex in the repository's root with \
    `-c sandbox_workspace_write.network_access=true --add-dir \"$PWD/.git\"`. \
    If it is Claude Code's, add `pipeline-transition *` to `sandbox.excludedCommands` in its settings. \
    Otherwise check the permissions and mounts there. Then run the same command again";

impl Problem {
    /// Replaces the fix if the message has a sandbox's symptoms. Only a person may loosen a sandbox.
    pub fn blaming_any_sandbox(self) -> Self {
        let message = self.message.to_lowercase();
        if SYMPTOMS.iter().any(|symptom| message.contains(symptom)) {
            self.fixed_by(Next::advice(FIX).by(Who::Person))
        } else {
            self
        }
    }
}

impl From<git::Error> for Problem {
    fn from(error: git::Error) -> Self {
        Self::new(Code::GitFailed, error.to_string(), Next::advice("Fix the git error above").then_repeat())
            .blaming_any_sandbox()
    }
}

impl From<files::Error> for Problem {
    fn from(error: files::Error) -> Self {
        let (code, message, fix, place) = match error {
            files::Error::Io { name, error } => return Self::io("read", name, &error),
            files::Error::NotRegular(place) => {
                let message = "expected a regular file, found a folder, pipe or device".to_owned();
                (Code::FileNotRegular, message, format!("Put an ordinary file at {}", place.file), place)
            }
            files::Error::TooLarge { message, place } => {
                let fix = format!("Shorten {}: move logs, data and images to files of their own", place.file);
                (Code::FileTooLarge, message, fix, place)
            }
            files::Error::Encoding { found, place } => {
                let fix = format!("Save {} as UTF-8", place.file);
                (Code::FileEncoding, format!("expected UTF-8, found {found}"), fix, place)
            }
        };
        Self::new(code, message, Next::advice(fix)).at(place)
    }
}

impl From<lock::Error> for Problem {
    fn from(error: lock::Error) -> Self {
        match error {
            lock::Error::Io { path, error } => Self::io("lock", path, &error),
            lock::Error::Busy { path, timeout } => {
                let path = quote(path.as_str());
                let message =
                    format!("the lock is still held after {timeout:?}; `lsof {path}` shows by whom");
                Self::new(Code::LockBusy, message, Next::REPEAT)
            }
        }
    }
}
