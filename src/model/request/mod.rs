//! Every operation, as a value. The command line is parsed into one, a capability carries one out,
//! and a `fix` or a `next` names one. The doc comments on requests and their fields are the help.

mod arguments;
mod repair;
mod words;

use camino::Utf8PathBuf;

pub use self::arguments::*;
pub use self::repair::{Reasoned, Repair, RepairCommand};
pub use self::words::words;
use super::id::BeadId;

#[derive(Clone, Debug, PartialEq, Eq, clap::Subcommand)]
#[command(defer = true)]
pub enum Request {
    /// End an interview: abandon, park or continue its brief
    #[command(after_help = "Examples:
  pipeline-transition handoff --decision continue --brief working/grills/search.md --parent app-7 --create
  pipeline-transition handoff --decision park --brief working/grills/search.md --parent app-7 --campaign app-7.1
  pipeline-transition handoff --decision abandon --brief working/grills/search.md")]
    Handoff(Handoff),
    /// From a fresh session: approve the brief and start the pipeline
    #[command(after_help = "Example:\n  pipeline-transition init --campaign app-7.1")]
    Init {
        #[command(flatten)]
        campaign: BeadId,
        /// This session's id [default: the harness's]
        #[arg(long = "session-id", value_name = "S")]
        session: Option<String>,
    },
    /// Verify the approved brief, and print it
    #[command(
        after_help = "Example:\n  pipeline-transition entry-context --campaign app-7.1 --brief working/grills/search.md"
    )]
    EntryContext {
        #[command(flatten)]
        campaign: BeadId,
        /// Its brief, as `init` reported it
        #[arg(long, value_name = "PATH")]
        brief: String,
    },
    /// Start a campaign from your own words, with no interview
    #[command(after_help = "Examples:
  pipeline-transition new 'repr of a job with no unit crashes' --run
  pipeline-transition new --from app-12
  pipeline-transition new -F - --plan < issue.md")]
    New(New),
    /// Show what needs you, and where every brief and campaign stands
    #[command(after_help = "Examples:
  pipeline-transition status
  pipeline-transition status --mine
  pipeline-transition status app-7.1")]
    Status(Status),
    /// Page what there is to decide: a plan, or the code with its concerns and review
    #[command(after_help = "Example:\n  pipeline-transition show app-7.1")]
    Show(BeadId),
    /// Start an agent for each stage, and make every move that is not yours
    #[command(after_help = "Examples:
  pipeline-transition run app-7.1
  pipeline-transition run --all --watch
  pipeline-transition run app-7.1 --model review=opus:max --dry-run")]
    Run(RunOptions),
    /// Approve a plan or the concerns about the work, or allow another round of rework
    #[command(after_help = "Example:\n  pipeline-transition approve app-7.1")]
    Approve(Approve),
    /// Send a plan or the work back, and say why
    #[command(after_help = "Examples:
  pipeline-transition reject app-7.1 -m 'Keep the searches on the server.'
  pipeline-transition reject app-7.1 --edit
  pipeline-transition reject app-7.1 --to create-prp -F feedback.md
  pipeline-transition reject app-7.1 --from-request")]
    Reject(Reject),
    /// Merge finished work into its base, and test the merge first if the base has moved
    #[command(after_help = "Example:\n  pipeline-transition merge app-7.1")]
    Merge(BeadId),
    /// Answer an agent's question
    #[command(after_help = "Example:\n  pipeline-transition answer app-7.1 -m 'Fifty for each user.'")]
    Answer(Said),
    /// Stop a campaign from moving
    #[command(after_help = "Example:\n  pipeline-transition pause app-7.1")]
    Pause(BeadId),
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
    Log(Log),
    /// Print all that a session needs for a campaign's present stage
    #[command(after_help = "Example:\n  pipeline-transition context --campaign app-7.1")]
    Context {
        #[command(flatten)]
        campaign: BeadId,
        /// Refuse now if the stage would refuse this session [default: the harness's]
        #[arg(long = "session-id", value_name = "S")]
        session: Option<String>,
    },
    /// Leave a stage, if its gates allow
    #[command(after_help = "Examples:
  pipeline-transition advance --campaign app-7.1 --from implement
  pipeline-transition advance --campaign app-7.1 --from review --verdict verdict.json")]
    Advance(Advance),
    /// Merge, push or propose the campaign's branch, as policy says
    #[command(
        after_help = "Example:\n  pipeline-transition deliver --campaign app-7.1 --title 'Add saved searches' --summary 'Keeps searches.'"
    )]
    Deliver(Deliver),
    /// Ask the user a question, and stop until it is answered
    #[command(
        after_help = "Example:\n  pipeline-transition ask app-7.1 -m 'How many searches may a user keep?'"
    )]
    Ask(Said),
    /// Draw the stages and gates as a Mermaid flowchart
    #[command(after_help = "Example:\n  pipeline-transition graph --campaign app-7.1")]
    Graph(Graph),
    /// Rank the beads that may duplicate a brief, and the epics that may govern it
    #[command(after_help = "Example:\n  pipeline-transition discover --brief working/grills/search.md")]
    Discover {
        /// The draft brief
        #[arg(long, value_name = "PATH")]
        brief: String,
    },
    /// Check briefs and the manifest, with no tracker
    #[command(
        after_help = "Examples:\n  pipeline-transition lint\n  pipeline-transition lint working/grills/search.md"
    )]
    Lint {
        /// Briefs, folders of briefs, or manifests [default: every brief]
        #[arg(value_name = "PATH")]
        paths: Vec<String>,
        /// How to print the problems
        #[arg(long, default_value = "text")]
        format: Format,
    },
    /// Check every invariant over all campaigns and briefs
    #[command(
        after_help = "Examples:\n  pipeline-transition check\n  pipeline-transition check --export issues.jsonl --format github"
    )]
    Check {
        /// Read this output of `bd export`, and need no bd. `-` is stdin
        #[arg(long, value_name = "FILE")]
        export: Option<Utf8PathBuf>,
        /// How to print the problems
        #[arg(long, default_value = "text")]
        format: Format,
    },
    /// Get out of a state that a refusal named
    #[command(subcommand, after_help = "Example:\n  pipeline-transition repair reopen --campaign app-7.1")]
    Repair(RepairCommand),
    /// Make a repository ready: the manifest, and the skills and hooks for coding agents
    #[command(after_help = "Examples:
  pipeline-transition setup
  pipeline-transition setup --accept
  pipeline-transition setup --agent claude --verifier test='cargo test'
  pipeline-transition setup --check")]
    Setup(Setup),
}

