//! What `status` reports: a row for each brief or campaign.

use std::ops::Add;

use serde::Serialize;

use super::overview::Overview;
use crate::harness::{Harness, Skill};
use crate::model::attempt::Total;
use crate::model::brief::Brief;
use crate::model::campaign::{Event, Record, Trail, keys};
use crate::model::id::BeadId;
use crate::model::problem::{Diagnostics, Next, Problem};
use crate::rules::assessment::{Assessment, Decision, NextMove, Phase};
use crate::rules::facts::CampaignFacts;
use crate::rules::tasks::Tasks;
use crate::rules::{clones, moves};
use crate::workspace::{Details, Page, Report, WordedMove, WordedProblem};

#[derive(Debug, Serialize)]
pub struct Board {
    #[serde(skip)]
    pub rows: Vec<Row>,
    #[serde(skip)]
    pub scope: Scope,
    /// The worktrees that campaigns have left behind.
    #[serde(skip)]
    pub kept_worktrees: Vec<Problem>,
    /// The harnesses for which the board shows how to start a skill.
    #[serde(skip)]
    pub harnesses: Vec<Harness>,
    #[serde(skip)]
    pub aliased_skills: Vec<Skill>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Everything,
    Decisions,
    /// One campaign or brief, in full.
    One,
}

impl Board {
    /// The campaign or brief that was asked for.
    pub fn only(&self) -> Option<&Row> {
        self.rows.first().filter(|_| self.scope == Scope::One)
    }
}

impl Details for Board {
    fn stdout(report: &Report<Self>, page: Page<'_>) -> String {
        super::text::render(page, &report.details)
    }

    fn worded(&self, page: Page<'_>) -> impl Serialize {
        #[derive(Serialize)]
        struct Worded<'a> {
            #[serde(flatten)]
            only: Option<Only<'a>>,
            board: Vec<WordedRow<'a>>,
            #[serde(skip_serializing_if = "Vec::is_empty")]
            kept_worktrees: Vec<WordedProblem<'a>>,
        }
        #[derive(Serialize)]
        struct Only<'a> {
            state: Phase,
            delivery: Option<&'static str>,
            #[serde(flatten)]
            overview: Option<&'a Overview>,
        }
        #[derive(Serialize)]
        struct WordedRow<'a> {
            #[serde(flatten)]
            row: &'a Row,
            #[serde(flatten)]
            next: Option<WordedMove>,
            blockers: Vec<WordedProblem<'a>>,
        }
        let rows = self.rows.iter().map(|row| WordedRow {
            row,
            next: row.next.as_ref().map(|next| WordedMove::new(next, page)),
            blockers: WordedProblem::all(&row.blockers, page),
        });
        let only = self.only().map(|row| Only {
            state: row.state,
            delivery: row.delivery,
            overview: row.overview.as_deref(),
        });
        Worded { only, board: rows.collect(), kept_worktrees: WordedProblem::all(&self.kept_worktrees, page) }
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Row {
    pub state: Phase,
    pub campaign: Option<BeadId>,
    pub title: String,
    pub brief: Option<String>,
    pub stage: Option<String>,
    /// `pending` while it waits for a person's grant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    /// When the decision began to wait.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waits_for: Vec<BeadId>,
    /// The round of building and review. Absent until the campaign has a branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub round: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tasks: Option<Tasks>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_event: Option<LastEvent>,
    #[serde(flatten)]
    pub spent: Option<Spent>,
    /// Whether a `run` has the campaign now.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_being_run: bool,
    /// Where an agent is at work on it, if that is in another clone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_work_on: Option<String>,
    /// Whether `approve --as-is` would settle its decision.
    #[serde(skip)]
    pub can_be_taken_as_is: bool,
    #[serde(skip)]
    pub next: Option<Next>,
    /// The damage, or what keeps it from leaving its stage.
    #[serde(skip)]
    pub blockers: Vec<Problem>,
    /// Only for a campaign that was asked for by name.
    #[serde(skip)]
    pub overview: Option<Box<Overview>>,
}

/// What `run` has spent on a campaign.
#[derive(Clone, Copy, Debug, Serialize, derive_more::Add)]
pub struct Spent {
    /// The attempts that count against a limit.
    pub attempts: usize,
    pub usage: Total,
}

