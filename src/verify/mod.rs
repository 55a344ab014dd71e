//! Running the user's verifiers and `prepare` on a clean checkout of one commit, in a sandbox. Only policy
//! supplies their commands.

pub mod checkout;
pub mod commit_hooks;
mod dependencies;
mod prepare;
pub mod rules;
pub mod sandbox;
pub mod toolchain;
mod trial;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use self::checkout::CleanCheckout;
use self::checkout::pool::Pool;
pub use self::prepare::{needs_preparing, prepare_worktree};
use self::rules::Subject;
pub use self::rules::USUAL_VERIFIER;
use self::sandbox::Runner;
use self::toolchain::propose;
pub use self::toolchain::{ProjectCommands, ProjectFiles};
pub use self::trial::try_on;
use crate::git::Commit;
use crate::model::campaign::Evidence;
use crate::model::digest::Digest;
use crate::model::policy::{CommandKind, Policy};
use crate::model::problem::{Diagnostics, Problem, Who};
use crate::sys::files;
use crate::sys::lock::Lock;
use crate::sys::process::{Failure, alongside};
use crate::text::json;
use crate::workspace::Repo;
use crate::workspace::included::Included;

/// Runs each named verifier on `commit`, which no branch need hold. If one fails, `base` tells whether the
/// commit is to blame. Call it without the lock.
pub fn verify(
    repo: &Repo,
    policy: &Policy,
    names: &[&str],
    commit: &Commit,
    base: Option<&Commit>,
) -> Result<Vec<Evidence>, Diagnostics> {
    verify_each(repo, policy, names, |verifier| verifier.verify(commit, base, false))
}

/// The same for work that has passed before, and so may only have met a flake.
pub fn verify_again(
    repo: &Repo,
    policy: &Policy,
    names: &[&str],
    commit: &Commit,
    base: Option<&Commit>,
) -> Result<Vec<Evidence>, Diagnostics> {
    verify_each(repo, policy, names, |verifier| verifier.verify(commit, base, true))
}

/// Whether a commit of the base passes each named verifier.
pub fn base_passes(repo: &Repo, policy: &Policy, names: &[&str], base: &Commit) -> Result<bool, Diagnostics> {
    let outcomes = verify_each(repo, policy, names, |verifier| Ok(verifier.on_base(base)?))?;
    Ok(outcomes.iter().all(|outcome| outcome.failure().is_none()))
}

fn verify_each<T>(
    repo: &Repo,
    policy: &Policy,
    names: &[&str],
    run: impl Fn(Verifier<'_>) -> Result<T, Diagnostics>,
) -> Result<Vec<T>, Diagnostics> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let runner = Runner::new(repo, policy)?;
    let (mut diagnostics, mut results) = (Diagnostics::default(), Vec::new());
    for name in names {
        let verifier = Verifier::new(&runner, name).map_err(Diagnostics::from);
        results.extend(diagnostics.check(verifier.and_then(&run)));
    }
    diagnostics.problems.dedup();
    diagnostics.into_warnings().map(|_| results)
}

#[derive(Clone, Copy)]
pub struct Verifier<'a> {
    runner: &'a Runner<'a>,
    name: &'a str,
    command: &'a str,
}

/// How one run went.
#[derive(Serialize, Deserialize)]
pub enum Outcome {
    PrepareFailed(Failure),
    Ran {
        result: Result<Duration, Failure>,
        /// The committed files that the verifier changed.
        rewritten: BTreeSet<String>,
    },
}

impl Outcome {
    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Self::PrepareFailed(failure) => Some(failure),
            Self::Ran { result, .. } => result.as_ref().err(),
        }
    }

    fn is_prepared(&self) -> bool {
        matches!(self, Self::Ran { .. })
    }

    fn has_started(&self) -> bool {
        self.is_prepared() && !self.failure().is_some_and(Failure::is_missing_command)
    }
}

impl<'a> Verifier<'a> {
    pub fn new(runner: &'a Runner<'a>, name: &'a str) -> Result<Self, Problem> {
        Ok(Self { runner, name, command: runner.policy.command(CommandKind::Verifier, name)? })
    }

    /// Runs it once, and blames no one.
    fn test(&self, commit: &Commit) -> Result<Outcome, Problem> {
        let tested = CleanCheckout::with(self.runner, commit, |checkout| {
            let start = Instant::now();
            let result =
                checkout.run(Subject::Verifier(self.name), self.command, &[])?.map(|()| start.elapsed());
            if result.is_err() {
                // A test that failed may have left files that git cannot read.
                return Ok(Outcome::Ran {
                    result,
                    rewritten: checkout.rewritten_files().unwrap_or_default(),
                });
            }
            let (noted, rewritten) =
                alongside(|| checkout.note_what_was_made(), || checkout.rewritten_files());
            Ok(Outcome::Ran { result, rewritten: noted.and(rewritten)? })
        })?;
        Ok(tested.unwrap_or_else(Outcome::PrepareFailed))
    }

