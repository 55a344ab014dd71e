//! `setup`, and the hooks that it installs.

use clap::builder::PossibleValuesParser;

use crate::harness::{Harness, HarnessHook};
use crate::model::manifest;
use crate::model::request::{self, Request, Verifier};

#[derive(Debug, clap::Args)]
pub struct Setup {
    /// The coding agent to set up; repeat it for several [default: both]
    #[arg(long = "agent", value_name = "AGENT", value_parser = PossibleValuesParser::new(Harness::names()))]
    agents: Vec<String>,
    /// Register the shell command behind `evidence: NAME`, in git config. Only a person may
    #[arg(long = "verifier", value_name = "NAME=CMD", value_parser = verifier)]
    verifiers: Vec<Verifier>,
    /// Write nothing: report what is missing or out of date, and whether bd answers
    #[arg(long)]
    check: bool,
}

impl Setup {
    pub fn request(self) -> Request {
        let Self { agents, verifiers, check } = self;
        Request::Setup(request::Setup { agents, verifiers, prepare: None, check })
    }
}

fn verifier(text: &str) -> Result<Verifier, &'static str> {
    match text.split_once('=').map(|(name, command)| (name.trim(), command.trim())) {
        Some((name, command)) if manifest::is_name(name) && !command.is_empty() => {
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
