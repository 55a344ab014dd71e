//! Work that is in another clone is left to it. It is neither missing nor damaged.

use super::facts::{Artifact, CampaignFacts, OtherClone};
use super::moves;
use crate::git::Commit;
use crate::model::brief::Status;
use crate::model::id::BeadId;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::model::request::{Message, Request, Said};

/// The problem with going on here, while another clone is at work or has what this one lacks.
/// A state that disagrees with its trail is damaged in every clone, so it gives none.
pub fn check_here(facts: &CampaignFacts) -> Option<Problem> {
    let OtherClone { host, is_at_work, .. } =
        facts.other_clone.as_ref().filter(|other| !other.is_released && facts.damage.agrees_with_trail)?;
    let (id, stage) = (facts.id(), facts.campaign.stage()?);
    let place =
        host.as_ref().map_or("in another clone".to_owned(), |host| format!("in another clone, on {host}"));
    let (message, advice, who) = if *is_at_work {
        (
            format!("{id} is being run at {stage} {place}"),
            "Nothing is needed, unless that run is gone for good: if so, end its claim",
            Who::Agent,
        )
    } else if lacks_the_work(facts) {
        (
            format!("{id} waits at {stage} {place}, which has its work"),
            "Go on in that clone. To go on here instead, bring its files and its branch",
            Who::Person,
        )
    } else {
        return None;
    };
    let resume = Request::Resume(Said { campaign: id.clone(), message: Message::default() });
    let share = moves::share_too(&facts.campaign).filter(|_| !is_at_work);
    let fix = share.unwrap_or_else(|| Next::advice(advice).then(resume).by(who));
    Some(Problem::new(Code::InAnotherClone, message, fix))
}

pub fn merge_elsewhere(id: &BeadId, commit: &Commit) -> Problem {
    let message =
        format!("{id} was finished in another clone, and this one lacks its commit {}", commit.short());
    let advice = format!(
        "If it is not merged yet, merge it in that clone, or fetch {} from there and run this again",
        id.branch()
    );
    Problem::new(Code::InAnotherClone, message, Next::advice(advice).by(Who::Person))
}

pub fn is_at_work_elsewhere(facts: &CampaignFacts) -> bool {
    facts.other_clone.as_ref().is_some_and(|other| other.is_at_work && !other.is_released)
}

/// Whether the approved brief, the branch, or a file that an attempt was to write is not here.
fn lacks_the_work(facts: &CampaignFacts) -> bool {
    let attempts = facts.campaign.trail.attempts();
    let was_attempted = |artifact: &&Artifact| attempts.iter().any(|attempt| attempt.stage == artifact.stage);
    facts.linked_brief.found().is_none_or(|brief| !brief.is(&Status::Approved))
        || facts.artifacts.iter().filter(was_attempted).any(|artifact| artifact.digest.is_none())
        || matches!(&facts.branch, Some(Err(problem)) if problem.code == Code::BranchMissing)
}
