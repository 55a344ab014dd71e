//! What a person reads before deciding on a campaign. A part that cannot be read is left out.

use std::sync::Arc;
use std::time::Duration;

use camino::Utf8PathBuf;
use serde::Serialize;
use similar::TextDiff;

use crate::git::{ChangedFile, Commit};
use crate::harness::Harness;
use crate::model::attempt::{Attempt, End, Start};
use crate::model::campaign::{Campaign, Event};
use crate::model::manifest::ENTRY_STAGE;
use crate::model::policy::Policy;
use crate::model::problem::Diagnostics;
use crate::model::session::SessionId;
use crate::model::walk::{Gate, Stage};
use crate::rules::concerns::Concerns;
use crate::rules::facts::{Artifact, CampaignFacts};
use crate::rules::position::Position;
use crate::stages::context;
use crate::stages::report::{Remark, Review};
use crate::text::shell::CommandLine;
use crate::text::{counted, heading};
use crate::workspace::{AttemptAccount, Repo, RunFolder, observe};

const SUMMARY: &str = "Summary";

#[derive(Debug, Default, Serialize)]
pub struct Overview {
    /// The plan, and any other artifact that is no review.
    pub documents: Vec<Summarized>,
    #[serde(flatten)]
    pub work: Work,
    pub verified: Option<Verified>,
    pub review: Option<Review>,
    pub concerns: Concerns,
    pub feedback: Vec<Remark>,
    pub attempts: Vec<Attempted>,
    #[serde(skip)]
    pub brief_text: Option<Arc<String>>,
}

/// One of `run`'s attempts.
#[derive(Debug, Serialize)]
pub struct Attempted {
    pub stage: String,
    pub time: String,
    pub session: Option<SessionId>,
    pub start: Start,
    pub end: Option<End>,
    #[serde(flatten)]
    pub account: AttemptAccount,
    /// The command that resumes its session by hand.
    pub resume: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Summarized {
    pub stage: String,
    pub path: Utf8PathBuf,
    pub summary: Option<String>,
    /// What its writer decided that the brief leaves open.
    pub assumptions: Option<String>,
    pub changes: Option<DocumentChanges>,
    #[serde(skip)]
    pub text: String,
}

/// How a document differs from the last version that a person decided on.
#[derive(Debug, Serialize)]
pub struct DocumentChanges {
    /// `approved` or `rejected`.
    pub since: &'static str,
    pub diff: String,
}

/// The campaign's own changes to the code.
#[derive(Debug, Default, Serialize)]
pub struct Work {
    pub diffstat: Option<Diffstat>,
    /// The base's commits that name the campaign, the latest first.
    pub landed: Vec<Commit>,
}

#[derive(Debug, Serialize)]
pub struct Diffstat {
    pub from: Commit,
    pub to: Commit,
    pub files: Vec<ChangedFile>,
}

/// The last time that verifiers passed. A failure is a refusal, which leaves no record.
#[derive(Debug, Serialize)]
pub struct Verified {
    pub verifiers: Vec<String>,
    pub duration_ms: u64,
    pub commit: Commit,
    pub time: String,
    /// Whether the branch has other code now.
    pub is_outdated: bool,
    /// Whether a verifier or `prepare` passed only the second time.
    pub was_retried: bool,
}

impl Overview {
    pub fn of(repo: &Repo, policy: &Policy, facts: &CampaignFacts) -> Self {
        let brief_text = facts.linked_brief.found().map(|brief| Arc::clone(&brief.text));
        let Some(position) = facts.last_position() else { return Self { brief_text, ..Self::default() } };
        let others = position.reached().iter().filter(|stage| !stage.has(&Gate::Verdict));
        Self {
            brief_text,
            documents: others.filter_map(|stage| summarized(repo, &position, stage)).collect(),
            work: Work::of(repo, policy, facts).unwrap_or_default(),
            verified: verified(facts),
            review: Review::last(repo, &position),
            concerns: facts.concerns(),
            feedback: context::remarks(repo, &position, &mut Diagnostics::default()),
            attempts: attempts(repo, &facts.campaign),
        }
    }
}

/// Uses the artifact's `Summary` section, or else its first required section that has text.
fn summarized(repo: &Repo, position: &Position<'_>, stage: &Stage) -> Option<Summarized> {
    let artifact = observe::artifact(repo, position.campaign, stage).filter(|it| it.digest.is_some())?;
    let summary = artifact.first_section(&[SUMMARY]).or_else(|| artifact.first_section(&stage.sections()));
    let changes = DocumentChanges::of(repo, position, &artifact);
    let assumptions = artifact.first_section(&["Assumptions"]).filter(|it| !heading::says_none(it));
    Some(Summarized {
        text: artifact.content()?.to_owned(),
        stage: artifact.stage,
        path: artifact.path,
        summary,
        assumptions,
        changes,
    })
}

impl Summarized {
    pub fn title(&self) -> &str {
        if self.stage == ENTRY_STAGE { "Plan" } else { &self.stage }
    }
}

impl DocumentChanges {
    fn of(repo: &Repo, position: &Position<'_>, artifact: &Artifact) -> Option<Self> {
        let (since, decided) = position.trail().latest_first().find_map(|record| match &record.event {
            Event::Approve { stage } if *stage == artifact.stage => Some(("approved", record)),
            Event::Reject { .. } if record.to == artifact.stage => Some(("rejected", record)),
            _ => None,
        })?;
        let digest = decided.digests.artifact.as_ref().filter(|it| Some(*it) != artifact.digest.as_ref())?;
        let (before, path) =
            (repo.documents(position.campaign).read(digest)?, artifact.path.strip_prefix(&repo.root).ok()?);
        let diff =
            TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&*before, artifact.content()?);
        Some(Self {
            since,
            diff: diff.unified_diff().header(&format!("a/{path}"), &format!("b/{path}")).to_string(),
        })
    }

