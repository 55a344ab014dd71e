//! Git in a worktree that an agent has used. No hook or config that the agent could write is run.

use std::collections::BTreeSet;
use std::collections::HashSet;
use std::fs;

use camino::{Utf8Path, Utf8PathBuf};

use crate::git::layout::checkout_of;
use crate::git::{Checkout, Commit, Git};
use crate::model::id::BeadId;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::rules::moves;
use crate::sys::files::real;
use crate::sys::lock::Lock;
use crate::text::some_of;
use crate::workspace::caches::{Cache, ignore_caches};
use crate::workspace::{Repo, included, prepared, submodules};

/// Turns off what would run a program from a place that the agent can write.
const CONFIG: [&str; 3] = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "diff.ignoreSubmodules=dirty"];

const REWRITTEN: &str = "Take what the pre-commit hook rewrote";

const MAX_PATHS_IN_A_COMMAND: usize = 200;

pub struct AgentWorktree<'a> {
    repo: &'a Repo,
    folder: Utf8PathBuf,
    /// Named in every command, so that git does not follow the worktree's own `.git` file.
    git_folder: Utf8PathBuf,
    branch: String,
    /// Git inherits it, so that a restart waits for a command that a killed runner began.
    lock: &'a Lock,
}

impl<'a> AgentWorktree<'a> {
    /// `None` if the campaign has no worktree now.
    pub fn open(repo: &'a Repo, id: &BeadId, lock: &'a Lock) -> Result<Option<Self>, Problem> {
        let folder = repo.root.join(id.worktree());
        if !folder.exists() {
            return Ok(None);
        }
        // A git folder of the agent's own making would bring its config, and so its commands.
        match repo.worktree(id).git_folder() {
            Some(git_folder) if checkout_of(&git_folder) == Some(real(&folder)) => {
                Ok(Some(Self { repo, folder, git_folder, branch: id.branch(), lock }))
            }
            _ => {
                let message = format!(
                    "{folder}/.git does not lead to this repository, so nothing there is safe to commit"
                );
                let fix =
                    format!("Look at what is in {folder}, and run `git worktree repair` in {}", repo.root);
                Err(Problem::new(Code::WorktreeBlocked, message, Next::advice(fix).by(Who::Person)))
            }
        }
    }

    /// Commits all that is not ignored, which also concludes a merge. False if there was nothing.
    pub fn commit_all(&self, message: &str) -> Result<bool, Problem> {
        let checkout = self.checkout()?;
        let refuse =
            |message: String, fix: String| Problem::new(Code::UncommittedChanges, message, Next::advice(fix));
        // A commit on any other branch could be on the user's own.
        if checkout.branch.as_ref() != Some(&self.branch) {
            let fix = format!("Switch back to {}, and bring the work along", self.branch);
            return Err(refuse(format!("the worktree has left {}", self.branch), fix));
        }
        let unresolved = self.unresolved(&checkout.conflicted)?;
        if !unresolved.is_empty() {
            let fix = "Edit or delete each file. A binary file, or one that a side has deleted, has no markers: \
                       to keep it as it is, `touch` it";
            return Err(refuse(
                format!("these conflicts are not resolved: {}", some_of(unresolved)),
                fix.to_owned(),
            ));
        }
        self.add_all(&checkout)?;
        if !self.is_merging() && self.git().ask(&["diff", "--cached", "--quiet"])?.is_some() {
            return Ok(false);
        }
        self.commit(message).map(|()| true)
    }

    /// It is never published, so it needs no signature.
    fn commit(&self, message: &str) -> Result<(), Problem> {
        Ok(self
            .git()
            .run(&["commit", "--quiet", "--no-verify", "--no-gpg-sign", "--message", message])
            .map(drop)?)
    }

