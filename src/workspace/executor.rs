//! The one place where a plan becomes writes, and where a failure becomes exit 3 or exit 4.

use std::fmt::Display;
use std::sync::Arc;
use std::{fs, io};

use camino::Utf8Path;

use super::{RunFolder, Workspace, agent_worktree, changes, documents, forge, merged};
use crate::git::{Ancestry, Commit};
use crate::model::brief;
use crate::model::brief::BriefPath;
use crate::model::campaign::shared::Remote;
use crate::model::campaign::{Bead, Campaign, Change, DOCUMENT_REFS, FETCHED_REFS, Relative, keys};
use crate::model::id::BeadId;
use crate::model::problem::{Code, Diagnostics, Exit, Next, Problem};
use crate::rules::campaigns;
use crate::rules::plan::{Push, Step};
use crate::sys::files;
use crate::sys::lock::Lock;
use crate::text::json;

/// Each may be undone by another clone's late write.
const MAX_CORRECTIONS: usize = 5;

/// Wraps each step, and gets a closure that runs it. The crash tests inject faults here.
pub type Interceptor =
    Arc<dyn Fn(&Step, &mut dyn FnMut() -> Result<(), Problem>) -> Result<(), Problem> + Send + Sync>;

pub(super) struct Execution<'a> {
    workspace: &'a Workspace,
    lock: &'a Lock,
    /// The bead as the steps so far should have left it.
    pub bead: Option<Bead>,
    pub pull_request_url: Option<String>,
    pub is_committed: bool,
    sets_status: bool,
    /// The commit of a push to the campaign's ref, while it may have arrived.
    sent: Option<Commit>,
    /// Where the campaign's ref was, if a step has moved it.
    documents_before: Option<Option<Commit>>,
    pub warnings: Vec<Problem>,
}

impl<'a> Execution<'a> {
    pub fn new(workspace: &'a Workspace, lock: &'a Lock, bead: Option<Bead>, is_committed: bool) -> Self {
        Self {
            workspace,
            lock,
            bead,
            pull_request_url: None,
            is_committed,
            sets_status: false,
            sent: None,
            documents_before: None,
            warnings: Vec::new(),
        }
    }

    pub fn run(&mut self, steps: &[Step], rollback: &[Step]) -> Result<(), Diagnostics> {
        self.sets_status =
            steps.iter().any(|step| matches!(step, Step::Update(Change { status: Some(_), .. })));
        // Announce before the writes in case we are killed, and after them for a reader that takes no lock.
        self.announce(steps);
        let result = self.all(steps, rollback);
        self.announce(steps);
        result
    }

    fn all(&mut self, steps: &[Step], rollback: &[Step]) -> Result<(), Diagnostics> {
        for step in steps {
            let before = self.bead.clone();
            self.sent = None;
            if let Err(cause) = self.attempt(step) {
                // A write can land and still lose its reply, so look before believing the failure.
                self.bead = before;
                match self.has_landed(step) {
                    Some(true) => {}
                    // Another clone has written in our place, so all is decided again.
                    Some(false) if cause.code == Code::LostRace => {
                        self.is_committed = false;
                        self.roll_back(rollback);
                        return Err(cause.into());
                    }
                    Some(false) if self.roll_back(rollback) => return Err(cause.into()),
                    Some(false) | None => return Err(interrupted(step, cause)),
                }
            }
            self.is_committed |= step.commits();
        }
        Ok(())
    }

    fn announce(&self, steps: &[Step]) {
        if let Some(bead) = &self.bead
            && !steps.is_empty()
        {
            changes::announce(&self.workspace.repo.state_folder(), &bead.id);
        }
    }

    /// Rolls back, unless a step has committed. True if the rollback succeeded.
    fn roll_back(&mut self, rollback: &[Step]) -> bool {
        let is_undone = !self.is_committed && rollback.iter().all(|step| self.attempt(step).is_ok());
        if let (true, Some(tip), Some(bead)) = (is_undone, self.documents_before.take(), &self.bead) {
            // A document that no record names does no harm.
            self.workspace.repo.git().set_ref(&bead.id.ref_under(DOCUMENT_REFS), tip.as_ref()).ok();
        }
        is_undone
    }

    fn attempt(&mut self, step: &Step) -> Result<(), Problem> {
        match &self.workspace.interceptor {
            Some(intercept) => intercept(step, &mut || self.take(step)),
            None => self.take(step),
        }
    }