    pub fn title(&self) -> String {
        format!("Changed since it was {}", self.since)
    }
}

impl Work {
    pub fn of(repo: &Repo, policy: &Policy, facts: &CampaignFacts) -> Option<Self> {
        let (git, campaign) = (repo.git(), &facts.campaign);
        let start = &campaign.trail.base()?.commit;
        let tips = git.base_tips(observe::base_branch(repo, campaign, policy)?, policy.remote()).ok()?;
        let open_tip =
            facts.readable_branch().map(|it| &it.commit).or(facts.unmerged.as_ref().map(|it| &it.commit));
        let mut landed = Vec::new();
        if open_tip.is_none() {
            let trailer = format!("--grep=^Campaign: {}$", campaign.id().as_str().replace('.', "[.]"));
            let mut search = vec!["rev-list", "--no-merges", &trailer];
            search.extend(tips.all().map(Commit::as_str).chain(["--not", start.as_str(), "--"]));
            landed = git.run(&search).ok()?.lines().filter_map(|id| id.parse::<Commit>().ok()).collect();
        }
        // The branch, or the one commit that landed, or else what the trail says of work that was merged by hand.
        let (from, to) = match (open_tip, landed.as_slice()) {
            (Some(tip), _) => (git.merge_base(tip, tips.all().chain([start])).ok().flatten(), Some(tip)),
            (None, [only]) => (git.commit(&format!("{}^", only.as_str())).ok().flatten(), Some(only)),
            (None, _) => (campaign.trail.taken_in().next().cloned(), campaign.trail.last_commit()),
        };
        let diffstat = from.zip(to.cloned()).and_then(|(from, to)| {
            let files = git.diffstat(&from, &to).ok().filter(|files| !files.is_empty())?;
            Some(Diffstat { from, to, files })
        });
        Some(Self { diffstat, landed })
    }
}

impl Diffstat {
    /// "2 files, +10 -3".
    pub fn size(&self) -> String {
        let sum = |count: fn(&ChangedFile) -> Option<u64>| self.files.iter().filter_map(count).sum::<u64>();
        format!("{}, +{} -{}", counted(self.files.len(), "file"), sum(|it| it.added), sum(|it| it.removed))
    }
}

fn verified(facts: &CampaignFacts) -> Option<Verified> {
    let record = facts.campaign.trail.latest_first().find(|record| !record.event.evidence().is_empty())?;
    let (evidence, commit) = (record.event.evidence(), record.event.commit()?);
    // A delivery tests a merge, which the branch itself never becomes.
    let tip = if let Event::Deliver { tip: Some(tip), .. } = &record.event { tip } else { commit };
    let is_outdated = facts.readable_branch().is_some_and(|branch| {
        branch.commit != *tip && branch.since.get(tip).is_none_or(|since| !since.changed.is_empty())
    });
    Some(Verified {
        was_retried: evidence.iter().any(|it| it.retried),
        verifiers: evidence.iter().map(|it| it.verifier.clone()).collect(),
        duration_ms: evidence.iter().fold(0, |sum, it| it.duration_ms.saturating_add(sum)),
        commit: commit.clone(),
        time: record.time.clone(),
        is_outdated,
    })
}

fn attempts(repo: &Repo, campaign: &Campaign) -> Vec<Attempted> {
    let (id, trail) = (campaign.id(), &campaign.trail);
    // A harness finds a session by the folder that it began in.
    let resume = |attempt: &Attempt<'_>| {
        let (harness, session) = (attempt.start.agent.parse::<Harness>().ok()?, attempt.session?);
        let folder =
            repo.root.join(if trail.had_branch_at(attempt.number) { id.worktree() } else { id.folder() });
        let start = CommandLine::new(harness.name).arg(harness.resume_argument).arg(session);
        folder.is_dir().then(|| format!("({})", CommandLine::new("cd").arg(&folder).then(&start)))
    };
    let attempted = |attempt: Attempt<'_>| Attempted {
        stage: attempt.stage.to_owned(),
        time: attempt.time.to_owned(),
        session: attempt.session.cloned(),
        start: attempt.start.clone(),
        end: attempt.end.cloned(),
        account: RunFolder::of(repo, id).account(attempt.number),
        resume: attempt.end.and_then(|_| resume(&attempt)),
    };
    trail.attempts().into_iter().map(attempted).collect()
}
