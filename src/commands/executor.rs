//! The one place where a plan becomes writes, and where a failure becomes exit 3 or exit 4.

use camino::Utf8Path;

use super::{Report, World};
use crate::brief::{self, BriefPath};
use crate::campaign::{Bead, Campaign, keys};
use crate::lock::Lock;
use crate::problem::{Code, Findings, Next, Problem};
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
}

/// The campaign as it now stands, and the start of a report on it.
pub struct Applied {
    pub campaign: Option<Campaign>,
    pub report: Report,
}

impl<'a> Writer<'a> {
    pub fn new(world: &'a World, lock: Option<Lock>) -> Self {
        Self { world, lock }
    }

    pub fn apply(&self, plan: Plan) -> Result<Applied, Findings> {
        let Plan { mut bead, steps, rollback, warnings } = plan;
        if let Some(lock) = &self.lock {
            let mut run = Run { world: self.world, lock, bead };
            run.all(&steps, &rollback)?;
            bead = run.bead;
        }
        let campaign = bead.map(Campaign::from);
        let report = Report {
            changed: Some(self.lock.is_some() && !steps.is_empty()),
            steps: self.lock.is_none().then(|| steps.iter().map(Step::to_string).collect()),
            warnings,
            ..campaign.as_ref().map(Report::on).unwrap_or_default()
        };
        Ok(Applied { campaign, report })
    }
}

struct Run<'a> {
    world: &'a World,
    lock: &'a Lock,
    /// As the steps so far should have left it.
    bead: Option<Bead>,
}

impl Run<'_> {
    fn all(&mut self, steps: &[Step], rollback: &[Step]) -> Result<(), Findings> {
        let mut is_committed = false;
        for step in steps {
            let before = self.bead.clone();
            if let Err(cause) = self.attempt(step) {
                // A write can land and still lose its reply, so look before believing the failure.
                self.bead = before;
                match self.has_landed(step) {
                    Some(true) => {}
                    Some(false)
                        if !is_committed && rollback.iter().all(|step| self.attempt(step).is_ok()) =>
                    {
                        return Err(cause.into());
                    }
                    Some(false) | None => return Err(interrupted(step, cause)),
                }
            }
            is_committed |= step.commits();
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
        self.world.repo.read(brief.as_path(), brief::MAX_BYTES).map(Option::unwrap_or_default)
    }
}

fn edited_meanwhile(brief: &BriefPath) -> Problem {
    Problem::new(Code::ChangedMeanwhile, format!("{brief} was edited while this command ran"), Next::REPEAT)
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
