//! What `setup` registers in git config, what it only proposes, and the git that it needs.

use super::survey::Survey;
use crate::model::campaign::{BRANCH_PREFIX, WORKTREES};
use crate::model::manifest::Manifest;
use crate::model::policy::{CommandKind, Policy, SECTION};
use crate::model::problem::{Code, Next, Problem, Who};
use crate::model::request::{Request, Setup, Verifier};
use crate::rules::plan::Step;
use crate::verify::{ProjectCommands, USUAL_VERIFIER, toolchain};
use crate::workspace::Repo;

/// The first release with `git merge-tree --write-tree`.
const MIN_GIT: (u32, u32) = (2, 38);

pub struct DefaultBase {
    pub branch: String,
    /// The remote whose default branch it is. `None` if it is only the branch that is checked out.
    pub remote: Option<String>,
}

/// The remote's default branch if there is a local one of that name, or else the checked-out branch.
pub fn default_base(repo: &Repo, remote: &str) -> Result<Option<DefaultBase>, Problem> {
    let git = repo.git();
    let branch_at = |name: &str, prefix: &str| {
        // Git also fails on an invalid remote name. `deliver` reports that.
        let target = git.ask(&["symbolic-ref", "--quiet", name]).ok()??;
        target.strip_prefix(prefix).map(str::to_owned)
    };
    let tracking = format!("refs/remotes/{remote}/");
    if let Some(branch) = branch_at(&format!("{tracking}HEAD"), &tracking)
        && git.branch_tip(&branch)?.is_some()
    {
        return Ok(Some(DefaultBase { branch, remote: Some(remote.to_owned()) }));
    }
    // A branch with no commit yet is often renamed before its first.
    match branch_at("HEAD", "refs/heads/") {
        Some(branch) if !branch.starts_with(BRANCH_PREFIX) && git.branch_tip(&branch)?.is_some() => {
            Ok(Some(DefaultBase { branch, remote: None }))
        }
        _ => Ok(None),
    }
}

/// `policy` as it will be once the commands in `request` are registered.
pub fn policy_after(request: &Setup, policy: &Policy) -> Policy {
    let verifiers = request.verifiers.iter().map(|it| (CommandKind::Verifier.key(&it.name), &it.command));
    let prepare = request.prepare.iter().map(|command| (key("prepare"), command));
    verifiers.chain(prepare).fold(policy.clone(), |policy, (key, command)| policy.with(key, command))
}

pub fn survey(survey: &mut Survey<'_>) {
    let Survey { repo, request, policy, .. } = *survey;
    for (index, verifier @ Verifier { name, command }) in request.verifiers.iter().enumerate() {
        let is_overridden = request.verifiers[index + 1..].iter().any(|later| later.name == *name);
        if !is_overridden && policy.command(CommandKind::Verifier, name).ok() != Some(command) {
            let fix = Setup { verifiers: vec![verifier.clone()], ..survey.plain_request() };
            let message = format!("the verifier `{name}` is not registered as `{command}`");
            survey.gap(
                by_person(Code::VerifierUnregistered, message, fix),
                register(CommandKind::Verifier.key(name), command),
            );
        }
    }
    if let Some(command) = &request.prepare
        && policy.prepare() != Some(command)
    {
        let fix = Setup { prepare: Some(command.clone()), ..survey.plain_request() };
        let message = format!("`prepare` is not registered as `{command}`");
        survey.gap(by_person(Code::PrepareUnregistered, message, fix), register(key("prepare"), command));
    }
    // A missing base does not fail `--check`, since a campaign can start without one.
    survey.steps.extend(survey.base.iter().map(|base| register(key("base"), &base.branch)));

    let proposal = toolchain::propose(repo);
    if let Some((runner, setting)) = proposal.as_ref().and_then(|it| it.stray_runner) {
        let message = format!(
            "by default, {runner} in your own checkout also runs every campaign's tests, in {WORKTREES}/"
        );
        let fix = Next::advice(format!("Add this to its config: {setting}")).by(Who::Person);
        survey.warn([Problem::new(Code::SetupMissing, message, fix)]);
    }
    survey.warn(policy.unknown_keys());
    if let Ok(manifest) = repo.manifest() {
        let policy = policy_after(request, policy);
        survey.warn(unregistered(&manifest, &policy, proposal.as_ref(), survey.plain_request()));
    }
}

