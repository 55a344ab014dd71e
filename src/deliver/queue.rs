//! The merge queue: what ships is tested first, and landings on one base take turns.
//!
//! A verifier runs with neither the campaign's lock nor the repository's, and a push or a merge with
//! only the campaign's.

use std::collections::BTreeMap;

use super::destination;
use super::rules::{CheckedDelivery, Destination};
use crate::model::campaign::Evidence;
use crate::model::digest::Digest;
use crate::model::policy::{CommandKind, Policy};
use crate::model::problem::{Code, Diagnostics, Next, Problem};
use crate::rules::plan::Plan;
use crate::sys::lock::{self, Lock};
use crate::verify;
use crate::verify::commit_hooks::CommitHooks;
use crate::workspace::{Workspace, Writer, merged};

/// The most test runs in one delivery. Each move of the base during a test costs another.
const MAX_TESTS: usize = 3;

/// One command's place in the queue.
pub struct Queue<'a> {
    workspace: &'a Workspace,
    turn: Option<Lock>,
    /// By tree.
    tested: BTreeMap<String, Vec<Evidence>>,
    test_runs: usize,
}

/// A commit that may ship now.
pub struct Admitted<'w> {
    pub writer: Writer<'w>,
    pub destination: Destination,
    pub plan: Plan,
    /// Empty if the trail has the evidence already.
    pub evidence: Vec<Evidence>,
}

impl<'a> Queue<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, turn: None, tested: BTreeMap::new(), test_runs: 0 }
    }

    /// `None` if it had to release the locks, to wait or to test. The caller then reads everything again.
    pub fn admit<'w>(
        &mut self,
        mut writer: Writer<'w>,
        policy: &Policy,
        checked: &mut CheckedDelivery<'_>,
    ) -> Result<Option<Admitted<'w>>, Diagnostics> {
        let Workspace { repo, dry_run, lock_timeout, .. } = self.workspace;
        writer.release_repository();
        if checked.lands() && self.turn.is_none() && !dry_run {
            let path = repo.state_folder().join("bases").join(Digest::of(checked.base).short()).join("lock");
            self.turn = Lock::try_acquire(&path)?;
            if self.turn.is_none() {
                drop(writer);
                let patience = lock_timeout.saturating_add(policy.timeout(CommandKind::Verifier)?);
                let what = format!("another writer to land on {}", checked.base);
                // Waiting in a queue that moves is no failure.
                self.turn = Some(loop {
                    let tip = repo.git().branch_tip(checked.base)?;
                    match Lock::acquire(&path, &what, patience) {
                        Err(lock::Error::Busy { .. }) if repo.git().branch_tip(checked.base)? != tip => {}
                        turn => break turn?,
                    }
                });
                return Ok(None);
            }
        }

        let destination = destination::look(self.workspace, policy, checked, &self.tested)?;
        let plan = checked.plan(&destination)?;
        if let Some(message) = &destination.message
            && let Some(hooks) = CommitHooks::of(repo, policy)?
            && hooks.must_see(checked.position.id(), message)
        {
            drop(writer);
            hooks.judge_message(checked.position.id(), &destination.commit, message)?;
            return Ok(None);
        }
        if destination.untested_by.is_empty() {
            // An interrupted run may have landed the commit, and not recorded its test.
            let noted = merged::landing_note(repo, checked.position.campaign)
                .filter(|note| note.commit == destination.commit && !checked.is_recorded(&note.commit));
            let evidence =
                self.tested.remove(&destination.tree).or(noted.map(|note| note.evidence)).unwrap_or_default();
            return Ok(Some(Admitted { writer, destination, plan, evidence }));
        }
        drop(writer);
        self.test(policy, checked, &destination).map(|()| None)
    }

    fn test(
        &mut self,
        policy: &Policy,
        checked: &CheckedDelivery<'_>,
        destination: &Destination,
    ) -> Result<(), Diagnostics> {
        if self.test_runs == MAX_TESTS {
            let message = format!("the code or {} kept changing while it was tested", checked.base);
            return Err(Problem::new(Code::ChangedMeanwhile, message, Next::REPEAT).into());
        }
        let (commit, verifiers) =
            (&destination.commit, Vec::from_iter(destination.untested_by.iter().map(String::as_str)));
        let onto = destination.onto.as_ref().filter(|_| checked.lands());
        let base = onto.or(checked.position.base().map(|base| &base.commit));
        let evidence = verify::verify_again(&self.workspace.repo, policy, &verifiers, commit, base).map_err(
            |failed| {
                let problems = failed.problems.into_iter().map(|it| checked.failed_its_test(destination, it));
                Diagnostics { problems: problems.collect(), ..failed }
            },
        )?;
        self.test_runs += 1;
        self.tested.entry(destination.tree.clone()).or_default().extend(evidence);
        Ok(())
    }
}
