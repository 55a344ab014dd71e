//! Compares the audit trail with the bead's state, to find changes made by other tools.

use super::{campaigns, moves};
use crate::model::campaign::{BeadStatus, Campaign, Change, keys};
use crate::model::digest::Digest;
use crate::model::manifest::{DONE, ENTRY_STAGE, Manifest};
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::model::walk::{StoredWalkError, Walk};
use crate::text::{shorten, some_of};

/// Empty for a campaign that only this program, or the script before it, has written.
pub fn disagreements(campaign: &Campaign) -> Vec<Problem> {
    let (id, trail) = (campaign.id(), &campaign.trail);
    if trail.is_newer {
        return vec![too_new(campaign, "audit trail")];
    }
    let mut problems = Vec::new();
    if !trail.damaged.is_empty() {
        let message = format!(
            "the audit trail of {id} has lost or damaged records: {}",
            some_of(trail.damaged.iter().map(|number| keys::audit(*number)))
        );
        problems.push(Problem::new(Code::AuditDamaged, message, moves::resync(id)));
    }
    if let Some(drift) = drift(campaign) {
        let shown =
            |value: Option<&str>| value.map_or_else(|| "absent".to_owned(), |value| shorten(value, 80));
        let status = drift
            .status
            .iter()
            .map(|status| format!("status should be {status} and is {}", campaign.bead.status));
        let metadata = drift.metadata.iter().map(|(key, value)| {
            format!(
                "{key} should be {} and is {}",
                shown(value.as_deref()),
                shown(campaign.get(key).as_deref())
            )
        });
        let by = if trail.is_empty() { "has no audit record, so" } else { "disagrees with its audit trail:" };
        problems.push(Problem::new(
            Code::StateForged,
            format!("{id} {by} {}", some_of(status.chain(metadata))),
            moves::resync(id),
        ));
    }
    problems
}

/// Refuses a trail or walk from a later release. For writers that do not otherwise read the walk.
pub fn check_format(campaign: &Campaign) -> Option<Problem> {
    if campaign.trail.is_newer {
        return Some(too_new(campaign, "audit trail"));
    }
    pinned_walk(campaign).err().filter(|problem| problem.code == Code::AuditNewer)
}

fn too_new(campaign: &Campaign, what: &str) -> Problem {
    let fix = Next::advice("Upgrade pipeline-transition").then_repeat().by(Who::Person);
    Problem::new(Code::AuditNewer, format!("a later release wrote the {what} of {}", campaign.id()), fix)
}

/// The change that would put the state back to what the trail says, if it differs.
pub fn drift(campaign: &Campaign) -> Option<Change> {
    let strays = campaign.trail.strays.iter().fold(Change::default(), |change, key| change.unset(key));
    let expected = match campaign.trail.last() {
        Some(last) => {
            let is_withdrawn = campaign.trail.has_withdrawal();
            let mut state = strays
                .set(keys::STAGE, &last.to)
                .set(keys::ENTRY_ARTIFACT, &last.brief)
                .put(keys::POINTER, (!is_withdrawn).then(|| last.brief.clone()))
                .put(keys::BRIEF_DIGEST, last.digests.brief.as_ref().map(Digest::to_string));
            if last.digests.walk.is_none() {
                state = state.unset(keys::SNAPSHOT);
            }
            if is_withdrawn || last.to == DONE { state.status(BeadStatus::Closed) } else { state }
        }
        None if campaign.is_from_the_script() => strays
            .set(keys::STAGE, ENTRY_STAGE)
            .put(keys::POINTER, campaign.get(keys::ENTRY_ARTIFACT).map(String::from)),
        None => {
            campaign.bead.metadata.keys().filter(|key| keys::is_pipeline(key)).fold(strays, Change::unset)
        }
    };
    expected.missing_from(&campaign.bead)
}

/// The campaign's pinned walk, or the manifest's if none is pinned.
pub fn walk(
    campaign: &Campaign,
    manifest: impl FnOnce() -> Result<Manifest, Vec<Problem>>,
) -> Result<Walk, Diagnostics> {
    match pinned_walk(campaign)? {
        Some(walk) => Ok(walk),
        None => Ok(manifest()?.walk(campaign.get(keys::WALK).as_deref())?),
    }
}

/// The stored walk, checked against the trail's digest. A campaign that the shell script started has none
/// until its first move.
pub fn pinned_walk(campaign: &Campaign) -> Result<Option<Walk>, Problem> {
    let Some(digest) = campaign.trail.last().and_then(|last| last.digests.walk.as_ref()) else {
        return Ok(None);
    };
    let stored = campaign.get(keys::SNAPSHOT).filter(|stored| Digest::of(stored) == *digest);
    match stored.map_or(Err(StoredWalkError::Damaged), |stored| Walk::from_stored(&stored)) {
        Ok(walk) => Ok(Some(walk)),
        Err(StoredWalkError::Newer) => Err(too_new(campaign, "walk")),
        Err(StoredWalkError::Damaged) => {
            let message = format!(
                "{} of {} is not the walk that its audit trail records",
                keys::SNAPSHOT,
                campaign.id()
            );
            Err(Problem::new(Code::SnapshotChanged, message, moves::repin(campaign.id())))
        }
    }
}

/// Refuses to append to a trail that disagrees with the state, or that a later release wrote.
pub fn check_writable(campaign: &Campaign) -> Vec<Problem> {
    check_format(campaign).map_or_else(|| disagreements(campaign), |newer| vec![newer])
}

pub fn check_sound(campaign: &Campaign) -> Diagnostics {
    let mut damage = check_writable(campaign);
    if damage.is_empty() && campaign.pointer().is_none() {
        damage.push(campaigns::unlinked(campaign));
    }
    damage.into()
}

pub fn check_entered(campaign: &Campaign) -> Diagnostics {
    let mut diagnostics = Diagnostics::from(disagreements(campaign));
    diagnostics.add_problems(campaigns::check_initialized(campaign));
    diagnostics
}