    fn take(&mut self, step: &Step) -> Result<(), Problem> {
        let Workspace { repo, tracker, .. } = self.workspace;
        let write = |path: &Utf8Path, action: &dyn Fn(&Utf8Path) -> io::Result<()>| {
            action(&repo.root.join(path)).map_err(|error| Problem::io("write", path, &error))
        };
        match step {
            Step::Mark(brief, marker) => {
                write(&brief.marker(), &|file| files::write_unsynced(file, &json(marker)))
            }
            Step::Unmark(brief) => {
                let replaced = repo.root.join(brief.as_path());
                write(&brief.marker(), &|file| files::remove_with_remains(file, &replaced))
            }
            Step::SetStatus { brief, before, after, .. } => match self.text_of(brief)? {
                text if text == **before => write(brief.as_path(), &|file| files::replace(file, after)),
                text if text == **after => Ok(()),
                _ => Err(edited_meanwhile(brief)),
            },
            Step::Archive { brief, to } => {
                write(to, &|file| files::move_to_new(&repo.root.join(brief.as_path()), file))
            }
            Step::Create(campaign) => {
                self.bead = Some(campaign.as_bead(tracker.create(self.lock, campaign)?));
                Ok(())
            }
            Step::Update(change) => self.bead.iter_mut().try_for_each(|bead| {
                tracker.update(self.lock, bead, change)?;
                bead.apply(change);
                Ok(())
            }),
            Step::AddBlocker(blocker) => {
                self.bead.iter().try_for_each(|bead| tracker.add_blocker(self.lock, &bead.id, blocker))?;
                self.expect_blocker(blocker);
                Ok(())
            }
            Step::CloseChildren(ids) => {
                tracker.close(self.lock, &Vec::from_iter(ids))?;
                self.expect_closed(ids);
                Ok(())
            }
            Step::KeepCopy(digest, text) | Step::KeepText(digest, text) => {
                let campaign = self.campaign()?;
                let documents = repo.documents(&campaign);
                let tip = documents.tip(DOCUMENT_REFS)?;
                self.documents_before.get_or_insert(tip.clone());
                let kept = documents.keep(tip.as_ref(), digest, text);
                // A sandbox may forbid a copy, whose original is still in the checkout.
                if matches!(step, Step::KeepCopy(..)) && kept.is_err() && documents::are_read_only(repo) {
                    Ok(())
                } else {
                    kept
                }
            }
            Step::KeepOutput(digest, text) => {
                RunFolder::of(repo, self.campaign()?.id()).write(&digest.file_name(), text).map(drop)
            }
            Step::MoveBranch { campaign, from, to } => {
                repo.worktree(campaign).move_branch(self.lock, from, to)
            }
            Step::TakeWork(id, commit) => {
                let taken = agent_worktree::take_work(repo, self.lock, id, commit);
                taken.map(|it| self.warnings.extend(it)).map_err(|it| self.workspace.blaming_lfs(id, it))
            }
            Step::Share(share) => self.workspace.push(self.lock, &self.campaign()?, share, &mut self.sent),
            Step::Reconcile => self.reconcile(),
            Step::NoteProducers(names, sessions) => write(&repo.state_folder(), &|_| {
                names.iter().try_for_each(|name| repo.sessions().note_producers(name, sessions))
            }),
            Step::Save(path, text) | Step::Install(path, text) => {
                write(&repo.confine(path)?, &|file| files::replace(file, text))
            }
            Step::Discard(path) => {
                write(&repo.confine(path)?, &|file| files::remove_with_remains(file, file))
            }
            Step::AddWorktree(id, start) | Step::RebuildWorktree(id, start) => {
                repo.worktree(id).add(self.lock, start).map_err(|it| self.workspace.blaming_lfs(id, it))
            }
            Step::RemoveWorktree(id) => repo.worktree(id).remove(self.lock),
            Step::DeleteBranch(id, tip) => repo.worktree(id).delete_branch(self.lock, tip),
            Step::NoteLanding(id, note) => {
                write(&merged::landing_note_file(repo, id), &|file| files::replace(file, &json(note)))
            }
            Step::FastForward { branch, commit } => Ok(repo.fast_forward(branch, commit).run(self.lock)?),
            Step::Push(push) => repo.worktree(&push.campaign).push(self.lock, push, None),
            Step::OpenPullRequest(pull_request) => {
                forge::open(repo, self.lock, pull_request).map(|url| self.pull_request_url = Some(url))
            }
            // Taking the lock has already created its file.
            Step::MakeLock => Ok(()),
            Step::Register { key, command } => Ok(repo.git().holding(self.lock).set_config(key, command)?),
            Step::ReadBead => {
                let found = self.read_bead()?;
                // `bd` takes no lock of ours. A status that someone has set meanwhile is theirs, and no failure of our write.
                if let (Some(expected), Some(found), false) = (&mut self.bead, &found, self.sets_status) {
                    expected.status = found.status.clone();
                }
                self.confirm(found)
            }
            Step::ReadLinks(brief) => {
                let linked = self.workspace.linked(brief)?;
                campaigns::check_linked_once(&linked).pop().map_or(Ok(()), Err)?;
                self.confirm(linked.into_iter().next().map(|campaign| campaign.bead))
            }
            Step::ReadBrief(brief, text) => {
                (self.text_of(brief)? == **text).then_some(()).ok_or_else(|| edited_meanwhile(brief))
            }
        }
    }