    fn verify(
        &self,
        commit: &Commit,
        base: Option<&Commit>,
        has_passed_before: bool,
    ) -> Result<Evidence, Diagnostics> {
        let (first, base) = (self.test(commit)?, base.filter(|base| *base != commit));
        let retried = !first.is_prepared() || has_passed_before && first.failure().is_some();
        let outcome = if retried { self.test(commit)? } else { first };
        let refusal = match self.judge(commit, base, &outcome) {
            Ok(evidence) => return Ok(Evidence { retried, ..evidence }),
            Err(refusal) => refusal,
        };
        // A verifier that cannot start is the person's already.
        if let (Some(base), Outcome::Ran { result: Err(_), .. }) = (base, outcome)
            && refusal.fix.who != Who::Person
            && let on_base = self.on_base(base)?
            && let Some(failure) = on_base.failure()
        {
            let subject = if on_base.is_prepared() { Subject::Verifier(self.name) } else { Subject::Prepare };
            let failing = rules::base_failing(subject, failure, base);
            let refusal = if has_passed_before { refusal.fixed_by(failing.fix.clone()) } else { refusal };
            return Err(vec![refusal, failing].into());
        }
        Err(refusal.into())
    }

    /// The outcome is kept, so that each commit of the base is run once, for all campaigns.
    pub fn on_base(&self, base: &Commit) -> Result<Outcome, Problem> {
        let Runner { repo, policy, settings, limit, .. } = self.runner;
        let included = Included::list(repo)?;
        let written = |path: &String| repo.root.join(path).metadata().and_then(|it| it.modified()).ok();
        let included = Vec::from_iter(included.paths().iter().map(|path| (path, written(path))));
        let inputs = (base, self.command, policy.prepare(), settings, limit, included);
        let path = Pool::open(repo)?.result(Digest::of(&format!("{inputs:?}")).short());
        let _lock =
            Lock::acquire(&path.with_extension("lock"), "another test of the base", limit.saturating_mul(3))?;
        if let Some(kept) = files::read_note(&path) {
            return Ok(kept);
        }
        let outcome = self.test(base)?;
        // The network may come back, and a missing program may be installed.
        if outcome.has_started() {
            files::replace_unsynced(&path, &json(&outcome), None).ok();
        }
        Ok(outcome)
    }

    /// The evidence of a run on `commit`, or a refusal for whoever can fix it. It may run `base` to tell.
    fn judge(&self, commit: &Commit, base: Option<&Commit>, outcome: &Outcome) -> Result<Evidence, Problem> {
        let Runner { repo, policy, .. } = self.runner;
        let holds_on_base = |check: fn(&Outcome) -> bool| {
            base.is_some_and(|base| self.on_base(base).is_ok_and(|outcome| check(&outcome)))
        };
        match outcome {
            Outcome::Ran { result: Ok(duration), rewritten } => {
                base.map_or(Ok(()), |base| self.check_rewritten(rewritten, base))?;
                Ok(Evidence {
                    verifier: self.name.to_owned(),
                    command: Digest::of(self.command),
                    duration_ms: duration.as_millis().try_into().unwrap_or(u64::MAX),
                    retried: false,
                })
            }
            Outcome::PrepareFailed(failure) => {
                Err(rules::prepare_failed(failure, holds_on_base(Outcome::is_prepared)))
            }
            Outcome::Ran { result: Err(failure), .. } => {
                if failure.is_missing_command() && !holds_on_base(Outcome::has_started) {
                    return Err(rules::verifier_cannot_start(
                        self.name,
                        failure,
                        policy,
                        propose(repo).as_ref(),
                    ));
                }
                let proposal = if policy.prepare().is_none() { propose(repo) } else { None };
                Err(rules::verifier_failed(self.name, failure, commit, proposal.as_ref()))
            }
        }
    }

    /// What passed is not the commit, unless the verifier changes those files on the base too.
    fn check_rewritten(&self, rewritten: &BTreeSet<String>, base: &Commit) -> Result<(), Problem> {
        let mut unusual = rewritten.clone();
        if !unusual.is_empty()
            && let Outcome::Ran { rewritten: usual, .. } = self.on_base(base)?
        {
            unusual = &unusual - &usual;
        }
        if unusual.is_empty() { Ok(()) } else { Err(rules::verifier_rewrote(self.name, &unusual)) }
    }
}