/// Who may make a request. The command line enforces it, and the guard denies an agent's call by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It writes nothing.
    Read,
    Write,
    /// Anyone may make it before the campaign's `init`, and only a person after.
    PersonAfterInit,
    /// Only a person may make it. The text names the request in a refusal.
    Person(&'static str),
    /// As `Person`, for a request that changes policy.
    Policy(&'static str),
}

impl Request {
    pub fn access(&self) -> Access {
        match self {
            Self::EntryContext { .. }
            | Self::Context { .. }
            | Self::Status(_)
            | Self::Show(_)
            | Self::Log(_)
            | Self::Graph(_)
            | Self::Discover { .. }
            | Self::Lint { .. }
            | Self::Check { .. } => Access::Read,
            Self::Deliver(deliver) if deliver.allow_publish => Access::Person("--allow-publish"),
            Self::Handoff(_) | Self::Init { .. } | Self::Advance(_) | Self::Deliver(_) | Self::Ask(_) => {
                Access::Write
            }
            Self::New(_) => Access::Person("`new`"),
            Self::Run(_) => Access::Person("`run`"),
            Self::Approve(_) => Access::Person("`approve`"),
            Self::Reject(_) => Access::Person("`reject`"),
            Self::Merge(_) => Access::Person("`merge`"),
            Self::Answer(_) => Access::Person("`answer`"),
            Self::Pause(_) => Access::Person("`pause`"),
            Self::Resume(_) => Access::Person("`resume`"),
            Self::Cancel(_) => Access::Person("`cancel`"),
            Self::Repair(RepairCommand::Archive { .. } | RepairCommand::Redraft { .. }) => Access::Write,
            Self::Repair(RepairCommand::Campaign(repair)) => match repair {
                Repair::Relink { .. } | Repair::Reparent { .. } | Repair::Reopen(_) | Repair::Restore(_) => {
                    Access::Write
                }
                Repair::Withdraw(_) => Access::PersonAfterInit,
                Repair::Reapprove(_) => Access::Person("`repair reapprove`"),
                Repair::Resync(_) => Access::Person("`repair resync`"),
                Repair::Repin { .. } => Access::Person("`repair repin`"),
            },
            Self::Setup(setup) => setup.access(),
        }
    }
}
