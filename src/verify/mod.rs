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
use crate::workspace::{Repo, included};

/// Runs each named verifier on `commit`, which no branch need hold. If one fails, `base` tells whether the
/// commit is to blame. Call it without the lock.
pub fn verify(
    repo: &Repo,
    policy: &Policy,
    names: &[&str],
    commit: &Commit,
    base: Option<&Commit>,
) -> Result<Vec<Evidence>, Diagnostics> {
    verify_each(repo, policy, names, base, |verifier| verifier.verify(commit, false))
}

/// The same for work that has passed before, and so may only have met a flake.
pub fn verify_again(
    repo: &Repo,
    policy: &Policy,
    names: &[&str],
    commit: &Commit,
    base: Option<&Commit>,
) -> Result<Vec<Evidence>, Diagnostics> {
    verify_each(repo, policy, names, base, |verifier| verifier.verify(commit, true))
}

/// Whether a commit of the base passes each named verifier.
pub fn base_passes(repo: &Repo, policy: &Policy, names: &[&str], base: &Commit) -> Result<bool, Diagnostics> {
    let failures = verify_each(repo, policy, names, None, |verifier| Ok(verifier.on_base(base)?.failure))?;
    Ok(failures.iter().all(Option::is_none))
}

fn verify_each<T>(
    repo: &Repo,
    policy: &Policy,
    names: &[&str],
    base: Option<&Commit>,
    run: impl Fn(Verifier<'_>) -> Result<T, Diagnostics>,
) -> Result<Vec<T>, Diagnostics> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let runner = Runner::new(repo, policy)?;
    let (mut diagnostics, mut results) = (Diagnostics::default(), Vec::new());
    for name in names {
        let verifier = Verifier::new(&runner, policy, name, base).map_err(Diagnostics::from);
        results.extend(diagnostics.check(verifier.and_then(&run)));
    }
    diagnostics.problems.dedup();
    diagnostics.into_warnings().map(|_| results)
}

/// How a verifier did on a commit of the base.
#[derive(Default, Serialize, Deserialize)]
pub struct BaseResult {
    /// What it, or `prepare`, reported.
    pub failure: Option<String>,
    pub is_prepared: bool,
    /// Whether it was found, and so could start.
    pub has_started: bool,
    pub rewritten: BTreeSet<String>,
}

#[derive(Clone, Copy)]
pub struct Verifier<'a> {
    runner: &'a Runner<'a>,
    policy: &'a Policy,
    name: &'a str,
    command: &'a str,
    base: Option<&'a Commit>,
}

/// How one run went.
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
}

impl<'a> Verifier<'a> {
    pub fn new(
        runner: &'a Runner<'a>,
        policy: &'a Policy,
        name: &'a str,
        base: Option<&'a Commit>,
    ) -> Result<Self, Problem> {
        Ok(Self { runner, policy, name, command: policy.command(CommandKind::Verifier, name)?, base })
    }

    /// Runs it once, and blames no one.
    pub fn test(&self, commit: &Commit) -> Result<Outcome, Problem> {
        CleanCheckout::with(self.runner, |checkout| self.test_in(checkout, commit))
    }

    fn verify(&self, commit: &Commit, has_passed_before: bool) -> Result<Evidence, Diagnostics> {
        let first = self.test(commit)?;
        let retried =
            matches!(first, Outcome::PrepareFailed(_)) || has_passed_before && first.failure().is_some();
        let outcome = if retried { self.test(commit)? } else { first };
        let has_failed = matches!(outcome, Outcome::Ran { result: Err(_), .. });
        let refusal = match self.judge(commit, outcome) {
            Ok(evidence) => return Ok(Evidence { retried, ..evidence }),
            Err(refusal) => refusal,
        };
        // A verifier that cannot start is the person's already.
        let base = self.base.filter(|base| has_failed && *base != commit && refusal.fix.who != Who::Person);
        let Some(failure) = base.map(|base| self.on_base(base)).transpose()?.and_then(|it| it.failure) else {
            return Err(refusal.into());
        };
        let failing = rules::base_failing(&failure);
        let refusal = if has_passed_before { refusal.fixed_by(failing.fix.clone()) } else { refusal };
        Err(vec![refusal, failing].into())
    }

