//! The command line's grammar: from words to a [`Request`], and back.

use std::time::Duration;

use camino::Utf8PathBuf;

use super::arguments;
use super::arguments::{Campaign, Format, HookCommand, Said};
use super::reference::Reference;
use crate::harness::HarnessHook;
use crate::model::policy;
use crate::model::problem::Problem;
use crate::model::request::Request;
use crate::workspace::{Repo, Workspace};
use crate::{PROGRAM, run};

/// Takes a brief from an interview into a gated pipeline, as one campaign in the bd tracker
#[derive(Debug, clap::Parser)]
#[command(name = PROGRAM, bin_name = PROGRAM, version)]
#[command(after_help = "Example, with the last two from a fresh session:
  pipeline-transition handoff --decision continue --brief working/grills/search.md --parent app-7 --create
  pipeline-transition init --campaign app-7.1
  pipeline-transition entry-context --campaign app-7.1 --brief working/grills/search.md

Exit status:
  0 done    1 refused    2 bad usage    3 unavailable    4 interrupted: run it again
  With 1, 2 and 3, nothing was written. Only `run` differs: it keeps the moves that it made before.")]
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
    pub fn workspace(&self, repo: Repo) -> Workspace {
        Workspace {
            dry_run: self.dry_run,
            lock_timeout: self.lock_timeout,
            ..Workspace::new(repo, self.bd_timeout)
        }
    }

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
    Handoff(arguments::Handoff),
    /// From a fresh session: approve the brief and start the pipeline
    #[command(after_help = "Example:\n  pipeline-transition init --campaign app-7.1")]
    Init(arguments::Init),
    /// Verify the approved brief, and print it
    #[command(
        after_help = "Example:\n  pipeline-transition entry-context --campaign app-7.1 --brief working/grills/search.md"
    )]
    EntryContext(arguments::EntryContext),
    /// Start a campaign from your own words, with no interview
    #[command(after_help = "Examples:
  pipeline-transition new 'repr of a job with no unit crashes' --run
  pipeline-transition new --from app-12
  pipeline-transition new -F - --plan < issue.md")]
    New(arguments::New),
    /// Show what needs you, and where every brief and campaign stands
    #[command(after_help = "Examples:
  pipeline-transition status
  pipeline-transition status --mine
  pipeline-transition status app-7.1")]
    Status(arguments::Status),
    /// Page what there is to decide: a plan, or the code with its concerns and review
    #[command(after_help = "Example:\n  pipeline-transition show app-7.1")]
    Show(Campaign),
    /// Start an agent for each stage, and make every move that is not yours
    #[command(after_help = "Examples:
  pipeline-transition run app-7.1
  pipeline-transition run --all --watch
  pipeline-transition run app-7.1 --model review=opus:max --dry-run")]
    Run(arguments::Run),
    /// Approve a plan or the concerns about the work, or allow another round of rework
    #[command(after_help = "Example:\n  pipeline-transition approve app-7.1")]
    Approve(arguments::Approve),
    /// Send a plan or the work back, and say why
    #[command(after_help = "Examples:
  pipeline-transition reject app-7.1 -m 'Keep the searches on the server.'
  pipeline-transition reject app-7.1 --edit
  pipeline-transition reject app-7.1 --to create-prp -F feedback.md
  pipeline-transition reject app-7.1 --from-request")]
    Reject(arguments::Reject),
    /// Merge finished work into its base, and test the merge first if the base has moved
    #[command(after_help = "Example:\n  pipeline-transition merge app-7.1")]
    Merge(Campaign),
    /// Answer an agent's question
    #[command(after_help = "Example:\n  pipeline-transition answer app-7.1 -m 'Fifty for each user.'")]
    Answer(Said),
    /// Stop a campaign from moving
    #[command(after_help = "Example:\n  pipeline-transition pause app-7.1")]
    Pause(Campaign),
    /// Let a paused or stopped campaign go on
    #[command(after_help = "Example:\n  pipeline-transition resume app-7.1 -m 'The database is back.'")]
    Resume(Said),
    /// Drop a campaign, or work that will never be merged
    #[command(after_help = "Example:\n  pipeline-transition cancel app-7.1 -m 'No longer needed.'")]
    Cancel(Said),
    /// Show what has happened: to every campaign, or to one in full
    #[command(
        after_help = "Examples:\n  pipeline-transition log --since yesterday\n  pipeline-transition log app-7.1\n  pipeline-transition log app-7.1 --transcript --follow"
    )]
    Log(arguments::Log),
    /// Print all that a session needs for a campaign's present stage
    #[command(after_help = "Example:\n  pipeline-transition context --campaign app-7.1")]
    Context(arguments::Context),
    /// Leave a stage, if its gates allow
    #[command(after_help = "Examples:
  pipeline-transition advance --campaign app-7.1 --from implement
  pipeline-transition advance --campaign app-7.1 --from review --verdict verdict.json")]
    Advance(arguments::Advance),
    /// Merge, push or propose the campaign's branch, as policy says
    #[command(
        after_help = "Example:\n  pipeline-transition deliver --campaign app-7.1 --title 'Add saved searches' --summary 'Keeps searches.'"
    )]
    Deliver(arguments::Deliver),
    /// Ask the user a question, and stop until it is answered
    #[command(
        after_help = "Example:\n  pipeline-transition ask app-7.1 -m 'How many searches may a user keep?'"
    )]
    Ask(Said),
    /// Draw the stages and gates as a Mermaid flowchart
    #[command(after_help = "Example:\n  pipeline-transition graph --campaign app-7.1")]
    Graph(arguments::Graph),
    /// Rank the beads that may duplicate a brief, and the epics that may govern it
    #[command(after_help = "Example:\n  pipeline-transition discover --brief working/grills/search.md")]
    Discover(arguments::Discover),
    /// Check briefs and the manifest, with no tracker
    #[command(
        after_help = "Examples:\n  pipeline-transition lint\n  pipeline-transition lint working/grills/search.md"
    )]
    Lint(arguments::Lint),
    /// Check every invariant over all campaigns and briefs
    #[command(
        after_help = "Examples:\n  pipeline-transition check\n  pipeline-transition check --export issues.jsonl --format github"
    )]
    Check(arguments::Check),
    /// Get out of a state that a refusal named
    #[command(subcommand, after_help = "Example:\n  pipeline-transition repair reopen --campaign app-7.1")]
    Repair(arguments::Command),
    /// Make a repository ready: the manifest, and the skills and hooks for coding agents
    #[command(after_help = "Examples:
  pipeline-transition setup
  pipeline-transition setup --accept
  pipeline-transition setup --agent claude --verifier test='cargo test'
  pipeline-transition setup --check")]
    Setup(arguments::Setup),
    /// What a coding agent's harness runs, with its JSON on stdin
    #[command(subcommand, after_help = "Example:\n  pipeline-transition hook guard < payload.json")]
    Hook(HookCommand),
    #[command(flatten)]
    Reference(Reference),
}

