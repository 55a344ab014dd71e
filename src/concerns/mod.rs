//! Finding concerns: what a person should see before the work lands. Each is recorded with the move that
//! leaves its stage, and [`crate::rules::concerns`] reads them from there.

mod files;
mod plan;
mod probes;

use std::collections::BTreeSet;

use self::files::Kinds;
use self::plan::ApprovedPlan;
use crate::git::{ChangedPath, Commit, Entry, Merge};
use crate::model::campaign::{Concern, ConcernKind, Severity, Verdict};
use crate::model::policy::{CommandKind, Policy};
use crate::model::problem::Problem;
use crate::model::walk::Gate;
use crate::rules::branch::FileKind;
use crate::rules::facts::CampaignFacts;
use crate::rules::position::Position;
use crate::text::some_of;
use crate::verify::commit_hooks::HOOK_CONFIGS;
use crate::workspace::{Repo, branch};

const MAX_USUAL_BYTES: u64 = 5 << 20;

/// The campaign's change, as the present stage leaves it.
struct Change<'a> {
    repo: &'a Repo,
    policy: &'a Policy,
    /// The base commit that the branch last took in.
    fork: Commit,
    tip: &'a Commit,
    files: Vec<ChangedPath>,
    verifiers: Vec<&'a str>,
    kinds: Kinds,
    plan: ApprovedPlan,
}

/// The concerns about the code. It may run the stage's verifiers again, so call it without the lock if it has any.
pub fn in_the_code(
    repo: &Repo,
    policy: &Policy,
    facts: &CampaignFacts,
    position: &Position<'_>,
) -> Result<Vec<Concern>, Problem> {
    if !position.may_write_code() && !position.stage.has_evidence() {
        return Ok(Vec::new());
    }
    let Some(tip) = facts.readable_branch().map(|it| &it.commit) else { return Ok(Vec::new()) };
    let Some(fork) = branch::fork(repo, policy, position.campaign, tip)? else { return Ok(Vec::new()) };
    let mut files = repo.git().changed(&fork, tip)?;
    files.retain(|it| FileKind::of(position, &it.path) == FileKind::Code);
    let mut kinds = Kinds::new(&position.walk.concerns);
    for (_, name) in position.walk.commands().into_iter().filter(|(kind, _)| *kind == CommandKind::Verifier) {
        kinds.add_scripts(policy.command(CommandKind::Verifier, name).unwrap_or_default());
    }
    for (config, line) in repo.git().lines_in(&fork, &HOOK_CONFIGS.map(|start| format!("{start}*")))? {
        kinds.add_hook_scripts(&config, &line);
    }
    let (verifiers, plan) = (position.stage.verifiers().collect(), ApprovedPlan::of(repo, facts, position));
    let change = Change { repo, policy, fork, tip, files, verifiers, kinds, plan };

    let governing = change.governing_files()?;
    let mut concerns = probes::concerns(&change, &governing)?;
    let unplanned = Vec::from_iter(governing.into_iter().filter(|it| !change.plan.names(&it.path)));
    concerns.extend(about(
        ConcernKind::ChecksChanged,
        "Files that govern the checks have changed",
        &unplanned,
    ));
    concerns.extend(change.odd_files()?);
    if !position.later().iter().chain([position.stage]).any(|stage| stage.has(&Gate::Verdict)) {
        concerns.extend(change.conflicts(position)?);
        concerns.extend(plan::unticked(facts, position).filter(|_| facts.taken_as_is().is_none()));
    }
    Ok(concerns)
}

