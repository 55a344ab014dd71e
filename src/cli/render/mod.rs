//! Renders an outcome as text, JSON or annotations, with commands that run from the caller's folder.

mod annotations;
pub mod assignment;
mod board;
mod columns;
mod discovery;
pub mod json;
mod outcome;
pub mod text;
mod timeline;
mod trail;
pub mod wording;

use std::ffi::OsString;

use camino::Utf8PathBuf;

use super::grammar::{Format, words};
use super::{Answer, Invocation, usage};
use crate::engine::{Outcome, Report};
use crate::model::problem::{Action, CommandLine, Diagnostics, Exit, Next, PROGRAM, Problem};
use crate::model::request::Request;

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

    pub fn answer(mut self, mut outcome: Outcome) -> Answer {
        let args = &self.invocation.args;
        if let Ok(report) = &mut outcome
            && report.steps.as_ref().is_some_and(|steps| !steps.is_empty())
        {
            report.next =
                Some(Next { action: Action::RepeatWithoutDryRun, who: self.invocation.caller.who() });
        }

        self.folder = outcome.as_ref().ok().and_then(|report| report.folder.clone()).or(self.folder);
        let exit = outcome.as_ref().map_or_else(Diagnostics::exit, |_| Exit::Done);
        // The shell script answered in JSON, and a link by its name still does.
        let as_script = args.first().is_some_and(|name| name.as_encoded_bytes().ends_with(b".sh"));
        let (stdout, stderr) = match self.format {
            _ if self.json || as_script => {
                (json::render(&usage::operation(args), &outcome, &self), String::new())
            }
            Some(Format::Github) => (annotations::render(&outcome, &self), String::new()),
            // The findings of `lint` and `check` are their output, so they go to stdout.
            Some(Format::Text) if exit <= Exit::Refused => {
                let (summary, diagnostics) = outcome::render(&outcome, &self);
                (diagnostics + &summary, String::new())
            }
            _ => outcome::render(&outcome, &self),
        };
        Answer { exit, stdout, stderr }
    }

    pub fn say(&self, next: &Next) -> String {
        let args = self.invocation.args.iter();
        match &next.action {
            Action::Run(request) => self.command(request).to_string(),
            Action::Shell(line) => self.in_folder(line),
            Action::ShellThenRun(line, request) => {
                format!("{} && {}", self.in_folder(line), self.command(request))
            }
            Action::Advice(advice) => advice.clone(),
            Action::AdviceThenRun(advice, request) => {
                format!("{advice}, then run: {}", self.command(request))
            }
            Action::Repeat => command_line(args).to_string(),
            Action::RepeatWithoutDryRun => command_line(args.filter(|arg| *arg != "--dry-run")).to_string(),
            Action::RepeatAsSession(id) => command_line(args).flag("session-id", id).to_string(),
        }
    }

    fn command(&self, request: &Request) -> CommandLine {
        words(self.program(), request)
    }

    fn program(&self) -> CommandLine {
        CommandLine::new(PROGRAM).args(self.folder.iter().flat_map(|folder| ["-C", folder.as_str()]))
    }

    fn in_folder(&self, line: &CommandLine) -> String {
        match &self.folder {
            Some(folder) => format!("({})", CommandLine::new("cd").arg(folder).then(line)),
            None => line.to_string(),
        }
    }
}

/// The problems, and the warnings.
pub fn diagnostics<'a>(outcome: Result<&'a Report, &'a Diagnostics>) -> (&'a [Problem], &'a [Problem]) {
    match outcome {
        Ok(report) => (&[], &report.warnings),
        Err(diagnostics) => (&diagnostics.problems, &diagnostics.warnings),
    }
}

fn command_line<'a>(args: impl Iterator<Item = &'a OsString>) -> CommandLine {
    CommandLine::new(PROGRAM).args(args.skip(1).map(|arg| arg.display()))
}
