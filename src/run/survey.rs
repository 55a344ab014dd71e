//! Finding the campaigns of a run, and which of them can move.

use super::report::{RunOutcome, RunStatus};
use super::rules::Task;
use super::{Run, base};
use crate::PROGRAM;
use crate::git::Commit;
use crate::model::campaign::keys;
use crate::model::id::BeadId;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::model::request::{New, Request};
use crate::model::walk::{Stage, Walk};
use crate::rules::assessment::{NextMove, Phase};
use crate::rules::{campaigns, clones, moves};
use crate::text::some_of;
use crate::workspace::{Observed, Repo, RunFolder, Workspace};

/// All that the scheduler keeps of a campaign.
pub struct Row {
    pub status: RunStatus,
    pub phase: Phase,
    /// The most urgent first, and then the oldest.
    pub order: (u8, String, BeadId),
    pub can_move: bool,
    /// The beads that it depends on.
    pub blockers: Vec<BeadId>,
    /// Whether it waits only for `blockers`.
    pub is_waiting: bool,
    /// The base's tips, if it waits for the base to pass.
    pub failing_base: Vec<Commit>,
    /// Absent once it is over.
    pub walk: Option<Walk>,
}

impl Row {
    pub fn of(observed: &Observed<'_>, run: &Run<'_>, repo: &Repo) -> Self {
        let (Observed { facts, policy, .. }, assessment) = (observed, &observed.assess());
        let bead = &facts.campaign.bead;
        let is_unsettled = match facts.position() {
            Some(position) => {
                position.trail().open_attempt().is_some() && !clones::is_at_work_elsewhere(facts)
            }
            None => {
                facts.campaign.is_done() && RunFolder::of(repo, &bead.id).has_open_turn()
                    || observed.has_spare_worktree(repo)
            }
        };
        let mut status = RunStatus::of(facts, assessment);
        if run.is_ending && status.outcome == RunOutcome::Waiting {
            status.message.get_or_insert_with(|| "it was interrupted, and the next `run` goes on".to_owned());
        }
        Self {
            status,
            phase: assessment.phase,
            order: (bead.priority, bead.created_at.clone(), bead.id.clone()),
            // Whatever halted the last run may have been put right.
            can_move: is_unsettled
                || facts.campaign.is_out_of_step()
                || repo.was_taken_over(&facts.campaign)
                || repo.has_claim(facts.campaign.shared())
                || matches!(&assessment.next, NextMove::Fix(next) if facts.last_halt.as_ref() == Some(next))
                || Task::next(facts, assessment, policy, run.options.allow_publish) != Ok(None),
            blockers: bead.blockers.iter().map(|blocker| blocker.id.clone()).collect(),
            is_waiting: matches!(assessment.next, NextMove::Wait { .. }),
            failing_base: match &facts.last_halt {
                Some(halt) if halt.code == Code::BaseFailing => base::tips(repo, observed),
                _ => Vec::new(),
            },
            walk: if bead.is_closed() { None } else { facts.walk.clone().ok() },
        }
    }

    pub fn id(&self) -> &BeadId {
        &self.status.campaign
    }

    pub fn is_under_way(&self) -> bool {
        self.can_move || !matches!(self.phase, Phase::Parked | Phase::Draft | Phase::Done | Phase::Withdrawn)
    }

    /// The present stage and those after it.
    pub fn stages_left(&self) -> impl Iterator<Item = (&Walk, &Stage)> {
        self.walk.iter().flat_map(|walk| {
            let present = self.status.stage.as_ref().map_or(Some(0), |stage| walk.position(stage));
            walk.stages.iter().skip(present.unwrap_or(usize::MAX)).map(move |stage| (walk, stage))
        })
    }
}

