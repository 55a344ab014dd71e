//! Every operation, as a value. The command line is parsed into one, a capability carries one out,
//! and a `fix` or a `next` names one.

use camino::Utf8PathBuf;
use jiff::Timestamp;

use super::digest::Digest;
use super::id::BeadId;
use super::walk::Difficulty;
use crate::git::Commit;
use crate::text::shell::CommandLine;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    New(New),
    Handoff(Handoff),
    Init { campaign: BeadId, session: Option<String> },
    EntryContext { campaign: BeadId, brief: String },

    Context { campaign: BeadId, session: Option<String> },
    Advance(Advance),
    Deliver(Deliver),
    Ask { campaign: BeadId, message: Message },

    Approve(Approve),
    Reject(Reject),
    Merge { campaign: BeadId },
    Answer { campaign: BeadId, message: Message },
    Pause { campaign: BeadId },
    Resume { campaign: BeadId, message: Message },
    Cancel { campaign: BeadId, message: Message },

    Status(Status),
    Show { campaign: BeadId },
    Log(Log),
    Transcript(BeadId, Transcript),
    Graph { campaign: Option<BeadId>, walk: Option<String> },
    Discover { brief: String },
    Lint { paths: Vec<String> },
    Check { export: Option<Utf8PathBuf> },

    Repair(BeadId, Repair),
    Redraft { brief: String },
    Archive { brief: String },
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
            | Self::Show { .. }
            | Self::Log(_)
            | Self::Transcript(..)
            | Self::Graph { .. }
            | Self::Discover { .. }
            | Self::Lint { .. }
            | Self::Check { .. } => Access::Read,
            Self::Deliver(deliver) if deliver.allow_publish => Access::Person("--allow-publish"),
            Self::Handoff(_)
            | Self::Init { .. }
            | Self::Advance(_)
            | Self::Deliver(_)
            | Self::Ask { .. }
            | Self::Redraft { .. }
            | Self::Archive { .. } => Access::Write,
            Self::New(_) => Access::Person("`new`"),
            Self::Approve(_) => Access::Person("`approve`"),
            Self::Reject(_) => Access::Person("`reject`"),
            Self::Merge { .. } => Access::Person("`merge`"),
            Self::Answer { .. } => Access::Person("`answer`"),
            Self::Pause { .. } => Access::Person("`pause`"),
            Self::Resume { .. } => Access::Person("`resume`"),
            Self::Cancel { .. } => Access::Person("`cancel`"),
            Self::Repair(_, repair) => match repair {
                Repair::Relink { .. } | Repair::Reparent { .. } | Repair::Reopen | Repair::Restore => {
                    Access::Write
                }
                Repair::Withdraw { .. } => Access::PersonAfterInit,
                Repair::Reapprove { .. } => Access::Person("`repair reapprove`"),
                Repair::Resync { .. } => Access::Person("`repair resync`"),
                Repair::Repin { .. } => Access::Person("`repair repin`"),
            },
            Self::Setup(setup) => setup.access(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct New {
    pub message: Message,
    /// The bead that becomes the campaign, in place of a message.
    pub from: Option<BeadId>,
    /// Have a planner write the plan.
    pub plan: bool,
    pub parent: Option<BeadId>,
    pub walk: Option<String>,
    pub after: Vec<BeadId>,
    /// Go on to `run` it.
    pub run: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum HandoffDecision {
    Abandon,
    Park,
    Continue,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Handoff {
    pub decision: HandoffDecision,
    pub brief: String,
    pub parent: Option<BeadId>,
    pub create: bool,
    /// The bead to reuse.
    pub campaign: Option<BeadId>,
    pub session: Option<String>,
    pub title: Option<String>,
    pub purpose: Option<String>,
    pub walk: Option<String>,
    pub difficulty: Option<Difficulty>,
    /// The beads that it depends on.
    pub after: Vec<BeadId>,
}

impl Handoff {
    pub fn new(decision: HandoffDecision, brief: impl ToString) -> Self {
        Self {
            decision,
            brief: brief.to_string(),
            parent: None,
            create: false,
            campaign: None,
            session: None,
            title: None,
            purpose: None,
            walk: None,
            difficulty: None,
            after: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Advance {
    pub campaign: BeadId,
    pub from: String,
    pub session: Option<String>,
    pub verdict: Option<Utf8PathBuf>,
    /// `--rework`: go back to have the code tested again.
    pub retest: bool,
    /// With `retest`, the commit of the base to merge.
    pub merge: Option<Commit>,
    /// Go on to report the next stage's context.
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deliver {
    pub campaign: BeadId,
    pub title: Option<String>,
    pub summary: Option<String>,
    pub allow_publish: bool,
    /// The digest of what the person was shown.
    pub digest: Option<String>,
    /// Also leave the stage.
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Approve {
    pub campaign: BeadId,
    pub stage: Option<String>,
    /// The digest of what the person was shown.
    pub digest: Option<String>,
    pub extra_round: bool,
    pub as_is: bool,
}

impl Approve {
    /// Approves the earliest artifact that awaits approval.
    pub fn awaited(campaign: &BeadId, digest: &Digest) -> Self {
        let digest = Some(digest.short().to_owned());
        Self { campaign: campaign.clone(), stage: None, digest, extra_round: false, as_is: false }
    }

    pub fn artifact(campaign: &BeadId, stage: &str, digest: &Digest) -> Self {
        Self { stage: Some(stage.to_owned()), ..Self::awaited(campaign, digest) }
    }

    pub fn extra_round(campaign: &BeadId, stage: &str) -> Self {
        Self {
            campaign: campaign.clone(),
            stage: Some(stage.to_owned()),
            digest: None,
            extra_round: true,
            as_is: false,
        }
    }

    pub fn as_is(campaign: &BeadId) -> Self {
        Self { campaign: campaign.clone(), stage: None, digest: None, extra_round: false, as_is: true }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reject {
    pub campaign: BeadId,
    pub message: Message,
    /// Take the text from the pull or merge request.
    pub from_request: bool,
    /// Take it from notes that the person types in an editor.
    pub edit: bool,
    pub to: Option<String>,
    /// A commit of the base that the branch must merge.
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

/// Someone's words: paragraphs from the command line, or a file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message {
    pub paragraphs: Vec<String>,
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

/// With neither a campaign nor a brief, the whole board.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub campaign: Option<BeadId>,
    pub brief: Option<String>,
    /// Only what waits for a person's decision.
    pub mine: bool,
}

/// With no campaign, all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Log {
    pub campaign: Option<BeadId>,
    pub since: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transcript {
    /// Counted from one, over all of the campaign's attempts. `None` is the last.
    pub attempt: Option<usize>,
    pub follow: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Repair {
    Withdraw { reason: String },
    Relink { brief: String },
    Reparent { parent: BeadId },
    Reopen,
    Restore,
    Reapprove { reason: String },
    Resync { reason: String },
    Repin { walk: Option<String> },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Setup {
    /// The names of harnesses. Empty means all.
    pub agents: Vec<String>,
    pub verifiers: Vec<Verifier>,
    pub prepare: Option<String>,
    /// Whether to install each skill whose name is taken under an alias.
    pub alias: bool,
    /// Register what is proposed, after trying it, and an epic for `new`.
    pub accept: bool,
    /// `--try`.
    pub trial: bool,
    pub check: bool,
}

impl Setup {
    fn access(&self) -> Access {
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
pub struct Verifier {
    pub name: String,
    pub command: String,
}

/// `program` is our name, with any options that go before the command.
pub fn words(program: CommandLine, request: &Request) -> CommandLine {
    let command = |name: &str| program.clone().args(name.split(' '));
    let on = |name: &str, campaign: &BeadId| command(name).flag("campaign", campaign);
    // A person's commands take a bare id, which is shorter to type.
    let bare = |name: &str, campaign: &BeadId| command(name).arg(campaign);
    let saying = |name: &str, campaign: &BeadId, Message { paragraphs, file }: &Message| {
        bare(name, campaign).args(paragraphs.iter().flat_map(|text| ["-m", text])).flag_if("file", file)
    };
    match request {
        Request::New(New { message, from, plan, parent, walk, after, run }) => command("new")
            .args(&message.paragraphs)
            .flag_if("file", &message.file)
            .flag_if("from", from)
            .switch("plan", *plan)
            .flag_if("parent", parent)
            .flag_if("walk", walk)
            .flag_if("after", after)
            .switch("run", *run),
        Request::Handoff(Handoff {
            decision,
            brief,
            parent,
            create,
            campaign,
            session,
            title,
            purpose,
            walk,
            difficulty,
            after,
        }) => command("handoff")
            .flag("decision", decision)
            .flag("brief", brief)
            .flag_if("parent", parent)
            .switch("create", *create)
            .flag_if("campaign", campaign)
            .flag_if("title", title)
            .flag_if("purpose", purpose)
            .flag_if("walk", walk)
            .flag_if("difficulty", difficulty)
            .flag_if("after", after)
            .flag_if("session-id", session),
        Request::Init { campaign, session } => on("init", campaign).flag_if("session-id", session),
        Request::EntryContext { campaign, brief } => on("entry-context", campaign).flag("brief", brief),

        Request::Context { campaign, session } => on("context", campaign).flag_if("session-id", session),
        Request::Advance(Advance { campaign, from, session, verdict, retest, merge, with_context }) => {
            on("advance", campaign)
                .flag("from", from)
                .flag_if("verdict", verdict)
                .switch("rework", *retest)
                .flag_if("merge", merge.as_ref().map(Commit::as_str))
                .switch("context", *with_context)
                .flag_if("session-id", session)
        }
        Request::Deliver(Deliver { campaign, title, summary, allow_publish, digest, finish }) => {
            if *allow_publish { bare("deliver", campaign) } else { on("deliver", campaign) }
                .flag_if("title", title)
                .flag_if("summary", summary)
                .switch("allow-publish", *allow_publish)
                .flag_if("digest", digest)
                .switch("finish", *finish)
        }
        Request::Ask { campaign, message } => saying("ask", campaign, message),

        Request::Approve(Approve { campaign, stage, digest, extra_round, as_is }) => {
            bare("approve", campaign)
                .flag_if("stage", stage)
                .flag_if("digest", digest)
                .switch("extra-round", *extra_round)
                .switch("as-is", *as_is)
        }
        Request::Reject(Reject { campaign, message, from_request, edit, to, merge }) => {
            saying("reject", campaign, message)
                .switch("from-request", *from_request)
                .switch("edit", *edit)
                .flag_if("to", to)
                .flag_if("merge", merge.as_ref().map(Commit::as_str))
        }
        Request::Merge { campaign } => bare("merge", campaign),
        Request::Answer { campaign, message } => saying("answer", campaign, message),
        Request::Pause { campaign } => bare("pause", campaign),
        Request::Resume { campaign, message } => saying("resume", campaign, message),
        Request::Cancel { campaign, message } => saying("cancel", campaign, message),

        Request::Status(Status { campaign, brief, mine }) => {
            command("status").args(campaign).flag_if("brief", brief).switch("mine", *mine)
        }
        Request::Log(Log { campaign, since }) => command("log").args(campaign).flag_if("since", since),
        Request::Show { campaign } => bare("show", campaign),
        Request::Transcript(campaign, Transcript { attempt, follow }) => {
            bare("log", campaign).switch("transcript", true).args(attempt).switch("follow", *follow)
        }
        Request::Graph { campaign, walk } => {
            command("graph").flag_if("campaign", campaign).flag_if("walk", walk)
        }
        Request::Discover { brief } => command("discover").flag("brief", brief),
        Request::Lint { paths } => command("lint").args(paths),
        Request::Check { export } => command("check").flag_if("export", export),

        Request::Repair(campaign, repair) => match repair {
            Repair::Withdraw { reason } => on("repair withdraw", campaign).flag("reason", reason),
            Repair::Relink { brief } => on("repair relink", campaign).flag("brief", brief),
            Repair::Reparent { parent } => on("repair reparent", campaign).flag("parent", parent),
            Repair::Reopen => on("repair reopen", campaign),
            Repair::Restore => on("repair restore", campaign),
            Repair::Reapprove { reason } => bare("repair reapprove", campaign).flag("reason", reason),
            Repair::Resync { reason } => bare("repair resync", campaign).flag("reason", reason),
            Repair::Repin { walk } => bare("repair repin", campaign).flag_if("walk", walk),
        },
        Request::Redraft { brief } => command("repair redraft").flag("brief", brief),
        Request::Archive { brief } => command("repair archive").flag("brief", brief),
        Request::Setup(Setup { agents, verifiers, prepare, alias, accept, trial, check }) => command("setup")
            .flag_if("agent", agents)
            .flag_if("verifier", verifiers.iter().map(|it| format!("{}={}", it.name, it.command)))
            .flag_if("prepare", prepare)
            .switch("alias", *alias)
            .switch("accept", *accept)
            .switch("try", *trial)
            .switch("check", *check),
    }
}
