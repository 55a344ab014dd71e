//! What went wrong, as data: a code, a cause, and what to do next.

mod code;
mod next;
mod sandbox;

pub use code::{Code, Exit};
pub use next::{Action, CommandLine, Next, PROGRAM, Who, is_our_name, quote};

pub use crate::text::Place;

/// One failed check, or one warning.
#[derive(Clone, Debug, PartialEq, Eq)]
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

    pub fn io(action: &str, path: impl std::fmt::Display, error: &std::io::Error) -> Self {
        let fix = Next::advice("Check free space and permissions there, then run the same command again");
        Self::new(Code::Io, format!("cannot {action} {path}: {error}"), fix).blaming_any_sandbox()
    }

    #[must_use]
    pub fn at(self, place: Place) -> Self {
        Self { place: Some(Box::new(place)), ..self }
    }

    /// For a place where the problems of several campaigns are shown together.
    #[must_use]
    pub fn about(self, campaign: impl std::fmt::Display) -> Self {
        Self { message: format!("{campaign}: {}", self.message), ..self }
    }

    #[must_use]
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
    pub fn beside<T>(earlier: &Result<T, Problem>, failure: Problem) -> Self {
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

    /// The highest exit status among the problems.
    pub fn exit(&self) -> Exit {
        self.problems.iter().map(|problem| problem.code.exit()).max().unwrap_or(Exit::Refused)
    }
}

impl From<Problem> for Diagnostics {
    fn from(problem: Problem) -> Self {
        vec![problem].into()
    }
}

impl From<Vec<Problem>> for Diagnostics {
    fn from(problems: Vec<Problem>) -> Self {
        Self { problems, warnings: Vec::new() }
    }
}
