//! The arguments of the requests that have several.
//!
//! A doc comment on one of these structs would replace its command's own in the help.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use jiff::Timestamp;
use strum::VariantNames;

use super::Access;
use crate::git::Commit;
use crate::model::attempt::{Budget, Pin};
use crate::model::digest::Digest;
use crate::model::id::BeadId;
use crate::model::walk::{self, Difficulty};

#[derive(Clone, Debug, Default, PartialEq, Eq, clap::Args)]
#[command(group = clap::ArgGroup::new("words").args(["text", "file", "from"]).required(true))]
pub struct New {
    /// What you want done, in quotes. Its first line is the title
    #[arg(value_name = "TEXT")]
    pub text: Option<String>,
    /// Read the text from a file. `-` is stdin
    #[arg(short = 'F', long, value_name = "FILE")]
    pub file: Option<Utf8PathBuf>,
    /// Make this bead the campaign, with its title and description as the text
    #[arg(long, value_name = "BEAD")]
    pub from: Option<BeadId>,
    /// Have an agent write a plan for you to approve. Without it, the text is the approved plan
    #[arg(long)]
    pub plan: bool,
    /// The epic that governs the campaign [default: the bead's own, or policy's `epic`]
    #[arg(long, value_name = "EPIC")]
    pub parent: Option<BeadId>,
    /// One of the manifest's shorter walks, or `full`
    #[arg(long, value_name = "NAME")]
    pub walk: Option<String>,
    /// Build it only once the base holds this campaign's work. Repeat it for several
    #[arg(long, value_name = "ID")]
    pub after: Vec<BeadId>,
    /// Go on to `run` it
    #[arg(long)]
    pub run: bool,
}

