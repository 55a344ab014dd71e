//! A campaign's branch and worktree: their state, where they start, and the writes to them. None resets or stashes.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;

use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;

use super::observe::{FoundWorktree, base_branch};
use super::repo::Repo;
use super::{merged, only_copies, prepared, submodules};
use crate::git::layout::{git_folder, named_git_folder};
use crate::git::{Ancestry, Checkout, Commit, Git, Lease, refspec};
use crate::model::campaign::{Base, Campaign, Record, WORKTREES};
use crate::model::id::BeadId;
use crate::model::policy::Policy;
use crate::model::problem::Problem;
use crate::rules::plan::Push;
use crate::rules::worktree;
use crate::rules::worktree::{BranchSetup, BranchSource, Leftovers};
use crate::sys::files::real;
use crate::sys::lock::Lock;
use crate::sys::{files, trash};

const CRYPT_KEYS: &str = "git-crypt";
/// The reason for a lock that we hold ourselves.
const BEING_MADE: &str = "its files are being decrypted";

/// A campaign's worktree, which need not exist.
#[derive(Clone, Copy)]
pub struct Worktree<'a> {
    pub(super) repo: &'a Repo,
    pub(super) id: &'a BeadId,
}

pub type Worktrees = BTreeMap<BeadId, FoundWorktree>;

/// What is at the place of a campaign's worktree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WorktreeState {
    Present(Checkout),
    /// Nothing, or a checkout that git never finished.
    Missing,
    /// Our worktree, which git has lost because the repository's folder was moved.
    Moved,
    /// The path holds something other than our worktree.
    Occupied,
}

