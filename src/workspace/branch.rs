//! A campaign's branch, and what it has gained since each commit that the rules compare it with.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::included::Included;
use super::observe::{FoundWorktree, base_branch};
use super::repo::Repo;
use super::{WorkingFile, submodules, worktree};
use crate::git::{Ancestry, ChangedPath, Checkout, Commit, Entry, Git, Merge};
use crate::model::campaign::{Campaign, Event, verdict};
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
    let later_work = repo.documents(position.campaign).later_work()?.filter(|_| in_worktree).cloned();
    let (workdir, commit, mut edited, mut untracked) = match checkout.filter(|_| later_work.is_none()) {
        Some(Checkout { folder, commit, edited, untracked, .. }) => {
            let commit =
                commit.ok_or_else(|| crate::rules::worktree::base_unknown("nothing is committed yet"))?;
            (folder, commit, edited, untracked)
        }
        None => {
            let tip = later_work
                .or(git.branch_tip(&id.branch())?)
                .ok_or_else(|| worktree::missing_branch(repo, position.campaign))?;
            (repo.root.join(id.worktree()), tip, Vec::new(), Vec::new())
        }
    };
    for paths in [&mut edited, &mut untracked] {
        paths.retain(|path| !branch::is_bookkeeping(path) && FileKind::of(position, path) == FileKind::Code);
    }

    let history = History { repo, policy, position, tip: &commit, artifacts, fork: OnceCell::new() };
    let mut since = BTreeMap::new();
    for old in branch::compared_commits(position) {
        match history.since(old) {
            Ok(found) => drop(since.insert(old.clone(), found)),
            // Leave out a commit that git no longer has. The rules then treat its evidence as stale.
            Err(_) if !git.has_commit(old)? => {}
            Err(problem) => return Err(problem),
        }
    }
    let has_own_changes = !position.stage.worktree || history.has_own_changes()?;
    let is_code = |path: &String| FileKind::of(position, path) == FileKind::Code;
    let is_as_sent_back = match position.sent_back().and_then(|old| since.get(old)) {
        Some(since) if position.stage.worktree => {
            since.changed.is_empty() || !since.new_work.iter().any(is_code)
        }
        _ => false,
    };
    let required_merge =
        position.required_merge().map(|(old, base)| history.merge_of(old, base)).transpose()?;
    let unshippable = if position.may_write_code() { history.unshippable()? } else { Unshippable::default() };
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
    let text =
        repo.documents(position.campaign).present(&WorkingFile::answer(position.id().reply_file())).ok()?;
    text.filter(|text| text.len() as u64 <= verdict::MAX_BYTES && !is_rejected && !heading::says_none(text))
}

/// The commit of the base that `tip` last took in. The campaign's change is the difference from it.
pub fn fork(
    repo: &Repo,
    policy: &Policy,
    campaign: &Campaign,
    tip: &Commit,
) -> Result<Option<Commit>, Problem> {
    let (git, Some(base)) = (repo.git(), base_branch(repo, campaign, policy)) else { return Ok(None) };
    let tips = git.base_tips(base, policy.remote())?;
    // History may have been rewritten, and a recorded commit lost.
    let found = git.merge_base(tip, tips.all().chain(campaign.trail.taken_in()));
    Ok(found.or_else(|_| git.merge_base(tip, tips.all())).ok().flatten())
}

/// The [`fork`], if `tip` has merged it and the trail does not say so yet.
pub fn newly_taken_in(
    repo: &Repo,
    policy: &Policy,
    campaign: &Campaign,
    tip: &Commit,
) -> Result<Option<Commit>, Problem> {
    let (Some(start), Some(fork)) = (campaign.trail.base(), fork(repo, policy, campaign, tip)?) else {
        return Ok(None);
    };
    // A commit on the branch's own line may be its work, which the user is only trying on the base.
    let is_new = campaign.trail.taken_in().all(|known| *known != fork)
        && repo.git().has_merged(tip, &fork, &start.commit)?;
    Ok(is_new.then_some(fork))
}

struct History<'a> {
    repo: &'a Repo,
    policy: &'a Policy,
    position: &'a Position<'a>,
    tip: &'a Commit,
    artifacts: &'a [Artifact],
    fork: OnceCell<Result<Option<Commit>, Problem>>,
}

impl History<'_> {
    fn git(&self) -> Git<'_> {
        self.repo.git()
    }

    fn fork(&self) -> Result<Option<&Commit>, Problem> {
        let read = || fork(self.repo, self.policy, self.position.campaign, self.tip);
        self.fork.get_or_init(read).as_ref().map(Option::as_ref).map_err(Clone::clone)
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
        // What the branch would hold, had it only taken in the base.
        let expected = match self.fork()?.filter(|fork| *fork != self.tip) {
            Some(fork) => match git.merge(old, fork)? {
                Merge::Clean { tree } => tree,
                Merge::Conflicts(paths) => return Ok(Since { changed, new_work: paths }),
            },
            None => old.as_str().to_owned(),
        };
        let paths = git.changed(expected, self.tip)?.into_iter().map(|it| it.path);
        Ok(Since { changed, new_work: paths.filter(|path| !self.is_accepted(path)).collect() })
    }

    /// Whether the branch has at `path` the tracker's state, or a document as the trail accepts it.
    fn is_accepted(&self, path: &str) -> bool {
        match FileKind::of(self.position, path) {
            FileKind::Tracker => true,
            FileKind::Code => false,
            kind @ (FileKind::Brief | FileKind::Artifact | FileKind::Verdict) => {
                let text =
                    self.git().file(self.tip, path).ok().and_then(|bytes| String::from_utf8(bytes).ok());
                let digest = text.and_then(|text| kind.digest(path, text));
                digest
                    .is_some_and(|digest| branch::accepted(self.position, self.artifacts).contains(&&digest))
            }
        }
    }

    fn has_own_changes(&self) -> Result<bool, Problem> {
        if self.position.base().is_some_and(|start| start.commit == *self.tip) {
            return Ok(false);
        }
        match self.fork()? {
            // Either the user has merged the branch into the base, or the branch was moved to a commit of the base.
            Some(fork) if fork == self.tip => {
                Ok(self.git().was_committed_on(&self.position.id().branch(), fork)?)
            }
            Some(fork) => Ok(!self.changed_code(fork)?.is_empty()),
            None => Ok(true),
        }
    }

    fn unshippable(&self) -> Result<Unshippable, Problem> {
        let Some(fork) = self.fork()? else { return Ok(Unshippable::default()) };
        let mut added = self.git().changed(fork, self.tip)?;
        added.retain(ChangedPath::is_new);
        if added.is_empty() {
            return Ok(Unshippable::default());
        }
        let paths = |is_wanted: &dyn Fn(&ChangedPath) -> bool| -> Vec<String> {
            added.iter().filter(|it| is_wanted(it)).map(|it| it.path.clone()).collect()
        };
        let mut nested = paths(&|it| it.new.as_ref().is_some_and(Entry::is_gitlink));
        if !nested.is_empty() {
            let declared = submodules::declared_paths(&self.repo.common, self.tip)?;
            nested.retain(|path| !declared.contains(path));
        }
        let included = Included::list(self.repo)?;
        Ok(Unshippable { included: paths(&|it| included.has(&it.path)), nested })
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
