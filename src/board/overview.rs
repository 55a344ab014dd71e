//! What a person reads before deciding on a campaign. A part that cannot be read is left out.

use camino::Utf8PathBuf;
use serde::Serialize;

use crate::git::{ChangedFile, Commit};
use crate::harness::Harness;
use crate::model::attempt::{Attempt, End, Start};
use crate::model::campaign::{Campaign, Event};
use crate::model::policy::Policy;
use crate::model::problem::Diagnostics;
use crate::model::session::SessionId;
use crate::model::walk::{Gate, Stage};
use crate::rules::facts::CampaignFacts;
use crate::rules::position::Position;
use crate::stages::context;
use crate::stages::report::{Remark, Review};
use crate::text::shell::CommandLine;
use crate::workspace::{Repo, observe};

const SUMMARY: &str = "Summary";

#[derive(Debug, Default, Serialize)]
pub struct Overview {
    /// The plan, and any other artifact that is no review.
    pub documents: Vec<Summarized>,
    pub diffstat: Option<Diffstat>,
    pub verified: Option<Verified>,
    pub review: Option<Review>,
    pub feedback: Vec<Remark>,
    pub attempts: Vec<Attempted>,
}

/// One of `run`'s attempts.
#[derive(Debug, Serialize)]
pub struct Attempted {
    pub stage: String,
    pub time: String,
    pub session: Option<SessionId>,
    pub start: Start,
    pub end: Option<End>,
    /// The command that resumes its session by hand.
    pub resume: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Summarized {
    pub stage: String,
    pub path: Utf8PathBuf,
    pub summary: Option<String>,
}

/// The campaign's own changes, while the base does not have them.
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
}

impl Overview {
    pub fn of(repo: &Repo, policy: &Policy, facts: &CampaignFacts) -> Self {
        let at_the_end = || Position::at_the_end(&facts.campaign, facts.walk.as_ref().ok()?);
        let Some(position) = (if facts.campaign.is_done() { at_the_end() } else { facts.position() }) else {
            return Self::default();
        };
        let others = position.reached().iter().filter(|stage| !stage.has(&Gate::Verdict));
        Self {
            documents: others.filter_map(|stage| summarized(repo, &position, stage)).collect(),
            diffstat: diffstat(repo, policy, facts),
            verified: verified(facts),
            review: Review::last(repo, &position),
            feedback: context::remarks(repo, &position, &mut Diagnostics::default()),
            attempts: attempts(repo, &facts.campaign),
        }
    }
}

/// Uses the artifact's `Summary` section, or else its first required section that has text.
fn summarized(repo: &Repo, position: &Position<'_>, stage: &Stage) -> Option<Summarized> {
    let artifact = observe::artifact(repo, position.id(), stage).filter(|it| it.digest.is_some())?;
    let summary =
        artifact.first_section(&[SUMMARY.to_owned()]).or_else(|| artifact.first_section(&stage.sections()));
    Some(Summarized { stage: artifact.stage, path: artifact.path, summary })
}

fn diffstat(repo: &Repo, policy: &Policy, facts: &CampaignFacts) -> Option<Diffstat> {
    let (git, campaign) = (repo.git(), &facts.campaign);
    let start = &campaign.trail.base()?.commit;
    let tip =
        facts.readable_branch().map(|it| &it.commit).or(facts.unmerged.as_ref().map(|it| &it.commit))?;
    let tips = git.base_tips(observe::base_branch(repo, campaign, policy)?, policy.remote()).ok()?;
    let fork = git.merge_base(tip, tips.all().chain([start])).ok()??;
    let files = git.diffstat(&fork, tip).ok()?;
    (!files.is_empty()).then(|| Diffstat { from: fork, to: tip.clone(), files })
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
        let start = CommandLine::new(harness.name()).args(harness.resume_arguments(session));
        folder.is_dir().then(|| format!("({})", CommandLine::new("cd").arg(&folder).then(&start)))
    };
    let attempted = |attempt: Attempt<'_>| Attempted {
        stage: attempt.stage.to_owned(),
        time: attempt.time.to_owned(),
        session: attempt.session.cloned(),
        start: attempt.start.clone(),
        end: attempt.end.cloned(),
        resume: attempt.end.and_then(|_| resume(&attempt)),
    };
    trail.attempts().into_iter().map(attempted).collect()
}