impl Worktree<'_> {
    /// Starts no process unless there is a worktree.
    pub fn state(&self) -> Result<WorktreeState, Problem> {
        let folder = self.repo.root.join(self.id.worktree());
        if folder.symlink_metadata().is_err() || is_empty_folder(&folder) {
            return Ok(WorktreeState::Missing);
        }
        match self.git_folder() {
            Some(own) if is_half_made(&own) => Ok(WorktreeState::Missing),
            Some(own) => {
                let may_enter = !own.join("modules").exists() && !folder.join(submodules::LIST).exists()
                    || submodules::are_safe_to_enter(&folder, &self.repo.common)?;
                let git = Git::at(&folder);
                let mut checkout =
                    if may_enter { git.checkout()? } else { git.checkout_without_entering_submodules()? };
                let prepared = prepared::unchanged(&own, &folder);
                checkout.untracked.retain(|path| !prepared.contains(path));
                Ok(WorktreeState::Present(checkout))
            }
            None if self.has_lost_track_of(&folder) => Ok(WorktreeState::Moved),
            None => Ok(WorktreeState::Occupied),
        }
    }

    pub fn is_locked(&self) -> bool {
        self.git_has("locked")
    }

    pub fn is_rebasing(&self) -> bool {
        self.git_has("rebase-merge") || self.git_has("rebase-apply")
    }

    /// Makes whatever is missing of the branch, which starts at `start`, and of its worktree.
    pub fn add(&self, lock: &Lock, start: &Commit) -> Result<(), Problem> {
        let (git, folder, branch) = (
            self.repo.git().holding(lock).without_hooks(),
            self.repo.confine(&self.id.worktree())?,
            self.id.branch(),
        );
        self.hide_from_git()?;
        trash::empty(&self.repo.state_folder());
        let is_first = !files::folder_of(&folder).exists();
        // Without the parent folder, git would not recognise a worktree that was deleted, and add a second.
        let cleared = files::remove_all(self.folder_aside())
            .and_then(|()| fs::create_dir_all(files::folder_of(&folder)));
        cleared.map_err(|error| Problem::io("write", WORKTREES, &error))?;
        match self.git_folder() {
            Some(own) if is_half_made(&own) => {
                drop(git.run(&["worktree", "remove", "--force", "--force", folder.as_str()])?)
            }
            Some(_) => return Ok(()),
            None => {}
        }
        // Here `--force` only overrides git's memory of a worktree that was deleted.
        let add = ["worktree", "add", "--quiet", "--force", folder.as_str()];
        let from: &[&str] =
            if git.branch_tip(&branch)?.is_some() { &[&branch] } else { &["-b", &branch, start.as_str()] };
        let added = if self.repo.common.join(CRYPT_KEYS).is_dir() {
            self.add_encrypted(git, &[&add, from].concat())
        } else {
            git.run(&[&add, from].concat()).map(drop).map_err(Problem::from)
        };
        if added.is_err() && is_first {
            fs::remove_dir(files::folder_of(&folder)).ok();
        }
        added
    }

    /// git-crypt looks for its keys in the worktree's own git folder, so they must be there before the files are.
    fn add_encrypted(&self, git: Git<'_>, add: &[&str]) -> Result<(), Problem> {
        let folder = self.repo.root.join(self.id.worktree());
        git.run(&[add, &["--no-checkout", "--lock", "--reason", BEING_MADE]].concat())?;
        let own = self.git_folder().ok_or_else(|| worktree::occupied(&folder))?;
        std::os::unix::fs::symlink(Utf8Path::new("../..").join(CRYPT_KEYS), own.join(CRYPT_KEYS))
            .map_err(|error| Problem::io("write", &own, &error))?;
        git.in_checkout(&folder).run(&["read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"])?;
        Ok(git.run(&["worktree", "unlock", folder.as_str()]).map(drop)?)
    }

    /// Moves the folder aside in one step, so that an interruption never leaves half a worktree.
    pub fn remove(&self, lock: &Lock) -> Result<(), Problem> {
        let (folder, aside) = (self.repo.confine(&self.id.worktree())?, self.folder_aside());
        let failed = |error| Problem::io("remove", self.id.worktree(), &error);
        // Look again, since someone may have written there meanwhile.
        if let WorktreeState::Present(checkout) = self.state()? {
            reason_to_keep(self.repo, self.id, &checkout)?.map_or(Ok(()), Err)?;
            files::remove_all(&aside).and_then(|()| fs::rename(&folder, &aside)).map_err(failed)?;
        }
        if self.git_folder().is_some() || self.is_deleted() {
            // Without the parent folder, git would not recognise it.
            fs::create_dir_all(files::folder_of(&folder)).map_err(failed)?;
            self.repo.git().holding(lock).run(&["worktree", "remove", folder.as_str()])?;
        }
        trash::discard(&aside, &self.repo.state_folder()).map_err(failed)?;
        // This fails, as it should, while other worktrees are in it.
        fs::remove_dir(self.repo.root.join(WORKTREES)).ok();
        Ok(())
    }

    /// Whether git still lists the campaign's worktree, though its folder is gone.
    pub fn is_deleted(&self) -> bool {
        let folder = self.repo.root.join(self.id.worktree());
        !folder.exists() && self.repo.layout().checkouts.contains(&real(&folder))
    }

    /// Whether a removal of the campaign's worktree was cut short.
    pub fn is_being_removed(&self) -> bool {
        self.folder_aside().exists() || is_empty_folder(&self.repo.root.join(WORKTREES))
    }

    /// Deletes the branch only if it is still at `tip`.
    pub fn delete_branch(&self, lock: &Lock, tip: &Commit) -> Result<(), Problem> {
        if self.repo.git().branch_tip(&self.id.branch())?.is_some() {
            self.repo.git().holding(lock).without_hooks().run(&[
                "update-ref",
                "-d",
                &format!("refs/heads/{}", self.id.branch()),
                tip.as_str(),
            ])?;
        }
        Ok(())
    }

    /// Only while the branch is at `from`. The files stay as they are.
    pub fn move_branch(&self, lock: &Lock, from: &Commit, to: &Commit) -> Result<(), Problem> {
        let (git, branch) = (self.repo.git().holding(lock).without_hooks(), self.id.branch());
        if git.branch_tip(&branch)?.as_ref() != Some(to) {
            git.run(&["update-ref", &format!("refs/heads/{branch}"), to.as_str(), from.as_str()])?;
        }
        Ok(())
    }

    /// Pushes that one commit from the campaign's worktree, so that the user's `pre-push` hook and
    /// the check of submodules see what ships. With a `lease`, both refs move or neither does.
    pub fn push(&self, lock: &Lock, push: &Push, lease: Option<&Lease<'_>>) -> Result<(), Problem> {
        let Push { remote, branch, commit, .. } = push;
        let (git, folder) = (self.repo.git(), self.repo.confine(&self.id.worktree())?);
        // A relative path, of the hooks or of a remote, still starts from the user's checkout.
        let hooks = git.run(&["rev-parse", "--path-format=absolute", "--git-path", "hooks"])?;
        let mut config = vec![format!("core.hooksPath={hooks}")];
        for url in
            git.push_urls(remote)?.iter().filter(|url| !url.starts_with(['/', '~']) && !url.contains(':'))
        {
            config.push(format!("url.{}.insteadOf={url}", self.repo.root.join(url)));
        }
        let config: Vec<&str> = config.iter().map(String::as_str).collect();
        let (work, leased) = (refspec(branch, commit), lease.map(|lease| (lease.option(), lease.refspec())));
        let mut args = vec!["push", "--quiet", "--no-follow-tags", "--recurse-submodules=check"];
        args.extend(leased.iter().flat_map(|(option, _)| ["--atomic", option]));
        args.extend(["--", remote, &work]);
        args.extend(leased.iter().map(|(_, refspec)| refspec.as_str()));
        Ok(Git::at(&folder).holding(lock).with_config(&config).run(&args).map(drop)?)
    }

    /// Whether `folder` names a git folder somewhere else, while this repository has one of that name.
    fn has_lost_track_of(&self, folder: &Utf8Path) -> bool {
        let Some(named) = named_git_folder(folder) else { return false };
        named.file_name().is_some_and(|name| self.repo.worktree_entries().join(name).is_dir())
    }

    fn git_has(&self, name: &str) -> bool {
        self.git_folder().is_some_and(|own| own.join(name).exists())
    }

    fn folder_aside(&self) -> Utf8PathBuf {
        self.repo.root.join(WORKTREES).join(format!(".{}.removing", self.id))
    }

    fn hide_from_git(&self) -> Result<(), Problem> {
        let (path, line) = (self.repo.common.join("info/exclude"), format!("/{WORKTREES}/"));
        if fs::read_to_string(&path).is_ok_and(|excluded| excluded.lines().any(|other| other == line)) {
            return Ok(());
        }
        let file = fs::create_dir_all(files::folder_of(&path))
            .and_then(|()| fs::File::options().append(true).create(true).open(&path));
        file.and_then(|mut file| file.write_all(format!("\n{line}\n").as_bytes()))
            .map_err(|error| Problem::io("write", &path, &error))
    }

    /// Git's own folder for the campaign's worktree, if that is a worktree of this repository.
    pub fn git_folder(&self) -> Option<Utf8PathBuf> {
        let own = git_folder(&self.repo.root.join(self.id.worktree()))?;
        (own.parent()? == self.repo.worktree_entries()).then_some(own)
    }
}