#[derive(Debug, Serialize)]
pub struct LastEvent {
    pub operation: &'static str,
    pub time: String,
    #[serde(skip)]
    pub event: Box<Event>,
}

impl Row {
    pub fn unlinked(brief: &Brief, damage: Diagnostics) -> Self {
        let decision = damage.problems.first().map(Decision::fix);
        let mut blockers: Vec<Problem> = damage.problems.into_iter().chain(damage.warnings).collect();
        let next = match blockers.first() {
            Some(first) => first.fix.clone(),
            None if brief.flaws.is_empty() => moves::discover(&brief.path),
            None => moves::lint(&brief.path),
        };
        blockers.extend(brief.flaws.iter().cloned());
        Self {
            state: if decision.is_some() { Phase::Damaged } else { Phase::Draft },
            title: brief.feature().unwrap_or_default().to_owned(),
            brief: Some(brief.path.to_string()),
            decision,
            next: Some(next),
            blockers,
            ..Self::default()
        }
    }

    pub fn campaign(facts: &CampaignFacts, assessment: Assessment) -> Self {
        let (campaign, trail) = (&facts.campaign, &facts.campaign.trail);
        let delivered = facts.position().zip(facts.readable_branch());
        let delivered = delivered.and_then(|(position, branch)| position.delivery_of(&branch.commit));
        let decision = assessment.decision();
        let last_time = trail.last().map_or(&campaign.bead.created_at, |last| &last.time);
        let sent_back = trail.latest_first().filter(|it| matches!(it.event, Event::ChangesRequested(_)));
        let elsewhere = facts.other_clone.as_ref().filter(|_| clones::is_at_work_elsewhere(facts));
        Self {
            state: assessment.phase,
            campaign: Some(campaign.id().clone()),
            title: campaign.bead.title.clone(),
            brief: campaign.pointer().or_else(|| campaign.get(keys::WITHDRAWN_BRIEF)).map(String::from),
            stage: campaign.stage().map(String::from),
            delivery: delivered.map(|it| it.delivery.state()),
            can_be_taken_as_is: decision.is_some()
                && assessment.phase == Phase::Running
                && facts.objection().is_some(),
            since: decision.is_some().then(|| last_time.clone()),
            decision,
            round: trail.base().is_some().then(|| sent_back.count() + 1),
            tasks: facts.artifacts.iter().find_map(|artifact| Tasks::of(artifact.content()?)),
            last_event: trail.last().map(LastEvent::of),
            spent: Spent::of(trail),
            is_being_run: clones::is_at_work_elsewhere(facts),
            at_work_on: elsewhere.map(|other| other.host.clone().unwrap_or("another clone".to_owned())),
            next: assessment.next.next(campaign),
            waits_for: if let NextMove::Wait { on } = assessment.next { on } else { Vec::new() },
            blockers: assessment.blockers,
            overview: None,
        }
    }

    /// The campaign's id, or else the brief's path.
    pub fn name(&self) -> &str {
        self.campaign.as_ref().map(BeadId::as_str).or(self.brief.as_deref()).unwrap_or_default()
    }

    /// What a person would type to go on. `None` while `run` is at work, or if there is nothing to do.
    pub fn persons_next(&self) -> Option<Next> {
        match (&self.campaign, self.state) {
            (Some(id), Phase::Parked) => Some(moves::resume(id)),
            _ if self.is_being_run && self.decision.is_none() => None,
            _ => self.next.clone(),
        }
    }
}

impl Spent {
    pub fn of(trail: &Trail) -> Option<Self> {
        (!trail.attempts().is_empty())
            .then(|| Self { attempts: trail.counted_attempts(), usage: trail.total() })
    }

    /// By the attempts that ended among `records`.
    pub fn among<'a>(records: impl Iterator<Item = &'a Record>) -> Option<Self> {
        let spent = |record: &Record| match &record.event {
            Event::AttemptEnd(end) => Some(Self { attempts: end.ending.counts().into(), usage: end.into() }),
            _ => None,
        };
        records.filter_map(spent).reduce(Add::add)
    }
}

impl LastEvent {
    fn of(Record { event, time, .. }: &Record) -> Self {
        Self { operation: event.name(), time: time.clone(), event: Box::new(event.clone()) }
    }
}
