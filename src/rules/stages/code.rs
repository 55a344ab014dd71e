//! What ships is what was tested and reviewed.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use super::Position;
use super::position::Attestation;
use crate::model::campaign::{BeadId, Campaign, Commit, WORKTREES};
use crate::model::problem::{Code, CommandLine, Next, Problem, Who};
use crate::text::some_of;

/// The code in `workdir`. Every list holds only paths that are code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    pub workdir: Utf8PathBuf,
    pub commit: Commit,
    pub edited: Vec<String>,
    pub untracked: Vec<String>,
    /// For each of [`landmarks`] that git still has.
    pub changed_since: BTreeMap<Commit, Vec<String>>,
    /// The worktree is gone, so this is its branch.
    pub needs_worktree: bool,
}

pub fn is_code(campaign: &Campaign, path: &str) -> bool {
    !["working", ".beads"].iter().any(|folder| Utf8Path::new(path).starts_with(folder))
        && campaign.pointer().as_deref() != Some(path)
}

/// The commits that the rules will compare the code with.
pub fn landmarks<'a>(position: &Position<'a>) -> impl Iterator<Item = &'a Commit> {
    let vouched = position.attestations().filter_map(|attestation| attestation.commit);
    let starts = [position.base().map(|base| &base.commit), position.sent_back()];
    vouched.chain(starts.into_iter().flatten().filter(|_| position.stage.worktree).collect::<Vec<_>>())
}

pub fn check_committed(code: &Snapshot, paths: &[&String]) -> Option<Problem> {
    let message = format!("expected all code to be committed, but these are not: {}", some_of(paths));
    let fix = Next::advice(format!(
        "In {}, commit what is yours, and add build output to .gitignore",
        code.workdir
    ));
    (!paths.is_empty()).then(|| Problem::new(Code::UncommittedChanges, message, fix))
}

/// A stage that is there to change the code must have changed it.
pub fn check_changed(position: &Position<'_>, code: &Snapshot) -> Option<Problem> {
    let starts = [
        (position.sent_back(), "what the reviewer sent back"),
        (position.base().map(|base| &base.commit), "the base"),
    ];
    let is_same = |commit: &Commit| code.changed_since.get(commit).is_some_and(Vec::is_empty);
    let (_, what) =
        starts.into_iter().find(|(commit, _)| position.stage.worktree && commit.is_some_and(is_same))?;
    let fix =
        Next::advice(format!("Do the work of {} in {}, and commit it", position.stage.name, code.workdir));
    Some(Problem::new(
        Code::CodeUnchanged,
        format!("expected committed changes, but the code is the same as {what}"),
        fix,
    ))
}

/// Each of `attestations` must have seen the code as it is now.
pub fn check_vouched_for<'a>(
    position: &Position<'a>,
    code: &Snapshot,
    attestations: impl IntoIterator<Item = Attestation<'a>>,
) -> Option<Problem> {
    attestations.into_iter().find_map(|Attestation { stage, commit }| {
        let found = match commit.and_then(|commit| Some((commit, code.changed_since.get(commit)?))) {
            Some((_, changed)) if changed.is_empty() && code.edited.is_empty() => return None,
            Some((commit, changed)) => {
                let paths: std::collections::BTreeSet<_> = changed.iter().chain(&code.edited).collect();
                format!("these have changed since {}: {}", commit.short(), some_of(paths))
            }
            None => "there is no record of that commit here".to_owned(),
        };
        Some(Problem::new(
            Code::StaleEvidence,
            format!("expected the code that passed {}, but {found}", stage.name),
            retest(position).by(Who::Agent),
        ))
    })
}

pub fn retest(position: &Position<'_>) -> CommandLine {
    position.advance().arg("--rework")
}

pub fn git_in(folder: &Utf8Path) -> CommandLine {
    CommandLine::new("git -C").arg(folder)
}

pub fn merge_by_hand(root: &Utf8Path, base: &str, id: &BeadId) -> CommandLine {
    git_in(root).arg("switch").arg(base).then(&merge(root, &id.branch()))
}

/// Whatever the user's `merge.ff` says.
pub fn merge(folder: &Utf8Path, revision: &str) -> CommandLine {
    ["merge", "--ff", "--no-edit", revision].into_iter().fold(git_in(folder), CommandLine::arg)
}

pub fn worktree_is_missing(root: &Utf8Path, id: &BeadId) -> Problem {
    let fix = git_in(root).arg("worktree").arg("add").arg("--force").arg(id.worktree()).arg(id.branch());
    let fix = CommandLine::new("mkdir -p").arg(root.join(WORKTREES)).then(&fix);
    Problem::new(
        Code::WorktreeMissing,
        format!("the worktree {} is gone; its commits are safe on {}", id.worktree(), id.branch()),
        fix.by(Who::Agent),
    )
}

pub fn branch_is_missing(position: &Position<'_>) -> Problem {
    let (branch, trail) = (position.id().branch(), &position.campaign.trail);
    let last = trail
        .latest_first()
        .find_map(|record| record.commit.as_ref().or(record.base.as_ref().map(|base| &base.commit)));
    let message = format!(
        "the branch {branch} is not in this clone; fetch it if it is elsewhere, or start it again at its last recorded commit"
    );
    Problem::new(
        Code::BranchMissing,
        message,
        CommandLine::new("git branch").arg(&branch).arg(last.map_or("HEAD", Commit::as_str)).by(Who::Agent),
    )
}

pub fn worktree_is_occupied(folder: &Utf8Path) -> Problem {
    let fix = Next::advice(format!("Move {folder} out of the way, then run the same command again"));
    Problem::new(
        Code::WorktreeBlocked,
        format!("expected {folder} to be the campaign's worktree, found something else there"),
        fix,
    )
}

pub fn worktree_is_off_branch(folder: &Utf8Path, id: &BeadId, found: Option<&str>) -> Problem {
    let message = format!(
        "expected {folder} to be on {}, found {}; finish any rebase, and keep any commits made there",
        id.branch(),
        found.unwrap_or("a detached HEAD")
    );
    Problem::new(Code::WorktreeBlocked, message, git_in(folder).arg("switch").arg(id.branch()).by(Who::Agent))
}

pub fn branch_is_held(holder: &Utf8Path, id: &BeadId) -> Problem {
    let fix = match holder.ends_with(id.worktree()) {
        true => Next::advice(format!("Run the same command from {holder}")),
        false => git_in(holder).arg("switch").arg("--detach").by(Who::Person),
    };
    Problem::new(
        Code::WorktreeBlocked,
        format!("{} is checked out in {holder}, and not in this checkout's {}", id.branch(), id.worktree()),
        fix,
    )
}

pub fn base_is_unknown(found: &str) -> Problem {
    let fix = format!(
        "Name a local branch that has a commit: git config {}.base BRANCH",
        crate::model::policy::SECTION
    );
    Problem::new(
        Code::BaseUnknown,
        format!("expected a base branch, but {found}"),
        Next::advice(fix).by(Who::Person),
    )
}