fn is_empty_folder(path: &Utf8Path) -> bool {
    path.read_dir().is_ok_and(|mut entries| entries.next().is_none())
}

/// Git locks a new worktree until its checkout, which ends by writing the index, is done.
fn is_half_made(git_folder: &Utf8Path) -> bool {
    fs::read_to_string(git_folder.join("locked"))
        .is_ok_and(|why| why.trim() == BEING_MADE || !git_folder.join("index").exists())
}

/// The state of every campaign's worktree that is there. People keep others, which have no campaign's branch.
pub fn all(repo: &Repo) -> Worktrees {
    let folders = repo.root.join(WORKTREES).read_dir_utf8().into_iter().flatten().flatten();
    let mut ids: Vec<BeadId> = folders.filter_map(|folder| folder.file_name().parse().ok()).collect();
    let snapshot = repo.snapshot();
    ids.retain(|id| matches!(snapshot.git().branch_tip(&id.branch()), Ok(Some(_))));
    ids.into_par_iter().map(|id| (id.clone(), repo.worktree(&id).state())).collect()
}

/// The campaign's worktree, or `None` if there is none and one could be made.
pub fn usable(repo: &Repo, campaign: &Campaign, found: &FoundWorktree) -> Result<Option<Checkout>, Problem> {
    let (git, id) = (repo.git(), campaign.id());
    let folder = repo.confine(&id.worktree())?;
    match found.clone()? {
        WorktreeState::Present(checkout) if checkout.branch == Some(id.branch()) => Ok(Some(checkout)),
        WorktreeState::Present(_) if git.branch_tip(&id.branch())?.is_none() => {
            Err(missing_branch(repo, campaign))
        }
        WorktreeState::Present(checkout) => Err(off_branch(repo, id, &checkout)?),
        WorktreeState::Moved => Err(worktree::moved(&repo.root, id)),
        WorktreeState::Occupied => Err(worktree::occupied(&folder)),
        WorktreeState::Missing => match git.holder_of(&id.branch())? {
            Some(holder) if holder != folder => Err(worktree::branch_held(&holder, id)),
            _ => Ok(None),
        },
    }
}

