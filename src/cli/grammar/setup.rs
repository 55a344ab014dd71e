//! `setup`, and the hooks that it installs.

use clap::builder::PossibleValuesParser;

use crate::harness::{Harness, HarnessHook};
use crate::model::request::{self, Request, Verifier};
use crate::model::walk;

#[derive(Debug, clap::Args)]
pub struct Setup {
    /// The coding agent to set up; repeat it for several [default: both]
    #[arg(long = "agent", value_name = "AGENT", value_parser = PossibleValuesParser::new(Harness::names()))]
    agents: Vec<String>,
    /// Register the shell command behind `evidence: NAME`, in git config. Only a person may
    #[arg(long = "verifier", value_name = "NAME=CMD", value_parser = verifier)]
    verifiers: Vec<Verifier>,
    /// Register the shell command that installs dependencies in a new checkout. Only a person may
    #[arg(long, value_name = "CMD", value_parser = shell_command)]
    prepare: Option<String>,
    /// Install each skill whose name is taken as pipeline-NAME
    #[arg(long)]
    alias: bool,
    /// First run prepare and the verifiers on a clean checkout of the base; write nothing if one fails
    #[arg(long = "try", conflicts_with = "check")]
    trial: bool,
    /// Write nothing: report what is missing or out of date, and whether bd answers
    #[arg(long)]
    check: bool,
}

impl Setup {
    pub fn request(self) -> Request {
        let Self { agents, verifiers, prepare, alias, trial, check } = self;
        Request::Setup(request::Setup { agents, verifiers, prepare, alias, trial, check })
    }
}

fn shell_command(text: &str) -> Result<String, &'static str> {
    match text.trim() {
        "" => Err("expected a command, as in 'npm ci'"),
        command => Ok(command.to_owned()),
    }
}

fn verifier(text: &str) -> Result<Verifier, &'static str> {
    match text.split_once('=').map(|(name, command)| (name.trim(), command.trim())) {
        Some((name, command)) if walk::is_name(name) && !command.is_empty() => {
            Ok(Verifier { name: name.to_owned(), command: command.to_owned() })
        }
        _ => Err("expected a lower-case name and a command, as in test='cargo test'"),
    }
}

#[derive(Clone, Copy, Debug, clap::Subcommand)]
pub enum HookCommand {
    /// Note a session that begins with an empty context
    #[command(after_help = "Example:\n  pipeline-transition hook session-start < payload.json")]
    SessionStart,
    /// Deny a tool call that goes around this program: exit 2, with the reason on stderr
    #[command(after_help = "Example:\n  pipeline-transition hook guard < payload.json")]
    Guard,
}

impl From<HookCommand> for HarnessHook {
    fn from(command: HookCommand) -> Self {
        match command {
            HookCommand::SessionStart => Self::SessionStart,
            HookCommand::Guard => Self::Guard,
        }
    }
}
