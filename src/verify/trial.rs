//! `setup --try`: running every verifier, and finding the settings that one needs to pass in the sandbox.

use std::os::unix::fs::FileTypeExt;

use camino::{Utf8Path, Utf8PathBuf};

use super::checkout::pool::{self, Pool};
use super::commit_hooks::CommitHooks;
use super::rules::{self, SandboxSetting, USUAL_VERIFIER};
use super::sandbox::{Runner, project_folders};
use super::{Outcome, Verifier, verify_each};
use crate::git::Commit;
use crate::model::campaign::Evidence;
use crate::model::policy::Policy;
use crate::model::problem::{Diagnostics, Problem, Who};
use crate::sys::files::{folder_of, path_in, real};
use crate::sys::sandbox::Access;
use crate::text::secrets::is_secret_name;
use crate::workspace::Repo;

/// One setting may only bring the next complaint, as a database does of a password once it is reached.
const MAX_ROUNDS: usize = 3;
/// Each costs a run of the tests.
const MAX_SETTINGS: usize = 12;

/// Database clients read these, so the project need not name them.
const READ_BY_LIBRARIES: [&str; 1] = ["PGPASSWORD"];

/// Runs every registered verifier on `commit`. Whatever fails is the person's to fix.
pub fn try_on(repo: &Repo, policy: &Policy, commit: &Commit) -> Result<Vec<Evidence>, Diagnostics> {
    let mut names: Vec<_> = policy.names_under("verifier").collect();
    if names.is_empty() {
        names.push(USUAL_VERIFIER);
    }
    let mut diagnostics = Diagnostics::default();
    let evidence = diagnostics.check(verify_each(repo, policy, &names, |it| Ok(try_one(it, commit)?)));
    if let Some(hooks) = CommitHooks::of(repo, policy)? {
        diagnostics.check(hooks.try_on(commit));
    }
    diagnostics.problems.dedup();
    diagnostics.problems.iter_mut().for_each(|problem| problem.fix.who = Who::Person);
    diagnostics.conclude(evidence).map(|(evidence, _)| evidence)
}

fn try_one(verifier: Verifier<'_>, commit: &Commit) -> Result<Evidence, Problem> {
    let outcome = verifier.test(commit)?;
    verifier.judge(commit, None, &outcome).map_err(|problem| {
        match needed_settings(verifier, commit, &outcome) {
            Some(settings) => rules::needs_settings(problem, &settings),
            None => problem,
        }
    })
}

/// Settings with which it passes, and of which none can be left out.
fn needed_settings(verifier: Verifier<'_>, commit: &Commit, first: &Outcome) -> Option<Vec<SandboxSetting>> {
    // With the sandbox off, there is nothing to open.
    verifier.runner.backend?;
    let test_with = |settings: &[SandboxSetting]| {
        let mut runner = verifier.runner.clone();
        settings.iter().for_each(|setting| setting.add_to(&mut runner.settings));
        Verifier { runner: &runner, ..verifier }.test(commit).ok()
    };

    let (mut settings, mut log) = (Vec::new(), first.failure()?.log.clone());
    for _ in 0..MAX_ROUNDS {
        let tried = settings.len();
        for setting in candidates(verifier.runner, commit, &format!("{}\n{log}", verifier.command)) {
            if !settings.contains(&setting) && settings.len() < MAX_SETTINGS {
                settings.push(setting);
            }
        }
        if settings.len() == tried {
            return None;
        }
        if let Some(failure) = test_with(&settings)?.failure() {
            log.clone_from(&failure.log);
            continue;
        }
        for setting in settings.clone() {
            let others: Vec<_> = settings.iter().filter(|other| **other != setting).cloned().collect();
            if !others.is_empty() && test_with(&others)?.failure().is_none() {
                settings = others;
            }
        }
        return Some(settings);
    }
    None
}

/// The network, the secrets that the project or `log` names, and the hidden paths that `log` names.
/// No trial gets to write the user's files.
fn candidates(runner: &Runner<'_>, commit: &Commit, log: &str) -> Vec<SandboxSetting> {
    let mut found = Vec::new();
    if runner.is_offline() {
        found.push(SandboxSetting::Network);
    }

    let is_in_commit = |name: &str| {
        let grep = ["grep", "--quiet", "--fixed-strings", "--word-regexp", "-e", name, commit.as_str()];
        matches!(runner.repo.git().ask(&grep), Ok(Some(_)))
    };
    for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        let is_withheld = is_secret_name(&name) && !runner.settings.env.contains(&name);
        if is_withheld && (log.contains(&name) || READ_BY_LIBRARIES.contains(&&*name) || is_in_commit(&name))
        {
            found.push(SandboxSetting::Env(name));
        }
    }

    let (reach, our_home) = (runner.common_reach(), Pool::open(runner.repo).ok().map(|pool| pool.home()));
    let closed = [project_folders(runner.repo), pool::cache_folders()].concat();
    let as_the_users = |path: &Utf8Path| -> Option<Utf8PathBuf> {
        Some(path_in("HOME")?.join(path.strip_prefix(our_home.as_ref()?).ok()?))
    };
    let words = log.split(|c: char| c.is_whitespace() || "'\"`‘’()[]<>,:;=".contains(c));
    for named in
        words.filter(|word| word.starts_with('/')).map(|word| Utf8Path::new(word.trim_end_matches('.')))
    {
        let path = real(&as_the_users(named).unwrap_or_else(|| named.to_owned()));
        let Ok(metadata) = path.metadata() else { continue };
        // A folder such as the home or /tmp, whose parent can be read, is never opened whole.
        let is_inside_hidden = |path: &Utf8Path| reach.access(folder_of(path)) == Access::Hidden;
        if !is_inside_hidden(&path)
            || closed.iter().any(|folder| path.starts_with(folder) || folder.starts_with(&path))
        {
            continue;
        }
        found.push(if metadata.file_type().is_socket() {
            SandboxSetting::Write(path.into())
        } else {
            SandboxSetting::Read(path.into())
        });
    }
    found
}
