//! The real grammar, in the form that the guard takes.

use clap::{CommandFactory, Parser};

use super::Cli;
use super::grammar::Task;
use crate::guard::{Grammar, OurCommand, Parsed, Sample};
use crate::harness::HarnessHook;
use crate::model::problem::PROGRAM;
use crate::model::request::Access;

pub const GRAMMAR: Grammar = Grammar { parse, samples };

/// A value that is valid both as free text and as `NAME=VALUE`.
const SAMPLE_VALUE: &str = "a=b";

fn parse(words: &[String]) -> Parsed {
    let args = std::iter::once(PROGRAM).chain(words.iter().map(String::as_str));
    let Cli { command, options } = match Cli::try_parse_from(args) {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() => return Parsed::Invalid,
        Err(_) => return Parsed::Harmless,
    };
    // No wildcard here: a new kind of task must say who may run it.
    let (access, request) = match command.into_task() {
        Err(_) => return Parsed::Invalid,
        Ok(Task::Request(request)) => (request.access(), Some(request.into())),
        Ok(Task::Run(_)) => (Access::Person("`run`"), None),
        Ok(Task::Hook(HarnessHook::SessionStart)) => return Parsed::SessionStart,
        Ok(Task::Hook(HarnessHook::Guard) | Task::Reference(_)) => return Parsed::Harmless,
    };
    if options.dry_run {
        return Parsed::Harmless;
    }
    Parsed::Command(OurCommand { access, request, folder: options.folder() })
}

fn samples() -> Vec<Sample> {
    let mut top = Cli::command().disable_help_subcommand(true);
    top.build();
    samples_of(&top, &[])
}

/// Starts from the first example in the command's help, which has all that the command requires.
fn samples_of(command: &clap::Command, names: &[String]) -> Vec<Sample> {
    if command.has_subcommands() {
        let below = |it: &clap::Command| samples_of(it, &[names, &[it.get_name().to_owned()]].concat());
        return command.get_subcommands().flat_map(below).collect();
    }
    let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let example = help.lines().find_map(|line| line.trim().strip_prefix(PROGRAM)?.split(['|', '<']).next());
    let example = example.and_then(shlex::split).unwrap_or_else(|| names.to_vec());

    let with_flags = command.get_arguments().filter(|arg| !arg.is_global_set()).filter_map(|arg| {
        let flag = format!("--{}", arg.get_long()?);
        let word =
            if arg.get_action().takes_values() { format!("{flag}={SAMPLE_VALUE}") } else { flag.clone() };
        Some((Some(flag), [example.as_slice(), &[word]].concat()))
    });
    let lines = std::iter::once((None, example.clone())).chain(with_flags);
    lines.map(|(flag, words)| Sample { command: names.to_vec(), flag, parsed: parse(&words) }).collect()
}
