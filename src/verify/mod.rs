//! Running the user's verifiers and `prepare` on a clean checkout of one commit. Only policy supplies their commands.

pub use self::prepare::needs_preparing;
pub mod checkout;
pub mod isolation;
mod prepare;
pub use self::prepare::prepare_worktree;
pub mod rules;
pub mod toolchain;

use std::collections::BTreeSet;
use std::fs;
use std::fs::File;
use std::time::{Duration, Instant};

use camino::Utf8Path;

use self::checkout::CleanCheckout;
use self::isolation::{Environment, UserCheckouts};
use self::rules::Subject;
pub use self::rules::USUAL_VERIFIER;
use self::toolchain::propose;
pub use self::toolchain::{ProjectCommands, ProjectFiles};
use crate::git::Commit;
use crate::model::campaign::Evidence;
use crate::model::digest::Digest;
use crate::model::policy::{CommandKind, Policy};
use crate::model::problem::{Diagnostics, Problem, Who};
use crate::sys::process::{Failure, Program};
use crate::text::json;
use crate::workspace::{Repo, commands};

/// Without one of these, no Python can have the project installed.
const PYTHON_PROJECT_FILES: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];

/// Runs each named verifier on `commit`, which no branch need hold. If the commands cannot even run
/// there, `base` tells whether the commit is to blame. Call it without the lock.
pub fn verify(
    repo: &Repo,
    policy: &Policy,
    names: &[&str],
    commit: &Commit,
    base: Option<&Commit>,
) -> Result<Vec<Evidence>, Diagnostics> {
    let checkouts = UserCheckouts::of(repo);
    let environment = Environment::new(&checkouts, policy.prepare().is_some());
    let (mut diagnostics, mut evidence) = (Diagnostics::default(), Vec::new());
    for name in names {
        let Some(command) = diagnostics.check(policy.command(CommandKind::Verifier, name)) else { continue };
        let verifier =
            Verifier { repo, policy, name, command, base, checkouts: &checkouts, environment: &environment };
        evidence.extend(diagnostics.check(verifier.verify(commit)));
    }
    diagnostics.problems.dedup();
    diagnostics.into_warnings().map(|_| evidence)
}

/// For `setup --try`: runs every registered verifier on `commit`. Whatever fails is the person's to fix.
pub fn try_on(repo: &Repo, policy: &Policy, commit: &Commit) -> Result<Vec<Evidence>, Diagnostics> {
    let mut names: Vec<_> = policy.names_under("verifier").collect();
    if names.is_empty() {
        names.push(rules::USUAL_VERIFIER);
    }
    verify(repo, policy, &names, commit, None).map_err(|mut diagnostics| {
        diagnostics.problems.iter_mut().for_each(|problem| problem.fix.who = Who::Person);
        diagnostics
    })
}

struct Verifier<'a> {
    repo: &'a Repo,
    policy: &'a Policy,
    name: &'a str,
    command: &'a str,
    base: Option<&'a Commit>,
    checkouts: &'a UserCheckouts,
    environment: &'a Environment,
}

enum Outcome {
    /// With the committed files that the verifier changed.
    Passed(Duration, BTreeSet<String>),
    PrepareFailed(Failure),
    Failed(Failure),
}

