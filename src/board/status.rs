//! `status`: what needs a person, and where every brief and campaign stands.

use jiff::Timestamp;
use rayon::prelude::*;

use super::overview::Overview;
use super::report::{Board, Row, Scope};
use crate::harness::{Harness, SKILLS};
use crate::model::brief::Status;
use crate::model::id::BeadId;
use crate::model::problem::{Code, Problem};
use crate::model::request;
use crate::rules::assessment::{Decision, Phase};
use crate::rules::campaigns;
use crate::workspace::worktree::Worktrees;
use crate::workspace::{Observed, Outcome, Repo, Report, RunFolder, Workspace, worktree};

pub fn run(workspace: &Workspace, request: &request::Status) -> Outcome<Board> {
    let repo = &workspace.repo;
    let (mut rows, scope, kept_worktrees) = match (&request.campaign, &request.brief) {
        (Some(id), _) => (vec![of_campaign(workspace, id, &[])?], Scope::One, Vec::new()),
        (None, Some(brief)) => (of_brief(workspace, brief)?, Scope::One, Vec::new()),
        (None, None) if request.mine => (whole_board(workspace)?.0, Scope::Decisions, Vec::new()),
        (None, None) => {
            let (rows, worktrees) = whole_board(workspace)?;
            let kept = kept_worktrees(repo, &rows, worktrees);
            (rows, Scope::Everything, kept)
        }
    };
    rows.retain(|row| scope != Scope::Decisions || row.decision.is_some());
    rows.sort_by_key(|row| row.state);
    let board = Board {
        rows,
        scope,
        kept_worktrees,
        harnesses: harnesses(repo),
        aliased_skills: repo.aliased_skills(),
    };

    let mut report = Report { warnings: repo.manifest().err().unwrap_or_default(), ..Report::default() };
    if let Some(row) = board.only() {
        report.campaign = row.campaign.clone();
        report.brief = row.brief.clone();
        report.stage = row.stage.clone();
        report.next = row.next.clone();
        report.blockers = Some(row.blockers.clone());
    }
    Ok(report.with(board))
}

fn whole_board(workspace: &Workspace) -> Result<(Vec<Row>, Worktrees), Problem> {
    let repo = &workspace.repo;
    let board = workspace.observe_all(|observed| row(repo, &observed))?;
    let unlinked =
        board.unlinked.iter().map(|(brief, damage)| dated(repo, Row::unlinked(brief, damage.clone())));
    Ok((board.campaigns.into_iter().chain(unlinked).collect(), board.worktrees))
}

fn of_campaign(workspace: &Workspace, id: &BeadId, duplicates: &[Problem]) -> Result<Row, Problem> {
    let observed = workspace.observe_with_duplicates(id, duplicates)?;
    let Observed { facts, policy, .. } = &observed;
    if !facts.campaign.bead.is_campaign() {
        return Err(campaigns::unlinked(&facts.campaign));
    }
    let repo = &workspace.repo;
    Ok(Row { overview: Some(Box::new(Overview::of(repo, policy, facts))), ..row(repo, &observed) })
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
        // Finding the campaign of an approved, unlinked brief takes the whole board.
        let (mut rows, _) = whole_board(workspace)?;
        rows.retain(|row| row.brief.as_deref() == Some(path.as_str()));
        if !rows.is_empty() {
            return Ok(rows);
        }
    }
    let row = Row::unlinked(&brief, workspace.damage_of_unlinked(&brief, false));
    Ok(vec![dated(&workspace.repo, row)])
}

fn row(repo: &Repo, observed: &Observed<'_>) -> Row {
    let mut row = Row::campaign(&observed.facts, observed.assess());
    if let Some(Decision::Publish { summary: Some(text), .. }) = &mut row.decision {
        *text = repo.documents(&observed.facts.campaign).resolve(text);
    }
    let is_being_run = row.is_being_run
        || row.state == Phase::Running && RunFolder::of(repo, observed.facts.id()).is_in_use();
    dated(repo, Row { is_being_run, ..row })
}

/// Dates a decision from the file's last edit if that is later.
fn dated(repo: &Repo, mut row: Row) -> Row {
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

/// The board has no row for a withdrawn campaign, which may have left a worktree too.
fn kept_worktrees(repo: &Repo, rows: &[Row], mut worktrees: Worktrees) -> Vec<Problem> {
    for id in rows.iter().filter_map(|row| row.campaign.as_ref()) {
        worktrees.remove(id);
    }
    let blockers = rows.iter().flat_map(|row| &row.blockers);
    let mut kept = Vec::from_iter(blockers.filter(|blocker| blocker.code == Code::WorktreeKept).cloned());
    kept.par_extend(worktrees.par_iter().filter_map(|(id, found)| worktree::kept(repo, id, found)));
    kept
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
