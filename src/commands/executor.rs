//! The one place where a plan becomes writes, and where a failure becomes exit 3 or exit 4.

use camino::Utf8Path;

use super::{Report, World};
use crate::brief::{self, BriefPath};
use crate::campaign::{Bead, Campaign, keys};
use crate::checkout::Standing;
use crate::lock::Lock;
use crate::problem::{Code, Exit, Findings, Next, Problem};
use crate::repo::files;
use crate::rules::campaigns;
use crate::rules::plan::{Plan, Step};
use crate::text::json;

/// Is handed each step and the means to take it. The crash tests inject their faults here.
pub type Interceptor = Box<dyn Fn(&Step, &mut dyn FnMut() -> Result<(), Problem>) -> Result<(), Problem>>;

/// The right to write, from before the first read until after the read-back.
pub struct Writer<'a> {
    world: &'a World,
    /// Absent in a dry run.
    lock: Option<Lock>,
    /// Of every plan so far.
    steps: Vec<String>,
    is_committed: bool,
}

/// The campaign as it now stands, and the start of a report on it.
pub struct Applied {
    pub campaign: Option<Campaign>,
    pub report: Report,
    /// The address of the request that a step opened.
    pub request: Option<String>,
}

impl<'a> Writer<'a> {
    pub fn new(world: &'a World, lock: Option<Lock>) -> Self {
        Self { world, lock, steps: Vec::new(), is_committed: false }
    }

    pub fn apply(&mut self, plan: Plan) -> Result<Applied, Findings> {
        let Plan { mut bead, steps, rollback, warnings } = plan;
        let mut request = None;
        if let Some(lock) = &self.lock {
            let mut run = Run { world: self.world, lock, bead, request, is_committed: self.is_committed };
            run.all(&steps, &rollback)?;
            (bead, request, self.is_committed) = (run.bead, run.request, run.is_committed);
        }
        self.steps.extend(steps.iter().map(Step::to_string));
        let campaign = bead.map(Campaign::from);
        let report = Report {
            changed: Some(self.lock.is_some() && !self.steps.is_empty()),
            steps: self.lock.is_none().then(|| self.steps.clone()),
            warnings,
            ..campaign.as_ref().map(Report::on).unwrap_or_default()
        };
        Ok(Applied { campaign, report, request })
    }
}

struct Run<'a> {
    world: &'a World,
    lock: &'a Lock,
    /// As the steps so far should have left it.
    bead: Option<Bead>,
    request: Option<String>,
    is_committed: bool,
}

