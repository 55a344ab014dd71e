//! Checks that the code which ships is the code that was tested and reviewed.

use std::collections::BTreeSet;

use camino::Utf8Path;

use super::facts::{Artifact, Branch, RequiredMerge, Unshippable};
use super::moves;
use super::position::{Attestation, Position};
use crate::git::Commit;
use crate::model::brief::{Brief, BriefPath};
use crate::model::campaign::Verdict;
use crate::model::digest::Digest;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::model::request::{Advance, Request};
use crate::text::shell::CommandLine;
use crate::text::some_of;

/// What a path on the campaign's branch is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// `bd` rewrites it by itself.
    Tracker,
    Brief,
    Artifact,
    Verdict,
    Code,
}

impl FileKind {
    pub fn of(position: &Position<'_>, path: &str) -> Self {
        let file = Utf8Path::new(path);
        let (folder, name) = (file.parent().unwrap_or(file), file.file_name().unwrap_or_default());
        let is_artifact = || position.walk.stages.iter().any(|stage| stage.artifact.as_deref() == Some(name));
        let is_verdict = || {
            let number = name.strip_prefix("verdict").and_then(|rest| rest.strip_suffix(".json"));
            number.is_some_and(|number| number.chars().all(|c| c == '-' || c.is_ascii_digit()))
        };
        if name == ".beads.gate.lock" || folder.ends_with(".beads") && file.extension() == Some("jsonl") {
            Self::Tracker
        } else if position.campaign.pointer().as_deref() == Some(path) {
            Self::Brief
        } else if folder == position.id().folder() && is_artifact() {
            Self::Artifact
        } else if folder == position.id().folder() && is_verdict() {
            Self::Verdict
        } else {
            Self::Code
        }
    }

    /// The digest that the trail would record for `text`. `None` for code and tracker files.
    pub fn digest(self, path: &str, text: String) -> Option<Digest> {
        match self {
            Self::Brief => Some(Brief::parse(BriefPath::new(path)?, text).digest().clone()),
            Self::Artifact => Some(Artifact::digest_of(&text)),
            Self::Verdict => Some(Digest::of(&Verdict::parse(&text).ok()?.as_kept())),
            Self::Tracker | Self::Code => None,
        }
    }
}

/// Notes and the tracker's state may be left uncommitted, or go straight to the base.
pub fn is_bookkeeping(path: &str) -> bool {
    path.starts_with("working/") || path.starts_with(".beads/")
}

/// The digests of the brief, artifacts and verdicts that the trail has accepted, or is about to.
pub fn accepted<'a>(position: &Position<'a>, artifacts: &'a [Artifact]) -> Vec<&'a Digest> {
    let brief = position.trail().last().and_then(|last| last.digests.brief.as_ref());
    let verdicts = position.trail().latest_first().filter_map(|record| record.digests.verdict.as_ref());
    let present =
        artifacts.iter().filter(|it| it.stage == position.stage.name).filter_map(|it| it.digest.as_ref());
    let earlier = position.earlier().iter().filter_map(|stage| position.accepted(stage));
    brief.into_iter().chain(verdicts).chain(present).chain(earlier).collect()
}

/// The commits that the rules will compare the code with.
pub fn compared_commits<'a>(position: &Position<'a>) -> BTreeSet<&'a Commit> {
    let vouched = position.attestations().filter_map(|attestation| attestation.commit);
    vouched.chain(if position.stage.worktree { position.sent_back() } else { None }).collect()
}

pub fn check_committed<'p>(branch: &Branch, paths: impl IntoIterator<Item = &'p String>) -> Option<Problem> {
    let paths: Vec<_> = paths.into_iter().collect();
    let mut message = format!("expected all code to be committed, but these are not: {}", some_of(&paths));
    let fix = format!(
        "In {}, commit what is yours, and add build output and secrets to .gitignore",
        branch.workdir
    );
    if let Some(nested) = paths.iter().find(|path| path.ends_with('/')) {
        message +=
            &format!(". {nested} is a git repository, whose files cannot be committed while it has a .git");
    }
    (!paths.is_empty()).then(|| Problem::new(Code::UncommittedChanges, message, Next::advice(fix)))
}