/// The request, with the commands that would be proposed after it, and a trial of them all.
pub fn accepted(survey: &Survey<'_>) -> Setup {
    let mut request = Setup { trial: true, ..survey.request.clone() };
    let policy = policy_after(&request, survey.policy);
    if let Ok(manifest) = survey.repo.manifest() {
        let (verifier, prepare) = proposed(&manifest, &policy, toolchain::propose(survey.repo).as_ref());
        request.verifiers.extend(verifier);
        request.prepare = request.prepare.or(prepare);
    }
    request
}

/// The verifier and the `prepare` that `policy` lacks, where the project's files suggest them.
fn proposed(
    manifest: &Manifest,
    policy: &Policy,
    proposal: Option<&ProjectCommands>,
) -> (Option<Verifier>, Option<String>) {
    let walk = manifest.every_stage();
    let verifiers = walk.verifiers();
    // The proposal runs the tests, which is only sure to suit a verifier of that name, or the only one.
    let name = verifiers.iter().copied().find(|name| *name == USUAL_VERIFIER || verifiers.len() == 1);
    let (Some(name), Some(proposal)) = (name, proposal) else { return (None, None) };
    let prepare = if policy.prepare().is_none() { proposal.prepare.clone() } else { None };
    match policy.command(CommandKind::Verifier, name) {
        Ok(verifier) => (None, prepare.filter(|prepare| !verifier.contains(prepare))),
        Err(_) => (Some(Verifier { name: name.to_owned(), command: proposal.verifier.clone() }), prepare),
    }
}

/// What `policy` lacks for the manifest's walks. Where there is a proposal, the fix is `setup` with that added.
fn unregistered(
    manifest: &Manifest,
    policy: &Policy,
    proposal: Option<&ProjectCommands>,
    setup: Setup,
) -> Vec<Problem> {
    let mut problems = policy.gaps(manifest.every_stage().commands());
    match proposed(manifest, policy, proposal) {
        (Some(verifier), prepare) => {
            let missing = policy.command(CommandKind::Verifier, &verifier.name).err();
            if let Some(problem) = problems.iter_mut().find(|problem| Some(&**problem) == missing.as_ref()) {
                let fix = Setup { verifiers: vec![verifier], prepare, ..setup };
                problem.fix = Request::Setup(fix).by(Who::Person);
            }
        }
        (None, prepare @ Some(_)) => {
            let message = "the verifier runs in a clean checkout, and no `prepare` installs the project's dependencies there";
            let fix = Setup { prepare, ..setup };
            problems.push(by_person(Code::PrepareUnregistered, message.to_owned(), fix));
        }
        (None, None) => {}
    }
    problems
}

/// `printed` is the output of `git version`. A version that cannot be parsed is accepted.
pub fn check_git_version(printed: &str) -> Option<Problem> {
    let version = printed.split_whitespace().nth(2)?;
    let mut numbers = version.split('.').map(str::parse::<u32>);
    let (major, minor) = MIN_GIT;
    ((numbers.next()?.ok()?, numbers.next()?.ok()?) < MIN_GIT).then(|| {
        let fix =
            Next::advice(format!("Install git {major}.{minor} or later, first on PATH")).by(Who::Person);
        Problem::new(Code::GitTooOld, format!("expected git {major}.{minor} or later, found {version}"), fix)
    })
}

fn key(name: &str) -> String {
    format!("{SECTION}.{name}")
}

fn register(key: String, value: &str) -> Step {
    Step::Register { key, command: value.to_owned() }
}

fn by_person(code: Code, message: String, fix: Setup) -> Problem {
    Problem::new(code, message, Request::Setup(fix).by(Who::Person))
}

#[cfg(test)]
mod tests {
    use super::check_git_version;

    #[test]
    fn versions_are_compared_as_numbers() {
        for (version, is_too_old) in [
            ("2.37.1 (Apple Git-137.1)", true),
            ("2.9.5", true),
            ("1.99.0", true),
            ("2.38.0", false),
            ("2.100.0.rc1", false),
            ("3.0.0", false),
            ("unknown", false),
        ] {
            assert_eq!(
                check_git_version(&format!("git version {version}")).is_some(),
                is_too_old,
                "{version}"
            );
        }
    }
}