    /// Whether a failed step took effect anyway. `None` if that is unknown, or it took effect in part.
    fn has_landed(&mut self, step: &Step) -> Option<bool> {
        let git = self.workspace.repo.git();
        let exists = |path: &Utf8Path| self.workspace.repo.root.join(path).symlink_metadata().is_ok();
        match step {
            Step::Unmark(brief) => Some(!exists(&brief.marker())),
            Step::Archive { brief, to } => Some(exists(to) && !exists(brief.as_path())),
            Step::Install(path, text) => Some(
                fs::read(self.workspace.repo.root.join(path)).is_ok_and(|found| found == text.as_bytes()),
            ),
            Step::Create(campaign) => {
                let brief = BriefPath::new(&campaign.metadata.text(keys::POINTER)?)?;
                let linked = self.workspace.tracker.linked(&brief).ok()?;
                let Some(found) = linked.first() else { return Some(false) };
                let expected = self.bead.insert(campaign.as_bead(found.id.clone()));
                found.agrees_with(expected).then_some(true)
            }
            Step::Update(change) => {
                let (found, bead) = (self.read_bead().ok()??, self.bead.as_mut()?);
                if found.agrees_with(bead) {
                    return Some(false);
                }
                bead.apply(change);
                found.agrees_with(bead).then_some(true)
            }
            Step::RebuildWorktree(id, _) => (!exists(&id.worktree())).then_some(false),
            Step::RemoveWorktree(id) if self.workspace.repo.worktree(id).is_being_removed() => None,
            Step::RemoveWorktree(id) => {
                Some(!exists(&id.worktree()) && !self.workspace.repo.worktree(id).is_deleted())
            }
            Step::DeleteBranch(id, _) => Some(git.branch_tip(&id.branch()).ok()?.is_none()),
            Step::FastForward { branch, commit } => {
                let has_it = git.local_ancestry(branch, commit).ok()? == Ancestry::HasIt;
                (has_it || !self.workspace.repo.fast_forward(branch, commit).is_half_done().ok()?)
                    .then_some(has_it)
            }
            Step::Share(_) => match self.sent.take() {
                Some(commit) => self.workspace.has_reached_the_remote(&self.campaign().ok()?, &commit).ok(),
                None => Some(false),
            },
            Step::TakeWork(..) | Step::Reconcile => None,
            Step::Push(Push { remote, branch, commit, .. }) => {
                let places = git.pushed_ancestry(remote, branch, commit).ok()?;
                let reached = places.iter().filter(|place| **place == Ancestry::HasIt).count();
                (reached == 0 || reached == places.len()).then_some(reached > 0)
            }
            Step::OpenPullRequest(pull_request) => {
                self.pull_request_url = forge::find(&self.workspace.repo, pull_request).ok()?;
                Some(self.pull_request_url.is_some())
            }
            Step::AddBlocker(blocker) => {
                let has_it = self.read_bead().ok()??.blockers.iter().any(|found| found.id == *blocker);
                if has_it {
                    self.expect_blocker(blocker);
                }
                Some(has_it)
            }
            Step::CloseChildren(ids) => {
                let found = self.read_bead().ok()??.children;
                let closed = found.iter().filter(|child| child.closed && ids.contains(&child.id)).count();
                if closed == ids.len() {
                    self.expect_closed(ids);
                }
                (closed == 0 || closed == ids.len()).then_some(closed > 0)
            }
            // These are safe to roll back or repeat, whether or not they landed.
            Step::Mark(..)
            | Step::SetStatus { .. }
            | Step::KeepCopy(..)
            | Step::KeepText(..)
            | Step::KeepOutput(..)
            | Step::MoveBranch { .. }
            | Step::NoteProducers(..)
            | Step::NoteLanding(..)
            | Step::Save(..)
            | Step::Discard(_)
            | Step::AddWorktree(..)
            | Step::MakeLock => Some(false),
            Step::Register { key, command } => {
                Some(self.workspace.repo.git().ask(&["config", "--get", key]).ok()?.as_ref() == Some(command))
            }
            Step::ReadBead | Step::ReadLinks(_) | Step::ReadBrief(..) => Some(false),
        }
    }

