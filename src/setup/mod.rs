//! `setup`: make a repository ready for the pipeline and for coding agents.

mod accept;
mod observe;
mod rules;

use camino::Utf8Path;

use self::rules::{DefaultBase, Facts, policy, skills};
use crate::harness::{Harness, SKILLS, instructions};
use crate::model::brief::{BriefPath, GRILLS};
use crate::model::manifest;
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::model::request::Setup;
use crate::rules::plan::Step;
use crate::text::{counted, some_of};
use crate::verify::toolchain;
use crate::workspace::{Outcome, Repo, Report, Workspace};
use crate::{PROGRAM, verify};

pub fn run(workspace: &Workspace, request: &Setup) -> Outcome {
    // Taking the lock makes its file.
    let has_lock = workspace.repo.lock_file().exists();
    if request.check {
        return check(workspace, observe(workspace, request, has_lock)?);
    }
    let accepted = request.accept.then(|| observe(workspace, request, has_lock)).transpose()?;
    let accepted = accepted.as_ref().map(policy::accepted);
    let request = accepted.as_ref().unwrap_or(request);
    // The trial runs before any write, so that failing commands are not registered. It takes no lock.
    let trial = if request.trial {
        let tried = try_commands(&workspace.repo, &observe(workspace, request, has_lock)?);
        Some(tried.map_err(|refusal| accept::offer_commands(refusal, request))?)
    } else {
        None
    };

    let mut writer = workspace.writer()?;
    let facts = observe(workspace, request, has_lock)?;
    let mut plan = rules::plan(&facts)?;
    if request.accept {
        plan.steps.extend(accept::register_inbox(&mut writer)?);
    }
    let registered = request.accept.then(|| accept::registered(&plan.steps)).flatten();
    let sentences = [Some(changes(&plan.steps)), facts.base.as_ref().map(base_sentence), trial, registered];
    Ok(Report {
        summary: sentences.into_iter().flatten().collect::<Vec<_>>().join(" "),
        next: Some(if request.accept { accept::first_campaign() } else { first_interview(&facts) }),
        ..writer.apply(plan)?.report
    })
}

fn check(workspace: &Workspace, facts: Facts<'_>) -> Outcome {
    let base = facts.base_branch().unwrap_or("HEAD");
    let off = facts.harnesses.iter().flat_map(|it| observe::hooks_may_be_off(&workspace.repo, it, base));
    let summary = "The repository is set up, and bd answers.".to_owned();
    Ok(Report { summary, warnings: rules::check(&facts, off.collect())?, ..Report::default() })
}

fn observe<'a>(
    workspace: &'a Workspace,
    request: &'a Setup,
    has_lock: bool,
) -> Result<Facts<'a>, Diagnostics> {
    let repo = &workspace.repo;
    let old_git = policy::check_git_version(&repo.git().run(&["version"])?);
    let (tracker_fault, policy) = workspace
        .with_policy(|| Ok(tracker_fault(workspace)))
        // A very old git cannot even list the policy.
        .map_err(|failure| old_git.clone().unwrap_or(failure))?;

    let manifest_file = observe::setup_target(repo, manifest::PATH);
    let placeholder = observe::setup_target(repo, Utf8Path::new(GRILLS).join(".gitkeep"));
    let has_grills = placeholder.outward_link.is_none() && repo.root.join(GRILLS).is_dir();
    let is_wanted =
        |it: &Harness| request.agents.is_empty() || request.agents.iter().any(|name| name.0 == it.name);
    Ok(Facts {
        request,
        policy,
        manifest: repo.manifest(),
        projects: if manifest_file.text == Ok(None) {
            observe::projects_with_briefs(repo)
        } else {
            Vec::new()
        },
        manifest_file,
        grills_placeholder: (!has_grills).then_some(placeholder),
        instructions: observe::setup_target(repo, instructions::PATH),
        has_lock,
        harnesses: Harness::ALL
            .into_iter()
            .filter(is_wanted)
            .filter_map(|it| observe::read(repo, it))
            .collect(),
        aliased: repo.aliased_skills(),
        base: if policy.base().is_none() { observe::default_base(repo, policy.remote())? } else { None },
        proposal: toolchain::propose(repo),
        is_on_path: which::which(PROGRAM).is_ok(),
        program_faults: old_git.into_iter().chain(tracker_fault).collect(),
    })
}

/// Asks `bd` the question that `handoff` asks first.
fn tracker_fault(workspace: &Workspace) -> Option<Problem> {
    workspace.tracker.linked(&BriefPath::new(GRILLS)?).err()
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

fn first_interview(facts: &Facts<'_>) -> Next {
    let [interview, ..] = SKILLS;
    let name = interview.usable_name(&skills::aliased(facts));
    let how: Vec<String> = facts.harnesses.iter().map(|found| found.harness.first_use(&name)).collect();
    Next::advice(format!(
        "Start a new session in the repository's root. To begin a feature {}",
        how.join("; ")
    ))
    .by(Who::Person)
}

/// Runs the commands as they will be registered, and says what passed.
pub fn try_commands(repo: &Repo, facts: &Facts<'_>) -> Result<String, Diagnostics> {
    // Without a verifier there is nothing to try. These warnings' fixes propose one.
    let mut unregistered = rules::plan(facts)?.warnings;
    unregistered.retain(|warning| warning.code == Code::VerifierUnregistered);
    if !unregistered.is_empty() {
        return Err(unregistered.into());
    }

    let base = facts.base_branch().unwrap_or("HEAD");
    let commit = repo.git().commit(base)?;
    let commit =
        commit.ok_or_else(|| crate::model::policy::invalid("base", "a branch with a commit", base))?;
    let policy = policy::policy_after(facts.request, facts.policy);
    let evidence = verify::try_on(repo, &policy, &commit)?;

    let prepare = policy.prepare().map(|_| "prepare".to_owned());
    let passed = prepare.into_iter().chain(evidence.iter().map(|it| format!("verifier {}", it.verifier)));
    Ok(format!(
        "Passed on a clean checkout of {base}: {}. {}",
        some_of(passed),
        verify::sandbox::describe(&policy)?
    ))
}
