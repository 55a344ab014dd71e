//! `log --since`: what has come of each campaign that moved.

use std::collections::BTreeMap;

use serde::Serialize;

use super::log::{Happened, LogEntry};
use super::overview::{Diffstat, Work};
use super::report::{Row, Spent};
use super::text::{decisions, wording};
use crate::model::campaign::{Campaign, Event};
use crate::model::id::BeadId;
use crate::model::problem::Problem;
use crate::rules::assessment::{Decision, Phase};
use crate::workspace::{Observed, Workspace};

/// In the order in which a person wants them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    Landed,
    Stopped,
    #[strum(to_string = "Needs you")]
    NeedsYou,
    #[strum(to_string = "Under way")]
    UnderWay,
    /// With no code to land.
    Done,
    Cancelled,
}

#[derive(Debug, Serialize)]
pub struct Digested {
    pub campaign: BeadId,
    pub title: String,
    pub standing: Standing,
    /// Its size, what it waits for, or its stage.
    pub state: String,
    pub reason: Option<String>,
    /// By the attempts that ended in that time.
    #[serde(flatten)]
    pub spent: Option<Spent>,
}

pub fn of(workspace: &Workspace, entries: &[LogEntry]) -> Result<Vec<Digested>, Problem> {
    let mut moved: BTreeMap<&BeadId, Vec<&LogEntry>> = BTreeMap::new();
    for entry in entries {
        moved.entry(&entry.campaign).or_default().push(entry);
    }
    if moved.is_empty() {
        return Ok(Vec::new());
    }
    let board = workspace.observe_all(|observed| {
        let campaign = &observed.facts.campaign;
        let is_wanted = moved.contains_key(campaign.id()) && !campaign.is_withdrawn();
        is_wanted.then(|| (campaign.id().clone(), standing(workspace, &observed)))
    })?;
    let mut standings = BTreeMap::from_iter(board.campaigns.into_iter().flatten());
    let digested = |(id, entries): (&BeadId, Vec<&LogEntry>)| {
        // The board has every campaign that was not cancelled.
        let why = entries.iter().find_map(|entry| why_cancelled(&entry.what));
        let (standing, state, reason) =
            standings.remove(id).unwrap_or((Standing::Cancelled, String::new(), why));
        let spent = Spent::among(entries.iter().filter_map(|entry| entry.what.record()));
        Digested { campaign: id.clone(), title: entries[0].title.clone(), standing, state, reason, spent }
    };
    Ok(moved.into_iter().map(digested).collect())
}

fn why_cancelled(what: &Happened) -> Option<String> {
    match what {
        Happened::Withdrawn(withdrawal) => Some(withdrawal.reason.clone()),
        Happened::Recorded(it) if let Event::Withdraw { reason } = &it.record.event => {
            Some(reason.as_str().into())
        }
        Happened::Recorded(_) => None,
    }
}

/// Says so if a person's word stood in for a review, or for ticked tasks.
fn taken_as_is(campaign: &Campaign) -> Option<String> {
    let (actor, as_is) = campaign.trail.last_as_is()?;
    Some(format!("{actor} took it as it was{}", wording::overruling(as_is)))
}

fn standing(workspace: &Workspace, observed: &Observed<'_>) -> (Standing, String, Option<String>) {
    let row = Row::campaign(&observed.facts, observed.assess());
    let at = format!("at {}", row.stage.as_deref().unwrap_or_default());
    match (&row.decision, row.state) {
        (Some(decision), _) => {
            let reason = decisions::details(decision).pop().map(|it| wording::quote(&it));
            match decision {
                Decision::Resume { .. } | Decision::Fix { .. } => (Standing::Stopped, at, reason),
                _ => (Standing::NeedsYou, decisions::name(&row, decision), reason),
            }
        }
        (None, Phase::Done) if observed.facts.campaign.trail.base().is_none() => {
            (Standing::Done, String::new(), None)
        }
        (None, Phase::Done) => {
            let work = Work::of(&workspace.repo, observed.policy, &observed.facts).unwrap_or_default();
            let size = work.diffstat.as_ref().map(Diffstat::size).unwrap_or_default();
            (Standing::Landed, size, taken_as_is(&observed.facts.campaign))
        }
        (None, Phase::Paused) => (Standing::UnderWay, format!("paused {at}"), None),
        (None, _) => (Standing::UnderWay, at, None),
    }
}
