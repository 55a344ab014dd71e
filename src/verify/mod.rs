//! Running the user's verifiers and `prepare` on a clean checkout of one commit, in a sandbox. Only policy
//! supplies their commands.

pub mod checkout;
mod dependencies;
mod prepare;
pub mod rules;
pub mod sandbox;
pub mod toolchain;
mod trial;

use std::collections::BTreeSet;
use std::fs;
use std::time::{Duration, Instant};

use self::checkout::CleanCheckout;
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
use crate::model::problem::{Diagnostics, Problem};
use crate::sys::process::Failure;
use crate::text::json;
use crate::workspace::Repo;

/// Runs each named verifier on `commit`, which no branch need hold. If the commands cannot even run
/// there, `base` tells whether the commit is to blame. Call it without the lock.
pub fn verify(
    repo: &Repo,
    policy: &Policy,
    names: &[&str],
    commit: &Commit,
    base: Option<&Commit>,
) -> Result<Vec<Evidence>, Diagnostics> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let runner = Runner::new(repo, policy)?;
    let (mut diagnostics, mut evidence) = (Diagnostics::default(), Vec::new());
    for name in names {
        let verifier = Verifier::new(&runner, policy, name, base);
        evidence.extend(diagnostics.check(verifier.and_then(|it| it.judge(commit, it.test(commit)?))));
    }
    diagnostics.problems.dedup();
    diagnostics.into_warnings().map(|_| evidence)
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
                })
            }
            Outcome::PrepareFailed(failure) => {
                let prepare = |base| CleanCheckout::with(self.runner, |checkout| checkout.prepare(base));
                let passes_on_base = base.is_some_and(|base| matches!(prepare(base), Ok(Ok(()))));
                Err(rules::prepare_failed(&failure, passes_on_base))
            }
            Outcome::Ran { result: Err(failure), .. } => {
                if failure.is_missing_command() && !base.is_some_and(|base| self.starts_on(base)) {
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
            checkout.note_what_was_made()?;
            return Ok(Outcome::Ran { result, rewritten: checkout.rewritten_files()? });
        }
        // A test that failed may have left files that git cannot read.
        Ok(Outcome::Ran { result, rewritten: checkout.rewritten_files().unwrap_or_default() })
    }

    /// What passed is not the commit, unless the verifier changes those files on the base too.
    fn check_rewritten(&self, rewritten: &BTreeSet<String>, base: &Commit) -> Result<(), Problem> {
        if rewritten.is_empty() {
            return Ok(());
        }
        let usual = CleanCheckout::with(self.runner, |checkout| self.rewritten_on(checkout, base))?;
        if rewritten.is_subset(&usual) {
            Ok(())
        } else {
            Err(rules::verifier_rewrote(self.name, &(rewritten - &usual)))
        }
    }

    /// The answer is kept, so that such a project does not pay for two runs each time.
    fn rewritten_on(
        &self,
        checkout: &mut CleanCheckout<'_>,
        base: &Commit,
    ) -> Result<BTreeSet<String>, Problem> {
        let (note, key) =
            (checkout.note(self.name), Digest::of(&json(&(base, self.command, self.policy.prepare()))));
        if let Ok((noted, paths)) =
            serde_json::from_slice::<(Digest, _)>(&fs::read(&note).unwrap_or_default())
            && noted == key
        {
            return Ok(paths);
        }
        let Outcome::Ran { rewritten, .. } = self.test_in(checkout, base)? else {
            return Ok(BTreeSet::new());
        };
        fs::write(note, json(&(key, &rewritten))).ok();
        Ok(rewritten)
    }

    fn starts_on(&self, commit: &Commit) -> bool {
        let Ok(Outcome::Ran { result, .. }) = self.test(commit) else { return false };
        !result.is_err_and(|failure| failure.is_missing_command())
    }
}
