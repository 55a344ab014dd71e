//! Each command's arguments, and the request that they make.

use camino::Utf8PathBuf;
use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use jiff::Timestamp;
use strum::VariantNames;

use super::since;
use crate::git::Commit;
use crate::harness::{Harness, HarnessHook};
use crate::model::id::BeadId;
use crate::model::problem::{Code, Problem};
use crate::model::request::{Message, Repair, Request, Verifier};
use crate::model::walk::Difficulty;
use crate::model::{request, walk};
use crate::rules::moves;
use crate::run::{Budget, MAX_JOBS, Options, Pin, Selection};

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("words").args(["text", "file", "from"]).required(true))]
pub struct New {
    /// What you want done, in quotes. Its first line is the title
    #[arg(value_name = "TEXT")]
    text: Option<String>,
    /// Read the text from a file. `-` is stdin
    #[arg(short = 'F', long, value_name = "FILE")]
    file: Option<Utf8PathBuf>,
    /// Make this bead the campaign, with its title and description as the text
    #[arg(long, value_name = "BEAD")]
    from: Option<BeadId>,
    /// Have an agent write a plan for you to approve. Without it, the text is the approved plan
    #[arg(long)]
    plan: bool,
    /// The epic that governs the campaign [default: the bead's own, or policy's `epic`]
    #[arg(long, value_name = "EPIC")]
    parent: Option<BeadId>,
    /// One of the manifest's shorter walks, or `full`
    #[arg(long, value_name = "NAME")]
    walk: Option<String>,
    /// Build it only once the base holds this campaign's work. Repeat it for several
    #[arg(long, value_name = "ID")]
    after: Vec<BeadId>,
    /// Go on to `run` it
    #[arg(long)]
    run: bool,
}