/// The campaigns that the run begins with, in the order in which they get a turn.
pub fn first(run: &Run<'_>) -> Result<Vec<Row>, Problem> {
    let workspace = run.workspace;
    let mut rows = read(run, workspace, &[])?;
    if !workspace.dry_run && fetch(run, workspace, rows.iter())? {
        rows = read(run, workspace, &[])?;
    }
    if run.options.named().is_empty() && !run.options.takes_all() {
        rows.retain(|row| row.phase != Phase::Unmerged);
        // One that is done has only to be tidied, which can wait.
        if rows.len() > 1 {
            rows.retain(|row| row.phase != Phase::Done);
        }
        if rows.len() > 1 {
            let message = format!(
                "expected a campaign's id, since several are under way: {}",
                some_of(rows.iter().map(Row::id))
            );
            let fix = Next::advice(format!("Name one, or take them all with: {PROGRAM} run --all"));
            return Err(Problem::new(Code::Usage, message, fix));
        }
    }
    rows.sort_by(|a, b| a.order.cmp(&b.order));
    Ok(rows)
}

/// The named campaigns, or else those that are under way or `known`.
pub fn read(run: &Run<'_>, workspace: &Workspace, known: &[BeadId]) -> Result<Vec<Row>, Problem> {
    let row = |observed: Observed<'_>| Row::of(&observed, run, &workspace.repo);
    let ids = run.options.named();
    if !ids.is_empty() {
        return ids.into_iter().map(|id| workspace.observe(id).and_then(require_campaign).map(row)).collect();
    }
    let board = workspace.observe_all(|observed| {
        let is_known = known.contains(observed.facts.id());
        let has_claim = workspace.repo.has_claim(observed.facts.campaign.shared());
        if !has_claim && (run.is_ending || !is_known && !is_ours(run, &observed)) {
            return None;
        }
        Some(Box::new(row(observed))).filter(|row| row.is_under_way() || is_known)
    })?;
    Ok(board.campaigns.into_iter().flatten().map(|row| *row).collect())
}

/// Whether a run that names no campaign takes this one. Unless it is shared, the clone that began it keeps it.
fn is_ours(run: &Run<'_>, Observed { facts, policy, .. }: &Observed<'_>) -> bool {
    let owner = facts.campaign.get(keys::OWNER);
    let is_wanted = run.options.everyone || owner.is_none_or(|it| it.eq_ignore_ascii_case(policy.identity()));
    let has_begun = !facts.campaign.trail.attempts().is_empty();
    match (facts.campaign.bead.revision(), facts.campaign.shared()) {
        (Some(_), None) => {
            if is_wanted && !facts.campaign.bead.is_closed() {
                let message = "campaigns that are shared are left out, since this clone does not share";
                run.screen.warn(&Problem::new(Code::CampaignShared, message, moves::start_sharing()));
            }
            false
        }
        (_, Some(_)) => is_wanted,
        (None, _) => facts.other_clone.is_none() && (has_begun || is_wanted),
    }
}

fn require_campaign(observed: Observed<'_>) -> Result<Observed<'_>, Problem> {
    let bead = &observed.facts.campaign.bead;
    if bead.is_campaign() {
        return Ok(observed);
    }
    let new = Request::New(New { from: Some(bead.id.clone()), run: true, ..New::default() });
    let (problem, can_become_one) =
        (campaigns::unlinked(&observed.facts.campaign), !bead.is_closed() && bead.children.is_empty());
    Err(if can_become_one { problem.fixed_by(new.by(Who::Person)) } else { problem })
}

/// Fetches if some work may have been merged on the remote. False if there was no need, or no way.
pub fn fetch<'r>(
    run: &Run<'_>,
    workspace: &Workspace,
    mut rows: impl Iterator<Item = &'r Row>,
) -> Result<bool, Problem> {
    let policy = workspace.policy()?;
    if !policy.mode()?.publishes()
        || !rows.any(|row| row.phase == Phase::Unmerged || row.is_waiting || !row.failing_base.is_empty())
    {
        return Ok(false);
    }
    let fetched = workspace.repo.git().fetch(policy.remote());
    Ok(fetched.inspect_err(|problem| run.screen.warn(&problem.clone().into())).is_ok())
}