impl Verifier<'_> {
    fn verify(&self, commit: &Commit) -> Result<Evidence, Problem> {
        let base = self.base.filter(|base| *base != commit);
        match self.in_clean_checkout(|checkout| self.test(checkout, commit))? {
            Outcome::Passed(duration, rewritten) => {
                base.map_or(Ok(()), |base| self.check_rewritten(&rewritten, base))?;
                Ok(Evidence {
                    verifier: self.name.to_owned(),
                    command: Digest::of(self.command),
                    duration_ms: duration.as_millis().try_into().unwrap_or(u64::MAX),
                })
            }
            Outcome::PrepareFailed(failure) => {
                let prepare = |base| self.in_clean_checkout(|checkout| self.prepare(checkout, base));
                let passes_on_base = base.is_some_and(|base| matches!(prepare(base), Ok(Ok(()))));
                Err(rules::prepare_failed(&failure, passes_on_base))
            }
            Outcome::Failed(failure) => {
                if failure.is_missing_command() && !base.is_some_and(|base| self.starts_on(base)) {
                    return Err(rules::verifier_cannot_start(
                        self.name,
                        &failure,
                        self.policy,
                        propose(self.repo).as_ref(),
                    ));
                }
                let proposal = if self.policy.prepare().is_none() { propose(self.repo) } else { None };
                Err(rules::verifier_failed(self.name, &failure, commit, proposal.as_ref()))
            }
        }
    }

    /// What passed is not the commit, unless the verifier changes those files on the base too.
    fn check_rewritten(&self, rewritten: &BTreeSet<String>, base: &Commit) -> Result<(), Problem> {
        if rewritten.is_empty() {
            return Ok(());
        }
        match self.in_clean_checkout(|checkout| self.rewritten_on(checkout, base))? {
            Some(usual) if !rewritten.is_subset(&usual) => {
                Err(rules::verifier_rewrote(self.name, &(rewritten - &usual)))
            }
            _ => Ok(()),
        }
    }

    /// `None` if it fails there, and so may have stopped before it wrote them.
    ///
    /// The answer is kept, so that such a project does not pay for two runs each time.
    fn rewritten_on(
        &self,
        checkout: &mut CleanCheckout<'_>,
        base: &Commit,
    ) -> Result<Option<BTreeSet<String>>, Problem> {
        let (note, key) =
            (checkout.note(self.name), Digest::of(&json(&(base, self.command, self.policy.prepare()))));
        if let Ok((noted, paths)) =
            serde_json::from_slice::<(Digest, _)>(&fs::read(&note).unwrap_or_default())
            && noted == key
        {
            return Ok(paths);
        }
        let paths =
            if let Ok(Outcome::Passed(_, paths)) = self.test(checkout, base) { Some(paths) } else { None };
        fs::write(note, json(&(key, &paths))).ok();
        Ok(paths)
    }

    fn starts_on(&self, commit: &Commit) -> bool {
        match self.in_clean_checkout(|checkout| self.test(checkout, commit)) {
            Ok(Outcome::Passed(..)) => true,
            Ok(Outcome::Failed(failure)) => !failure.is_missing_command(),
            Ok(Outcome::PrepareFailed(_)) | Err(_) => false,
        }
    }

    /// Runs `work` in a clean checkout. Retries once if the checkout is deleted meanwhile.
    fn in_clean_checkout<T>(
        &self,
        work: impl Fn(&mut CleanCheckout<'_>) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        for _ in 0..2 {
            let mut checkout = CleanCheckout::claim(self.repo)?;
            let result = work(&mut checkout);
            if !checkout.is_lost() {
                return result;
            }
        }
        Err(rules::checkout_was_deleted())
    }

    fn test(&self, checkout: &mut CleanCheckout<'_>, commit: &Commit) -> Result<Outcome, Problem> {
        let subject = Subject::Verifier(self.name);
        self.check_command(subject, self.command, checkout)?;
        if let Err(failure) = self.prepare(checkout, commit)? {
            return Ok(Outcome::PrepareFailed(failure));
        }
        self.check_python(checkout)?;
        let start = Instant::now();
        Ok(match self.run(subject, self.command, checkout)? {
            Ok(()) => Outcome::Passed(start.elapsed(), checkout.rewritten_files()?),
            Err(failure) => Outcome::Failed(failure),
        })
    }

    fn prepare(
        &self,
        checkout: &mut CleanCheckout<'_>,
        commit: &Commit,
    ) -> Result<Result<(), Failure>, Problem> {
        checkout.switch_to(commit, self.policy.prepare())?;
        self.check_links(checkout)?;
        self.check_committed_files(checkout)?;
        let Some(command) = self.policy.prepare() else { return Ok(Ok(())) };
        self.check_command(Subject::Prepare, command, checkout)?;

        let required = checkout.requirements();
        let mut result = self.install(command, checkout)?;
        // A build script may compute the requirements, so only now can we see that one was dropped.
        if result.is_ok() && !required.is_subset(&checkout.requirements()) {
            checkout.remove_packages()?;
            result = self.install(command, checkout)?;
        }
        checkout.restore_committed_files()?;
        if result.is_ok() {
            checkout.keep_packages(command)?;
        }
        Ok(result)
    }

    fn run(
        &self,
        subject: Subject<'_>,
        command: &str,
        checkout: &CleanCheckout<'_>,
    ) -> Result<Result<(), Failure>, Problem> {
        let program =
            isolated(subject, command, self.policy, &checkout.folder(), self.environment, checkout.lock())?;
        Ok(commands::run(program).map(drop))
    }

    fn install(
        &self,
        command: &str,
        checkout: &mut CleanCheckout<'_>,
    ) -> Result<Result<(), Failure>, Problem> {
        self.run(Subject::Prepare, command, checkout).inspect(|_| checkout.look_for_new_caches())
    }

    fn check_command(
        &self,
        subject: Subject<'_>,
        command: &str,
        checkout: &CleanCheckout<'_>,
    ) -> Result<(), Problem> {
        let programs = self.environment.programs_on_path(command, &checkout.folder());
        let cause = if let Some(path) = self.checkouts.named_in(command) {
            format!("names {path}")
        } else if let Some(program) = programs.iter().find(|program| self.checkouts.contain(program)) {
            format!("runs {program}, a link to a file")
        } else {
            return Ok(());
        };
        Err(rules::not_isolated(subject, &cause, propose(self.repo).as_ref()))
    }

    fn check_links(&self, checkout: &CleanCheckout<'_>) -> Result<(), Problem> {
        let mut links = checkout.committed_links();
        let found =
            links.find(|link| Utf8Path::from_path(link).is_some_and(|link| self.checkouts.contain(link)));
        let Some(link) = found else { return Ok(()) };
        Err(rules::link_leads_back(link.strip_prefix(checkout.folder()).unwrap_or(&link)))
    }

    fn check_committed_files(&self, checkout: &CleanCheckout<'_>) -> Result<(), Problem> {
        let commands = Vec::from_iter(self.policy.prepare().into_iter().chain([self.command]));
        let files = checkout.committed_files();
        let mentioning = checkout.files_containing(self.checkouts.names())?;
        let Some(found) = self.checkouts.hard_coded_in(files, &mentioning, &commands) else { return Ok(()) };
        let on_base = self.base.and_then(|base| self.repo.git().file(base, found.file.as_str()).ok());
        let is_on_base = on_base.is_some_and(|content| found.is_in(&String::from_utf8_lossy(&content)));
        Err(rules::line_leads_back(&found.file, found.line, &found.path, is_on_base))
    }

    fn check_python(&self, checkout: &CleanCheckout<'_>) -> Result<(), Problem> {
        if checkout.committed_files().named(&PYTHON_PROJECT_FILES).next().is_none() {
            return Ok(());
        }
        let found = self.checkouts.installed_in_python(self.command, &checkout.folder(), self.environment);
        let Some((python, source)) = found else { return Ok(()) };
        let cause = format!("may run {python}, which has a package installed from {source}");
        Err(rules::not_isolated(Subject::Verifier(self.name), &cause, propose(self.repo).as_ref()))
    }
}

/// The command, in the isolated environment. `lock` guards `folder` until all its processes end.
fn isolated<'a>(
    subject: Subject<'_>,
    command: &str,
    policy: &Policy,
    folder: &Utf8Path,
    environment: &Environment,
    lock: &'a File,
) -> Result<Program<'a>, Problem> {
    let session = if subject == Subject::Prepare { "prepare" } else { "verifier" };
    let program = commands::shell(
        command,
        subject.to_string(),
        folder,
        policy.timeout(CommandKind::Verifier)?,
        session,
    );
    Ok(program.only_env(environment.variables()).logging().kept_holding(lock))
}
