//! The right to write: its locks, and what every write brings with it.

use camino::Utf8Path;

use super::executor::{Execution, after};
use super::report::Report;
use super::{Workspace, secrets};
use crate::model::campaign::{Bead, Campaign, keys};
use crate::model::id::BeadId;
use crate::model::problem::{Diagnostics, Problem};
use crate::rules::plan::{Plan, Step};
use crate::rules::sharing::{self};
use crate::sys::lock::Lock;

/// The right to write, from before the first read until after the read-back. A dry run has no locks.
pub struct Writer<'a> {
    pub workspace: &'a Workspace,
    /// Needed for a write to the tracker, and held only briefly.
    repository: Option<Lock>,
    /// Keeps one campaign's writers apart, also during a slow push.
    campaign: Option<Lock>,
    /// The steps of every plan applied so far, as text.
    steps: Vec<String>,
    is_committed: bool,
}

/// The result of a plan: the updated campaign, and a report for the caller to complete.
pub struct Applied {
    pub campaign: Option<Campaign>,
    pub report: Report,
    /// The address of the request that a step opened.
    pub pull_request_url: Option<String>,
}

impl Workspace {
    /// For a write that concerns no campaign in the pipeline.
    pub fn writer(&self) -> Result<Writer<'_>, Problem> {
        let repository = self.lock(&self.repo.lock_file())?;
        Ok(Writer { workspace: self, repository, campaign: None, steps: Vec::new(), is_committed: false })
    }

    pub fn campaign_writer(&self, id: &BeadId) -> Result<Writer<'_>, Problem> {
        let campaign = self.lock_campaign(id)?.campaign;
        Ok(Writer { campaign, ..self.writer()? })
    }

    /// Takes only the campaign's lock, which is enough to read one that is in the pipeline.
    pub fn lock_campaign(&self, id: &BeadId) -> Result<Writer<'_>, Problem> {
        let campaign = self.lock(&self.repo.campaign_state(id).join("lock"))?;
        Ok(Writer { workspace: self, repository: None, campaign, steps: Vec::new(), is_committed: false })
    }

    fn lock(&self, path: &Utf8Path) -> Result<Option<Lock>, Problem> {
        if self.dry_run {
            return Ok(None);
        }
        Ok(Some(Lock::acquire(path, "another writer to release the lock", self.lock_timeout)?))
    }
}

impl Writer<'_> {
    /// Lets other campaigns write, while this one's git commands run.
    pub fn release_repository(&mut self) {
        self.repository = None;
    }

    fn lock_repository(&mut self) -> Result<(), Diagnostics> {
        if self.repository.is_none() {
            let locked = self.workspace.lock(&self.workspace.repo.lock_file());
            self.repository = locked.map_err(|failure| self.interrupted_by(failure.into()))?;
        }
        Ok(())
    }

    /// Turns exit 3 into exit 4, if this writer has written anything.
    pub fn interrupted_by(&self, failure: Diagnostics) -> Diagnostics {
        self.steps.last().into_iter().fold(failure, after)
    }

    pub fn apply(&mut self, plan: Plan) -> Result<Applied, Diagnostics> {
        let Plan { mut bead, steps, rollback, mut warnings } = plan;
        let steps =
            self.complete(bead.as_ref(), steps).map_err(|failure| self.interrupted_by(failure.into()))?;
        // A push, and its hook, keep no other campaign waiting.
        let is_locked = |step: &Step| self.repository.is_some() || step.needs_repository_lock();
        let (unlocked, locked) = steps.split_at(steps.iter().position(is_locked).unwrap_or(steps.len()));
        let mut pull_request_url = None;
        for steps in [unlocked, locked] {
            if steps.iter().any(Step::needs_repository_lock) {
                self.lock_repository()?;
            }
            if let Some(lock) = self.repository.as_ref().or(self.campaign.as_ref()) {
                let mut execution = Execution::new(self.workspace, lock, bead, self.is_committed);
                execution.run(steps, &rollback)?;
                warnings.extend(execution.warnings);
                pull_request_url = execution.pull_request_url.or(pull_request_url);
                (bead, self.is_committed) = (execution.bead, execution.is_committed);
            }
            self.steps.extend(steps.iter().map(Step::to_string));
        }
        let campaign = bead.map(Campaign::from);
        let report = Report {
            changed: Some(!self.workspace.dry_run && !self.steps.is_empty()),
            steps: self.workspace.dry_run.then(|| self.steps.clone()),
            warnings,
            ..campaign.as_ref().map(Report::on).unwrap_or_default()
        };
        Ok(Applied { campaign, report, pull_request_url })
    }

    /// Adds what every write brings with it: the files that this checkout lacks, and the pushes that share it.
    fn complete(&self, bead: Option<&Bead>, mut steps: Vec<Step>) -> Result<Vec<Step>, Problem> {
        let workspace = self.workspace;
        steps.iter_mut().for_each(|step| secrets::mask_step(&workspace.repo, step));
        let is_new =
            |step: &Step| matches!(step, Step::Create(new) if new.metadata.text(keys::POINTER).is_some());
        let is_shared = match bead {
            Some(bead) => workspace.is_shared(bead)? && (bead.is_campaign() || !steps.is_empty()),
            None => steps.iter().any(is_new) && workspace.shares()?,
        };
        // Before `init` there is only the brief, which is read again only if there is a need.
        let has_brief =
            |bead: &Bead| bead.pointer().is_none_or(|path| workspace.repo.root.join(&*path).exists());
        if let Some(bead) = bead.filter(|bead| is_shared || bead.is_initialized() || !has_brief(bead)) {
            steps.splice(..0, workspace.steps_before(&bead.clone().into(), &steps)?);
        }
        let is_first = bead.is_none_or(|bead| bead.remote.is_none()) && !steps.is_empty();
        if is_shared && is_first && !workspace.dry_run {
            // The first write to the bead must not come before we know that the remote answers.
            workspace.fetch(bead.map(|bead| &bead.id))?;
        }
        Ok(if is_shared { sharing::steps(bead, steps) } else { steps })
    }
}
