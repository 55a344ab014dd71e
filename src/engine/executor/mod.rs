//! The one place where a plan becomes writes, and where a failure becomes exit 3 or exit 4.

mod steps;

use std::fmt::Display;
use std::sync::Arc;

use camino::Utf8Path;

use super::{Report, Workspace};
use crate::io::changes;
use crate::io::lock::Lock;
use crate::model::campaign::{Bead, Campaign};
use crate::model::id::BeadId;
use crate::model::problem::{Code, Diagnostics, Exit, Next, Problem};
use crate::rules::plan::{Plan, Step};

/// Wraps each step, and gets a closure that runs it. The crash tests inject faults here.
pub type Interceptor =
    Box<dyn Fn(&Step, &mut dyn FnMut() -> Result<(), Problem>) -> Result<(), Problem> + Send + Sync>;

/// The right to write, from before the first read until after the read-back. A dry run has no locks.
pub struct Writer<'a> {
    workspace: &'a Workspace,
    /// Needed for a write to the tracker, and held only briefly.
    repository: Option<Lock>,
    /// Keeps one campaign's writers apart, also during a slow push.
    campaign: Option<Arc<Lock>>,
    /// The steps of every plan applied so far, as text.
    steps: Vec<String>,
    is_committed: bool,
}

/// The result of a plan: the updated campaign, and a report for the caller to complete.
pub struct Applied {
    pub campaign: Option<Campaign>,
    pub report: Report,
    /// The address of the request that a step opened.
    pub request_url: Option<String>,
}

impl Workspace {
    pub(super) fn writer(&self) -> Result<Writer<'_>, Problem> {
        self.writer_with(None)
    }

    /// For a write to a campaign that may be in the pipeline.
    pub(super) fn campaign_writer(&self, id: &BeadId) -> Result<Writer<'_>, Problem> {
        self.writer_with(self.campaign_lock(id)?)
    }

    pub(super) fn campaign_lock(&self, id: &BeadId) -> Result<Option<Arc<Lock>>, Problem> {
        let folder = self.repo.state_folder().join("campaigns").join(id.as_str());
        (!self.dry_run)
            .then(|| self.repo.lease.lock(|| Lock::acquire(&folder, self.lock_timeout)))
            .transpose()
    }

    fn writer_with(&self, campaign: Option<Arc<Lock>>) -> Result<Writer<'_>, Problem> {
        let repository = self.lock(&self.repo.state_folder())?;
        Ok(Writer { workspace: self, repository, campaign, steps: Vec::new(), is_committed: false })
    }

    fn lock(&self, folder: &Utf8Path) -> Result<Option<Lock>, Problem> {
        (!self.dry_run).then(|| Lock::acquire(folder, self.lock_timeout)).transpose()
    }
}

impl Writer<'_> {
    /// Lets other campaigns write, while this one's git commands run.
    pub fn release_repository(&mut self) {
        self.repository = None;
    }

    pub fn lock_repository(&mut self) -> Result<(), Diagnostics> {
        let locked = self.workspace.lock(&self.workspace.repo.state_folder()).map_err(Diagnostics::from);
        self.repository = match (locked, self.steps.last()) {
            (Err(failure), Some(written)) => return Err(after(failure, written)),
            (locked, _) => locked?,
        };
        Ok(())
    }

    pub fn apply(&mut self, plan: Plan) -> Result<Applied, Diagnostics> {
        let Plan { mut bead, steps, rollback, warnings } = self.workspace.with_extra_records(plan)?;
        let mut request_url = None;
        if let Some(lock) = self.repository.as_ref().or(self.campaign.as_deref()) {
            let mut run =
                Run { workspace: self.workspace, lock, bead, request_url, is_committed: self.is_committed };
            // Announce before the writes in case we are killed, and after them for a reader that takes no lock.
            run.announce(&steps);
            let result = run.all(&steps, &rollback);
            run.announce(&steps);
            result?;
            (bead, request_url, self.is_committed) = (run.bead, run.request_url, run.is_committed);
        }
        self.steps.extend(steps.iter().map(Step::to_string));
        let campaign = bead.map(Campaign::from);
        let report = Report {
            changed: Some(!self.workspace.dry_run && !self.steps.is_empty()),
            steps: self.workspace.dry_run.then(|| self.steps.clone()),
            warnings,
            ..campaign.as_ref().map(Report::on).unwrap_or_default()
        };
        Ok(Applied { campaign, report, request_url })
    }
}

struct Run<'a> {
    workspace: &'a Workspace,
    lock: &'a Lock,
    /// The bead as the steps so far should have left it.
    bead: Option<Bead>,
    request_url: Option<String>,
    is_committed: bool,
}

impl Run<'_> {
    fn all(&mut self, steps: &[Step], rollback: &[Step]) -> Result<(), Diagnostics> {
        for step in steps {
            let before = self.bead.clone();
            if let Err(cause) = self.attempt(step) {
                // A write can land and still lose its reply, so look before believing the failure.
                self.bead = before;
                match self.has_landed(step) {
                    Some(true) => {}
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
        !self.is_committed && rollback.iter().all(|step| self.attempt(step).is_ok())
    }

    fn attempt(&mut self, step: &Step) -> Result<(), Problem> {
        match &self.workspace.interceptor {
            Some(intercept) => intercept(step, &mut || self.take(step)),
            None => self.take(step),
        }
    }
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
