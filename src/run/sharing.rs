//! What `run` does for a shared campaign: it claims that, shares each attempt's work, and gives the claim up.

use std::time::Duration;

use super::driver::{Driver, halt_note};
use super::note::{LastRefusal, Note};
use super::policy::RunPolicy;
use super::step::{Step, Stepped};
use crate::model::campaign::Campaign;
use crate::model::campaign::shared::HaltNote;
use crate::model::policy::CommandKind;
use crate::model::problem::{Exit, Problem};
use crate::rules::plan::Plan;
use crate::rules::sharing::{Claimant, Claiming, Share, Work};
use crate::stages::commit;
use crate::workspace::{Observed, Page, Workspace, secrets};

/// For git and the tracker, beside the limits that policy sets.
const MARGIN: Duration = Duration::from_secs(10);

/// A claim lasts for the most that can come between two writes: `prepare` and an attempt, or two tests.
pub fn claimant(workspace: &Workspace, limits: &RunPolicy) -> Result<Option<Claimant>, Problem> {
    if !workspace.shares()? {
        return Ok(None);
    }
    let test = workspace.policy()?.timeout(CommandKind::Verifier)?;
    let longest = limits.attempt_timeout.max(test).saturating_add(test).saturating_add(MARGIN);
    let seconds = longest.as_secs().try_into().unwrap_or(i64::MAX);
    Ok(Some(Claimant { place: workspace.repo.workplace()?, seconds }))
}

/// Whether the campaign is shared, and must be claimed before anything is spent on it.
pub fn lacks_claim(Workspace { repo, claimant, .. }: &Workspace, campaign: &Campaign) -> bool {
    let state = campaign.shared();
    let is_in_time = state.and_then(|it| it.claim.as_ref()).is_some_and(|it| it.holds_at(repo.now()));
    claimant.is_some() && !(is_in_time && repo.has_claim(state))
}

pub fn claim(Step { driver, mut writer, observed }: Step<'_>) -> Stepped {
    if observed.facts.other_clone.is_some() {
        LastRefusal::forget(&driver.folder);
    }
    let share = Share { claiming: Some(Claiming::Take), ..Share::default() };
    let applied = writer.apply(Plan::on(&observed.facts.campaign, Vec::new()).share(share))?;
    applied.report.warnings.iter().for_each(|warning| driver.warn(warning));
    Ok(())
}

/// An attempt that waits out its agent's outage keeps the claim, since only this clone knows that it did no work.
pub fn give_up_claim(driver: &Driver<'_>, observed: &Observed<'_>, halt: Option<&Problem>) {
    let campaign = &observed.facts.campaign;
    if !driver.workspace.repo.has_claim(campaign.shared()) || campaign.trail.open_attempt().is_some() {
        return;
    }
    let halt = halt.and_then(|problem| shared_note(driver, observed, problem));
    let given_up = crate::workspace::deciding(|| {
        let (mut writer, observed) = driver.read()?;
        let campaign = &observed.facts.campaign;
        let share = Share { claiming: Some(Claiming::GiveUp), halt: halt.clone(), ..Share::default() };
        if driver.workspace.repo.has_claim(campaign.shared()) {
            writer.apply(Plan::on(campaign, Vec::new()).share(share))?;
        }
        Ok(())
    });
    // The claim then runs out by itself.
    if let Some(problem) = given_up.err().and_then(|mut failure| failure.problems.pop()) {
        driver.warn(&problem);
    }
}

/// The problem's own message may quote a test or an agent, so the others get only its code's.
fn shared_note(driver: &Driver<'_>, observed: &Observed<'_>, problem: &Problem) -> Option<HaltNote> {
    let note = halt_note(observed, problem, Page { folder: None, ..driver.run.screen.page });
    Some(HaltNote {
        message: format!("on {}, {}", driver.workspace.claimant.as_ref()?.place.host, problem.code.cause()),
        fix: secrets::mask(&driver.workspace.repo, &note.fix),
        ..note
    })
}

/// Shares what the attempt of `note` left, if that passes the checks of a commit that lands.
pub fn share_work(Step { driver, writer, observed }: Step<'_>, mut note: Note) -> Stepped {
    let (repo, Observed { facts, policy, .. }) = (&driver.workspace.repo, observed);
    drop(writer);
    if let Some((position, branch)) = facts.position().zip(facts.readable_branch()) {
        let snapshot = commit::check(repo, policy, facts, &position)
            .and_then(|judgment| judgment.map_or(Ok(()), |it| it.run()))
            .and_then(|()| commit::snapshot(repo, policy, facts));
        let plan = Plan::on(&facts.campaign, Vec::new());
        let plan = match snapshot {
            Ok(None) => None,
            Ok(Some(snapshot)) => Some(plan.share_work(driver.id, &branch.commit, snapshot)),
            Err(failure) if failure.code.exit() > Exit::Refused => return Err(failure.into()),
            Err(_) => {
                let work = Some(Work::Withheld(repo.workplace()?.host));
                Some(plan.share(Share { work, ..Share::default() }))
            }
        };
        if let Some(plan) = plan {
            driver.workspace.lock_campaign(driver.id)?.apply(plan)?;
        }
    }
    note.is_shared = true;
    Ok(note.write(&driver.folder)?)
}