impl New {
    pub fn request(self) -> Request {
        let Self { text, file, from, plan, parent, walk, after, run } = self;
        let message = Message { paragraphs: Vec::from_iter(text), file };
        Request::New(request::New { message, from, plan, parent, walk, after, run })
    }
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum HandoffDecision {
    /// Archive the brief, and touch no bead
    Abandon,
    /// Keep it for later, as a deferred campaign
    Park,
    /// Make it an open campaign, for a fresh session to start
    Continue,
}

#[derive(Debug, clap::Args)]
#[command(mut_arg("id", |id| id.help("Reuse this bead, or resume this parked campaign")))]
pub struct Handoff {
    /// What the user decided
    #[arg(long, ignore_case = true)]
    decision: HandoffDecision,
    /// The draft brief
    #[arg(long, value_name = "PATH")]
    brief: String,
    /// The epic that governs the campaign, as the user confirmed it
    #[arg(long, value_name = "EPIC")]
    parent: Option<BeadId>,
    /// The user found no duplicate: make a new campaign
    #[arg(long, conflicts_with = "which")]
    create: bool,
    #[command(flatten)]
    campaign: Campaign,
    /// This session's id [default: the harness's]
    #[arg(long, value_name = "S")]
    session_id: Option<String>,
    /// A new campaign's title [default: the brief's feature]
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    title: Option<String>,
    /// A new campaign's description: its purpose, never the design
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    purpose: Option<String>,
    /// One of the manifest's shorter walks, or `full`
    #[arg(long, value_name = "NAME")]
    walk: Option<String>,
    /// How hard the work is, which helps `run` to choose a model: easy, normal, hard or vhard
    #[arg(long, value_name = "LEVEL")]
    difficulty: Option<Difficulty>,
    /// Build it only once the base holds this campaign's work. Repeat it for several
    #[arg(long, value_name = "ID")]
    after: Vec<BeadId>,
}

impl Handoff {
    pub fn request(self) -> Request {
        let Self {
            decision,
            brief,
            parent,
            create,
            campaign,
            session_id,
            title,
            purpose,
            walk,
            difficulty,
            after,
        } = self;
        Request::Handoff(request::Handoff {
            decision: match decision {
                HandoffDecision::Abandon => request::HandoffDecision::Abandon,
                HandoffDecision::Park => request::HandoffDecision::Park,
                HandoffDecision::Continue => request::HandoffDecision::Continue,
            },
            brief,
            parent,
            create,
            campaign: campaign.optional(),
            session: session_id,
            title,
            purpose,
            walk,
            difficulty,
            after,
        })
    }
}

#[derive(Debug, clap::Args)]
pub struct Init {
    #[command(flatten)]
    campaign: Campaign,
    /// This session's id [default: the harness's]
    #[arg(long, value_name = "S")]
    session_id: Option<String>,
}

impl Init {
    pub fn request(self) -> Result<Request, Problem> {
        Ok(Request::Init { campaign: self.campaign.required()?, session: self.session_id })
    }
}

#[derive(Debug, clap::Args)]
pub struct EntryContext {
    #[command(flatten)]
    campaign: Campaign,
    /// Its brief, as `init` reported it
    #[arg(long, value_name = "PATH")]
    brief: String,
}

impl EntryContext {
    pub fn request(self) -> Result<Request, Problem> {
        Ok(Request::EntryContext { campaign: self.campaign.required()?, brief: self.brief })
    }
}

#[derive(Debug, clap::Args)]
pub struct Context {
    #[command(flatten)]
    campaign: Campaign,
    /// Refuse now if the stage would refuse this session [default: the harness's]
    #[arg(long, value_name = "S")]
    session_id: Option<String>,
}

impl Context {
    pub fn request(self) -> Result<Request, Problem> {
        Ok(Request::Context { campaign: self.campaign.required()?, session: self.session_id })
    }
}

#[derive(Debug, clap::Args)]
pub struct Advance {
    #[command(flatten)]
    campaign: Campaign,
    /// The stage that you expect it to leave
    #[arg(long, value_name = "STAGE", alias = "stage")]
    from: String,
    /// This session's id [default: the harness's]
    #[arg(long, value_name = "S")]
    session_id: Option<String>,
    /// The reviewer's verdict, as JSON
    #[arg(long, value_name = "FILE", conflicts_with = "rework")]
    verdict: Option<Utf8PathBuf>,
    /// Go back to have changed code tested again. Uses up no round
    #[arg(long = "rework", id = "rework")]
    retest: bool,
    /// With --rework: the commit of the base that the branch must merge
    #[arg(long, value_name = "COMMIT", requires = "rework")]
    merge: Option<Commit>,
    /// Go on to print the next stage's context, if this session may do that stage
    #[arg(long)]
    context: bool,
}

impl Advance {
    pub fn request(self) -> Result<Request, Problem> {
        let Self { campaign, from, session_id: session, verdict, retest, merge, context: with_context } =
            self;
        Ok(Request::Advance(request::Advance {
            campaign: campaign.required()?,
            from,
            session,
            verdict,
            retest,
            merge,
            with_context,
        }))
    }
}

#[derive(Debug, clap::Args)]
pub struct Deliver {
    #[command(flatten)]
    campaign: Campaign,
    /// The request's title [default: the last one given, or the feature]
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    title: Option<String>,
    /// The request's summary [default: the last one given, or one line]
    #[arg(long, value_name = "S", allow_hyphen_values = true)]
    summary: Option<String>,
    /// Let the code leave this machine. Person-only
    #[arg(long)]
    allow_publish: bool,
    /// Refuse unless the commit, target, title and summary still have this digest
    #[arg(long, value_name = "D")]
    digest: Option<String>,
    /// Also leave the stage, as `advance` would
    #[arg(long)]
    finish: bool,
}

impl Deliver {
    pub fn request(self) -> Result<Request, Problem> {
        let Self { campaign, title, summary, allow_publish, digest, finish } = self;
        Ok(Request::Deliver(request::Deliver {
            campaign: campaign.required()?,
            title,
            summary,
            allow_publish,
            digest,
            finish,
        }))
    }
}

#[derive(Debug, clap::Args)]
pub struct Approve {
    #[command(flatten)]
    campaign: Campaign,
    /// The stage whose artifact you have read [default: the one that awaits approval]
    #[arg(long, value_name = "STAGE")]
    stage: Option<String>,
    /// Refuse unless the artifact still has this digest
    #[arg(long, value_name = "D", conflicts_with = "extra_round")]
    digest: Option<String>,
    /// Allow the stage to send work back once more
    #[arg(long)]
    extra_round: bool,
    /// Take the code as it is: overrule its reviewer, or accept unfinished tasks. The tests must still pass
    #[arg(long, conflicts_with_all = ["stage", "digest", "extra_round"])]
    as_is: bool,
}

impl Approve {
    pub fn request(self) -> Result<Request, Problem> {
        let Self { campaign, stage, digest, extra_round, as_is } = self;
        Ok(Request::Approve(request::Approve {
            campaign: campaign.required()?,
            stage,
            digest,
            extra_round,
            as_is,
        }))
    }
}

#[derive(Debug, clap::Args)]
pub struct Reject {
    #[command(flatten)]
    said: Said,
    /// Take the text from the request's unresolved comments and failing checks
    #[arg(long)]
    from_request: bool,
    /// Open what `show` shows in git's editor, and take the notes that you type between its lines
    #[arg(long, conflicts_with_all = ["messages", "file", "from_request"])]
    edit: bool,
    /// The stage to go back to [default: this one at an approval, or else the one that writes the code]
    #[arg(long, value_name = "STAGE")]
    to: Option<String>,
    /// A commit of the base that the branch must merge
    #[arg(long, value_name = "COMMIT", conflicts_with = "to")]
    merge: Option<Commit>,
}

impl Reject {
    pub fn request(self) -> Result<Request, Problem> {
        let Self { said, from_request, edit, to, merge } = self;
        said.request(|campaign, message| {
            Request::Reject(request::Reject { campaign, message, from_request, edit, to, merge })
        })
    }
}

#[derive(Debug, clap::Args)]
pub struct Run {
    /// The campaigns [default: the only one under way]
    #[arg(value_name = "ID")]
    ids: Vec<BeadId>,
    /// The same, as a flag
    #[arg(long, value_name = "ID")]
    campaign: Vec<BeadId>,
    /// Every campaign that is under way
    #[arg(long, conflicts_with_all = ["ids", "campaign"])]
    all: bool,
    /// With --all, also the campaigns that other people handed off
    #[arg(long, conflicts_with_all = ["ids", "campaign"])]
    everyone: bool,
    /// Keep going: wait for a person's answers, and with no ID for new campaigns too
    #[arg(long)]
    watch: bool,
    /// How many campaigns to work on at once [default: policy's, or 3]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_JOBS as u64))]
    jobs: Option<usize>,
    /// claude, codex or a command in policy, for the stages that policy names no agent for
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// How strong the models are [default: policy's, or balanced]
    #[arg(long, value_name = "B", value_parser = PossibleValuesParser::new(Budget::VARIANTS).try_map(|name| name.parse::<Budget>()))]
    budget: Option<Budget>,
    /// Pin a stage's model for these campaigns, in later runs too. STAGE= lifts the pin
    #[arg(long = "model", value_name = "STAGE=MODEL[:EFFORT]")]
    pins: Vec<Pin>,
    /// Push and open requests in this run without asking
    #[arg(long)]
    allow_publish: bool,
    /// Open the harness on this terminal for one campaign's present stage
    #[arg(long, conflicts_with_all = ["all", "watch", "jobs", "allow_publish"])]
    interactive: bool,
}

impl Run {
    pub fn options(self) -> Options {
        let Self {
            mut ids,
            campaign,
            all,
            everyone,
            watch,
            jobs,
            agent,
            budget,
            pins,
            allow_publish,
            interactive,
        } = self;
        ids.extend(campaign);
        ids.sort();
        ids.dedup();
        let campaigns = match ids.is_empty() {
            false => Selection::Named(ids),
            true if all || everyone || watch => Selection::All,
            true => Selection::Only,
        };
        Options { campaigns, everyone, watch, jobs, agent, budget, pins, allow_publish, interactive }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    /// Annotations for a GitHub Actions log
    Github,
}

#[derive(Debug, clap::Args)]
#[command(mut_arg("id", |id| id.help("Only this campaign, in full")))]
pub struct Status {
    #[command(flatten)]
    campaign: Campaign,
    /// Only this brief, in full
    #[arg(long, value_name = "PATH", conflicts_with = "which")]
    brief: Option<String>,
    /// Only what needs you
    #[arg(long, conflicts_with_all = ["which", "brief"])]
    mine: bool,
}

impl Status {
    pub fn request(self) -> Request {
        let Self { campaign, brief, mine } = self;
        Request::Status(request::Status { campaign: campaign.optional(), brief, mine })
    }
}

#[derive(Debug, clap::Args)]
#[command(mut_arg("id", |id| id.help("Only this campaign, in full")))]
pub struct Log {
    #[command(flatten)]
    campaign: Campaign,
    /// Only from then on: today, yesterday, a length of time such as 12h, or a date
    #[arg(long, value_name = "WHEN", value_parser = since::parse)]
    since: Option<Timestamp>,
    /// What the agent said and ran in the campaign's Nth attempt [default: the last]
    #[arg(long, value_name = "N", conflicts_with = "since")]
    transcript: Option<Option<usize>>,
    /// Keep printing the transcript until the attempt ends
    #[arg(long, requires = "transcript")]
    follow: bool,
}

impl Log {
    pub fn request(self) -> Result<Request, Problem> {
        let Self { campaign, since, transcript, follow } = self;
        Ok(match transcript {
            Some(attempt) => {
                Request::Transcript(campaign.required()?, request::Transcript { attempt, follow })
            }
            None => Request::Log(request::Log { campaign: campaign.optional(), since }),
        })
    }
}

#[derive(Debug, clap::Args)]
#[command(mut_arg("id", |id| id.help("Draw this campaign's walk, and mark where it stands")))]
pub struct Graph {
    #[command(flatten)]
    campaign: Campaign,
    /// Draw one of the manifest's shorter walks
    #[arg(long, value_name = "NAME", conflicts_with = "which")]
    walk: Option<String>,
}

impl Graph {
    pub fn request(self) -> Request {
        Request::Graph { campaign: self.campaign.optional(), walk: self.walk }
    }
}

#[derive(Debug, clap::Args)]
pub struct Discover {
    /// The draft brief
    #[arg(long, value_name = "PATH")]
    brief: String,
}

impl Discover {
    pub fn request(self) -> Request {
        Request::Discover { brief: self.brief }
    }
}

#[derive(Debug, clap::Args)]
pub struct Lint {
    /// Briefs, folders of briefs, or manifests [default: every brief]
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// How to print the problems
    #[arg(long, default_value = "text")]
    pub format: Format,
}

impl Lint {
    pub fn request(self) -> Request {
        Request::Lint { paths: self.paths }
    }
}

#[derive(Debug, clap::Args)]
pub struct Check {
    /// Read this output of `bd export`, and need no bd. `-` is stdin
    #[arg(long, value_name = "FILE")]
    export: Option<Utf8PathBuf>,
    /// How to print the problems
    #[arg(long, default_value = "text")]
    pub format: Format,
}

impl Check {
    pub fn request(self) -> Request {
        Request::Check { export: self.export }
    }
}

const MAX_REASON_BYTES: usize = 2000;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Drop a campaign, or release a closed one's brief. Person-only once initialized
    #[command(
        after_help = "Example:\n  pipeline-transition repair withdraw --campaign app-7.1 --reason 'no longer needed'"
    )]
    Withdraw(Reasoned),
    /// Point a campaign at its brief's new path
    #[command(
        after_help = "Example:\n  pipeline-transition repair relink --campaign app-7.1 --brief working/grills/saved-search.md"
    )]
    Relink {
        #[command(flatten)]
        campaign: Campaign,
        /// Where the brief is now
        #[arg(long, value_name = "PATH")]
        brief: String,
    },
    /// Move a campaign under another epic
    #[command(
        after_help = "Example:\n  pipeline-transition repair reparent --campaign app-7.1 --parent app-9"
    )]
    Reparent {
        #[command(flatten)]
        campaign: Campaign,
        /// The new parent, as the user confirmed it
        #[arg(long, value_name = "EPIC")]
        parent: BeadId,
    },
    /// Open a campaign that bd itself claimed or closed
    #[command(after_help = "Example:\n  pipeline-transition repair reopen --campaign app-7.1")]
    Reopen(Campaign),
    /// Bring back an approved brief, artifacts, verdicts or a worktree that were deleted
    #[command(after_help = "Example:\n  pipeline-transition repair restore --campaign app-7.1")]
    Restore(Campaign),
    /// Archive an approved brief whose campaign was deleted from the tracker
    #[command(after_help = "Example:\n  pipeline-transition repair archive --brief working/grills/search.md")]
    Archive {
        /// The brief
        #[arg(long, value_name = "PATH")]
        brief: String,
    },
    /// Set a brief back to draft that no finished `init` approved
    #[command(after_help = "Example:\n  pipeline-transition repair redraft --brief working/grills/search.md")]
    Redraft {
        /// The brief
        #[arg(long, value_name = "PATH")]
        brief: String,
    },
    /// Approve a brief as it now stands. Person-only
    #[command(
        after_help = "Example:\n  pipeline-transition repair reapprove --campaign app-7.1 --reason 'narrowed the scope'"
    )]
    Reapprove(Reasoned),
    /// Put a campaign's state back to what its audit trail says. Person-only
    #[command(
        after_help = "Example:\n  pipeline-transition repair resync --campaign app-7.1 --reason 'stage was set by hand'"
    )]
    Resync(Reasoned),
    /// Hold a running campaign to the manifest as it now stands. Person-only
    #[command(after_help = "Example:\n  pipeline-transition repair repin --campaign app-7.1")]
    Repin {
        #[command(flatten)]
        campaign: Campaign,
        /// Another of the manifest's walks, or `full`
        #[arg(long, value_name = "NAME")]
        walk: Option<String>,
    },
}