    /// Saves under `reference` all that differs from `commit`, and puts the branch and the files
    /// there. False if there was nothing to save.
    pub fn set_aside(&self, reference: &str, commit: &Commit) -> Result<bool, Problem> {
        let checkout = self.checkout()?;
        let is_clean = checkout.edited.is_empty() && checkout.untracked.is_empty() && !self.is_merging();
        let tip =
            checkout.commit.as_ref().filter(|_| is_clean && checkout.branch.as_ref() == Some(&self.branch));
        if tip == Some(commit) {
            return Ok(false);
        }
        let differs = tip.map(|tip| self.repo.git().has(commit, tip)).transpose()? != Some(true);
        if differs {
            self.save(&checkout, reference)?;
        }
        self.empty_stale_submodules(&["diff-index", commit.as_str()])?;
        Ok(self
            .git()
            .run(&["checkout", "--quiet", "--force", "-B", &self.branch, commit.as_str()])
            .map(|_| differs)?)
    }

    fn save(&self, checkout: &Checkout, reference: &str) -> Result<(), Problem> {
        self.add_all(checkout)?;
        let tree = self.git().run(&["write-tree"])?;
        // The branch may be ahead of HEAD, and an interrupted run may have saved some already.
        let branch = format!("refs/heads/{}", self.branch);
        let mut save = vec!["commit-tree", "--no-gpg-sign", "-m", "Edits that were set aside"];
        save.extend(["-p", "HEAD", "-p", &branch]);
        if self.git().ask(&["rev-parse", "--quiet", "--verify", reference])?.is_some() {
            save.extend(["-p", reference]);
        }
        save.push(&tree);
        Ok(self.git().run(&["update-ref", reference, &self.git().run(&save)?]).map(drop)?)
    }

    /// Begins to merge `commit`, and leaves any conflicts in the files. False if that was done before.
    pub fn start_merge(&self, commit: &Commit) -> Result<bool, Problem> {
        if self.is_merging()
            || self.git().ask(&["merge-base", "--is-ancestor", commit.as_str(), "HEAD"])?.is_some()
        {
            return Ok(false);
        }
        self.commit_all("Keep the work from before the merge")?;
        self.git().ask(&["merge", "--quiet", "--no-ff", "--no-commit", commit.as_str()])?;
        self.empty_stale_submodules(&["diff-files"]).map(|()| true)
    }

    /// Git moves a branch and leaves its submodules where they were, so the next commit would move them back.
    /// An empty one changes nothing, keeps its commits, and is filled when the worktree is next prepared.
    fn empty_stale_submodules(&self, diff: &[&str]) -> Result<(), Problem> {
        let listed = self.git().run(&[diff, &["-z", "--ignore-submodules=dirty", "--"]].concat())?;
        let mut fields = listed.split('\0');
        while let Some((change, path)) = fields.next().zip(fields.next()) {
            if change.starts_with(":160000 160000 ") {
                fs::write(prepared::recipe_file(&self.git_folder), "")
                    .and_then(|()| submodules::empty(&self.folder.join(path)))
                    .map_err(|error| Problem::io("write", path, &error))?;
            }
        }
        Ok(())
    }

    /// Commits what the `pre-commit` hook made of the branch. False if that is out of date, or if the last commit
    /// is already such a one, since a hook may never be satisfied.
    pub fn take(&self, tip: &Commit, tree: &str) -> Result<bool, Problem> {
        let checkout = self.checkout()?;
        let is_as_judged =
            checkout.commit.as_ref() == Some(tip) && checkout.branch.as_ref() == Some(&self.branch);
        if !is_as_judged || self.git().run(&["rev-list", "-1", "--format=%s", "HEAD"])?.ends_with(REWRITTEN) {
            return Ok(false);
        }
        self.git().run(&["read-tree", "--reset", "-u", tree])?;
        self.commit(REWRITTEN).map(|()| true)
    }

    pub fn is_merging(&self) -> bool {
        self.git_folder.join("MERGE_HEAD").exists()
    }

    /// Without the placeholders of a harness's sandbox, which it removes, and without what `prepare` wrote.
    fn checkout(&self) -> Result<Checkout, Problem> {
        let mut checkout = self.git().checkout_without_entering_submodules()?;
        // A sandbox that is killed leaves the empty, read-only files over which it had mounted others.
        let is_placeholder = |file: &Utf8Path| {
            file.symlink_metadata()
                .is_ok_and(|it| it.is_file() && it.len() == 0 && it.permissions().readonly())
        };
        checkout.untracked.retain(|path| {
            let file = self.folder.join(path);
            !(is_placeholder(&file) && fs::remove_file(&file).is_ok())
        });
        let prepared = prepared::unchanged(&self.git_folder, &self.folder);
        checkout.untracked.retain(|path| !prepared.contains(path));
        Ok(checkout)
    }