impl New {
    pub fn message(&self) -> Message {
        Message { paragraphs: Vec::from_iter(self.text.clone()), file: self.file.clone() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum HandoffDecision {
    /// Archive the brief, and touch no bead
    Abandon,
    /// Keep it for later, as a deferred campaign
    Park,
    /// Make it an open campaign, for a fresh session to start
    #[default]
    Continue,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, clap::Args)]
#[command(mut_arg("id", |id| id.help("Reuse this bead, or resume this parked campaign")))]
pub struct Handoff {
    /// What the user decided
    #[arg(long, ignore_case = true)]
    pub decision: HandoffDecision,
    /// The draft brief
    #[arg(long, value_name = "PATH")]
    pub brief: String,
    /// The epic that governs the campaign, as the user confirmed it
    #[arg(long, value_name = "EPIC")]
    pub parent: Option<BeadId>,
    /// The user found no duplicate: make a new campaign
    #[arg(long, conflicts_with = "which")]
    pub create: bool,
    #[command(flatten)]
    pub campaign: Option<BeadId>,
    /// This session's id [default: the harness's]
    #[arg(long = "session-id", value_name = "S")]
    pub session: Option<String>,
    /// A new campaign's title [default: the brief's feature]
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    pub title: Option<String>,
    /// A new campaign's description: its purpose, never the design
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub purpose: Option<String>,
    /// One of the manifest's shorter walks, or `full`
    #[arg(long, value_name = "NAME")]
    pub walk: Option<String>,
    /// How hard the work is, which helps `run` to choose a model: easy, normal, hard or vhard
    #[arg(long, value_name = "LEVEL")]
    pub difficulty: Option<Difficulty>,
    /// Build it only once the base holds this campaign's work. Repeat it for several
    #[arg(long, value_name = "ID")]
    pub after: Vec<BeadId>,
}

impl Handoff {
    pub fn new(decision: HandoffDecision, brief: impl ToString) -> Self {
        Self { decision, brief: brief.to_string(), ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, clap::Args)]
pub struct Advance {
    #[command(flatten)]
    pub campaign: BeadId,
    /// The stage that you expect it to leave
    #[arg(long, value_name = "STAGE", alias = "stage")]
    pub from: String,
    /// This session's id [default: the harness's]
    #[arg(long = "session-id", value_name = "S")]
    pub session: Option<String>,
    /// The reviewer's verdict, as JSON
    #[arg(long, value_name = "FILE", conflicts_with = "rework")]
    pub verdict: Option<Utf8PathBuf>,
    /// Go back to have changed code tested again. Uses up no round
    #[arg(long = "rework", id = "rework")]
    pub retest: bool,
    /// With --rework: the commit of the base that the branch must merge
    #[arg(long, value_name = "COMMIT", requires = "rework")]
    pub merge: Option<Commit>,
    /// Go on to print the next stage's context, if this session may do that stage
    #[arg(long = "context")]
    pub with_context: bool,
}

impl Advance {
    pub fn new(campaign: &BeadId, from: &str) -> Self {
        Self {
            campaign: campaign.clone(),
            from: from.to_owned(),
            session: None,
            verdict: None,
            retest: false,
            merge: None,
            with_context: false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, clap::Args)]
pub struct Deliver {
    #[command(flatten)]
    pub campaign: BeadId,
    /// The request's title [default: the last one given, or the feature]
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    pub title: Option<String>,
    /// The request's summary [default: the last one given, or one line]
    #[arg(long, value_name = "S", allow_hyphen_values = true)]
    pub summary: Option<String>,
    /// Let the code leave this machine. Person-only
    #[arg(long)]
    pub allow_publish: bool,
    /// Refuse unless the commit, target, title and summary still have this digest
    #[arg(long, value_name = "D")]
    pub digest: Option<String>,
    /// Also leave the stage, as `advance` would
    #[arg(long)]
    pub finish: bool,
}

impl Deliver {
    pub fn new(campaign: &BeadId) -> Self {
        let campaign = campaign.clone();
        Self { campaign, title: None, summary: None, allow_publish: false, digest: None, finish: false }
    }

    pub fn granted(campaign: &BeadId, grant: &Digest) -> Self {
        Self { allow_publish: true, digest: Some(grant.short().to_owned()), ..Self::new(campaign) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, clap::Args)]
pub struct Approve {
    #[command(flatten)]
    pub campaign: BeadId,
    /// The stage whose artifact you have read [default: the one that awaits approval]
    #[arg(long, value_name = "STAGE")]
    pub stage: Option<String>,
    /// Refuse unless the artifact still has this digest
    #[arg(long, value_name = "D", conflicts_with = "extra_round")]
    pub digest: Option<String>,
    /// Allow the stage to send work back once more
    #[arg(long)]
    pub extra_round: bool,
    /// Take the work as it is: overrule its reviewer, or accept unfinished tasks. The tests must still pass
    #[arg(long, conflicts_with_all = ["stage", "digest", "extra_round"])]
    pub as_is: bool,
}

impl Approve {
    fn new(campaign: &BeadId) -> Self {
        Self { campaign: campaign.clone(), stage: None, digest: None, extra_round: false, as_is: false }
    }

    /// Approves the earliest artifact that awaits approval.
    pub fn awaited(campaign: &BeadId, digest: &Digest) -> Self {
        Self { digest: Some(digest.short().to_owned()), ..Self::new(campaign) }
    }

    pub fn artifact(campaign: &BeadId, stage: &str, digest: &Digest) -> Self {
        Self { stage: Some(stage.to_owned()), ..Self::awaited(campaign, digest) }
    }

    pub fn extra_round(campaign: &BeadId, stage: &str) -> Self {
        Self { stage: Some(stage.to_owned()), extra_round: true, ..Self::new(campaign) }
    }

    pub fn as_is(campaign: &BeadId) -> Self {
        Self { as_is: true, ..Self::new(campaign) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, clap::Args)]
pub struct Reject {
    #[command(flatten)]
    pub campaign: BeadId,
    #[command(flatten)]
    pub message: Message,
    /// Take the text from the request's unresolved comments and failing checks
    #[arg(long)]
    pub from_request: bool,
    /// Open what `show` shows in git's editor, and take the notes that you type between its lines
    #[arg(long, conflicts_with_all = ["paragraphs", "file", "from_request"])]
    pub edit: bool,
    /// The stage to go back to [default: this one at an approval, or else the one that writes the code]
    #[arg(long, value_name = "STAGE")]
    pub to: Option<String>,
    /// A commit of the base that the branch must merge
    #[arg(long, value_name = "COMMIT", conflicts_with = "to")]
    pub merge: Option<Commit>,
}

impl Reject {
    pub fn new(campaign: &BeadId, text: &str) -> Self {
        Self {
            campaign: campaign.clone(),
            message: Message::of(text),
            from_request: false,
            edit: false,
            to: None,
            merge: None,
        }
    }
}

// Someone's words: paragraphs from the command line, or a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, clap::Args)]
pub struct Message {
    /// The text. Repeat it for more paragraphs
    #[arg(short = 'm', long = "message", value_name = "TEXT", allow_hyphen_values = true)]
    pub paragraphs: Vec<String>,
    /// Read the text from a file. `-` is stdin
    #[arg(short = 'F', long, value_name = "FILE")]
    pub file: Option<Utf8PathBuf>,
}

impl Message {
    /// What printed commands have in place of words that only the person knows.
    pub const ANSWER: &str = "ANSWER";
    pub const REASON: &str = "REASON";

    pub fn of(text: &str) -> Self {
        Self { paragraphs: vec![text.to_owned()], file: None }
    }

    pub fn is_given(&self) -> bool {
        *self != Self::default()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, clap::Args)]
pub struct Said {
    #[command(flatten)]
    pub campaign: BeadId,
    #[command(flatten)]
    pub message: Message,
}

pub const MAX_JOBS: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq, clap::Args)]
pub struct RunOptions {
    /// The campaigns [default: the only one under way]
    #[arg(value_name = "ID")]
    pub ids: Vec<BeadId>,
    /// The same, as a flag
    #[arg(long, value_name = "ID")]
    pub campaign: Vec<BeadId>,
    /// Every campaign that is under way
    #[arg(long, conflicts_with_all = ["ids", "campaign"])]
    pub all: bool,
    /// With --all, also the campaigns that other people handed off
    #[arg(long, conflicts_with_all = ["ids", "campaign"])]
    pub everyone: bool,
    /// Keep going: wait for a person's answers, and with no ID for new campaigns too
    #[arg(long)]
    pub watch: bool,
    /// How many campaigns to work on at once [default: policy's, or 3]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_JOBS as u64))]
    pub jobs: Option<usize>,
    /// claude, codex or a command in policy, for the stages that policy names no agent for
    #[arg(long, value_name = "NAME")]
    pub agent: Option<String>,
    /// How strong the models are [default: policy's, or balanced]
    #[arg(long, value_name = "B", value_parser = PossibleValuesParser::new(Budget::VARIANTS).try_map(|name| name.parse::<Budget>()))]
    pub budget: Option<Budget>,
    /// Pin a stage's model for these campaigns, in later runs too. STAGE= lifts the pin
    #[arg(long = "model", value_name = "STAGE=MODEL[:EFFORT]")]
    pub pins: Vec<Pin>,
    /// Push and open requests in this run without asking
    #[arg(long)]
    pub allow_publish: bool,
    /// Open the harness on this terminal for one campaign's present stage
    #[arg(long, conflicts_with_all = ["all", "watch", "jobs", "allow_publish"])]
    pub interactive: bool,
}

impl RunOptions {
    pub fn named(&self) -> BTreeSet<&BeadId> {
        self.ids.iter().chain(&self.campaign).collect()
    }

    /// With no id and without this, it takes the one campaign that is under way.
    pub fn takes_all(&self) -> bool {
        self.named().is_empty() && (self.all || self.everyone || self.watch)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    /// Annotations for a GitHub Actions log
    Github,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, clap::Args)]
#[command(mut_arg("id", |id| id.help("Only this campaign, in full")))]
pub struct Status {
    #[command(flatten)]
    pub campaign: Option<BeadId>,
    /// Only this brief, in full
    #[arg(long, value_name = "PATH", conflicts_with = "which")]
    pub brief: Option<String>,
    /// Only what needs you
    #[arg(long, conflicts_with_all = ["which", "brief"])]
    pub mine: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, clap::Args)]
#[command(mut_arg("id", |id| id.help("Only this campaign, in full")))]
pub struct Log {
    #[command(flatten)]
    pub campaign: Option<BeadId>,
    /// Only from then on: today, yesterday, a length of time such as 12h, or a date
    #[arg(long, value_name = "WHEN")]
    pub since: Option<Since>,
    /// What the agent said and ran in the campaign's Nth attempt [default: the last]
    #[arg(long, value_name = "N", conflicts_with = "since", requires = "which")]
    pub transcript: Option<Option<usize>>,
    /// Keep printing the transcript until the attempt ends
    #[arg(long, requires = "transcript")]
    pub follow: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Since(pub Timestamp);

#[derive(Clone, Debug, PartialEq, Eq, clap::Args)]
#[command(mut_arg("id", |id| id.help("Draw this campaign's walk, and mark where it stands")))]
pub struct Graph {
    #[command(flatten)]
    pub campaign: Option<BeadId>,
    /// Draw one of the manifest's shorter walks
    #[arg(long, value_name = "NAME", conflicts_with = "which")]
    pub walk: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, clap::Args)]
pub struct Setup {
    /// The coding agent to set up; repeat it for several [default: both]
    #[arg(long = "agent", value_name = "AGENT")]
    pub agents: Vec<HarnessName>,
    /// Register the shell command behind `evidence: NAME`, in git config. Only a person may
    #[arg(long = "verifier", value_name = "NAME=CMD", value_parser = verifier)]
    pub verifiers: Vec<Verifier>,
    /// Register the shell command that installs dependencies in a new checkout. Only a person may
    #[arg(long, value_name = "CMD", value_parser = shell_command)]
    pub prepare: Option<String>,
    /// Install each skill whose name is taken as pipeline-NAME
    #[arg(long)]
    pub alias: bool,
    /// Try and register the commands that it proposes, and make an epic for `new`. Only a person may
    #[arg(long, conflicts_with = "check")]
    pub accept: bool,
    /// First run prepare and the verifiers on a clean checkout of the base; write nothing if one fails
    #[arg(long = "try", conflicts_with = "check")]
    pub trial: bool,
    /// Write nothing: report what is missing or out of date, and whether bd answers
    #[arg(long)]
    pub check: bool,
}

impl Setup {
    pub(super) fn access(&self) -> Access {
        if self.check {
            Access::Read
        } else if self.accept {
            Access::Policy("`setup --accept`")
        } else if !self.verifiers.is_empty() {
            Access::Policy("`setup --verifier`")
        } else if self.prepare.is_some() {
            Access::Policy("`setup --prepare`")
        } else {
            Access::Write
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HarnessName(pub String);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verifier {
    pub name: String,
    pub command: String,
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
