//! `setup`: make a repository ready for the pipeline and for coding agents.

mod accept;
mod hooks;
mod manifest;
mod policy;
mod skills;
mod survey;

use camino::{Utf8Path, Utf8PathBuf};

use self::policy::DefaultBase;
use self::survey::Survey;
use crate::harness::{Harness, Skill};
use crate::model::brief;
use crate::model::problem::{Code, Diagnostics, Next, Who};
use crate::model::request::Setup;
use crate::rules::plan::Step;
use crate::sys::files;
use crate::text::{counted, some_of};
use crate::workspace::{Outcome, Report, Workspace};
use crate::{PROGRAM, verify};

pub fn run(workspace: &Workspace, request: &Setup) -> Outcome {
    // Taking the lock makes its file.
    let has_lock = workspace.repo.lock_file().exists();
    if request.check {
        let warnings = Survey::of(workspace, request, has_lock)?.check()?;
        let summary = "The repository is set up, and bd answers.".to_owned();
        return Ok(Report { summary, warnings, ..Report::default() });
    }
    let request =
        if request.accept { &policy::accepted(&Survey::of(workspace, request, has_lock)?) } else { request };
    // The trial runs before any write, so that failing commands are not registered. It takes no lock.
    let trial = if request.trial {
        let tried = try_commands(&Survey::of(workspace, request, has_lock)?);
        Some(tried.map_err(|refusal| accept::offer_commands(refusal, request))?)
    } else {
        None
    };

    let mut writer = workspace.writer()?;
    let survey = Survey::of(workspace, request, has_lock)?;
    let mut plan = survey.plan()?;
    let (next, registered) = if request.accept {
        plan.steps.extend(accept::register_inbox(&mut writer)?);
        (accept::first_campaign(), accept::registered(&plan.steps))
    } else {
        (first_interview(&survey), None)
    };
    let sentences = [Some(changes(&plan.steps)), survey.base.as_ref().map(base_sentence), trial, registered];
    let summary = sentences.into_iter().flatten().collect::<Vec<_>>().join(" ");
    Ok(Report { summary, next: Some(next), ..writer.apply(plan)?.report })
}

fn changes(steps: &[Step]) -> String {
    let made = counted(steps.len(), "change");
    if steps.is_empty() {
        "The repository is set up.".to_owned()
    } else if steps.iter().any(|step| matches!(step, Step::Install(..))) {
        format!("Made {made}; `git status` shows the files to commit.")
    } else {
        format!("Made {made}.")
    }
}

fn base_sentence(DefaultBase { branch, remote }: &DefaultBase) -> String {
    let why = match remote {
        Some(remote) => format!("the default branch of {remote}"),
        None => "the branch that is checked out".to_owned(),
    };
    format!("Campaigns will start from {branch}, {why}; `git config {PROGRAM}.base BRANCH` changes that.")
}

fn first_interview(survey: &Survey<'_>) -> Next {
    let name = Skill::GRILL_ME.usable_name(&skills::aliased(survey));
    let first_use = |harness: Harness| {
        let activation = harness.activation.map(|it| format!("{}, and ", it.steps));
        format!("in {}, {}type {}", harness.title, activation.unwrap_or_default(), harness.typed_skill(&name))
    };
    let how: Vec<String> = survey.harnesses().into_iter().map(first_use).collect();
    Next::advice(format!(
        "Start a new session in the repository's root. To begin a feature {}",
        how.join("; ")
    ))
    .by(Who::Person)
}

/// Runs the commands as they will be registered, and says what passed.
fn try_commands(survey: &Survey<'_>) -> Result<String, Diagnostics> {
    // Without a verifier there is nothing to try. These warnings' fixes propose one.
    let mut unregistered = survey.plan()?.warnings;
    unregistered.retain(|warning| warning.code == Code::VerifierUnregistered);
    if !unregistered.is_empty() {
        return Err(unregistered.into());
    }

    let (repo, base) = (survey.repo, survey.base_branch());
    let commit = repo.git().commit(base)?;
    let commit =
        commit.ok_or_else(|| crate::model::policy::invalid("base", "a branch with a commit", base))?;
    let policy = policy::policy_after(survey.request, survey.policy);
    let evidence = verify::try_on(repo, &policy, &commit)?;

    let prepare = policy.prepare().map(|_| "prepare".to_owned());
    let passed = prepare.into_iter().chain(evidence.iter().map(|it| format!("verifier {}", it.verifier)));
    Ok(format!(
        "Passed on a clean checkout of {base}: {}. {}",
        some_of(passed),
        verify::sandbox::describe(&policy)?
    ))
}

fn personal_folder(harness: Harness) -> Option<Utf8PathBuf> {
    let moved = std::env::var(harness.home_variable).ok().filter(|folder| !folder.is_empty());
    moved.map(Utf8PathBuf::from).or_else(|| Some(files::path_in("HOME")?.join(harness.settings_folder)))
}

/// An unreadable file counts as absent. The harness reports it.
fn text_of(path: &Utf8Path) -> Option<String> {
    files::read(path, path.as_str(), brief::MAX_BYTES).ok().flatten()
}
