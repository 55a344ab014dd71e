//! Every invariant of a stored campaign. Changes made by other tools show up here.

use super::linked_brief::LinkedBrief;
use super::position::Position;
use super::{audit, briefs, campaigns, linked_brief, moves};
use crate::model::brief::{Brief, BriefPath, Status};
use crate::model::campaign::{Campaign, keys};
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::model::request::{RepairCommand, Request};
use crate::model::walk::Walk;
use crate::text::Place;

/// What is stored of a campaign, in its bead and its files. It is enough to tell whether that is damaged.
pub struct Stored {
    pub campaign: Campaign,
    pub linked_brief: LinkedBrief,
    pub walk: Result<Walk, Diagnostics>,
    /// Problems that show only in the manifest or in other campaigns.
    pub outside_problems: Vec<Problem>,
}

#[derive(Clone, Default)]
pub struct Damage {
    pub agrees_with_trail: bool,
    /// Damage that blocks every command.
    fatal: Diagnostics,
    /// Damage that needs a repair but blocks no work.
    minor: Vec<Problem>,
    /// The warning, if all that is wrong with the brief is that this checkout is behind another.
    lag: Option<Problem>,
    brief: Diagnostics,
}

impl Damage {
    pub fn of(stored: &Stored) -> Self {
        let campaign = &stored.campaign;
        let fatal = Diagnostics::from(audit::disagreements(campaign));
        let agrees_with_trail = fatal.problems.is_empty();
        let mut damage = Self { agrees_with_trail, fatal, ..Self::default() };
        if campaign.pointer().is_some() {
            damage.fatal.add_problems(campaigns::check_live(campaign));
            if !campaign.bead.is_closed() {
                damage.examine_bead(stored);
                damage.examine_brief(stored);
            }
        }
        damage.minor.extend(stored.outside_problems.iter().cloned());
        damage
    }

    /// A checkout that is merely behind is no damage to the campaign.
    pub fn for_readers(&self) -> Diagnostics {
        let mut found = self.fatal.clone();
        match &self.lag {
            Some(lag) => found.add_warnings([lag.clone()]),
            None => found.absorb(self.brief.clone()),
        }
        found.add_problems(self.minor.iter().cloned());
        found
    }

    pub fn for_writers(&self) -> Diagnostics {
        let mut found = self.fatal.clone();
        found.absorb(self.brief.clone());
        found
    }

    fn examine_bead(&mut self, stored: &Stored) {
        let campaign = &stored.campaign;
        self.minor.extend(campaigns::check_governed(campaign));
        if !campaign.is_initialized() {
            self.fatal.add_problems(campaigns::check_producer(campaign, None));
            // Not every listing shows the closed children. `init` refuses those too.
            self.fatal
                .add_problems(campaigns::has_children_early(campaign, campaign.open_children().collect()));
        } else if self.agrees_with_trail {
            match &stored.walk {
                Ok(walk) => self.fatal.add_problems(Position::of(campaign, walk).err()),
                Err(problems) => self.fatal.absorb(problems.clone()),
            }
        }
    }

    fn examine_brief(&mut self, stored: &Stored) {
        let campaign = &stored.campaign;
        self.lag = lag(campaign, &stored.linked_brief);
        let Some(brief) = self.brief.check(stored.linked_brief.require(campaign)) else { return };
        // The brief's expected status is unknown while the state disagrees with the trail.
        if !self.agrees_with_trail {
            return;
        }
        self.brief.absorb(if campaign.is_initialized() {
            briefs::check_approved(campaign, brief)
        } else {
            briefs::check_awaiting_approval(campaign, brief)
        });
        if brief.is_marked_for(campaign.id()) {
            let message = format!("`init` of {} began and has not finished", campaign.id());
            let unfinished = Problem::new(Code::InitUnfinished, message, moves::init(campaign.id()));
            self.minor.push(unfinished.at(Place::start_of(&brief.path)));
        }
    }
}

fn lag(campaign: &Campaign, linked_brief: &LinkedBrief) -> Option<Problem> {
    let pointer = campaign.pointer()?;
    let is_former_place =
        |path: &BriefPath| campaign.trail.latest_first().any(|record| record.brief == path.as_str());
    let lags = |how: &str, fix| {
        Problem::new(Code::CheckoutLags, format!("this checkout lags behind {}: {how}", campaign.id()), fix)
    };
    match linked_brief {
        LinkedBrief::Outdated(brief) => {
            let how = "its brief is still the draft that was approved elsewhere";
            let fix = format!("To work here, copy {pointer} from the checkout where `init` ran");
            Some(lags(how, Next::advice(fix)).at(brief.status_place()))
        }
        LinkedBrief::Missing(it) if !it.was_committed && it.moved_to.as_ref().is_none_or(is_former_place) => {
            Some(lags("its brief has never been on this branch", linked_brief::way_to(campaign, &pointer)))
        }
        _ => None,
    }
}

/// Other paths that belong to the campaign: where its brief moved to, and where the trail says it is.
pub fn claimed_briefs(campaign: &Campaign, linked_brief: &LinkedBrief) -> Vec<BriefPath> {
    let restored =
        audit::drift(campaign).and_then(|mut drift| BriefPath::new(&drift.metadata.remove(keys::POINTER)??));
    linked_brief.moved_to().cloned().into_iter().chain(restored).collect()
}

/// How a brief that no campaign points at may have come to be approved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provenance {
    /// A campaign had it, and was withdrawn.
    Withdrawn,
    /// `init` approved it in this clone, and its campaign has been deleted since.
    Orphaned,
    Unknown,
}

/// The damage of a brief that no campaign points at. Such a brief must be a draft.
pub fn of_unlinked(brief: &Brief, provenance: Provenance) -> Diagnostics {
    let Some(problem) = briefs::check_draft(brief, None) else { return Diagnostics::default() };
    match provenance {
        Provenance::Withdrawn => {
            let message = "its campaign was withdrawn, but this checkout still has the brief as approved";
            Diagnostics::warning(Problem { code: Code::CheckoutLags, message: message.to_owned(), ..problem })
        }
        Provenance::Orphaned if brief.is(&Status::Approved) => {
            let message =
                "`init` approved this brief, but its campaign is no longer in the tracker, as after `bd gc`";
            let fix =
                Request::Repair(RepairCommand::Archive { brief: brief.path.to_string() }).by(Who::Agent);
            Problem::new(Code::BriefNotDraft, message, fix).at(brief.status_place()).into()
        }
        Provenance::Orphaned | Provenance::Unknown => problem.into(),
    }
}