    /// The result is kept, so that each commit of the base is run once, for all campaigns.
    pub fn on_base(&self, base: &Commit) -> Result<BaseResult, Problem> {
        let Runner { repo, prepare, settings, limit, .. } = self.runner;
        let written = |path: &String| repo.root.join(path).metadata().and_then(|it| it.modified()).ok();
        let included =
            Vec::from_iter(included::included_paths(repo)?.into_iter().map(|it| (written(&it), it)));
        let inputs = (base, self.command, prepare, settings, limit, BTreeSet::from_iter(included));
        let path = Pool::open(repo)?.result(Digest::of(&format!("{inputs:?}")).short());
        let _lock =
            Lock::acquire(&path.with_extension("lock"), "another test of the base", limit.saturating_mul(3))?;
        if let Some(kept) = files::read_note(&path) {
            return Ok(kept);
        }
        let place = format!(" on the base, at {}", base.short());
        let result = match self.test(base)? {
            Outcome::PrepareFailed(failure) => {
                // It may need the network, so this is not kept.
                return Ok(BaseResult {
                    failure: Some(failure.message(Subject::Prepare, &place)),
                    ..BaseResult::default()
                });
            }
            Outcome::Ran { result, rewritten } => BaseResult {
                is_prepared: true,
                has_started: !result.as_ref().is_err_and(Failure::is_missing_command),
                failure: result.err().map(|failure| failure.message(Subject::Verifier(self.name), &place)),
                rewritten,
            },
        };
        if result.has_started {
            files::replace_unsynced(&path, &json(&result), None).ok();
        }
        Ok(result)
    }

    /// The evidence of a run on `commit`, or a refusal for whoever can fix it. It may run the base to tell.
    pub fn judge(&self, commit: &Commit, outcome: Outcome) -> Result<Evidence, Problem> {
        let (repo, base) = (self.runner.repo, self.base.filter(|base| *base != commit));
        match outcome {
            Outcome::Ran { result: Ok(duration), rewritten } => {
                base.map_or(Ok(()), |base| self.check_rewritten(&rewritten, base))?;
                Ok(Evidence {
                    verifier: self.name.to_owned(),
                    command: Digest::of(self.command),
                    duration_ms: duration.as_millis().try_into().unwrap_or(u64::MAX),
                    retried: false,
                })
            }
            Outcome::PrepareFailed(failure) => {
                let passes_on_base =
                    base.is_some_and(|base| self.on_base(base).is_ok_and(|it| it.is_prepared));
                Err(rules::prepare_failed(&failure, passes_on_base))
            }
            Outcome::Ran { result: Err(failure), .. } => {
                if failure.is_missing_command()
                    && !base.is_some_and(|base| self.on_base(base).is_ok_and(|it| it.has_started))
                {
                    return Err(rules::verifier_cannot_start(
                        self.name,
                        &failure,
                        self.policy,
                        propose(repo).as_ref(),
                    ));
                }
                let proposal = if self.policy.prepare().is_none() { propose(repo) } else { None };
                Err(rules::verifier_failed(self.name, &failure, commit, proposal.as_ref()))
            }
        }
    }

    fn test_in(&self, checkout: &mut CleanCheckout<'_>, commit: &Commit) -> Result<Outcome, Problem> {
        if let Err(failure) = checkout.prepare(commit)? {
            return Ok(Outcome::PrepareFailed(failure));
        }
        let start = Instant::now();
        let result = checkout.run(Subject::Verifier(self.name), self.command)?.map(|()| start.elapsed());
        if result.is_ok() {
            let (noted, rewritten) =
                alongside(|| checkout.note_what_was_made(), || checkout.rewritten_files());
            return Ok(Outcome::Ran { result, rewritten: noted.and(rewritten)? });
        }
        // A test that failed may have left files that git cannot read.
        Ok(Outcome::Ran { result, rewritten: checkout.rewritten_files().unwrap_or_default() })
    }

    /// What passed is not the commit, unless the verifier changes those files on the base too.
    fn check_rewritten(&self, rewritten: &BTreeSet<String>, base: &Commit) -> Result<(), Problem> {
        if rewritten.is_empty() {
            return Ok(());
        }
        let usual = self.on_base(base)?.rewritten;
        if rewritten.is_subset(&usual) {
            Ok(())
        } else {
            Err(rules::verifier_rewrote(self.name, &(rewritten - &usual)))
        }
    }
}
