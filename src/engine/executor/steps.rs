//! How each step is taken, and how to tell whether one that failed took effect.

use std::{fs, io};

use camino::Utf8Path;

use super::Run;
use crate::engine::Workspace;
use crate::io::repo::files;
use crate::model::brief::{self, BriefPath};
use crate::model::campaign::{Bead, Relative, keys};
use crate::model::checkout::Ancestry;
use crate::model::id::BeadId;
use crate::model::problem::{Code, Next, Problem};
use crate::rules::campaigns;
use crate::rules::plan::Step;
use crate::text::json;

impl Run<'_> {
    pub(super) fn take(&mut self, step: &Step) -> Result<(), Problem> {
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
            Step::KeepCopy(digest, text) => write(&repo.copy_path(digest), &|_| repo.keep_copy(digest, text)),
            Step::KeepText(digest, text) => {
                write(&repo.copy_path(digest), &|file| files::replace(file, text))
            }
            Step::NoteProducers(names, sessions) => write(&repo.state_folder(), &|_| {
                names.iter().try_for_each(|name| repo.note_producers(name, sessions))
            }),
            Step::Save(path, text) | Step::Install(path, text) => {
                write(&repo.confine(path)?, &|file| files::replace(file, text))
            }
            Step::Discard(path) => {
                write(&repo.confine(path)?, &|file| files::remove_with_remains(file, file))
            }
            Step::AddWorktree(id, start) | Step::RebuildWorktree(id, start) => {
                repo.add_worktree(self.lock, id, start)
            }
            Step::RemoveWorktree(id) => repo.remove_worktree(self.lock, id),
            Step::DeleteBranch(id, tip) => repo.delete_branch(self.lock, id, tip),
            Step::FastForward { branch, commit } => repo.fast_forward(self.lock, branch, commit),
            Step::Push { campaign, remote, branch, commit } => {
                repo.push(self.lock, campaign, remote, branch, commit)
            }
            Step::OpenRequest(proposal) => {
                repo.open_request(self.lock, proposal).map(|url| self.request_url = Some(url))
            }
            // Taking the lock has already created its file.
            Step::MakeLock => Ok(()),
            Step::Register { key, command } => repo.git().holding(self.lock).set_policy(key, command),
            Step::ReadBead => self.confirm(self.read_bead()?),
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
    pub(super) fn has_landed(&mut self, step: &Step) -> Option<bool> {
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
            Step::RemoveWorktree(id) if self.workspace.repo.is_removing_worktree(id) => None,
            Step::RemoveWorktree(id) => {
                Some(!exists(&id.worktree()) && !self.workspace.repo.is_worktree_deleted(id))
            }
            Step::DeleteBranch(id, _) => Some(git.branch_tip(&id.branch()).ok()?.is_none()),
            Step::FastForward { branch, commit } => {
                let has_it = git.local_ancestry(branch, commit).ok()? == Ancestry::HasIt;
                (has_it || !self.workspace.repo.is_fast_forwarding(branch, commit).ok()?).then_some(has_it)
            }
            Step::Push { remote, branch, commit, .. } => {
                let places = git.pushed_ancestry(remote, branch, commit).ok()?;
                let reached = places.iter().filter(|place| **place == Ancestry::HasIt).count();
                (reached == 0 || reached == places.len()).then_some(reached > 0)
            }
            Step::OpenRequest(proposal) => {
                self.request_url = self.workspace.repo.find_request(proposal).ok()?;
                Some(self.request_url.is_some())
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
            | Step::NoteProducers(..)
            | Step::Save(..)
            | Step::Discard(_)
            | Step::AddWorktree(..)
            | Step::MakeLock
            | Step::Register { .. } => Some(false),
            Step::ReadBead | Step::ReadLinks(_) | Step::ReadBrief(..) => Some(false),
        }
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
        files::read_as_typed(&file, brief.as_str(), brief::MAX_APPROVED_BYTES).map(Option::unwrap_or_default)
    }
}

fn edited_meanwhile(brief: &BriefPath) -> Problem {
    Problem::new(Code::ChangedMeanwhile, format!("{brief} was edited while this command ran"), Next::REPEAT)
}
