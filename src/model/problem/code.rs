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

/// What a problem is about, which decides its exit status and who can clear it under `run`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Usage,
    /// A program or a resource that we depend on failed.
    Unavailable,
    Interrupted,
    /// The campaign is not as the caller last saw it.
    Outdated,
    /// A file that a stage writes, such as a plan or a verdict.
    Document,
    /// The code in the worktree.
    Work,
    Other,
}

/// Declares each code under its class, so that none can be without one.
macro_rules! codes {
    ($($class:ident { $($code:ident,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::VariantArray)]
        #[serde(into = "String")]
        #[strum(serialize_all = "kebab-case")]
        pub enum Code {
            $($($code,)*)*
        }

        impl Code {
            pub fn class(self) -> Class {
                match self {
                    $($(Self::$code)|* => Class::$class,)*
                }
            }
        }
    };
}

codes! {
    Usage {
        Usage,
    }
    Unavailable {
        NoRepository,
        NoTracker,
        BdMissing,
        BdFailed,
        BdTimeout,
        BdOutput,
        GitFailed,
        ForgeFailed,
        AgentUnavailable,
        LockBusy,
        Io,
    }
    Interrupted {
        NotStored,
        Interrupted,
    }
    Outdated {
        ChangedMeanwhile,
        StageMismatch,
        CampaignPaused,
        CampaignClosed,
        CampaignNotOpen,
    }
    Document {
        ArtifactMissing,
        ArtifactUnchanged,
        SectionMissing,
        SectionEmpty,
        SectionDuplicate,
        FileNotRegular,
        FileTooLarge,
        FileEncoding,
        VerdictRequired,
        VerdictInvalid,
        VerdictStale,
        RequestInvalid,
        HookBlocked,
    }
    Work {
        UncommittedChanges,
        PrivateFile,
        CommitRefused,
        CommitRewritten,
        NestedRepository,
        CodeUnchanged,
        TasksUnfinished,
        MergeRequired,
        EvidenceFailed,
        PrepareFailed,
    }
    Other {
        // Sessions.
        SessionMissing,
        SameSession,
        ProducerMissing,
        PersonRequired,
        // Files of any kind.
        PathUnsafe,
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
        CampaignHasChildren,
        MetadataInvalid,
        ParentMissing,
        ParentMismatch,
        ParentInvalid,
        ParentClosed,
        AlreadyInitialized,
        NotInitialized,
        InitUnfinished,
        AuditDamaged,
        AuditNewer,
        StateForged,
        SnapshotChanged,
        // Gates.
        ApprovalRequired,
        ConcernsOpen,
        DigestMismatch,
        GateAbsent,
        ChildrenOpen,
        VerifierUnregistered,
        HookUnregistered,
        SandboxUnavailable,
        HookFailed,
        ChangesRequested,
        ReworkExhausted,
        DependencyOpen,
        DependencyCancelled,
        DependencyInvalid,
        // A person's words.
        TextInvalid,
        QuestionOpen,
        QuestionMissing,
        FeedbackMissing,
        // The code and its delivery.
        StaleEvidence,
        BaseUnknown,
        BaseFailing,
        BranchMissing,
        WorktreeMissing,
        WorktreeBlocked,
        PolicyInvalid,
        DeliveryRequired,
        BranchProtected,
        BranchDiverged,
        BaseMoved,
        ForeignCommits,
        SubmoduleUnpushed,
        LocalChanges,
        // `run`.
        AgentLimited,
        CampaignRunning,
        InAnotherClone,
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
}

impl Code {
    pub fn exit(self) -> Exit {
        match self.class() {
            Class::Usage => Exit::Usage,
            Class::Unavailable => Exit::Unavailable,
            Class::Interrupted => Exit::Interrupted,
            Class::Outdated | Class::Document | Class::Work | Class::Other => Exit::Refused,
        }
    }
}

impl From<Code> for String {
    fn from(code: Code) -> Self {
        code.to_string()
    }
}
