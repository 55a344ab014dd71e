//! `status`: what needs a person, and where every brief and campaign stands.

use std::collections::HashSet;

use jiff::Timestamp;

use super::overview::Overview;
use super::report::{Board, Only, Row, Scope};
use crate::harness::{Harness, SKILLS};
use crate::model::brief::Status;
use crate::model::campaign::WORKTREES;
use crate::model::id::BeadId;
use crate::model::problem::{Code, Problem};
use crate::model::request;
use crate::rules::assessment::{Decision, Phase};
use crate::rules::campaigns;
use crate::workspace::{Observed, Outcome, Repo, Report, RunFolder, Workspace, worktree};

pub fn run(workspace: &Workspace, request: &request::Status) -> Outcome<Board> {
    let (mut found, scope) = match (&request.campaign, &request.brief) {
        (Some(id), _) => (vec![of_campaign(workspace, id, &[])?], Scope::One),
        (None, Some(brief)) => (of_brief(workspace, brief)?, Scope::One),
        (None, None) if request.mine => (whole_board(workspace)?, Scope::Decisions),
        (None, None) => (whole_board(workspace)?, Scope::Everything),
    };
    found.retain(|(row, _)| scope != Scope::Decisions || row.decision.is_some());
    found.sort_by_key(|(row, _)| row.state);
    let overview = found.first_mut().and_then(|(_, overview)| overview.take());
    let rows: Vec<Row> = found.into_iter().map(|(row, _)| row).collect();

    let repo = &workspace.repo;
    let only = if scope == Scope::One { rows.first() } else { None };
    let kept_worktrees = if scope == Scope::Everything { kept_worktrees(repo, &rows) } else { Vec::new() };
    let report = Report {
        campaign: only.and_then(|row| row.campaign.clone()),
        brief: only.and_then(|row| row.brief.clone()),
        stage: only.and_then(|row| row.stage.clone()),
        next: only.and_then(|row| row.next.clone()),
        blockers: only.map(|row| row.blockers.clone()),

        warnings: repo.manifest().err().unwrap_or_default(),
        ..Report::default()
    };
    let only = only.map(|row| Only { state: row.state, delivery: row.delivery, overview });
    let aliased_skills = repo.aliased_skills();
    Ok(report.with(Board { only, rows, scope, kept_worktrees, harnesses: harnesses(repo), aliased_skills }))
}

/// Only a campaign that was asked for by name has an overview.
type Found = (Row, Option<Box<Overview>>);

fn whole_board(workspace: &Workspace) -> Result<Vec<Found>, Problem> {
    let repo = &workspace.repo;
    let board = workspace.observe_all(|observed| row(repo, &observed))?;
    let unlinked =
        board.unlinked.iter().map(|(brief, damage)| with_details(repo, Row::unlinked(brief, damage.clone())));
    Ok(board.campaigns.into_iter().chain(unlinked).map(|row| (row, None)).collect())
}

fn of_campaign(workspace: &Workspace, id: &BeadId, duplicates: &[Problem]) -> Result<Found, Problem> {
    let observed = workspace.observe_with_duplicates(id, duplicates)?;
    let Observed { facts, policy, .. } = &observed;
    if !facts.campaign.bead.is_campaign() {
        return Err(campaigns::unlinked(&facts.campaign));
    }
    let repo = &workspace.repo;
    Ok((row(repo, &observed), Some(Box::new(Overview::of(repo, policy, facts)))))
}

fn of_brief(workspace: &Workspace, typed: &str) -> Result<Vec<Found>, Problem> {
    let path = workspace.repo.resolve(typed)?;
    let linked = workspace.linked(&path)?;
    if !linked.is_empty() {
        let duplicates = campaigns::check_linked_once(&linked);
        return linked.iter().map(|campaign| of_campaign(workspace, campaign.id(), &duplicates)).collect();
    }
    let brief = workspace.brief(&path)?;
    if brief.is(&Status::Approved) {
        // Finding the campaign of an approved, unlinked brief takes the whole board.
        let mut found = whole_board(workspace)?;
        found.retain(|(row, _)| row.brief.as_deref() == Some(path.as_str()));
        if !found.is_empty() {
            return Ok(found);
        }
    }
    let row = Row::unlinked(&brief, workspace.damage_of_unlinked(&brief, false));
    Ok(vec![(with_details(&workspace.repo, row), None)])
}

fn row(repo: &Repo, observed: &Observed<'_>) -> Row {
    let mut row = Row::campaign(&observed.facts, observed.assess());
    if let Some(Decision::Publish { summary: Some(text), .. }) = &mut row.decision {
        *text = repo.documents(&observed.facts.campaign).resolve(text);
    }
    let is_being_run = row.is_being_run
        || row.state == Phase::Running && RunFolder::of(repo, observed.facts.id()).is_in_use();
    with_details(repo, Row { is_being_run, ..row })
}

/// Dates a decision from the file's last edit if that is later.
fn with_details(repo: &Repo, mut row: Row) -> Row {
    let Some(decision) = &row.decision else { return row };

    let file = match decision {
        Decision::Approve { artifact, .. } => Some(artifact.as_str()),
        Decision::Fix { .. } => row.blockers.first().and_then(|it| Some(it.place.as_ref()?.file.as_str())),
        _ => None,
    };
    let edited = file.and_then(|file| repo.root.join(file).metadata().ok()?.modified().ok()?.try_into().ok());
    let recorded: Option<Timestamp> = row.since.as_ref().and_then(|time| time.parse().ok());
    row.since = recorded.max(edited).map(|time| format!("{time:.0}"));
    row
}

/// The board has no row for a withdrawn campaign, so its worktree is known only by its branch.
fn kept_worktrees(repo: &Repo, rows: &[Row]) -> Vec<Problem> {
    let on_the_board: HashSet<&BeadId> = rows.iter().filter_map(|row| row.campaign.as_ref()).collect();
    let folders = repo.root.join(WORKTREES).read_dir_utf8().into_iter().flatten().flatten();
    let mut others: Vec<BeadId> = folders.filter_map(|folder| folder.file_name().parse().ok()).collect();
    others.retain(|id| {
        !on_the_board.contains(id) && matches!(repo.git().branch_tip(&id.branch()), Ok(Some(_)))
    });
    others.sort();

    let blockers = rows.iter().flat_map(|row| &row.blockers);
    let of_others = others.iter().filter_map(|id| worktree::kept(repo, id, &repo.worktree(id).state()));
    blockers.filter(|blocker| blocker.code == Code::WorktreeKept).cloned().chain(of_others).collect()
}

/// The harnesses that have our skills and are installed. A filter that would leave none is skipped.
fn harnesses(repo: &Repo) -> Vec<Harness> {
    let has_skills =
        |harness: &Harness| SKILLS.iter().any(|it| repo.root.join(harness.skill_file(it.name)).exists());
    let is_installed = |harness: &Harness| which::which(harness.name).is_ok();
    let mut harnesses = Harness::ALL.to_vec();
    if harnesses.iter().any(has_skills) {
        harnesses.retain(has_skills);
    }
    if harnesses.iter().any(is_installed) {
        harnesses.retain(is_installed);
    }
    harnesses
}
