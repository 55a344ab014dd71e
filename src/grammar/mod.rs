//! The command line's grammar: its options, and the commands that are no [`Request`].

mod arguments;
mod since;

use std::time::Duration;

use camino::Utf8PathBuf;

pub use self::arguments::NO_CAMPAIGN;
use crate::PROGRAM;
use crate::harness::HarnessHook;
use crate::model::policy;
use crate::model::request::{Format, Request};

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

impl Cli {
    /// `words` follow the program's name.
    pub fn of_words(words: &[String]) -> Result<Self, clap::Error> {
        clap::Parser::try_parse_from(std::iter::once(PROGRAM).chain(words.iter().map(String::as_str)))
    }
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
    #[command(flatten)]
    Request(Box<Request>),
    /// What a coding agent's harness runs, with its JSON on stdin
    #[command(subcommand, after_help = "Example:\n  pipeline-transition hook guard < payload.json")]
    Hook(HarnessHook),
    #[command(flatten)]
    Reference(Reference),
}

#[derive(Debug, clap::Subcommand)]
pub enum Reference {
    /// Print completions for a shell
    #[command(after_help = "Example:\n  pipeline-transition completions bash")]
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
    /// Print the JSON Schema of a file
    #[command(after_help = "Example:\n  pipeline-transition schema manifest")]
    Schema {
        /// The kind of file
        file: File,
    },
    /// Print the man page
    #[command(after_help = "Example:\n  pipeline-transition man | man -l -")]
    Man,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum File {
    Manifest,
    Verdict,
}

impl Command {
    /// Only `lint` and `check` have `--format`.
    pub fn format(&self) -> Option<Format> {
        let Self::Request(request) = self else { return None };
        match **request {
            Request::Lint { format, .. } | Request::Check { format, .. } => Some(format),
            _ => None,
        }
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
        match cli.command {
            Command::Request(request) => *request,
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
            "run a-1 --watch --jobs 2 --budget eco --model review=opus:max --allow-publish",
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
