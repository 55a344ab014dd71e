//! Where each brief and campaign stands, and whose move it is.

use camino::Utf8Path;
use serde::Serialize;

use super::stages::{CampaignFacts, gates};
use super::{briefs, moves};
use crate::model::brief::Brief;
use crate::model::campaign::{BeadId, BeadStatus, Campaign, Delivery, keys};
use crate::model::policy::Policy;
use crate::model::problem::{Code, CommandLine, Diagnostics, Next, Problem, Who};

/// In the order that the board shows them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// It needs a repair.
    Damaged,
    Running,
    /// For a fresh session's `init`.
    Waiting,
    Parked,
    /// No campaign points at it.
    Draft,
    /// Done, with its branch left for the user to merge.
    Unmerged,
    Done,
    Withdrawn,
}

#[derive(Debug, Serialize)]
pub struct Row {
    pub state: State,
    pub campaign: Option<BeadId>,
    pub title: String,
    pub brief: Option<String>,
    pub stage: Option<String>,
    /// `pending` while it waits for a person's grant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery: Option<&'static str>,
    #[serde(skip)]
    pub next: Option<Next>,
    /// The damage, or what keeps it from leaving its stage.
    #[serde(skip)]
    pub blockers: Vec<Problem>,
}

impl Row {
    pub fn unlinked(brief: &Brief, damage: Diagnostics) -> Self {
        let row = Self {
            state: State::Draft,
            campaign: None,
            title: brief.feature().unwrap_or_default().to_owned(),
            brief: Some(brief.path.to_string()),
            stage: None,
            delivery: None,
            next: Some(if brief.flaws.is_empty() {
                moves::discover(&brief.path)
            } else {
                moves::lint(&brief.path)
            }),
            blockers: brief.flaws.clone(),
        };
        row.damaged_by(damage.problems)
    }

    /// `checked` is what `check` finds. `merge` is what is left to do for a campaign that is done.
    pub fn campaign(
        facts: &CampaignFacts,
        checked: Diagnostics,
        merge: Option<CommandLine>,
        policy: &Policy,
        root: &Utf8Path,
    ) -> Self {
        let campaign = &facts.campaign;
        let state = if merge.is_some() { State::Unmerged } else { state(campaign) };
        let mut row = Self {
            state,
            campaign: Some(campaign.id().clone()),
            title: campaign.bead.title.clone(),
            brief: campaign.pointer().or_else(|| campaign.get(keys::WITHDRAWN_BRIEF)).map(String::from),
            stage: campaign.stage().map(String::from),
            delivery: None,
            next: merge
                .map(|merge| merge.by(Who::Person))
                .or_else(|| (state < State::Done).then(|| moves::onward(campaign))),
            blockers: checked
                .warnings
                .into_iter()
                .filter(|warning| warning.code == Code::CheckoutLags)
                .collect(),
        };
        if let Some(position) =
            facts.position().filter(|_| state == State::Running && row.blockers.is_empty())
        {
            row.blockers = gates::outlook(facts, &position, policy, root);
            row.delivery =
                facts.snapshot().and_then(|code| position.delivery_of(&code.commit)).map(Delivery::state);
            // A person's move comes first: until it is made, a session's work would be wasted.
            let for_a_person =
                row.blockers.iter().map(|blocker| &blocker.fix).find(|fix| fix.who == Who::Person);
            row.next = Some(for_a_person.cloned().unwrap_or_else(|| position.start()));
        } else if let (State::Waiting, briefs::LinkedBrief::Found(brief), Ok(walk)) =
            (state, &facts.linked_brief, &facts.walk)
        {
            row.blockers.extend(briefs::check_blocks(brief, &walk.blocks));
        }
        row.damaged_by(checked.problems)
    }

    fn damaged_by(self, mut damage: Vec<Problem>) -> Self {
        let Some(fix) = damage.first().map(|first| first.fix.clone()) else { return self };
        let others: Vec<Problem> =
            self.blockers.iter().filter(|blocker| !damage.contains(blocker)).cloned().collect();
        damage.extend(others);
        Self { state: State::Damaged, next: Some(fix), blockers: damage, ..self }
    }
}

fn state(campaign: &Campaign) -> State {
    match campaign.bead.status {
        _ if campaign.is_withdrawn() => State::Withdrawn,
        _ if campaign.is_done() => State::Done,
        _ if campaign.is_initialized() => State::Running,
        BeadStatus::Deferred => State::Parked,
        _ => State::Waiting,
    }
}