impl Command {
    pub fn request(self) -> Result<Request, Problem> {
        let (campaign, repair) = match self {
            Self::Withdraw(Reasoned { campaign, reason }) => (campaign, Repair::Withdraw { reason }),
            Self::Relink { campaign, brief } => (campaign, Repair::Relink { brief }),
            Self::Reparent { campaign, parent } => (campaign, Repair::Reparent { parent }),
            Self::Reopen(campaign) => (campaign, Repair::Reopen),
            Self::Restore(campaign) => (campaign, Repair::Restore),
            Self::Archive { brief } => return Ok(Request::Archive { brief }),
            Self::Redraft { brief } => return Ok(Request::Redraft { brief }),
            Self::Reapprove(Reasoned { campaign, reason }) => (campaign, Repair::Reapprove { reason }),
            Self::Resync(Reasoned { campaign, reason }) => (campaign, Repair::Resync { reason }),
            Self::Repin { campaign, walk } => (campaign, Repair::Repin { walk }),
        };
        Ok(Request::Repair(campaign.required()?, repair))
    }
}

#[derive(Debug, clap::Args)]
pub struct Reasoned {
    #[command(flatten)]
    campaign: Campaign,
    /// Why, for the record
    #[arg(long, value_name = "R", allow_hyphen_values = true, value_parser = reason)]
    reason: String,
}

