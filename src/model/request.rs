//! Every operation, as a value. The command line is parsed into one, the engine carries one out,
//! and a `fix` or a `next` names one.

use camino::Utf8PathBuf;
use jiff::Timestamp;

use super::difficulty::Difficulty;
use super::digest::Digest;
use super::id::{BeadId, Commit};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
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
    Log(Log),
    Graph { campaign: Option<BeadId>, walk: Option<String> },
    Discover { brief: String },
    Lint { paths: Vec<String> },
    Check { export: Option<Utf8PathBuf> },

    Repair(BeadId, Repair),
    Redraft { brief: String },
    Archive { brief: String },
    Setup(Setup),
}

/// Who may make a request. The engine enforces it, and the guard denies an agent's call by it.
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
            | Self::Log(_)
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
}

impl Approve {
    /// Approves the earliest artifact that awaits approval.
    pub fn awaited(campaign: &BeadId, digest: &Digest) -> Self {
        let digest = Some(digest.short().to_owned());
        Self { campaign: campaign.clone(), stage: None, digest, extra_round: false }
    }

    pub fn artifact(campaign: &BeadId, stage: &str, digest: &Digest) -> Self {
        Self { stage: Some(stage.to_owned()), ..Self::awaited(campaign, digest) }
    }

    pub fn extra_round(campaign: &BeadId, stage: &str) -> Self {
        Self { campaign: campaign.clone(), stage: Some(stage.to_owned()), digest: None, extra_round: true }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reject {
    pub campaign: BeadId,
    pub message: Message,
    /// Take the text from the pull or merge request.
    pub from_request: bool,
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
    /// `--try`.
    pub trial: bool,
    pub check: bool,
}

impl Setup {
    fn access(&self) -> Access {
        if self.check {
            Access::Read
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