/// The concerns about a verdict that approves.
pub fn in_the_review(
    repo: &Repo,
    facts: &CampaignFacts,
    position: &Position<'_>,
    verdict: &Verdict,
) -> Result<Vec<Concern>, Problem> {
    // A review of the plan is not about what lands.
    let Some(tip) = facts.readable_branch().map(|branch| &branch.commit) else { return Ok(Vec::new()) };
    let mut concerns = Vec::new();
    for finding in verdict.findings.iter().filter(|it| it.severity == Severity::High) {
        let message = format!("The reviewer approved, with a high finding: {}", finding.claim);
        concerns.push(Concern::new(ConcernKind::HighFinding, &message, &finding.claim));
    }
    for attempt in position.trail().attempts().iter().filter(|it| it.number > position.visit()) {
        let reference = position.id().set_aside_ref(attempt.number);
        let Some(edits) = repo.git().commit(&reference)? else { continue };
        let changed = repo.git().changed(tip, &edits)?;
        let edited = Vec::from_iter(
            changed.iter().filter(|it| !it.is_new() && FileKind::of(position, &it.path) == FileKind::Code),
        );
        let what = format!(
            "The reviewer approved after making edits that do not land (git diff {} {reference})",
            tip.short()
        );
        concerns.extend(about(ConcernKind::ReviewerEdited, &what, &edited));
    }
    Ok(concerns)
}

/// `None` if there are no files.
fn about(kind: ConcernKind, what: &str, files: &[&ChangedPath]) -> Option<Concern> {
    let versions = Vec::from_iter(files.iter().map(|it| (&it.path, it.new.as_ref().map(|entry| &entry.id))));
    let message = format!("{what}: {}", some_of(files.iter().map(|it| &it.path)));
    (!files.is_empty()).then(|| Concern::new(kind, &message, &versions))
}

impl Change<'_> {
    /// The file's text before and after. It is empty where there is no file.
    fn texts(&self, file: &ChangedPath) -> Result<[String; 2], Problem> {
        let read = |entry: &Option<Entry>| match entry {
            Some(entry) if !entry.is_gitlink() => self.repo.git().blob(&entry.id),
            _ => Ok(String::new()),
        };
        Ok([read(&file.old)?, read(&file.new)?])
    }

    fn governing_files(&self) -> Result<Vec<&ChangedPath>, Problem> {
        let mut found = Vec::new();
        for file in self.files.iter().filter(|it| self.kinds.governs(it)) {
            let [old, new] = self.texts(file)?;
            if !files::differ_only_in_packages(&file.path, &old, &new) {
                found.push(file);
            }
        }
        Ok(found)
    }

    fn odd_files(&self) -> Result<Option<Concern>, Problem> {
        let added = Vec::from_iter(self.files.iter().filter(|it| it.is_new() && !self.plan.names(&it.path)));
        let sizes = self.repo.git().sizes(added.iter().filter_map(|it| it.new.as_ref()))?;
        let is_odd =
            |(file, size): &(&ChangedPath, u64)| *size > MAX_USUAL_BYTES || self.kinds.is_secret(&file.path);
        let odd = Vec::from_iter(added.into_iter().zip(sizes).filter(is_odd).map(|(file, _)| file));
        Ok(about(ConcernKind::OddFile, "Files were added that have a secret's name, or are over 5 MiB", &odd))
    }

    /// The conflicts of each merge that the branch has made, or was sent back to make.
    fn conflicts(&self, position: &Position<'_>) -> Result<Option<Concern>, Problem> {
        let git = self.repo.git();
        let mut merges = git.merges_in(self.tip, &self.fork)?;
        for event in position.trail().latest_first().map(|record| &record.event) {
            merges.extend(event.commit().cloned().zip(event.merge().cloned()));
        }
        let mut conflicts = BTreeSet::new();
        for (ours, theirs) in merges {
            // A commit from before a rewrite may be gone.
            if let Ok(Merge::Conflicts(paths)) = git.merge(&ours, &theirs) {
                conflicts.extend(paths.into_iter().map(|path| (path, theirs.clone())));
            }
        }
        let paths = BTreeSet::from_iter(conflicts.iter().map(|(path, _)| path));
        let message = format!("No review has seen how conflicts were resolved in: {}", some_of(&paths));
        Ok((!paths.is_empty()).then(|| Concern::new(ConcernKind::ConflictUnreviewed, &message, &conflicts)))
    }
}