    /// `git add` would take these as resolved: they have markers, or were not touched since the merge began.
    fn unresolved(&self, conflicted: &[String]) -> Result<BTreeSet<String>, Problem> {
        let changed = |file: Utf8PathBuf| file.symlink_metadata().and_then(|found| found.modified()).ok();
        let merged = changed(self.git_folder.join("MERGE_HEAD"));
        let is_untouched =
            |path: &&String| changed(self.folder.join(path)).is_some_and(|at| Some(at) <= merged);
        let marked = self.git().with_conflict_markers(None, conflicted)?;
        Ok(conflicted.iter().filter(is_untouched).cloned().chain(marked).collect())
    }

    /// Leaves out caches, installed packages, repositories and what `prepare` wrote. So too the included files,
    /// such as `.env`, even if the agent's `.gitignore` no longer does.
    fn add_all(&self, checkout: &Checkout) -> Result<(), Problem> {
        // With no package beside it, a `node_modules` below the top is a test's sample.
        ignore_caches(self.git(), &checkout.untracked, |cache, folder| {
            cache != Cache::NodeModules
                || folder.parent() == Some(&self.folder)
                || folder.with_file_name("package.json").exists()
        })?;
        let repositories = checkout.untracked.iter().filter(|path| path.ends_with('/'));
        let left_out: Vec<String> = repositories.map(|path| format!(":(exclude,literal){path}")).collect();
        let add = ["add", "--all", "--", "."].into_iter().chain(left_out.iter().map(String::as_str));
        self.git().run(&Vec::from_iter(add))?;
        let mut left_out: HashSet<_> = included::Included::list(self.repo)?.paths().iter().cloned().collect();
        left_out.extend(prepared::unchanged(&self.git_folder, &self.folder));
        if left_out.is_empty() {
            return Ok(());
        }
        let added =
            self.git().run(&["diff", "--cached", "-z", "--name-only", "--no-renames", "--diff-filter=A"])?;
        let private: Vec<&str> =
            added.split_terminator('\0').filter(|path| left_out.contains(*path)).collect();
        self.untrack(&private)
    }

    fn untrack(&self, paths: &[&str]) -> Result<(), Problem> {
        for paths in paths.chunks(MAX_PATHS_IN_A_COMMAND) {
            self.git().run(&[&["update-index", "--force-remove", "--"], paths].concat())?;
        }
        Ok(())
    }

    fn git(&self) -> Git<'_> {
        Git::at(&self.folder).with_git_folder(&self.git_folder).with_config(&CONFIG).holding(self.lock)
    }
}

/// Puts the branch, and any worktree, at the shared `work`. The warning says where any other work went.
pub(super) fn take_work(
    repo: &Repo,
    lock: &Lock,
    id: &BeadId,
    work: &Commit,
) -> Result<Option<Problem>, Problem> {
    let (git, reference) = (repo.git().holding(lock).without_hooks(), id.dropped_ref());
    let is_set_aside = match AgentWorktree::open(repo, id, lock)? {
        Some(worktree) => worktree.set_aside(&reference, work)?,
        None => {
            let own = git.branch_tip(&id.branch())?.filter(|tip| git.has(work, tip) != Ok(true));
            own.iter().try_for_each(|tip| git.set_ref(&reference, Some(tip)))?;
            git.run(&["update-ref", &format!("refs/heads/{}", id.branch()), work.as_str()])?;
            own.is_some()
        }
    };
    let message =
        format!("another clone has gone on with {id}, so the work that only this one had is set aside");
    let fix = moves::git_in(&repo.root).args(["diff", &id.branch(), &reference]).by(Who::Person);
    Ok(is_set_aside.then(|| Problem::new(Code::WorkSetAside, message, fix)))
}
