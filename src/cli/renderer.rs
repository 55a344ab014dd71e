//! How one caller is answered: in which form, and with commands that will run where they are.

use camino::Utf8PathBuf;

use super::{Answer, Invocation, annotations, json, text, usage};
use crate::engine::{Format, Outcome};
use crate::model::problem::{Action, CommandLine, Diagnostics, Exit, Next, PROGRAM, Problem};

pub struct Renderer<'a> {
    pub invocation: &'a Invocation,
    /// `-C`, which a command needs too if it is to run as printed.
    pub folder: Option<Utf8PathBuf>,
    pub json: bool,
    pub format: Option<Format>,
}

impl<'a> Renderer<'a> {
    pub fn plain(invocation: &'a Invocation) -> Self {
        Self { invocation, folder: None, json: false, format: None }
    }

    pub fn answer(self, mut outcome: Outcome) -> Answer {
        let args = &self.invocation.args;
        if let Ok(report) = &mut outcome
            && report.steps.as_ref().is_some_and(|steps| !steps.is_empty())
        {
            report.next = Some(Next { action: Action::RepeatInEarnest, who: self.invocation.caller.who() });
        }

        let exit = outcome.as_ref().map_or_else(Diagnostics::exit, |_| Exit::Done);
        // The shell script answered in JSON, and a link by its name still does.
        let as_script = args.first().is_some_and(|name| name.as_encoded_bytes().ends_with(b".sh"));
        let (stdout, stderr) = match self.format {
            _ if self.json || as_script => {
                (json::render(&usage::operation(args), &outcome, &self), String::new())
            }
            Some(Format::Github) => (annotations::render(&outcome, &self), String::new()),
            // What a checker finds is its output, and not a failure to run.
            Some(Format::Text) if exit <= Exit::Refused => {
                let (summary, diagnostics) = text::render(&outcome, &self);
                (diagnostics + &summary, String::new())
            }
            _ => text::render(&outcome, &self),
        };
        Answer { exit, stdout, stderr }
    }

    pub fn say(&self, next: &Next) -> String {
        let args = self.invocation.args.iter();
        match (&next.action, &self.folder) {
            (Action::Advice(advice), _) => advice.clone(),
            (Action::Run(command), Some(folder)) => command.inside(folder.as_str()).to_string(),
            (Action::Run(command), None) => command.to_string(),
            (Action::Repeat, _) => command_line(args).to_string(),
            (Action::RepeatInEarnest, _) => command_line(args.filter(|arg| *arg != "--dry-run")).to_string(),
        }
    }
}

/// The problems, and the warnings.
pub fn diagnostics(outcome: &Outcome) -> (&[Problem], &[Problem]) {
    match outcome {
        Ok(report) => (&[], &report.warnings),
        Err(diagnostics) => (&diagnostics.problems, &diagnostics.warnings),
    }
}

fn command_line<'a>(args: impl Iterator<Item = &'a std::ffi::OsString>) -> CommandLine {
    args.skip(1).fold(CommandLine::new(PROGRAM), |line, arg| line.arg(arg.display()))
}