fn reason(text: &str) -> Result<String, String> {
    let reason = text.trim();
    if reason.is_empty() || reason.len() > MAX_REASON_BYTES {
        return Err(format!("expected a reason of 1 to {MAX_REASON_BYTES} bytes"));
    }
    Ok(reason.to_owned())
}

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
    /// Try and register the commands that it proposes, and make an epic for `new`. Only a person may
    #[arg(long, conflicts_with = "check")]
    accept: bool,
    /// First run prepare and the verifiers on a clean checkout of the base; write nothing if one fails
    #[arg(long = "try", conflicts_with = "check")]
    trial: bool,
    /// Write nothing: report what is missing or out of date, and whether bd answers
    #[arg(long)]
    check: bool,
}

impl Setup {
    pub fn request(self) -> Request {
        let Self { agents, verifiers, prepare, alias, accept, trial, check } = self;
        Request::Setup(request::Setup { agents, verifiers, prepare, alias, accept, trial, check })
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

// A campaign's id, bare or behind its flag. A doc comment here would replace each command's own.
#[derive(Debug, clap::Args)]
#[group(id = "which", multiple = false)]
pub struct Campaign {
    /// The campaign
    #[arg(value_name = "ID")]
    id: Option<BeadId>,
    /// The same, as a flag
    #[arg(long, value_name = "ID")]
    campaign: Option<BeadId>,
}

impl Campaign {
    fn optional(self) -> Option<BeadId> {
        self.id.or(self.campaign)
    }

    pub fn required(self) -> Result<BeadId, Problem> {
        let message = "expected a campaign's id, alone or after --campaign";
        self.optional().ok_or_else(|| Problem::new(Code::Usage, message, moves::status()))
    }
}

#[derive(Debug, clap::Args)]
pub struct Said {
    #[command(flatten)]
    campaign: Campaign,
    /// The text. Repeat it for more paragraphs
    #[arg(short, long = "message", value_name = "TEXT", allow_hyphen_values = true)]
    messages: Vec<String>,
    /// Read the text from a file. `-` is stdin
    #[arg(short = 'F', long, value_name = "FILE")]
    file: Option<Utf8PathBuf>,
}

impl Said {
    pub fn request(self, make: impl FnOnce(BeadId, Message) -> Request) -> Result<Request, Problem> {
        Ok(make(self.campaign.required()?, Message { paragraphs: self.messages, file: self.file }))
    }
}
