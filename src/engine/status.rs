//! `status`: what needs a person, and where every brief and campaign stands.

use std::collections::HashSet;

use jiff::Timestamp;

use super::board::{self, Assessed};
use super::overview::Overview;
use super::{Details, LastHalt, Outcome, Report, Workspace, observe};
use crate::harness::{Harness, SKILLS, Skill};
use crate::io::repo::Repo;
use crate::model::brief::Status;
use crate::model::campaign::WORKTREES;
use crate::model::id::BeadId;
use crate::model::policy::Policy;
use crate::model::problem::{Code, Problem, Who};
use crate::model::request;
use crate::rules::assessment::assess;
use crate::rules::board::{Decision, Row};
use crate::rules::campaigns;
use crate::rules::moves::NextMove;
use crate::rules::phase::Phase;

#[derive(Debug)]
pub struct Board {
    pub rows: Vec<Row>,
    pub scope: Scope,
    /// The worktrees that campaigns have left behind.
    pub kept_worktrees: Vec<Problem>,
    /// The harnesses for which the board shows how to start a skill.
    pub harnesses: Vec<Harness>,
    pub aliased_skills: Vec<Skill>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Everything,
    Decisions,
    /// One campaign or brief, in full.
    One,
}

pub fn run(workspace: &Workspace, request: &request::Status) -> Outcome {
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
    Ok(Report {
        campaign: only.and_then(|row| row.campaign.clone()),
        brief: only.and_then(|row| row.brief.clone()),
        stage: only.and_then(|row| row.stage.clone()),
        next: only.and_then(|row| row.next.clone()),
        blockers: only.map(|row| row.blockers.clone()),
        details: only.map(|row| Details::Status { state: row.state, delivery: row.delivery, overview }),
        warnings: repo.manifest().err().unwrap_or_default(),
        board: Some(Board {
            rows,
            scope,
            kept_worktrees,
            harnesses: harnesses(repo),
            aliased_skills: repo.aliased_skills(),
        }),
        ..Report::default()
    })
}

/// Only a campaign that was asked for by name has an overview.
type Found = (Row, Option<Box<Overview>>);

fn whole_board(workspace: &Workspace) -> Result<Vec<Found>, Problem> {
    let repo = &workspace.repo;
    let board = workspace.assess_all(|assessed| Ok(row(repo, assessed, workspace.policy()?)))?;
    let unlinked = board
        .unlinked
        .iter()
        .map(|(brief, damage)| Ok(with_details(repo, Row::unlinked(brief, damage.clone()))));
    board.campaigns.into_iter().chain(unlinked).map(|row| row.map(|row| (row, None))).collect()
}

fn of_campaign(workspace: &Workspace, id: &BeadId, duplicates: &[Problem]) -> Result<Found, Problem> {
    let observe::Observed { mut facts, policy, .. } = workspace.observe(id)?;
    if !facts.campaign.bead.is_campaign() {
        return Err(campaigns::unlinked(&facts.campaign));
    }
    let repo = &workspace.repo;
    let misplaced = board::misplaced(&facts, &repo.manifest());
    facts.outside_problems = duplicates.iter().cloned().chain(misplaced).collect();
    let overview = Box::new(Overview::of(repo, policy, &facts));
    Ok((row(repo, Assessed { assessment: assess(&facts, policy), facts }, policy), Some(overview)))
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

fn row(repo: &Repo, Assessed { facts, mut assessment }: Assessed, policy: &Policy) -> Row {
    let folder = repo.run_folder(facts.id());
    let is_being_run = assessment.phase == Phase::Running && folder.is_in_use();
    let is_agents_move = assessment.next.next(&facts.campaign).is_some_and(|next| next.who != Who::Person);
    if is_agents_move
        && matches!(assessment.phase, Phase::Running | Phase::Waiting)
        && !is_being_run
        && let Some(halt) = LastHalt::problem(&folder, &facts.campaign)
    {
        assessment.blockers.insert(0, halt.clone());
        assessment.next = NextMove::Fix(halt);
    }
    with_details(repo, Row { is_being_run, ..Row::campaign(&facts, assessment, policy) })
}

/// Fills in a decision's long texts, and dates it from the file's last edit if that is later.
fn with_details(repo: &Repo, mut row: Row) -> Row {
    let Some(decision) = &mut row.decision else { return row };
    for text in decision.texts_mut() {
        *text = repo.resolve_text(text);
    }
    let file = match decision {
        Decision::Approve { artifact } => Some(artifact.as_str()),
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
    let of_others = others.iter().filter_map(|id| observe::worktree::kept(repo, id, &repo.worktree(id)));
    blockers.filter(|blocker| blocker.code == Code::WorktreeKept).cloned().chain(of_others).collect()
}

/// The harnesses that have our skills and are installed. A filter that would leave none is skipped.
fn harnesses(repo: &Repo) -> Vec<Harness> {
    let has_skills =
        |harness: &Harness| SKILLS.iter().any(|it| repo.root.join(harness.skill_file(it.name)).exists());
    let is_installed = |harness: &Harness| which::which(harness.name()).is_ok();
    let mut harnesses = Harness::ALL.to_vec();
    if harnesses.iter().any(has_skills) {
        harnesses.retain(has_skills);
    }
    if harnesses.iter().any(is_installed) {
        harnesses.retain(is_installed);
    }
    harnesses
}
