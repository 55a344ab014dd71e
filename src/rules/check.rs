//! Every invariant of a campaign at rest, for `check` and `status`. Each is the writers' own rule.

use super::briefs::{self, LinkedBrief};
use super::stages::Position;
use super::{audit, campaigns, init, moves};
use crate::model::brief::{Brief, BriefPath, Status};
use crate::model::campaign::{Campaign, keys};
use crate::model::manifest::Manifest;
use crate::model::problem::{Code, Diagnostics, Next, Place, Problem};

/// `was_committed` says whether this branch ever had the brief.
pub fn campaign(
    campaign: &Campaign,
    linked_brief: &LinkedBrief,
    manifest: Option<&Manifest>,
    was_committed: impl FnOnce() -> bool,
) -> Diagnostics {
    let mut diagnostics = Diagnostics::from(audit::disagreements(campaign));
    let is_sound = diagnostics.problems.is_empty();
    if campaign.pointer().is_none() {
        return diagnostics;
    }
    diagnostics.refuse(campaigns::check_live(campaign));
    if campaign.bead.is_closed() {
        return diagnostics;
    }

    diagnostics.refuse(campaigns::check_governed(campaign));
    if !campaign.is_initialized() {
        diagnostics.refuse(campaigns::check_producer(campaign, None));
        diagnostics.refuse(campaigns::check_childless(campaign));
    } else if is_sound && let Some(Some(walk)) = diagnostics.check(audit::pinned_walk(campaign)) {
        diagnostics.check(Position::of(campaign, &walk));
    }

    let is_former_place = |path: &str| campaign.trail.latest_first().any(|record| record.brief == path);
    match linked_brief {
        LinkedBrief::Missing { moved_to }
            if moved_to.as_ref().is_none_or(|path| is_former_place(path.as_str())) && !was_committed() =>
        {
            diagnostics.warn([lags(campaign, "its brief has never been on this branch")]);
        }
        _ => match briefs::pointed_at(campaign, linked_brief) {
            // Until the state is put right, there is no telling what status the brief should have.
            Ok(brief) if is_sound => diagnostics.absorb(its_brief(campaign, brief, manifest)),
            found => diagnostics.refuse(found.err()),
        },
    }
    diagnostics
}

/// The campaign's brief, where it has been moved or the pointer has been tampered with.
pub fn claims(campaign: &Campaign, linked_brief: &LinkedBrief) -> impl Iterator<Item = BriefPath> + use<> {
    let moved_to = if let LinkedBrief::Missing { moved_to } = linked_brief { moved_to.clone() } else { None };
    let restored =
        audit::drift(campaign).and_then(|mut drift| BriefPath::new(&drift.metadata.remove(keys::POINTER)??));
    moved_to.into_iter().chain(restored)
}

/// Only `init` approves a brief. `released` is whether a withdrawn campaign had this one.
pub fn unlinked(brief: &Brief, released: bool) -> Diagnostics {
    match briefs::check_draft(brief, None) {
        Some(problem) if released => {
            let message =
                "its campaign was withdrawn, but this checkout still has the brief as approved".to_owned();
            Diagnostics::warning(Problem { code: Code::CheckoutLags, message, ..problem })
        }
        problem => Vec::from_iter(problem).into(),
    }
}

fn its_brief(campaign: &Campaign, brief: &Brief, manifest: Option<&Manifest>) -> Diagnostics {
    let mut diagnostics = if !campaign.is_initialized() {
        init::check_awaiting_approval(campaign, brief, manifest)
    } else if brief.is(&Status::Draft) && briefs::is_the_same(campaign, brief) {
        Diagnostics::warning(
            lags(campaign, "its brief is still the draft that was approved elsewhere")
                .at(brief.status_place()),
        )
    } else {
        briefs::check_approved(campaign, brief)
    };
    if brief.is_marked_for(campaign.id()) {
        let message = format!("`init` of {} began and has not finished", campaign.id());
        diagnostics.refuse([Problem::new(Code::InitUnfinished, message, moves::init(campaign.id()))
            .at(Place::start_of(&brief.path))]);
    }
    diagnostics
}

fn lags(campaign: &Campaign, how: &str) -> Problem {
    let pointer = campaign.pointer().unwrap_or_default();
    let fix = Next::advice(format!(
        "Nothing, unless the work is to go on here; then bring {pointer} over from the checkout that has it"
    ));
    Problem::new(Code::CheckoutLags, format!("this checkout lags behind {}: {how}", campaign.id()), fix)
}