fn off_branch(repo: &Repo, id: &BeadId, checkout: &Checkout) -> Result<Problem, Problem> {
    if repo.worktree(id).is_rebasing() {
        return Ok(worktree::rebasing(&checkout.folder));
    }
    let own = checkout.branch.as_ref().map(|branch| format!("refs/heads/{branch}"));
    let mut stray = None;
    if let Some(head) = &checkout.commit
        && repo.git().branches_with(head)?.iter().all(|branch| Some(branch) == own.as_ref())
    {
        stray = Some(head);
    }
    Ok(worktree::off_branch(id, checkout, stray))
}

/// The problem for a missing branch. Its fix restores the branch from the latest work that is found.
pub fn missing_branch(repo: &Repo, campaign: &Campaign) -> Problem {
    let (git, branch, trail) = (repo.git(), campaign.id().branch(), &campaign.trail);
    let renamed = || git.renamed_to(&branch).ok()?.map(BranchSource::Renamed);
    let start = |record: &Record| Some(record.event.departure()?.base.clone()?.commit);
    let recorded =
        trail.latest_first().find_map(|record| start(record).or_else(|| record.event.commit().cloned()));
    let recorded = recorded.and_then(|commit| git.commit(commit.as_str()).ok()?);
    // What was pushed may be an earlier round.
    let tracking = || {
        let name = git.tracking_branch(&branch).ok()??;
        let tip = git.commit(&name).ok()?;
        let is_latest =
            recorded.as_ref().is_none_or(|it| git.ancestry(tip.as_ref(), it) == Ok(Ancestry::HasIt));
        is_latest.then_some(BranchSource::RemoteTracking(name))
    };
    let source =
        renamed().or_else(tracking).or(recorded.map(BranchSource::Recorded)).unwrap_or(BranchSource::Nowhere);
    worktree::branch_missing(&repo.root, campaign, &source)
}

/// Where a new campaign's branch starts, and a warning if that is behind the base's upstream.
pub fn starting_point(repo: &Repo, policy: &Policy) -> Result<(Base, Option<Problem>), Problem> {
    let git = repo.git();
    let branch = match policy.base() {
        Some(branch) => branch.to_owned(),
        None => git.current_branch()?.ok_or_else(|| worktree::base_unknown("HEAD is detached"))?,
    };
    let tips = git.base_tips(&branch, policy.remote())?;
    // A branch that will be pushed must not take the user's unpushed commits along.
    let pushes_its_branch =
        policy.mode().is_ok_and(|mode| mode.publishes() && !mode.merges()) || policy.shares()?;
    let (commit, warning) = match (tips.local, tips.upstream) {
        (_, Some((_, upstream))) if pushes_its_branch => (upstream, None),
        (Some(local), Some((name, upstream)))
            if git.ancestry(Some(&local), &upstream)? != Ancestry::HasIt =>
        {
            (local, Some(worktree::base_behind(&repo.root, &branch, &name)))
        }
        (Some(local), _) => (local, None),
        (None, _) => {
            return Err(worktree::base_unknown(&format!("there is no commit on a local branch {branch}")));
        }
    };
    Ok((Base { branch, commit }, warning))
}

