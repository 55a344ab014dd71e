//! Judging the one commit that would land or be shared, when a stage that writes code is left.

use super::description::Words;
use crate::git::Commit;
use crate::model::policy::{Policy, SECTION};
use crate::model::problem::{Code, Next, Problem, Who};
use crate::rules::facts::{Branch, CampaignFacts};
use crate::rules::position::Position;
use crate::text::some_of;
use crate::verify::commit_hooks::CommitHooks;
use crate::workspace::{Repo, branch, secrets};

/// The hooks that have still to judge the change.
pub struct Judgment<'a> {
    hooks: CommitHooks<'a>,
    position: Position<'a>,
    fork: Commit,
    tip: &'a Commit,
    message: String,
}

/// Refuses a known secret at once. `None` if there is no hook to run.
pub fn check<'a>(
    repo: &'a Repo,
    policy: &'a Policy,
    facts: &'a CampaignFacts,
    position: &Position<'a>,
) -> Result<Option<Judgment<'a>>, Problem> {
    // What was shared has passed already, and nothing is shared that has not.
    let shares = policy.shares()?;
    let is_due = |tip: &&Commit| {
        if shares { facts.campaign.shared_work() != Some(tip) } else { position.may_write_code() }
    };
    let Some(tip) = facts.readable_branch().map(|it| &it.commit).filter(is_due) else {
        return Ok(None);
    };
    let Some(fork) = branch::fork(repo, policy, position.campaign, tip)? else { return Ok(None) };
    check_no_secret(repo, policy, &fork, tip)?;
    let Some(hooks) = CommitHooks::of(repo, policy)? else { return Ok(None) };
    let message = Words::of(repo, position, None, None).commit_message(repo, policy, position)?;
    Ok(Some(Judgment { hooks, position: *position, fork, tip, message }))
}

/// One commit with the branch's files, on top of what was last shared, so that no attempt's own commits travel.
/// `None` if there is nothing new to share.
pub fn snapshot(repo: &Repo, policy: &Policy, facts: &CampaignFacts) -> Result<Option<Commit>, Problem> {
    let (git, campaign) = (repo.git(), &facts.campaign);
    let (Some(Branch { commit: tip, .. }), Some(start), true) =
        (facts.readable_branch(), campaign.trail.base(), policy.shares()?)
    else {
        return Ok(None);
    };
    if campaign.shared_work() == Some(tip) {
        return Ok(None);
    }
    let shared = campaign.shared().and_then(|state| state.work.as_ref());
    let (last, fork) = (shared.unwrap_or(&start.commit), branch::fork(repo, policy, campaign, tip)?);
    let mut parents = vec![last];
    for merged in fork.iter().chain(campaign.trail.latest_first().find_map(|record| record.event.merge())) {
        if git.has(tip, merged)? && !git.has(last, merged)? && !parents.contains(&merged) {
            parents.push(merged);
        }
    }
    if let Some(private) = git.unpushed(&parents, policy.remote(), shared)? {
        let message =
            format!("sharing this work would publish {}, which {} lacks", private.short(), policy.remote());
        let fix = Next::advice(format!("Push {}", start.branch)).then_repeat().by(Who::Person);
        return Err(Problem::new(Code::ForeignCommits, message, fix));
    }
    Ok(Some(git.anonymous_commit(tip, &parents, &format!("The work of {}\n", campaign.id()))?))
}

impl Judgment<'_> {
    /// Call it without the lock.
    pub fn run(&self) -> Result<(), Problem> {
        self.hooks.judge(self.position.id(), &self.fork, self.tip, &self.message)
    }
}

fn check_no_secret(repo: &Repo, policy: &Policy, fork: &Commit, tip: &Commit) -> Result<(), Problem> {
    let found = secrets::unmistakable(repo, policy, &repo.git().added_text(fork, tip)?)?;
    let mut places = Vec::new();
    for secret in found.iter() {
        let files = repo.git().files_with(tip, &secret.value, "*")?;
        let place = if files.is_empty() { "a file's name".to_owned() } else { some_of(files) };
        places.push(format!("{} in {place}", secret.name));
    }
    if places.is_empty() {
        return Ok(());
    }
    let fix = format!(
        "Put a made-up value in its place. If it is no secret, only the user can say so, in {SECTION}.sandbox.env"
    );
    let message = format!("the change holds the value of the user's secret {}", places.join("; "));
    Err(Problem::new(Code::PrivateFile, message, Next::advice(fix).then_commit()))
}
