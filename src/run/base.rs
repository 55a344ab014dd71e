//! What `run` does about the base: waiting while it fails, and resolving conflicts with it in turn.

use std::sync::Mutex;
use std::time::Duration;

use jiff::Timestamp;

use super::driver::Driver;
use super::halt::{Halt, passing};
use super::holds::after;
use super::step::{Step, Stepped};
use crate::git::{Ancestry, Commit};
use crate::model::campaign::{Event, Trail};
use crate::model::id::BeadId;
use crate::model::problem::Code;
use crate::model::walk::Stage;
use crate::rules::position::Position;
use crate::sys::lock::Lock;
use crate::sys::locked;
use crate::verify;
use crate::workspace::{Observed, Repo, observe};

/// For a turn that another `run` has. The end of one of our own wakes the queue at once.
const QUEUE_RETRY: Duration = Duration::from_secs(30);

/// The base's tip here, and then its upstream's.
pub fn tips(repo: &Repo, Observed { facts, policy, .. }: &Observed<'_>) -> Vec<Commit> {
    let base = observe::base_branch(repo, &facts.campaign, policy);
    let tips = base.and_then(|base| repo.git().base_tips(base, policy.remote()).ok());
    tips.iter().flat_map(|tips| tips.all()).cloned().collect()
}

/// Whether a person has said `resume` in this round of work, and not only to end a pause.
pub fn may_try_anyway(trail: &Trail) -> bool {
    let round = Vec::from_iter(trail.after(trail.last_number_of(|event| matches!(event, Event::Advance(_)))));
    let count =
        |is_wanted: fn(&Event) -> bool| round.iter().filter(|record| is_wanted(&record.event)).count();
    count(|event| matches!(event, Event::Resume { .. })) > count(|event| matches!(event, Event::Pause {}))
}

/// Merges a later commit of the base that passes, and leaves any conflict for an agent. False if there is none.
/// Call it without the campaign's lock, since it may run the verifiers.
pub fn take_in_fix(driver: &Driver<'_>, observed: &Observed<'_>, tips: &[Commit]) -> Result<bool, Halt> {
    let (repo, Observed { facts, policy, .. }) = (&driver.workspace.repo, observed);
    let Some((position, branch)) =
        facts.position().filter(Position::may_write_code).zip(facts.readable_branch())
    else {
        return Ok(false);
    };
    let verifiers = Vec::from_iter(Stage::verifiers(position.stage));
    for tip in tips {
        if repo.git().ancestry(Some(&branch.commit), tip)? != Ancestry::HasIt
            && verify::base_passes(repo, policy, &verifiers, tip)?
            && let Some(worktree) = driver.worktree()?
        {
            worktree.start_merge(tip)?;
            driver.say("takes in the base, which passes again");
            match worktree.commit_all(&format!("Merge the base into {}", driver.id.branch())) {
                Err(problem) if !position.is_agents_work(&problem) => return Err(problem.into()),
                _ => return Ok(true),
            }
        }
    }
    Ok(false)
}

/// The right to resolve a conflict with the base. Nothing else lands until its holder has, or has stopped.
#[derive(Default)]
pub struct Turn(Mutex<Option<(BeadId, Lock)>>);

impl Turn {
    /// Halts if another campaign has it. Otherwise keeps it, if this one `is_resolving`.
    pub fn wait(&self, Step { driver, observed, .. }: &Step<'_>, is_resolving: bool) -> Stepped {
        let mut holder = locked(&self.0);
        if !observed.policy.mode()?.merges() || holder.as_ref().is_some_and(|(id, _)| id == driver.id) {
            return Ok(());
        }
        // A file, so that another `run` waits too.
        let path = driver.workspace.repo.state_folder().join("resolving.lock");
        let Some(lock) = Lock::try_acquire(&path)? else {
            let message = "another campaign is resolving a conflict with the base, and lands first";
            return Err(Halt::Held(passing(Code::BaseMoved, message), after(Timestamp::now(), QUEUE_RETRY)));
        };
        *holder = is_resolving.then(|| (driver.id.clone(), lock));
        Ok(())
    }

    pub fn give_up(&self, id: &BeadId) {
        locked(&self.0).take_if(|(holder, _)| holder == id);
    }
}

/// Whether the campaign was sent back to merge the base, and no person has sent it back since.
pub fn is_resolving(trail: &Trail) -> bool {
    trail.last_number_of(|event| event.merge().is_some())
        > trail.last_number_of(|event| matches!(event, Event::Reject { merge: None, .. }))
}
