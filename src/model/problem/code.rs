//! The stable names of problems, and the exit status of each. `docs/codes.md` is generated from them.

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

/// Declares each code with its cause, under a class and a topic, so that none can be without them.
macro_rules! codes {
    ($($class:ident $topic:literal { $($code:ident: $cause:literal,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::EnumString, strum::VariantArray)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        pub enum Code {
            $($($code,)*)*
        }

        impl Code {
            /// Each topic, with its codes and their causes.
            pub const TOPICS: &[(&str, &[(Self, &str)])] = &[$(($topic, &[$((Self::$code, $cause),)*]),)*];

            pub fn cause(self) -> &'static str {
                match self {
                    $($(Self::$code => $cause,)*)*
                }
            }

            pub fn class(self) -> Class {
                match self {
                    $($(Self::$code)|* => Class::$class,)*
                }
            }
        }
    };
}

codes! {
    Usage "Bad usage" {
        Usage: "a flag is missing, unknown or in conflict",
    }
    Unavailable "Something is unavailable" {
        NoRepository: "no git work tree here",
        NoTracker: "no `bd` database here",
        BdMissing: "`bd` is not on `PATH`",
        BdFailed: "`bd` failed",
        BdTimeout: "`bd` ran past `--bd-timeout`",
        BdOutput: "`bd` printed unexpected JSON",
        GitFailed: "git is missing or failed",
        ForgeFailed: "`gh` or `glab` is missing or failed",
        AgentUnavailable: "the agent is missing, not signed in, or does nothing",
        LockBusy: "another command held the lock past `--lock-timeout`",
        Io: "a file could not be read or written",
    }
    Interrupted "Interrupted" {
        NotStored: "`bd` accepted a write that does not read back",
        Interrupted: "a step failed, and something may have been written",
    }
    Outdated "The campaign has moved on" {
        ChangedMeanwhile: "it, its files or its code changed while the command ran",
        LostRace: "another clone wrote first, time after time",
        StageMismatch: "it is at another stage",
        CampaignPaused: "it is paused",
        CampaignClosed: "it is closed",
        CampaignNotOpen: "it has some other status",
    }
    Document "A stage's documents" {
        ArtifactMissing: "the stage's artifact does not exist",
        ArtifactUnchanged: "it is as it was when the work was sent back",
        SectionMissing: "it lacks a section",
        SectionEmpty: "a section is empty",
        SectionDuplicate: "a section appears twice",
        FileNotRegular: "not a regular file",
        FileTooLarge: "a file is past its limit",
        FileEncoding: "a file is not UTF-8",
        VerdictRequired: "no verdict was given",
        VerdictInvalid: "the verdict breaks its rules",
        VerdictStale: "the verdict is for another visit",
        RequestInvalid: "the title or summary breaks a limit, or `commit-msg` refuses it",
        HookBlocked: "a stage's hook said `block`",
    }
    Work "The work" {
        UncommittedChanges: "some code is not committed",
        PrivateFile: "the change holds an included file or a known secret",
        CommitRefused: "`pre-commit` refuses the change",
        CommitRewritten: "`pre-commit` rewrites the change",
        NestedRepository: "the change holds a repository that is no submodule",
        CodeUnchanged: "the code equals the base, or what was sent back",
        TasksUnfinished: "only some of the plan's tasks are ticked",
        MergeRequired: "a merge of the base is missing or has conflict markers",
        EvidenceFailed: "the verifier failed, timed out or changed a committed file",
        PrepareFailed: "`prepare` failed or timed out",
    }
    Other "Sessions and people" {
        SessionMissing: "no usable session id",
        SameSession: "this session saw the interview or did the earlier work",
        SessionNotFresh: "our hooks did not see this session begin empty",
        PersonRequired: "a person's command, from an agent or with no terminal",
        TextInvalid: "a message is empty, a placeholder, or over 64 KiB",
        QuestionOpen: "an agent's question awaits its answer",
        QuestionMissing: "there is no question to answer",
        FeedbackMissing: "no request with an unresolved comment or a failing check",
    }
    Other "The brief" {
        PathUnsafe: "a path or link leads out of the repository",
        BriefLocation: "it is outside the places for briefs",
        BriefAmbiguous: "its path names two files",
        BriefMissing: "its path names no file",
        FrontmatterMissing: "no frontmatter at the top",
        FrontmatterInvalid: "bad YAML, a repeated key, or no closing `---`",
        FieldMissing: "a field is absent or empty",
        FieldInvalid: "a field is wrong or ambiguous",
        Backlink: "a field links back to a bead or session",
        BlockMissing: "a block is absent",
        BlockEmpty: "a block is empty",
        BlockDuplicate: "a block appears twice",
        BriefNotDraft: "it is not a draft before `init`",
        BriefNotApproved: "it is not approved after `init`",
        BriefChanged: "it differs from what was approved",
        BriefMismatch: "its path is not the one handed off",
        FeatureMismatch: "its `feature` is not the one handed off",
    }
    Other "The manifest and policy" {
        ManifestMissing: "there is no manifest",
        ManifestInvalid: "the manifest breaks its rules",
        ManifestUncommitted: "an agent ran `init` with uncommitted stages",
        EntryStage: "the entry stage is not `create-prp`",
        WalkUnknown: "there is no such walk",
        WalkIncompatible: "the campaign's stage does not fit that walk",
        PolicyInvalid: "a key or value in git config is invalid",
        VerifierUnregistered: "policy has no command for that verifier",
        HookUnregistered: "policy has no command for that hook",
    }
    Other "The campaign's bead" {
        BeadNotFound: "no bead has that id",
        BeadIdInexact: "that is only part of an id",
        BriefAlreadyLinked: "a bead already points at the brief",
        DuplicateLink: "several do; exit 4 if `handoff` has already written",
        PointerMissing: "the bead is not a campaign",
        PointerUnsafe: "its `grill_brief` is no plain path in the repository",
        ProducerMissing: "its handoff never finished",
        CampaignTaken: "it points at another brief",
        CampaignDeferred: "it is parked",
        CampaignHasChildren: "it has children before `init`",
        MetadataInvalid: "its metadata is not a JSON object",
        ParentMissing: "it has no parent",
        ParentMismatch: "it has another parent",
        ParentInvalid: "that bead cannot be its parent",
        ParentClosed: "its parent is closed",
        AlreadyInitialized: "`init` has already run",
        NotInitialized: "`init` has not run",
        InitUnfinished: "`init` was interrupted",
        AuditDamaged: "a record is missing, unreadable or out of order",
        AuditNewer: "a later release wrote it",
        StateForged: "its metadata or status disagrees with its audit trail",
        SnapshotChanged: "its stored walk disagrees with its audit trail",
        ExportInvalid: "the file is missing, or not from `bd export`",
    }
    Other "Gates" {
        ApprovalRequired: "no person has approved the artifact as it stands",
        ConcernsOpen: "no person has approved the concerns",
        DigestMismatch: "it changed since that `--digest` was printed",
        GateAbsent: "the stage has no use for that approval, verdict or `--rework`",
        ChildrenOpen: "a child bead is not closed",
        SandboxUnavailable: "no sandbox works here, so nothing was run",
        HookFailed: "a hook cannot run, timed out or printed no verdict",
        ChangesRequested: "the verdict asks for changes, and the stage has no `rework`",
        ReworkExhausted: "no round of review is left",
        DependencyOpen: "a bead that it waits for is open or unmerged",
        DependencyCancelled: "a campaign that it waits for was cancelled",
        DependencyInvalid: "`--after` names a bead that it cannot wait for",
        BaseFailing: "the base fails its tests too",
        StaleEvidence: "the code is not what was tested or reviewed",
    }
    Other "Branches and delivery" {
        BaseUnknown: "this clone lacks the base",
        BranchMissing: "this clone lacks the campaign's branch",
        WorktreeMissing: "the worktree is gone",
        WorktreeBlocked: "something else has the worktree's place or branch",
        InAnotherClone: "another clone is at work on it, or has its work",
        CampaignShared: "it is shared, and this clone has no `share`",
        TrackerBehind: "the bead is behind the shared ref, which any write corrects",
        EditOutdated: "an artifact was edited here after another clone had replaced it",
        WorkWithheld: "the latest work was not fit to share, and is in one clone only",
        WorkSetAside: "another clone's work took the place of what was here",
        DeliveryRequired: "the present commit has not been delivered",
        BranchProtected: "delivery would push a protected branch",
        BranchDiverged: "what others pushed to the branch conflicts or fails the tests",
        BaseMoved: "merging the base conflicts or fails the tests; a warning with delivery `none`",
        ForeignCommits: "the change needs commits that the remote or the base lacks",
        SubmoduleUnpushed: "the change names a submodule's unpushed commit",
        LocalChanges: "landing would overwrite your changes, or disturb a rebase or merge",
    }
    Other "`run`" {
        AgentLimited: "it waits out a rate limit or an overload",
        CampaignRunning: "another `run` has the campaign",
        NoProgress: "two attempts in a row left the same",
        AttemptsExhausted: "`max-attempts` is used up",
        CostExceeded: "`max-cost` is used up",
        ConflictsExhausted: "sent back a third time to merge or retest",
        TrailFull: "the audit trail is too large for more attempts",
    }
    Other "`setup`" {
        SetupMissing: "something that `setup` writes or advises is absent",
        SetupOutdated: "a skill or hook is from another release",
        SettingsInvalid: "a harness's settings file is invalid",
        HooksDisabled: "a settings file turns every hook off",
        SkillNameTaken: "another skill has the name of one of ours",
        PrepareUnregistered: "nothing installs the project's dependencies",
        GitTooOld: "git is older than 2.38",
        ProgramMissing: "the hooks cannot find this program on `PATH`",
    }
    Other "What the guard denies, with exit 2" {
        KeyReserved: "setting one of our metadata keys with `bd`",
        CampaignGuarded: "changing a campaign with `bd`",
        BriefGuarded: "approving a brief by hand, or changing an approved one",
        DeliveryGuarded: "pushing or merging a campaign's work by hand",
        StashGuarded: "taking your stash from a campaign's worktree",
        PolicyGuarded: "changing policy, or setting a variable for our commands",
        HooksGuarded: "removing or narrowing our hooks",
        SessionForged: "posing as another session or a person, or writing in our git folder",
        CallUnclear: "a call that it cannot read or check",
    }
    Other "Only ever warnings" {
        SkillEdited: "`setup` leaves an edited skill alone",
        HooksMayBeOff: "some sessions would not run our hooks",
        CheckSkipped: "a check lacks what it needs",
        FlagIgnored: "a flag or a policy key has no effect",
        CheckoutLags: "this checkout is behind the campaign",
        HookAdvice: "a stage's hook said `advise`",
        ApiKeyBilled: "a variable will make the harness bill an API account",
        SandboxMissing: "the harness's sandbox does not work here",
        BaseBehind: "the base is behind its upstream",
        BaseGainedCode: "code was committed on the base during the stage",
        WorktreeKept: "the worktree may hold the only copy of something",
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