impl Run<'_> {
    fn all(&mut self, steps: &[Step], rollback: &[Step]) -> Result<(), Findings> {
        for step in steps {
            let before = self.bead.clone();
            if let Err(cause) = self.attempt(step) {
                // A write can land and still lose its reply, so look before believing the failure.
                self.bead = before;
                match self.has_landed(step) {
                    Some(true) => {}
                    Some(false)
                        if !self.is_committed && rollback.iter().all(|step| self.attempt(step).is_ok()) =>
                    {
                        return Err(cause.into());
                    }
                    Some(false) | None => return Err(interrupted(step, cause)),
                }
            }
            self.is_committed |= step.commits();
        }
        Ok(())
    }

    fn attempt(&mut self, step: &Step) -> Result<(), Problem> {
        match &self.world.interceptor {
            Some(intercept) => intercept(step, &mut || self.take(step)),
            None => self.take(step),
        }
    }

    fn take(&mut self, step: &Step) -> Result<(), Problem> {
        let World { repo, tracker, .. } = self.world;
        let at = |path: &Utf8Path| repo.root.join(path);
        let written = |path: &Utf8Path, result: std::io::Result<()>| {
            result.map_err(|error| Problem::io("write", path, &error))
        };
        match step {
            Step::Mark(brief, marker) => {
                written(&brief.marker(), files::jot(&at(&brief.marker()), &json(marker)))
            }
            Step::Unmark(brief) => written(
                &brief.marker(),
                files::remove_with_remains(&at(&brief.marker()), &at(brief.as_path())),
            ),
            Step::SetStatus { brief, before, after, .. } => match self.text_of(brief)? {
                text if text == **before => {
                    written(brief.as_path(), files::replace(&at(brief.as_path()), after))
                }
                text if text == **after => Ok(()),
                _ => Err(edited_meanwhile(brief)),
            },
            Step::Archive { brief, to } => written(to, files::move_to_new(&at(brief.as_path()), &at(to))),
            Step::Create(campaign) => {
                self.bead = Some(campaign.as_bead(tracker.create(self.lock, campaign)?));
                Ok(())
            }
            Step::Update(change) => self
                .bead
                .iter_mut()
                .try_for_each(|bead| tracker.update(self.lock, bead, change).map(|()| bead.apply(change))),
            Step::Save(path, text) | Step::Install(path, text) => {
                written(path, files::replace(&repo.confine(path)?, text))
            }
            Step::Discard(path) => {
                written(path, repo.confine(path).map(|real| files::remove_with_remains(&real, &real))?)
            }
            Step::AddWorktree(id, start) | Step::RebuildWorktree(id, start) => {
                repo.add_worktree(self.lock, id, start)
            }
            Step::RemoveWorktree(id) => repo.remove_worktree(self.lock, id),
            Step::DeleteBranch(id, tip) => repo.delete_branch(self.lock, id, tip),
            Step::FastForward { branch, commit } => repo.fast_forward(self.lock, branch, commit),
            Step::Push { remote, branch, commit } => repo.push(self.lock, remote, branch, commit),
            Step::OpenRequest(proposal) => {
                repo.open_request(self.lock, proposal).map(|url| self.request = url)
            }
            // Taking the lock has made it.
            Step::MakeLock => Ok(()),
            Step::Register { key, command } => repo
                .git()
                .holding(self.lock)
                .run(&["config", "--local", "--replace-all", "--", key, command])
                .map(drop),
            Step::ReadBead => self.confirm(self.read_bead()?),
            Step::ReadLinks(brief) => {
                let linked = self.world.linked(brief)?;
                campaigns::linked_once(&linked).pop().map_or(Ok(()), Err)?;
                self.confirm(linked.into_iter().next().map(|campaign| campaign.bead))
            }
            Step::ReadBrief(brief, text) => {
                (self.text_of(brief)? == **text).then_some(()).ok_or_else(|| edited_meanwhile(brief))
            }
        }
    }

    /// Whether a step that failed took effect all the same. `None` if that is unknown, or it half did.
    fn has_landed(&mut self, step: &Step) -> Option<bool> {
        let git = self.world.repo.git();
        let exists = |path: &Utf8Path| self.world.repo.root.join(path).symlink_metadata().is_ok();
        match step {
            Step::Unmark(brief) => Some(!exists(&brief.marker())),
            Step::Archive { brief, to } => Some(exists(to) && !exists(brief.as_path())),
            Step::Create(campaign) => {
                let brief = BriefPath::new(&campaign.metadata.text(keys::POINTER)?)?;
                let linked = self.world.tracker.linked(&brief).ok()?;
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
            Step::RemoveWorktree(id) if self.world.repo.is_removing_worktree(id) => None,
            Step::RemoveWorktree(id) => Some(!exists(&id.worktree())),
            Step::DeleteBranch(id, _) => Some(git.branch_tip(&id.branch()).ok()?.is_none()),
            Step::FastForward { branch, commit } => {
                let has_it = git.local_standing(branch, commit).ok()? == Standing::HasIt;
                (has_it || !self.world.repo.is_fast_forwarding(branch, commit).ok()?).then_some(has_it)
            }
            Step::Push { remote, branch, commit } => {
                Some(git.remote_standing(remote, branch, commit).ok()? == Standing::HasIt)
            }
            Step::OpenRequest(proposal) => {
                self.request = self.world.repo.find_request(proposal).ok()?;
                Some(self.request.is_some())
            }
            _ => Some(false),
        }
    }

    fn read_bead(&self) -> Result<Option<Bead>, Problem> {
        let Some(bead) = &self.bead else { return Ok(None) };
        Ok(self.world.tracker.show(&[&bead.id])?.into_iter().find(|found| found.id == bead.id))
    }

    fn confirm(&self, found: Option<Bead>) -> Result<(), Problem> {
        match (&self.bead, found) {
            (Some(expected), Some(found)) if found.id == expected.id && found.agrees_with(expected) => Ok(()),
            _ => Err(Problem::new(
                Code::NotStored,
                "bd accepted the write, but the campaign does not read back as written",
                Next::REPEAT,
            )),
        }
    }

    fn text_of(&self, brief: &BriefPath) -> Result<String, Problem> {
        self.world.repo.read(brief.as_path(), brief::MAX_APPROVED_BYTES).map(Option::unwrap_or_default)
    }
}

fn edited_meanwhile(brief: &BriefPath) -> Problem {
    Problem::new(Code::ChangedMeanwhile, format!("{brief} was edited while this command ran"), Next::REPEAT)
}

/// Once `written` has landed, even under an earlier hold of the lock, exit 3 would be untrue.
pub fn after(mut findings: Findings, written: &Step) -> Findings {
    if findings.exit() == Exit::Unavailable {
        let message = format!("stopped after the step `{written}`; the same command finishes the job");
        findings.problems.insert(0, Problem::new(Code::Interrupted, message, Next::REPEAT));
    }
    findings
}

fn interrupted(step: &Step, cause: Problem) -> Findings {
    let message = format!(
        "stopped at the step `{step}`, and some writes may have landed; the same command finishes the job"
    );
    let interrupted = Problem::new(Code::Interrupted, message, Next::REPEAT);
    match cause.code {
        Code::NotStored => cause.into(),
        // Repeating is no use until the rival is withdrawn.
        Code::DuplicateLink => vec![cause, interrupted].into(),
        _ => vec![interrupted, cause].into(),
    }
}