pub fn branch_setup(
    repo: &Repo,
    policy: &Policy,
    campaign: &Campaign,
    found: &FoundWorktree,
) -> Result<(BranchSetup, Option<Problem>), Problem> {
    let git = repo.git();
    let has_worktree = usable(repo, campaign, found)?.is_some();
    let (mut base, warning) = starting_point(repo, policy)?;
    // An interrupted run may have made the branch, and the base may have moved since.
    let existing = git.branch_tip(&campaign.id().branch())?;
    if let Some(existing) = &existing {
        base.commit = git.merge_base(existing, [&base.commit])?.unwrap_or(base.commit);
    }
    Ok((BranchSetup { base, has_branch: existing.is_some(), has_worktree }, warning))
}

pub fn leftovers(
    repo: &Repo,
    policy: &Policy,
    campaign: &Campaign,
    found: &FoundWorktree,
) -> Result<Leftovers, Problem> {
    let Some(base) = base_branch(repo, campaign, policy) else { return Ok(Leftovers::default()) };
    let (git, id, branch) = (repo.git(), campaign.id(), campaign.id().branch());
    let kept = match found {
        Ok(WorktreeState::Present(checkout)) => reason_to_keep(repo, id, checkout)?,
        _ => None,
    };
    let worktree = kept.is_none()
        && (matches!(found, Ok(WorktreeState::Present(_)))
            || repo.worktree(id).is_being_removed()
            || repo.worktree(id).is_deleted());
    let is_free = |holder: Utf8PathBuf| worktree && holder == repo.root.join(id.worktree());
    let merged_branch = match git.branch_tip(&branch)?.zip(git.branch_tip(base)?) {
        Some((tip, base))
            if merged::holds(repo, campaign, &base, &tip)? && git.holder_of(&branch)?.is_none_or(is_free) =>
        {
            Some(tip)
        }
        _ => None,
    };
    Ok(Leftovers { worktree, merged_branch, kept })
}

/// The warning about a worktree that a finished or withdrawn campaign still has.
pub fn kept(repo: &Repo, id: &BeadId, found: &FoundWorktree) -> Option<Problem> {
    let Ok(WorktreeState::Present(checkout)) = found else { return None };
    // The campaign may have finished since its worktree was read.
    repo.worktree(id).git_folder()?;
    let unneeded = || worktree::kept(&repo.root, id, &[], false);
    Some(reason_to_keep(repo, id, checkout).unwrap_or_else(Some).unwrap_or_else(unneeded))
}

fn reason_to_keep(repo: &Repo, id: &BeadId, checkout: &Checkout) -> Result<Option<Problem>, Problem> {
    let only_here =
        [checkout.edited.clone(), checkout.untracked.clone(), only_copies::find(repo, id, checkout)?]
            .concat();
    let is_locked = repo.worktree(id).is_locked();
    let is_kept = !only_here.is_empty() || checkout.branch != Some(id.branch()) || is_locked;
    Ok(is_kept.then(|| worktree::kept(&repo.root, id, &only_here, is_locked)))
}

/// The worktree's folder and its git folder, if it is one of this repository's.
pub fn campaign_worktree(repo: &Repo, id: &BeadId) -> Option<(Utf8PathBuf, Utf8PathBuf)> {
    Some((repo.confine(&id.worktree()).ok()?, repo.worktree(id).git_folder()?))
}