/// What a command line asks for.
#[derive(Debug)]
pub enum Task {
    Request(Request),
    /// Only a person may start `run`.
    Run(run::Options),
    Hook(HarnessHook),
    Reference(Reference),
}

impl Command {
    /// Only `lint` and `check` have `--format`.
    pub fn format(&self) -> Option<Format> {
        match self {
            Self::Lint(args) => Some(args.format),
            Self::Check(args) => Some(args.format),
            _ => None,
        }
    }

    pub fn into_task(self) -> Result<Task, Problem> {
        Ok(Task::Request(match self {
            Self::New(args) => args.request(),
            Self::Handoff(args) => args.request(),
            Self::Init(args) => args.request()?,
            Self::EntryContext(args) => args.request()?,
            Self::Context(args) => args.request()?,
            Self::Advance(args) => args.request()?,
            Self::Approve(args) => args.request()?,
            Self::Reject(args) => args.request()?,
            Self::Answer(said) => said.request(|campaign, message| Request::Answer { campaign, message })?,
            Self::Merge(campaign) => Request::Merge { campaign: campaign.required()? },
            Self::Pause(campaign) => Request::Pause { campaign: campaign.required()? },
            Self::Resume(said) => said.request(|campaign, message| Request::Resume { campaign, message })?,
            Self::Cancel(said) => said.request(|campaign, message| Request::Cancel { campaign, message })?,
            Self::Ask(said) => said.request(|campaign, message| Request::Ask { campaign, message })?,
            Self::Deliver(args) => args.request()?,
            Self::Graph(args) => args.request(),
            Self::Status(args) => args.request(),
            Self::Show(campaign) => Request::Show { campaign: campaign.required()? },
            Self::Log(args) => args.request()?,
            Self::Discover(args) => args.request(),
            Self::Lint(args) => args.request(),
            Self::Check(args) => args.request(),
            Self::Repair(command) => command.request()?,
            Self::Setup(args) => args.request(),
            Self::Run(args) => return Ok(Task::Run(args.options())),
            Self::Hook(hook) => return Ok(Task::Hook(hook.into())),
            Self::Reference(reference) => return Ok(Task::Reference(reference)),
        }))
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;
    use crate::model::request::words;
    use crate::text::shell::CommandLine;

    fn parse(line: &str) -> Request {
        let cli = Cli::try_parse_from(shlex::split(line).unwrap()).unwrap_or_else(|error| panic!("{error}"));
        match cli.command.into_task() {
            Ok(Task::Request(request)) => request,
            _ => panic!("`{line}` is no request"),
        }
    }

    #[test]
    fn a_printed_request_parses_back_to_itself() {
        for line in [
            "handoff --decision park --brief 'a b.md' --parent a-1 --create --title=-x --walk quick",
            "handoff --decision continue --brief a.md --parent a-1 --campaign a-2 --after a-3 --difficulty hard",
            "new 'fix it' --plan --parent a-1 --walk quick --after a-2 --run",
            "new -F -",
            "new --from a-1",
            "setup --accept",
            "init a-1 --session-id s",
            "entry-context --campaign a-1 --brief a.md",
            "context a-1",
            "advance a-1 --from review --verdict v.json --context",
            "advance a-1 --from deliver --rework",
            "deliver a-1 --title '$(date)' --summary \"it's\" --finish",
            "ask a-1 -m --help -m 'two\nlines'",
            "approve a-1 --stage create-prp --digest 0123456789abcdef",
            "approve a-1 --extra-round",
            "approve a-1 --as-is",
            "reject a-1 --to create-prp --file=-notes.md",
            "reject a-1 --from-request",
            "answer a-1 -m Yes",
            "merge a-1",
            "pause a-1",
            "resume a-1",
            "cancel a-1 -m No",
            "status --brief a.md",
            "log a-1",
            "log a-1 --transcript",
            "log a-1 --transcript 2 --follow",
            "show a-1",
            "reject a-1 --edit",
            "graph --walk quick",
            "discover --brief a.md",
            "lint a.md b.md",
            "check --export -",
            "repair withdraw a-1 --reason=-1",
            "repair repin a-1 --walk quick",
            "repair archive --brief a.md",
            "setup --agent codex --verifier 'test=A=1 make' --prepare 'npm ci' --try",
        ] {
            let request = parse(&format!("{PROGRAM} {line}"));
            assert_eq!(parse(&words(CommandLine::new(PROGRAM), &request).to_string()), request, "{line}");
        }
    }
}
