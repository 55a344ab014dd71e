//! A campaign's branch, and what it has gained since each commit that the rules compare it with.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::observe::{FoundWorktree, base_branch};
use super::repo::Repo;
use super::{authorship, unshippable, worktree};
use crate::git::{Ancestry, Checkout, Commit, CommitInfo, Git, Merge};
use crate::model::campaign::{Event, verdict};
use crate::model::digest::Digest;
use crate::model::policy::Policy;
use crate::model::problem::Problem;
use crate::rules::branch;
use crate::rules::branch::FileKind;
use crate::rules::facts::{Artifact, Branch, RequiredMerge, Since, Unshippable};
use crate::rules::position::Position;
use crate::text::heading;

pub fn read(
    repo: &Repo,
    policy: &Policy,
    position: &Position<'_>,
    found: &FoundWorktree,
    artifacts: &[Artifact],
) -> Result<Branch, Problem> {
    let (git, id, in_worktree) = (repo.git(), position.id(), position.in_worktree());
    let checkout =
        if in_worktree { worktree::usable(repo, position.campaign, found)? } else { Some(git.checkout()?) };
    let needs_worktree = checkout.is_none();
    let (workdir, commit, mut edited, mut untracked) = match checkout {
        Some(Checkout { folder, commit, edited, untracked, .. }) => {
            let commit =
                commit.ok_or_else(|| crate::rules::worktree::base_unknown("nothing is committed yet"))?;
            (folder, commit, edited, untracked)
        }
        None => {
            let tip = git
                .branch_tip(&id.branch())?
                .ok_or_else(|| worktree::missing_branch(repo, position.campaign))?;
            (repo.root.join(id.worktree()), tip, Vec::new(), Vec::new())
        }
    };
    for paths in [&mut edited, &mut untracked] {
        paths.retain(|path| !branch::is_bookkeeping(path) && FileKind::of(position, path) == FileKind::Code);
    }

    let history = History { repo, policy, position, tip: &commit, artifacts, base_tips: OnceCell::new() };
    let mut since = BTreeMap::new();
    for old in branch::compared_commits(position) {
        match history.since(old) {
            Ok(found) => drop(since.insert(old.clone(), found)),
            // Leave out a commit that git no longer has. The rules then treat its evidence as stale.
            Err(_) if git.commit(old.as_str())?.is_none() => {}
            Err(problem) => return Err(problem),
        }
    }
    let has_own_changes = !position.stage.worktree || history.has_own_changes()?;
    let is_as_sent_back = match position.sent_back().and_then(|old| since.get_key_value(old)) {
        Some((old, since)) if position.stage.worktree => !history.is_reworked(old, since)?,
        _ => false,
    };
    let required_merge =
        position.required_merge().map(|(old, base)| history.merge_of(old, base)).transpose()?;
    let unshippable = if position.may_write_code() {
        unshippable::find(repo, position.campaign, &commit)?
    } else {
        Unshippable::default()
    };
    Ok(Branch {
        unshippable,
        workdir,
        base: base_branch(repo, position.campaign, policy).map(str::to_owned),
        commit,
        edited,
        untracked,
        since,
        has_own_changes,
        is_as_sent_back,
        reply: reply(repo, position),
        required_merge,
        needs_worktree,
    })
}

/// Each request for changes discards the file, so it can only answer the last one.
fn reply(repo: &Repo, position: &Position<'_>) -> Option<String> {
    position.last_round()?;
    let is_rejected = position.entrance().is_some_and(|it| matches!(it.event, Event::Reject { .. }));
    let text = repo.read(&position.id().reply_file(), verdict::MAX_BYTES).ok()?;
    text.filter(|text| !is_rejected && !heading::says_none(text))
}

struct History<'a> {
    repo: &'a Repo,
    policy: &'a Policy,
    position: &'a Position<'a>,
    tip: &'a Commit,
    artifacts: &'a [Artifact],
    base_tips: OnceCell<Result<Vec<Commit>, Problem>>,
}

