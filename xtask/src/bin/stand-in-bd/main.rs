//! A stand-in for `bd`, faults included. See [`xtask::stand_in`].

mod bead;
mod commands;
mod metadata;
mod pace;
mod project;
mod reply;
mod rows;
mod store;

use std::process::ExitCode;

use clap::Parser;
use clap::error::{ContextKind, ErrorKind};
use xtask::Dialect;

use crate::commands::Command;
use crate::project::Project;
use crate::reply::Printer;

#[derive(Parser)]
#[command(name = "bd", args_override_self = true)]
struct Cli {
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let Cli { json, command } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(help) if !help.use_stderr() => help.exit(),
        Err(error) => {
            eprintln!("{}", usage_error(&error));
            return ExitCode::FAILURE;
        }
    };
    let project = Project::discover();
    let dialect = project.as_ref().map_or(Dialect::V0_62, |project| project.dialect);
    let printer = Printer {
        dialect,
        json,
        refuses_on_stderr: !dialect.prints_errors_on_stdout()
            && matches!(command, Command::Create(_) | Command::List(_)),
    };
    printer.print(project.map_err(Into::into).and_then(|project| command.run(&project)))
}

fn usage_error(error: &clap::Error) -> String {
    let about = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    match error.kind() {
        ErrorKind::UnknownArgument => {
            format!("Error: unknown flag: {}", about(ContextKind::InvalidArg))
        }
        ErrorKind::InvalidSubcommand => {
            format!("Error: unknown command {:?} for \"bd\"", about(ContextKind::InvalidSubcommand))
        }
        _ => error.to_string(),
    }
}
