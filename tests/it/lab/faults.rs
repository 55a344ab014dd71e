//! The fault model: what may happen at one step of a plan.

use std::io::{self, ErrorKind};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use pipeline_transition::model::brief::BriefPath;
use pipeline_transition::model::campaign::{Bead, Change, NewCampaign};
use pipeline_transition::model::id::BeadId;
use pipeline_transition::model::problem::{Code, Next, Problem};
use pipeline_transition::rules::plan::Step;
use pipeline_transition::sys::lock::Lock;
use pipeline_transition::workspace::Workspace;
use pipeline_transition::workspace::tracker::{Beads, Tracker};

use super::Run;
use crate::memory::Memory;
use crate::scenario::Reply;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
pub enum Fault {
    FailBefore,
    /// The step takes effect, and reports a failure: a lost reply.
    FailAfter,
    KillBefore,
    KillAfter,
    /// The tracker stops answering, so nothing can tell whether the write landed.
    OutageBefore,
    OutageAfter,
    /// The tracker acknowledges the write, and never stores it.
    Dropped,
    /// The tracker stores all but the parent, which an older `bd` writes separately.
    ParentLost,
}

impl Fault {
    pub fn can_strike(self, step: &Step) -> bool {
        match self {
            Self::FailBefore | Self::FailAfter | Self::KillBefore | Self::KillAfter => true,
            Self::OutageBefore | Self::OutageAfter | Self::Dropped => {
                matches!(
                    step,
                    Step::Create(_) | Step::Update(_) | Step::AddBlocker(_) | Step::CloseChildren(_)
                )
            }
            Self::ParentLost => {
                matches!(step, Step::Create(_) | Step::Update(Change { parent: Some(_), .. }))
            }
        }
    }
}

/// The faults of one run, each with the number of the step that it strikes.
pub type Schedule = [(usize, Fault)];

/// What unwinds the stack in place of a `kill -9`. Only the lock has a destructor, and a kill frees that too.
struct Killed;

/// Has `command` run with the faults that the injector puts into its workspace.
pub fn inject(
    schedule: &Schedule,
    memory: &Memory,
    command: impl FnOnce(&dyn Fn(&mut Workspace)) -> Reply,
) -> Run {
    let steps = Arc::new(Mutex::new(Vec::new()));
    let injector = |workspace: &mut Workspace| {
        let tracker = Unreliable { memory: memory.clone(), fault: Arc::default(), is_down: Arc::default() };
        let (schedule, steps) = (schedule.to_vec(), steps.clone());
        workspace.tracker = Arc::new(tracker.clone());
        workspace.interceptor = Some(Arc::new(move |step, take| {
            let number = steps.lock().unwrap().len();
            steps.lock().unwrap().push(step.clone());
            let due = schedule.iter().find(|(at, fault)| *at == number && fault.can_strike(step));
            *tracker.fault.lock().unwrap() = due.map(|(_, fault)| *fault);
            strike(tracker.fault(), take)
        }));
    };
    let reply = match panic::catch_unwind(AssertUnwindSafe(|| command(&injector))) {
        Ok(reply) => Some(reply),
        Err(cause) if cause.is::<Killed>() => None,
        Err(cause) => panic::resume_unwind(cause),
    };
    let steps = std::mem::take(&mut *steps.lock().unwrap());
    Run { reply, steps }
}

fn strike(fault: Option<Fault>, take: &mut dyn FnMut() -> Result<(), Problem>) -> Result<(), Problem> {
    let failure = || Err(Problem::io("take", "this step", &io::Error::from(ErrorKind::StorageFull)));
    let kill = || panic::resume_unwind(Box::new(Killed));
    match fault {
        Some(Fault::FailBefore) => failure(),
        Some(Fault::FailAfter) => take().and_then(|()| failure()),
        Some(Fault::KillBefore) => kill(),
        Some(Fault::KillAfter) => take().and_then(|()| kill()),
        _ => take(),
    }
}

/// The tracker's own share of the faults.
#[derive(Clone)]
struct Unreliable {
    memory: Memory,
    /// The present step's.
    fault: Arc<Mutex<Option<Fault>>>,
    is_down: Arc<AtomicBool>,
}

impl Unreliable {
    fn fault(&self) -> Option<Fault> {
        *self.fault.lock().unwrap()
    }

    fn reach(&self) -> Result<&Memory, Problem> {
        if self.is_down.load(Ordering::Relaxed) { Err(failed()) } else { Ok(&self.memory) }
    }

    fn write<T>(&self, write: impl FnOnce(&Memory) -> Result<T, Problem>) -> Result<T, Problem> {
        let (fault, before) = (self.fault(), self.memory.store());
        let written = write(self.reach()?)?;
        if matches!(fault, Some(Fault::OutageBefore | Fault::Dropped)) {
            self.memory.restore(before);
        }
        self.is_down
            .store(matches!(fault, Some(Fault::OutageBefore | Fault::OutageAfter)), Ordering::Relaxed);
        self.reach().map(|_| written)
    }

    fn loses_the_parent(&self) -> bool {
        self.fault() == Some(Fault::ParentLost)
    }
}

fn failed() -> Problem {
    Problem::new(Code::BdFailed, "the tracker failed", Next::REPEAT)
}

impl Tracker for Unreliable {
    fn show(&self, ids: &[&BeadId]) -> Beads {
        self.reach()?.show(ids)
    }

    fn linked(&self, brief: &BriefPath) -> Beads {
        self.reach()?.linked(brief)
    }

    fn every_campaign(&self) -> Beads {
        self.reach()?.every_campaign()
    }

    fn linked_campaigns(&self) -> Beads {
        self.reach()?.linked_campaigns()
    }

    fn unclosed(&self) -> Beads {
        self.reach()?.unclosed()
    }

    /// `bd create` only warns of a lost parent.
    fn create(&self, lock: &Lock, campaign: &NewCampaign) -> Result<BeadId, Problem> {
        let id = self.write(|memory| memory.create(lock, campaign))?;
        if self.loses_the_parent() {
            self.memory.edit(&id, |bead| bead.parent = None);
        }
        Ok(id)
    }

    /// `bd update` fails over it, with the rest applied.
    fn update(&self, lock: &Lock, bead: &Bead, change: &Change) -> Result<(), Problem> {
        if self.loses_the_parent() {
            self.reach()?.update(lock, bead, &Change { parent: None, ..change.clone() })?;
            return Err(failed());
        }
        self.write(|memory| memory.update(lock, bead, change))
    }

    fn add_blocker(&self, lock: &Lock, id: &BeadId, blocker: &BeadId) -> Result<(), Problem> {
        self.write(|memory| memory.add_blocker(lock, id, blocker))
    }

    fn close(&self, lock: &Lock, ids: &[&BeadId]) -> Result<(), Problem> {
        self.write(|memory| memory.close(lock, ids))
    }
}
