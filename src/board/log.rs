//! `log`: one campaign's audit trail, or what has happened to all of them.

use jiff::Timestamp;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::digest;
use super::digest::Digested;
use crate::model::campaign::{Bead, Campaign, Record, keys};
use crate::model::id::BeadId;
use crate::model::problem::Problem;
use crate::model::session::SessionId;
use crate::rules::{audit, campaigns};
use crate::workspace::{Outcome, Repo, Report, Workspace};

/// One event in the log of all campaigns.
#[derive(Debug, Serialize)]
pub struct LogEntry {
    pub campaign: BeadId,
    pub title: String,
    #[serde(flatten)]
    pub what: Happened,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Happened {
    Recorded(Box<Numbered>),
    /// Before `init`, when there was no trail to record it in.
    Withdrawn(Withdrawal),
}

impl Happened {
    pub fn record(&self) -> Option<&Record> {
        if let Self::Recorded(numbered) = self { Some(&numbered.record) } else { None }
    }

    /// `None` if the stored time cannot be read.
    pub fn time(&self) -> Option<Timestamp> {
        match self {
            Self::Recorded(numbered) => numbered.record.time.parse().ok(),
            Self::Withdrawn(withdrawal) => withdrawal.time.parse().ok(),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Numbered {
    pub number: usize,
    #[serde(flatten)]
    pub record: Record,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "operation", rename = "withdraw")]
pub struct Withdrawal {
    pub time: String,
    pub actor: String,
    pub reason: String,
}

/// One campaign's audit trail.
#[derive(Debug, Serialize)]
pub struct CampaignLog {
    pub producers: Vec<SessionId>,
    pub records: Vec<Numbered>,
    pub withdrawal: Option<Withdrawal>,
    /// Whether `--since` has left any record out.
    #[serde(skip)]
    pub is_filtered: bool,
}

/// What has happened to every campaign.
#[derive(Debug, Serialize)]
pub struct Timeline {
    pub records: Vec<LogEntry>,
    /// Only with `since`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub campaigns: Option<Vec<Digested>>,
    #[serde(skip)]
    pub since: Option<Timestamp>,
}

pub fn of_campaign(workspace: &Workspace, id: &BeadId, since: Option<Timestamp>) -> Outcome<CampaignLog> {
    let campaign = workspace.campaign(id)?;
    if !campaign.bead.is_campaign() {
        return Err(campaigns::unlinked(&campaign).into());
    }
    let records: Vec<Numbered> = records(&workspace.repo, &campaign, since).collect();
    let is_filtered = records.len() < campaign.trail.numbered().len();
    let log = CampaignLog {
        producers: campaign.producers(),
        records,
        withdrawal: withdrawal(&campaign),
        is_filtered,
    };
    let summary = format!("{}: {}", campaign.id(), campaign.bead.title);
    Ok(Report { summary, warnings: audit::disagreements(&campaign), ..Report::on(&campaign) }.with(log))
}

/// The events of every campaign.
pub fn of_all(workspace: &Workspace, since: Option<Timestamp>) -> Outcome<Timeline> {
    let read = |bead: Bead| {
        let campaign = Campaign::from(bead);
        (entries(&workspace.repo, &campaign, since), audit::disagreements(&campaign))
    };
    let (entries, warnings): (Vec<Vec<LogEntry>>, Vec<Vec<Problem>>) =
        workspace.every_campaign()?.into_par_iter().map(read).unzip();
    let mut records: Vec<LogEntry> = entries.into_iter().flatten().collect();
    // The sort is stable, so a campaign's records of one second stay in their order.
    records.sort_by_cached_key(|entry| (entry.what.time(), entry.campaign.clone()));
    let campaigns = since.map(|_| digest::of(workspace, &records)).transpose()?;
    let report = Report { warnings: warnings.concat(), ..Report::default() };
    Ok(report.with(Timeline { records, campaigns, since }))
}

fn entries(repo: &Repo, campaign: &Campaign, since: Option<Timestamp>) -> Vec<LogEntry> {
    let recorded = records(repo, campaign, since).map(|record| Happened::Recorded(Box::new(record)));
    let unrecorded =
        withdrawal(campaign).filter(|it| !campaign.trail.has_withdrawal() && is_since(&it.time, since));
    let entry = |what| LogEntry { campaign: campaign.id().clone(), title: campaign.bead.title.clone(), what };
    recorded.chain(unrecorded.map(Happened::Withdrawn)).map(entry).collect()
}

fn withdrawal(campaign: &Campaign) -> Option<Withdrawal> {
    serde_json::from_str(&campaign.get(keys::WITHDRAWAL)?).ok()
}

fn records(repo: &Repo, campaign: &Campaign, since: Option<Timestamp>) -> impl Iterator<Item = Numbered> {
    let with_its_text = |(number, mut record): (usize, Record)| {
        if let Some(text) = record.event.text_mut() {
            *text = repo.documents(campaign).resolve(text);
        }
        Numbered { number, record }
    };
    let wanted = campaign.trail.numbered().iter().filter(move |(_, record)| is_since(&record.time, since));
    wanted.cloned().map(with_its_text)
}

/// A record with an unreadable time is always shown.
fn is_since(time: &str, since: Option<Timestamp>) -> bool {
    since.is_none_or(|since| time.parse().ok().is_none_or(|time: Timestamp| time >= since))
}
