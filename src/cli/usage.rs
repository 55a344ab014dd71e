//! Arguments that run no command: a call for help, or a mistake.

use std::ffi::OsString;

use clap::CommandFactory;
use clap::error::ErrorKind;

use super::output::Output;
use super::{Answer, Invocation, reference};
use crate::PROGRAM;
use crate::grammar::Cli;
use crate::model::problem::{Code, Exit, Problem, Who};
use crate::text::one_line;
use crate::text::shell::CommandLine;

pub fn answer(invocation: &Invocation, error: clap::Error) -> Answer {
    let Invocation { args, terminal, .. } = invocation;
    let json = invocation.is_the_script() || args.iter().any(|arg| arg == "--json");
    let is_bare = error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;
    if !error.use_stderr() || is_bare && !json {
        let help = reference::grammar().try_get_matches_from(args).err().unwrap_or(error).render();
        let help = if terminal.colour { help.ansi().to_string() } else { help.to_string() };
        if is_bare {
            return Answer { exit: Exit::Usage, stdout: String::new(), stderr: help };
        }
        return Answer { exit: Exit::Done, stdout: help, stderr: String::new() };
    }

    let rendered = if is_bare { "expected a command".to_owned() } else { error.render().to_string() };
    let cause =
        rendered.trim_start_matches("error: ").split("\n\n").filter(|part| !part.starts_with("For more"));
    let message = cause.map(one_line).collect::<Vec<_>>().join("\n");
    let help =
        CommandLine::new(PROGRAM).args(operation(args).split_whitespace()).arg("--help").by(Who::Agent);
    Output { json, ..invocation.output() }.refusal(Problem::new(Code::Usage, message, help))
}

/// The subcommand, as far as the arguments name one. They need not parse.
pub fn operation(args: &[OsString]) -> String {
    let (mut command, mut names) = (&Cli::command(), Vec::new());
    let mut words = args.iter().skip(1);
    while let Some(word) = words.next() {
        if word == "-C" {
            words.next();
        } else if let Some(subcommand) = command.find_subcommand(word) {
            names.push(subcommand.get_name());
            command = subcommand;
        }
    }
    names.join(" ")
}
