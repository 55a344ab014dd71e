//! Judging the one commit that would land, when a stage that writes code is left.

use super::description::Words;
use crate::git::Commit;
use crate::model::policy::{Policy, SECTION};
use crate::model::problem::{Code, Next, Problem};
use crate::rules::facts::CampaignFacts;
use crate::rules::position::Position;
use crate::text::some_of;
use crate::verify::commit_hooks::CommitHooks;
use crate::workspace::{Repo, branch, secrets};

/// A shorter secret may be in the code by chance.
const MIN_SECRET_CHARS: usize = 16;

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
    let Some(tip) = facts.readable_branch().map(|it| &it.commit).filter(|_| position.may_write_code()) else {
        return Ok(None);
    };
    let Some(fork) = branch::fork(repo, policy, position.campaign, tip)? else { return Ok(None) };
    check_no_secret(repo, policy, &fork, tip)?;
    let Some(hooks) = CommitHooks::of(repo, policy)? else { return Ok(None) };
    let message = Words::of(repo, position, None, None).commit_message(repo, policy, position)?;
    Ok(Some(Judgment { hooks, position: *position, fork, tip, message }))
}

impl Judgment<'_> {
    /// Call it without the lock.
    pub fn run(&self) -> Result<(), Problem> {
        self.hooks.judge(self.position.id(), &self.fork, self.tip, &self.message)
    }
}

fn check_no_secret(repo: &Repo, policy: &Policy, fork: &Commit, tip: &Commit) -> Result<(), Problem> {
    let (exempt, mut found) =
        (policy.sandbox()?.env, secrets::in_text(repo, &repo.git().added_text(fork, tip)?));
    found.retain(|secret| secret.value.chars().count() >= MIN_SECRET_CHARS && !exempt.contains(&secret.name));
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
