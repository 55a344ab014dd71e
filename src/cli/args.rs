//! The command line's grammar.

use std::time::Duration;

use camino::Utf8PathBuf;

use super::reference::Reference;
use crate::engine::{
    Format, Outcome, Workspace, advance, approve, check, context, deliver, discover, entry_context, graph,
    handoff, init, lint, log, repair, setup, status,
};
use crate::model::policy;
use crate::model::problem::{PROGRAM, Problem};

/// Takes a brief from an interview into a gated pipeline, as one campaign in the bd tracker
#[derive(Debug, clap::Parser)]
#[command(name = PROGRAM, bin_name = PROGRAM, version)]
#[command(after_help = "Example, with the last two from a fresh session:
  pipeline-transition handoff --decision continue --brief working/grills/search.md --parent app-7 --create
  pipeline-transition init --campaign app-7.1
  pipeline-transition entry-context --campaign app-7.1 --brief working/grills/search.md

Exit status:
  0 done    1 refused    2 bad usage    3 unavailable    4 interrupted: run it again
  With 1, 2 and 3, nothing was written.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Options {
    /// Run as if started in DIR
    #[arg(short = 'C', value_name = "DIR", global = true)]
    pub folders: Vec<String>,
    /// Print exactly one JSON object on stdout, on failure too
    #[arg(long, global = true)]
    pub json: bool,
    /// Run every check and list the steps, but write nothing
    #[arg(long, global = true)]
    pub dry_run: bool,
    /// Show each program that is started, and how long it took, on stderr
    #[arg(short, long, global = true)]
    pub verbose: bool,
    /// How long a writer waits for the lock
    #[arg(long, value_name = "SECONDS", global = true, default_value = "60", value_parser = seconds)]
    pub lock_timeout: Duration,
    /// How long each bd call may take
    #[arg(long, value_name = "SECONDS", global = true, default_value = "120", value_parser = seconds)]
    pub bd_timeout: Duration,
}

impl Options {
    /// As in git, each `-C` is relative to the one before.
    pub fn folder(&self) -> Option<Utf8PathBuf> {
        (!self.folders.is_empty()).then(|| self.folders.iter().collect())
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    policy::seconds(text).ok_or("expected a number of seconds")
}

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// End an interview: abandon, park or continue its brief
    #[command(after_help = "Examples:
  pipeline-transition handoff --decision continue --brief working/grills/search.md --parent app-7 --create
  pipeline-transition handoff --decision park --brief working/grills/search.md --parent app-7 --campaign app-7.1
  pipeline-transition handoff --decision abandon --brief working/grills/search.md")]
    Handoff(handoff::Args),
    /// From a fresh session: approve the brief and start the pipeline
    #[command(after_help = "Example:\n  pipeline-transition init --campaign app-7.1")]
    Init(init::Args),
    /// Verify the approved brief, and print it
    #[command(
        after_help = "Example:\n  pipeline-transition entry-context --campaign app-7.1 --brief working/grills/search.md"
    )]
    EntryContext(entry_context::Args),
    /// Print all that a session needs for a campaign's present stage
    #[command(after_help = "Example:\n  pipeline-transition context --campaign app-7.1")]
    Context(context::Args),
    /// Leave a stage, if its gates allow
    #[command(after_help = "Examples:
  pipeline-transition advance --campaign app-7.1 --from implement
  pipeline-transition advance --campaign app-7.1 --from review --verdict verdict.json")]
    Advance(advance::Args),
    /// Approve a stage's artifact, or allow another round of rework. Person-only
    #[command(after_help = "Example:\n  pipeline-transition approve --campaign app-7.1 --stage create-prp")]
    Approve(approve::Args),
    /// Merge, push or propose the campaign's branch, as policy says
    #[command(
        after_help = "Example:\n  pipeline-transition deliver --campaign app-7.1 --title 'Add saved searches' --summary 'Keeps searches.'"
    )]
    Deliver(deliver::Args),
    /// Draw the stages and gates as a Mermaid flowchart
    #[command(after_help = "Example:\n  pipeline-transition graph --campaign app-7.1")]
    Graph(graph::Args),
    /// Show where every brief and campaign stands, and whose move it is
    #[command(
        after_help = "Examples:\n  pipeline-transition status\n  pipeline-transition status --campaign app-7.1"
    )]
    Status(status::Args),
    /// Show a campaign's audit trail
    #[command(after_help = "Example:\n  pipeline-transition log --campaign app-7.1")]
    Log(log::Args),
    /// Rank the beads that may duplicate a brief, and the epics that may govern it
    #[command(after_help = "Example:\n  pipeline-transition discover --brief working/grills/search.md")]
    Discover(discover::Args),
    /// Check briefs and the manifest, with no tracker
    #[command(
        after_help = "Examples:\n  pipeline-transition lint\n  pipeline-transition lint working/grills/search.md"
    )]
    Lint(lint::Args),
    /// Check every invariant over all campaigns and briefs
    #[command(
        after_help = "Examples:\n  pipeline-transition check\n  pipeline-transition check --export issues.jsonl --format github"
    )]
    Check(check::Args),
    /// Get out of a state that a refusal named
    #[command(subcommand, after_help = "Example:\n  pipeline-transition repair reopen --campaign app-7.1")]
    Repair(repair::Command),
    /// Make a repository ready: the manifest, and the skills and hooks for coding agents
    #[command(after_help = "Examples:
  pipeline-transition setup
  pipeline-transition setup --agent claude --verifier test='cargo test'
  pipeline-transition setup --check")]
    Setup(setup::Args),
    /// What a coding agent's harness runs, with its JSON on stdin
    #[command(subcommand, after_help = "Example:\n  pipeline-transition hook guard < payload.json")]
    Hook(super::hook::Command),
    #[command(flatten)]
    Reference(Reference),
}

impl Command {
    /// Only the two checkers have one.
    pub fn format(&self) -> Option<Format> {
        match self {
            Self::Lint(args) => Some(args.format),
            Self::Check(args) => Some(args.format),
            _ => None,
        }
    }

    /// The last two need no repository, so the workspace is only found on demand.
    pub fn run(&self, workspace: impl FnOnce() -> Result<Workspace, Problem>) -> Outcome {
        match self {
            Self::Setup(args) => setup::run(&workspace()?, args),
            Self::Handoff(args) => handoff::run(&workspace()?, args),
            Self::Init(args) => init::run(&workspace()?, args),
            Self::EntryContext(args) => entry_context::run(&workspace()?, args),
            Self::Context(args) => context::run(&workspace()?, args),
            Self::Advance(args) => advance::run(&workspace()?, args),
            Self::Approve(args) => approve::run(&workspace()?, args),
            Self::Deliver(args) => deliver::run(&workspace()?, args),
            Self::Graph(args) => graph::run(&workspace()?, args),
            Self::Status(args) => status::run(&workspace()?, args),
            Self::Log(args) => log::run(&workspace()?, args),
            Self::Discover(args) => discover::run(&workspace()?, args),
            Self::Lint(args) => lint::run(&workspace()?, args),
            Self::Check(args) => check::run(&workspace()?, args),
            Self::Repair(command) => repair::run(&workspace()?, command),
            Self::Hook(hook) => Err(super::hook::misuse(*hook).into()),
            Self::Reference(reference) => Ok(reference.report()),
        }
    }
}