impl History<'_> {
    fn git(&self) -> Git<'_> {
        self.repo.git()
    }

    fn base_tips(&self) -> Result<&[Commit], Problem> {
        let read = || match base_branch(self.repo, self.position.campaign, self.policy) {
            Some(base) => Ok(self.git().base_tips(base, self.policy.remote())?.all().cloned().collect()),
            None => Ok(Vec::new()),
        };
        self.base_tips.get_or_init(read).as_deref().map_err(Clone::clone)
    }

    fn changed_code(&self, old: &Commit) -> Result<Vec<String>, Problem> {
        let paths = self.git().changed(old, self.tip)?.into_iter().map(|it| it.path);
        Ok(paths.filter(|path| FileKind::of(self.position, path) == FileKind::Code).collect())
    }

    fn since(&self, old: &Commit) -> Result<Since, Problem> {
        if old == self.tip {
            return Ok(Since::default());
        }
        let (git, changed) = (self.git(), self.changed_code(old)?);
        if git.merge_base(self.tip, [old])?.as_ref() != Some(old) {
            return Ok(Since { changed, new_work: Some("a rewrite".to_owned()) });
        }
        let accepted = branch::accepted(self.position, self.artifacts);
        for entry in self.gained_since(old)? {
            if !self.is_harmless(&entry, &accepted)? {
                return Ok(Since { changed, new_work: Some(entry.to_string()) });
            }
        }
        Ok(Since { changed, new_work: None })
    }

    /// The campaign's commits since `old`, latest first, including any that the base now has too.
    fn gained_since(&self, old: &Commit) -> Result<Vec<CommitInfo>, Problem> {
        let mut gained = self.git().commits_in(self.tip, [old])?;
        let mut own = self.git().only_in([self.tip], self.base_tips()?.iter().chain([old]))?;
        if own.len() < gained.len() {
            own.extend(authorship::commits_made_for(self.repo, self.position.id())?);
            gained.retain(|entry| own.contains(&entry.commit));
        }
        Ok(gained)
    }

    /// Whether the branch has changed since `old`, other than by merging or rebasing onto the base.
    fn is_reworked(&self, old: &Commit, since: &Since) -> Result<bool, Problem> {
        if since.changed.is_empty() || since.new_work.is_none() {
            return Ok(false);
        }
        match self.git().merge_base(self.tip, self.base_tips()?).ok().flatten() {
            Some(fork) if fork != *self.tip => {
                Ok(!self.git().is_merge_of(self.tip, old, &fork).unwrap_or(false))
            }
            _ => Ok(true),
        }
    }

    /// Whether `entry` is a clean merge or only adds accepted files. Merged commits are checked singly.
    fn is_harmless(&self, entry: &CommitInfo, accepted: &[&Digest]) -> Result<bool, Problem> {
        let is_accepted = |path: &String| match FileKind::of(self.position, path) {
            FileKind::Tracker => true,
            FileKind::Code => false,
            kind @ (FileKind::Brief | FileKind::Artifact | FileKind::Verdict) => {
                let text =
                    self.git().file(&entry.commit, path).ok().and_then(|bytes| String::from_utf8(bytes).ok());
                text.and_then(|text| kind.digest(path, text))
                    .is_some_and(|digest| accepted.contains(&&digest))
            }
        };
        match entry.parents.as_slice() {
            [first, second] => Ok(self.git().is_merge_of(&entry.commit, first, second)?),
            [parent] => {
                let changed = self.git().changed(parent, &entry.commit)?;
                Ok(!changed.is_empty() && changed.iter().all(|it| is_accepted(&it.path)))
            }
            _ => Ok(false),
        }
    }

    fn has_own_changes(&self) -> Result<bool, Problem> {
        let Some(start) = self.position.base().map(|base| &base.commit) else { return Ok(true) };
        if start == self.tip {
            return Ok(false);
        }
        let (git, tips) = (self.git(), self.base_tips()?);
        // History may have been rewritten, and the first commit lost.
        let fork =
            git.merge_base(self.tip, tips.iter().chain([start])).or_else(|_| git.merge_base(self.tip, tips));
        match fork.ok().flatten() {
            // Either the branch was merged into the base, or the base into it. Only its reflog says which.
            Some(fork) if fork == *self.tip => {
                Ok(git.was_committed_on(&self.position.id().branch())?
                    && !self.changed_code(start)?.is_empty())
            }
            Some(fork) => Ok(!self.changed_code(&fork)?.is_empty()),
            None => Ok(true),
        }
    }

    fn merge_of(&self, old_tip: &Commit, base: &Commit) -> Result<RequiredMerge, Problem> {
        let git = self.git();
        let conflicts = match git.merge(old_tip, base)? {
            Merge::Conflicts(paths) => paths,
            Merge::Clean { .. } => Vec::new(),
        };
        Ok(RequiredMerge {
            commit: base.clone(),
            is_merged: git.ancestry(Some(self.tip), base)? == Ancestry::HasIt,
            unresolved: git.with_conflict_markers(Some(self.tip), &conflicts)?,
            conflicts,
        })
    }
}
