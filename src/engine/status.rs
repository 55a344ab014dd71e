//! `status`: every brief and campaign, where it stands, and its next command.

use super::board::{self, Assessed};
use super::{Details, Outcome, Report, Workspace};
use crate::model::brief::Status;
use crate::model::id::BeadId;
use crate::model::problem::Problem;
use crate::model::request;
use crate::rules::assessment::assess;
use crate::rules::board::Row;
use crate::rules::campaigns;

pub fn run(workspace: &Workspace, request: &request::Status) -> Outcome {
    let (mut rows, is_whole_board) = match (&request.campaign, &request.brief) {
        (Some(id), _) => (vec![of_campaign(workspace, id, &[])?], false),
        (None, Some(brief)) => (of_brief(workspace, brief)?, false),
        (None, None) => (whole_board(workspace)?, true),
    };
    rows.sort_by_key(|row| row.state);

    let only = if is_whole_board { None } else { rows.first() };
    Ok(Report {
        campaign: only.and_then(|row| row.campaign.clone()),
        brief: only.and_then(|row| row.brief.clone()),
        stage: only.and_then(|row| row.stage.clone()),
        next: only.and_then(|row| row.next.clone()),
        blockers: only.map(|row| row.blockers.clone()),
        details: only.map(|row| Details::Status { state: row.state, delivery: row.delivery }),
        warnings: workspace.repo.manifest().err().unwrap_or_default(),
        board: Some(rows),
        ..Report::default()
    })
}

fn whole_board(workspace: &Workspace) -> Result<Vec<Row>, Problem> {
    let board = workspace.assess_all(|Assessed { facts, assessment }| Row::campaign(&facts, assessment))?;
    let unlinked = board.unlinked.into_iter().map(|(brief, damage)| Row::unlinked(&brief, damage));
    Ok(board.campaigns.into_iter().chain(unlinked).collect())
}

fn of_campaign(workspace: &Workspace, id: &BeadId, duplicates: &[Problem]) -> Result<Row, Problem> {
    let observed = workspace.observe(id)?;
    let mut facts = observed.facts;
    if !facts.campaign.bead.is_campaign() {
        return Err(campaigns::unlinked(&facts.campaign));
    }
    let misplaced = board::misplaced(&facts, &workspace.repo.manifest());
    facts.outside_problems = duplicates.iter().cloned().chain(misplaced).collect();
    Ok(Row::campaign(&facts, assess(&facts, observed.policy)))
}

fn of_brief(workspace: &Workspace, typed: &str) -> Result<Vec<Row>, Problem> {
    let path = workspace.repo.resolve(typed)?;
    let linked = workspace.linked(&path)?;
    if !linked.is_empty() {
        let duplicates = campaigns::check_linked_once(&linked);
        return linked.iter().map(|campaign| of_campaign(workspace, campaign.id(), &duplicates)).collect();
    }
    let brief = workspace.brief(&path)?;
    if brief.is(&Status::Approved) {
        // Only the whole board knows whose it is.
        let mut rows = whole_board(workspace)?;
        rows.retain(|row| row.brief.as_deref() == Some(path.as_str()));
        if !rows.is_empty() {
            return Ok(rows);
        }
    }
    Ok(vec![Row::unlinked(&brief, workspace.damage_of_unlinked(&brief, false))])
}
