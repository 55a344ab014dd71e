//! The stable names of problems, and the exit status of each. `docs/codes.md` explains them.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Done = 0,
    /// A check failed. Nothing was written.
    Refused = 1,
    Usage = 2,
    /// Something we depend on failed. Nothing was written.
    Unavailable = 3,
    /// A write may have landed. The same command finishes it.
    Interrupted = 4,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::VariantArray)]
#[serde(into = "String")]
#[strum(serialize_all = "kebab-case")]
pub enum Code {
    // The command and its surroundings.
    Usage,
    NoRepository,
    NoTracker,
    BdMissing,
    BdFailed,
    BdTimeout,
    BdOutput,
    GitFailed,
    ForgeFailed,
    LockBusy,
    Io,
    NotStored,
    Interrupted,

    // Sessions.
    SessionMissing,
    SameSession,
    ProducerMissing,
    PersonRequired,

    // Files of any kind.
    PathUnsafe,
    FileNotRegular,
    FileTooLarge,
    FileEncoding,
    ExportInvalid,

    // The brief.
    BriefLocation,
    BriefAmbiguous,
    BriefMissing,
    FrontmatterMissing,
    FrontmatterInvalid,
    FieldMissing,
    FieldInvalid,
    Backlink,
    BlockMissing,
    BlockEmpty,
    BlockDuplicate,
    BriefNotDraft,
    BriefNotApproved,
    BriefChanged,
    BriefMismatch,
    FeatureMismatch,

    // The manifest.
    ManifestMissing,
    ManifestInvalid,
    ManifestUncommitted,
    EntryStage,
    WalkUnknown,
    WalkIncompatible,

    // The campaign.
    BeadNotFound,
    BeadIdInexact,
    BriefAlreadyLinked,
    DuplicateLink,
    PointerMissing,
    PointerUnsafe,
    CampaignTaken,
    CampaignDeferred,
    CampaignPaused,
    CampaignClosed,
    CampaignNotOpen,
    CampaignHasChildren,
    MetadataInvalid,
    ParentMissing,
    ParentMismatch,
    ParentInvalid,
    ParentClosed,
    AlreadyInitialized,
    NotInitialized,
    InitUnfinished,
    StageMismatch,
    AuditDamaged,
    AuditNewer,
    StateForged,
    SnapshotChanged,

    // Gates.
    ArtifactMissing,
    ArtifactUnchanged,
    SectionMissing,
    SectionEmpty,
    SectionDuplicate,
    ApprovalRequired,
    DigestMismatch,
    GateAbsent,
    ChildrenOpen,
    VerifierUnregistered,
    HookUnregistered,
    EvidenceFailed,
    PrepareFailed,
    VerifierNotIsolated,
    HookBlocked,
    HookFailed,
    VerdictRequired,
    VerdictInvalid,
    VerdictStale,
    ChangesRequested,
    ReworkExhausted,
    ChangedMeanwhile,
    DependencyOpen,
    DependencyCancelled,
    DependencyInvalid,

    // A person's words.
    TextInvalid,
    QuestionOpen,
    QuestionMissing,
    FeedbackMissing,

    // The code and its delivery.
    UncommittedChanges,
    PrivateFile,
    NestedRepository,
    CodeUnchanged,
    StaleEvidence,
    BaseUnknown,
    BranchMissing,
    WorktreeMissing,
    WorktreeBlocked,
    PolicyInvalid,
    DeliveryRequired,
    RequestInvalid,
    BranchProtected,
    BranchDiverged,
    BaseMoved,
    MergeRequired,
    ForeignCommits,
    LocalChanges,

    // `run`.
    AgentUnavailable,
    AgentLimited,
    CampaignRunning,
    NoProgress,
    AttemptsExhausted,
    CostExceeded,
    ConflictsExhausted,
    TrailFull,

    // Setup.
    SetupMissing,
    SetupOutdated,
    SettingsInvalid,
    HooksDisabled,
    SkillNameTaken,
    PrepareUnregistered,
    GitTooOld,
    ProgramMissing,

    // The guard's denials.
    KeyReserved,
    CampaignGuarded,
    BriefGuarded,
    DeliveryGuarded,
    StashGuarded,
    PolicyGuarded,
    HooksGuarded,
    SessionForged,
    SessionNotFresh,
    CallUnclear,

    // Only ever warnings.
    SkillEdited,
    HooksMayBeOff,
    CheckSkipped,
    FlagIgnored,
    CheckoutLags,
    HookAdvice,
    ApiKeyBilled,
    SandboxMissing,
    BaseBehind,
    BaseGainedCode,
    WorktreeKept,
}

impl Code {
    pub fn exit(self) -> Exit {
        match self {
            Self::Usage => Exit::Usage,
            Self::NoRepository
            | Self::NoTracker
            | Self::BdMissing
            | Self::BdFailed
            | Self::BdTimeout
            | Self::BdOutput
            | Self::GitFailed
            | Self::ForgeFailed
            | Self::AgentUnavailable
            | Self::LockBusy
            | Self::Io => Exit::Unavailable,
            Self::NotStored | Self::Interrupted => Exit::Interrupted,
            _ => Exit::Refused,
        }
    }
}

impl From<Code> for String {
    fn from(code: Code) -> Self {
        code.to_string()
    }
}