/// A stage that is there to change the code must have changed it. Merging the base is no change.
pub fn check_changed(position: &Position<'_>, branch: &Branch) -> Option<Problem> {
    if !position.stage.worktree {
        return None;
    }
    let same_as = if branch.is_as_sent_back {
        "what was sent back"
    } else if !branch.has_own_changes {
        "the base"
    } else {
        return None;
    };
    let fix =
        Next::advice(format!("Do the work of {} in {}, and commit it", position.stage.name, branch.workdir));
    let message = format!("expected committed changes, but the code is the same as {same_as}");
    Some(Problem::new(Code::CodeUnchanged, message, fix))
}

pub fn check_merged(branch: &Branch) -> Option<Problem> {
    let RequiredMerge { commit, conflicts, is_merged, unresolved } = branch.required_merge.as_ref()?;
    let (found, fix) = if !is_merged {
        let merge = merge(&branch.workdir, commit.as_str());
        let found = format!("it lacks {}", commit.short());
        match conflicts.as_slice() {
            [] => (found, merge.by(Who::Agent)),
            _ => (found, Next::advice(format!("Run `{merge}`, resolve {}, and commit", some_of(conflicts)))),
        }
    } else if !unresolved.is_empty() {
        let fix = Next::advice(format!("In {}, resolve each conflict, and commit", branch.workdir));
        (format!("these still have conflict markers: {}", some_of(unresolved)), fix)
    } else {
        return None;
    };
    Some(Problem::new(Code::MergeRequired, format!("expected the branch to hold the base, but {found}"), fix))
}

/// Whether a clean merge of the base may have come since a stage vouched for the code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Merges {
    Allowed,
    Refused,
}

/// The branch must be as `attestation` saw it.
pub fn check_vouched_for(
    position: &Position<'_>,
    branch: &Branch,
    Attestation { stage, commit }: Attestation<'_>,
    merges: Merges,
) -> Option<Problem> {
    let found = match commit.and_then(|commit| Some((commit, branch.since.get(commit)?))) {
        None => "there is no record of that commit here".to_owned(),
        Some((commit, since)) => {
            let merged = if merges == Merges::Allowed { &[] } else { since.changed.as_slice() };
            let paths: BTreeSet<_> = merged.iter().chain(&since.new_work).chain(&branch.edited).collect();
            if paths.is_empty() {
                return None;
            }
            format!("these have changed since {}: {}", commit.short(), some_of(paths))
        }
    };
    let message = format!("expected the code that passed {}, but {found}", stage.name);
    Some(Problem::new(Code::StaleEvidence, message, retest(position, None).by(Who::Agent)))
}

/// The branch must be as both the last test and the last review saw it.
pub fn check_attestations(position: &Position<'_>, branch: &Branch, merges: Merges) -> Option<Problem> {
    position.attestations().find_map(|it| check_vouched_for(position, branch, it, merges))
}

pub fn retest(position: &Position<'_>, merge: Option<&Commit>) -> Request {
    Request::Advance(Advance { retest: true, merge: merge.cloned(), ..position.advance() })
}

/// A merge command that works whatever the user's `merge.ff` is.
pub fn merge(folder: &Utf8Path, revision: &str) -> CommandLine {
    moves::git_in(folder).args(["merge", "--ff", "--no-edit", revision])
}

pub fn check_shippable(Unshippable { included, nested }: &Unshippable, workdir: &Utf8Path) -> Vec<Problem> {
    let mut problems = Vec::new();
    if !included.is_empty() {
        let message = format!("these are the user's private files, and are committed: {}", some_of(included));
        let fix = format!(
            "In {workdir}, see that .gitignore lists them, run `git rm --cached` on them, and commit"
        );
        problems.push(Problem::new(Code::PrivateFile, message, Next::advice(fix)));
    }
    if !nested.is_empty() {
        let message = format!(
            "these are git repositories of their own, so none of their files would ship: {}",
            some_of(nested)
        );
        let fix = format!(
            "In {workdir}, run `git rm --cached` on each. Then move its .git away and commit its files or, \
             if it is another project, use `git submodule add`"
        );
        problems.push(Problem::new(Code::NestedRepository, message, Next::advice(fix)));
    }
    problems
}