    /// Whoever finds the bead behind the ref corrects it, so a crash or a late write heals.
    fn reconcile(&mut self) -> Result<(), Problem> {
        let (workspace, expected) = (self.workspace, self.campaign()?.bead);
        for _ in 0..MAX_CORRECTIONS {
            let Some(found) = self.read_bead()? else { break };
            workspace.fetch(Some(&found.id))?;
            let state =
                documents::state(&workspace.repo, &found.id.ref_under(FETCHED_REFS)).unwrap_or_default();
            match state.missing_from(&found) {
                Some(missing) => workspace.tracker.update(self.lock, &found, &missing)?,
                None if found.parent_id() != expected.parent_id()
                    || found.revision() < expected.revision() =>
                {
                    break;
                }
                None => {
                    let remote = Some(Box::new(Remote { state, is_ahead: false, is_behind: false }));
                    self.bead = Some(Bead { status: found.status, remote, ..expected });
                    return Ok(());
                }
            }
        }
        self.confirm(None)
    }

    fn campaign(&self) -> Result<Campaign, Problem> {
        let none = || {
            Problem::new(Code::Interrupted, "a step has no campaign; please report this bug", Next::REPEAT)
        };
        self.bead.clone().map(Campaign::from).ok_or_else(none)
    }

    fn expect_blocker(&mut self, blocker: &BeadId) {
        self.bead.iter_mut().for_each(|bead| bead.blockers.push(Relative::open(blocker.clone())));
    }

    fn expect_closed(&mut self, ids: &[BeadId]) {
        let children = self.bead.iter_mut().flat_map(|bead| &mut bead.children);
        children.for_each(|child| child.closed |= ids.contains(&child.id));
    }

    fn read_bead(&self) -> Result<Option<Bead>, Problem> {
        let Some(bead) = &self.bead else { return Ok(None) };
        Ok(self.workspace.tracker.show(&[&bead.id])?.into_iter().find(|found| found.id == bead.id))
    }

    fn confirm(&self, found: Option<Bead>) -> Result<(), Problem> {
        let is_as_expected = |(expected, found): (&Bead, Bead)| {
            let has = |blocker: &Relative| found.blockers.iter().any(|it| it.id == blocker.id);
            let is_open = |child: &Relative| found.children.iter().any(|it| it.id == child.id && !it.closed);
            found.id == expected.id
                && found.agrees_with(expected)
                && expected.blockers.iter().all(has)
                && !expected.children.iter().any(|child| child.closed && is_open(child))
        };
        if self.bead.as_ref().zip(found).is_some_and(is_as_expected) {
            return Ok(());
        }
        let message = "bd accepted the write, but the campaign does not read back as written";
        Err(Problem::new(Code::NotStored, message, Next::REPEAT))
    }

    fn text_of(&self, brief: &BriefPath) -> Result<String, Problem> {
        let file = self.workspace.repo.confine(brief.as_path())?;
        Ok(files::read_as_typed(&file, brief.as_str(), brief::MAX_APPROVED_BYTES)
            .map(Option::unwrap_or_default)?)
    }
}

fn edited_meanwhile(brief: &BriefPath) -> Problem {
    Problem::new(Code::ChangedMeanwhile, format!("{brief} was edited while this command ran"), Next::REPEAT)
}

/// Turns exit 3 ("nothing was written") into exit 4, because the step `written` has landed.
pub fn after(mut diagnostics: Diagnostics, written: &impl Display) -> Diagnostics {
    if diagnostics.exit() == Exit::Unavailable {
        let message = format!("stopped after the step `{written}`; the same command finishes the job");
        diagnostics.problems.insert(0, Problem::new(Code::Interrupted, message, Next::REPEAT));
    }
    diagnostics
}

fn interrupted(step: &Step, cause: Problem) -> Diagnostics {
    let message = format!(
        "stopped at the step `{step}`, and some writes may have landed; the same command finishes the job"
    );
    let interrupted = Problem::new(Code::Interrupted, message, Next::REPEAT);
    match cause.code {
        Code::NotStored => cause.into(),
        // The cause goes first: a retry fails until the other campaign is withdrawn.
        Code::DuplicateLink => vec![cause, interrupted].into(),
        // The same command would be refused again.
        Code::DependencyInvalid => {
            let message = format!("stopped at the step `{step}`, after earlier writes had landed");
            let stopped = Problem::new(Code::Interrupted, message, cause.fix.clone());
            vec![cause, stopped].into()
        }
        _ => vec![interrupted, cause].into(),
    }
}
