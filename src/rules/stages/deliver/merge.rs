//! `merge`: a person lands work that its delivery left on a branch. It passes the checks of a `local` delivery.

use camino::Utf8Path;

use super::CheckedDelivery;
use crate::model::campaign::{Campaign, Delivery};
use crate::model::id::{BeadId, Commit};
use crate::model::policy::{Mode, Policy};
use crate::model::problem::{Code, CommandLine, Diagnostics, Next, PROGRAM, Problem, Who};
use crate::model::request::Request;
use crate::rules::facts::CampaignFacts;
use crate::rules::position::Position;
use crate::rules::stages::worktree;
use crate::rules::{moves, preconditions};
use crate::text::some_of;

/// `None` if the campaign is done and has no work that the base lacks.
pub fn check<'a>(
    facts: &'a CampaignFacts,
    policy: &'a Policy,
    base: Option<&'a str>,
) -> Result<Option<CheckedDelivery<'a>>, Diagnostics> {
    let mut diagnostics = Diagnostics::default();
    if facts.campaign.is_done() && facts.unmerged.is_none() {
        let entered = preconditions::require_entered(facts, &mut diagnostics);
        return diagnostics.conclude(entered).map(|_| None);
    }
    let checked = preconditions::require_unmerged(facts, &mut diagnostics).and_then(|position| {
        Some(CheckedDelivery {
            position,
            tip: diagnostics.check(delivered_commit(&position))?,
            root: &facts.root,
            base: diagnostics
                .check(base.ok_or_else(|| worktree::base_unknown("the audit trail names none")))?,
            remote: policy.remote(),
            draft: false,
            delivery: Delivery { mode: Mode::Local, pending: false, request: None, url: None },
            summary: None,
            recorded: None,
            is_merge: true,
            warnings: Vec::new(),
        })
    });
    diagnostics.conclude(checked).map(|(checked, warnings)| Some(CheckedDelivery { warnings, ..checked }))
}

/// The commit that passed every gate, whatever the branch has gained since.
fn delivered_commit<'a>(position: &Position<'a>) -> Result<&'a Commit, Problem> {
    let commit = if position.campaign.is_done() {
        position.trail().last_commit()
    } else {
        position.delivery().filter(|last| !last.delivery.pending).map(|last| last.tip)
    };
    commit.ok_or_else(|| {
        let message =
            format!("{} is at {}, and has no finished work to merge", position.id(), position.stage.name);
        Problem::new(Code::StageMismatch, message, moves::status_of(position.id()))
    })
}

/// The command, for a script to run in any folder.
pub fn command(root: &Utf8Path, id: &BeadId) -> String {
    CommandLine::new(PROGRAM).arg("-C").arg(root).arg("merge").arg(id).to_string()
}

/// What is left for a person to do with a campaign that is done, and whose work `base` lacks.
pub fn next(campaign: &Campaign, base: &str) -> Next {
    let delivery = campaign.trail.last_delivery().map(|last| last.delivery);
    let next = match delivery.filter(|it| it.mode.publishes() && !it.mode.merges()) {
        Some(Delivery { url: Some(url), .. }) => Next::advice(format!("Merge {url}, then fetch")),
        Some(_) => {
            Next::advice(format!("Merge {} into {base} on the remote, then fetch", campaign.id().branch()))
        }
        None => request(campaign.id()),
    };
    next.by(Who::Person)
}

/// The warning of a delivery that leaves the merge to a person.
pub fn base_has_moved(id: &BeadId, base: &str, conflicts: &[String]) -> Problem {
    let consequence = if conflicts.is_empty() {
        "`merge` will test it again".to_owned()
    } else {
        format!("merging it will conflict in {}", some_of(conflicts))
    };
    Problem::new(
        Code::BaseMoved,
        format!("{base} has moved since this work was tested, so {consequence}"),
        request(id),
    )
}

fn request(id: &BeadId) -> Next {
    Request::Merge { campaign: id.clone() }.by(Who::Person)
}
