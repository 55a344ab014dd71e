//! `setup --try`: a person learns of a gap in the verifier before any agent does.

use crate::engine::external_gates;
use crate::io::repo::Repo;
use crate::model::policy;
use crate::model::problem::{Code, Diagnostics};
use crate::rules::setup::{self, Facts};
use crate::text::some_of;

/// Runs the commands as they will be registered, and says what passed.
pub fn run(repo: &Repo, facts: &Facts<'_>) -> Result<String, Diagnostics> {
    // Without a verifier there is nothing to try. These warnings' fixes propose one.
    let mut unregistered = setup::plan(facts)?.warnings;
    unregistered.retain(|warning| warning.code == Code::VerifierUnregistered);
    if !unregistered.is_empty() {
        return Err(unregistered.into());
    }

    let base = facts.base_branch().unwrap_or("HEAD");
    let commit = repo.git().commit(base)?;
    let commit = commit.ok_or_else(|| policy::invalid("base", "a branch with a commit", base))?;
    let policy = setup::policy_after(facts.request, facts.policy);
    let evidence = external_gates::try_on(repo, &policy, &commit)?;

    let prepare = policy.prepare().map(|_| "prepare".to_owned());
    let passed = prepare.into_iter().chain(evidence.iter().map(|it| format!("verifier {}", it.verifier)));
    Ok(format!("Passed on a clean checkout of {base}: {}.", some_of(passed)))
}
