//! `advance`: leave a stage, if its gates allow. The gates also choose the next stage.

use camino::Utf8Path;

use super::executor::{self, Writer};
use super::observe::{self, Observed, worktree};
use super::workspace::stamp;
use super::{Details, Outcome, Report, Workspace, context, external_gates};
use crate::io::repo::{Repo, files};
use crate::model::campaign::{Campaign, Evidence, verdict};
use crate::model::checkout::Ancestry;
use crate::model::id::Commit;
use crate::model::policy::{Mode, Policy};
use crate::model::problem::{Code, Diagnostics, Next, Problem};
use crate::model::request::Advance;
use crate::model::session::Caller;
use crate::model::walk::Gate;
use crate::rules::facts::CampaignFacts;
use crate::rules::moves::{self, NextMove};
use crate::rules::plan::Plan;
use crate::rules::position::Position;
use crate::rules::stages::advance::{self, Groundwork, Input, Move};
use crate::rules::stages::{self, deliver};

pub fn run(workspace: &Workspace, caller: &Caller, request: &Advance) -> Outcome {
    let input = input(workspace, caller, request);
    let lock = || LockedAdvance::begin(workspace, request, &input);
    let mut first = lock().map_err(|unread| Diagnostics::beside(&input.session, unread))?;
    if advance::is_repeat(&input, &first.observed.facts.campaign) {
        return first.repeat();
    }
    let Observed { facts, policy, .. } = &first.observed;
    let chosen = decide(workspace, request, &input, &first.observed)?;
    check_history(&workspace.repo, facts, &chosen)?;
    let rebuild = if chosen.needs_worktree() { advance::rebuild(facts) } else { None };
    let is_skipped = workspace.dry_run && rebuild.is_some();
    if !chosen.has_slow_gates() || is_skipped {
        let advice = Vec::from_iter((chosen.has_slow_gates()).then(advance::gates_were_skipped));
        let plan = plan(workspace, &input, &first.observed, chosen, Vec::new())?;
        return first.finish(plan, advice);
    }

    // Release the locks so that a long test suite blocks no one. Everything is read again afterwards.
    first.writer.apply(Plan { steps: rebuild.iter().cloned().collect(), ..Plan::default() })?;
    drop(first.writer);
    let unprepared = if chosen.needs_worktree() && !workspace.dry_run {
        external_gates::prepare_worktree(&workspace.repo, policy, facts.id())
    } else {
        None
    };
    let session = input.session.as_ref().ok().and_then(Option::as_ref);
    let commit = facts.readable_branch().map(|branch| &branch.commit);
    external_gates::run_gates(&workspace.repo, policy, &chosen.position, commit, chosen.target(), session)
        .and_then(|(evidence, advice)| lock()?.after_gates(facts, evidence, advice))
        .map_err(|mut diagnostics| {
            diagnostics.add_warnings(unprepared);
            rebuild.iter().fold(diagnostics, executor::after)
        })
}

/// A person needs no session.
pub(super) fn input<'a>(workspace: &Workspace, caller: &Caller, request: &'a Advance) -> Input<'a> {
    let session = match workspace.session(caller, request.session.as_deref()) {
        Err(_) if request.session.is_none() && workspace.is_person(caller) => Ok(None),
        session => session.map(Some),
    };
    Input {
        from: &request.from,
        not_fresh: session.iter().flatten().find_map(|session| workspace.check_began_empty(caller, session)),
        session,
        verdict: request.verdict.as_ref().map(|file| read_verdict(&workspace.repo, file)),
        retest: request.retest,
    }
}

pub(super) fn decide<'a>(
    workspace: &Workspace,
    request: &Advance,
    input: &Input<'_>,
    Observed { facts, policy, .. }: &'a Observed<'_>,
) -> Result<Move<'a>, Diagnostics> {
    let merge = if request.retest { commit_to_merge(&workspace.repo, policy, facts, request)? } else { None };
    advance::decide(input, facts, policy, merge)
}

pub(super) fn plan(
    workspace: &Workspace,
    input: &Input<'_>,
    Observed { facts, worktree, policy }: &Observed<'_>,
    mut chosen: Move<'_>,
    evidence: Vec<Evidence>,
) -> Result<Plan, Problem> {
    let (repo, campaign) = (&workspace.repo, &facts.campaign);
    let mut groundwork = Groundwork { evidence, ..Groundwork::default() };
    if chosen.needs_branch() {
        let (setup, warning) = worktree::branch_setup(repo, policy, campaign, worktree)?;
        groundwork.branch_setup = Some(setup);
        chosen.warnings.extend(warning);
    }
    if let Some(verdict) = &chosen.verdict {
        groundwork.kept_verdict =
            repo.read(&campaign.id().kept_verdict(verdict.visit), 8 * verdict::MAX_BYTES)?;
    }
    if chosen.is_forward() && chosen.position.stage.worktree {
        chosen.warnings.extend(stray_commits(repo, policy, facts, &chosen.position));
    }
    let leftovers =
        chosen.to.is_none().then(|| worktree::leftovers(repo, policy, campaign, worktree)).transpose()?;
    let plan = chosen.plan(facts, &stamp(input.session.clone().ok().flatten(), policy), groundwork);
    Ok(leftovers.unwrap_or_default().clear(campaign.id(), plan))
}

/// What was read while holding the locks.
struct LockedAdvance<'a> {
    workspace: &'a Workspace,
    request: &'a Advance,
    input: &'a Input<'a>,
    writer: Writer<'a>,
    observed: Observed<'a>,
}

impl<'a> LockedAdvance<'a> {
    fn begin(workspace: &'a Workspace, request: &'a Advance, input: &'a Input<'a>) -> Result<Self, Problem> {
        let writer = workspace.campaign_writer(&request.campaign)?;
        Ok(Self { workspace, request, input, writer, observed: workspace.observe(&request.campaign)? })
    }

    /// Makes the move after the slow gates have passed. `gated` is the state that they ran on.
    fn after_gates(
        mut self,
        gated: &CampaignFacts,
        evidence: Vec<Evidence>,
        advice: Vec<Problem>,
    ) -> Outcome {
        let facts = &mut self.observed.facts;
        if advance::is_repeat(self.input, &facts.campaign) {
            return self.repeat();
        }
        if facts.campaign.is_at(self.input.from) {
            advance::check_undisturbed(gated, facts)?;
        }
        // Ignore untracked files that a hook left: they are not part of the commit that passed.
        if let Some(Ok(branch)) = &mut facts.branch {
            branch.untracked.clear();
        }
        let chosen = decide(self.workspace, self.request, self.input, &self.observed)?;
        let plan = plan(self.workspace, self.input, &self.observed, chosen, evidence)?;
        self.finish(plan, advice)
    }

    /// Handles a retry of a move that is already recorded. Only the clean-up can be left to do.
    fn repeat(self) -> Outcome {
        let plan = self.observed.clear_up(&self.workspace.repo)?;
        self.finish(plan, Vec::new())
    }

    fn finish(mut self, plan: Plan, advice: Vec<Problem>) -> Outcome {
        let applied = self.writer.apply(plan)?;
        drop(self.writer);

        let Self { workspace, request, input, observed: Observed { facts, policy, .. }, .. } = self;
        let campaign = applied.campaign.unwrap_or_else(|| facts.campaign.clone());
        let has_moved = campaign.trail.next_number() > facts.campaign.trail.next_number();
        let mut report = arrived(workspace, policy, &request.from, &campaign, applied.report, has_moved);
        report.warnings.extend(advice);
        let session = input.session.as_ref().ok().and_then(Option::as_ref);
        let position = facts.walk.as_ref().ok().and_then(|walk| Position::of(&campaign, walk).ok().flatten());
        let Some(position) = position else { return Ok(report) };

        let is_refused = session.is_none_or(|session| position.check_session(session).is_some());
        let must_stop = position.stage.fresh_session && (is_refused || input.not_fresh.is_some());
        report.summary = arrival(&position, facts.campaign.trail.base().is_none(), must_stop);
        report.next = NextMove::Work { stage: position.stage.name.clone(), fresh: must_stop }.next(&campaign);
        if request.with_context && !must_stop && !workspace.dry_run {
            return Ok(context::after_a_move(workspace, campaign, request.session.as_deref(), report));
        }
        Ok(report)
    }
}

/// Runs `prepare` and the `after` hooks, and reports the move. Call it without the locks.
pub(super) fn arrived(
    workspace: &Workspace,
    policy: &Policy,
    from: &str,
    campaign: &Campaign,
    mut report: Report,
    has_moved: bool,
) -> Report {
    let (repo, id) = (&workspace.repo, campaign.id());
    let walk = workspace.walk(campaign).ok();
    let position = walk.as_ref().and_then(|walk| Position::of(campaign, walk).ok().flatten());
    if !workspace.dry_run {
        if position.is_some_and(|position| position.in_worktree()) {
            report.warnings.extend(external_gates::prepare_worktree(repo, policy, id));
        }
        if has_moved {
            report.warnings.extend(external_gates::notify(workspace, policy, campaign));
        }
    }

    let mode = campaign.trail.last_delivery().map_or(Mode::None, |last| last.delivery.mode);
    let unmerged = if mode.merges() { None } else { observe::unmerged(repo, policy, campaign) };
    let next = unmerged
        .as_ref()
        .map_or_else(|| moves::onward(campaign), |it| deliver::merge::next(campaign, &it.base));
    let merge = (unmerged.is_some() && !mode.publishes()).then(|| deliver::merge::command(&repo.root, id));
    let left = if unmerged.is_some() { " Its work is not merged." } else { "" };
    report.summary = format!("Campaign {id} is done, and its bead is closed.{left}");
    if !repo.cwd.exists() {
        report.summary +=
            &format!(" Your folder was in its worktree, which is removed: go to {}.", repo.root);
        report.folder = Some(repo.root.clone());
    }
    let (visit, workdir) = position.map(|position| (position.visit(), position.workdir(&repo.root))).unzip();
    Report {
        details: Some(Details::Moved { from: from.to_owned(), visit, workdir, merge }),
        next: Some(next),
        ..report
    }
}

fn arrival(position: &Position<'_>, had_no_branch: bool, must_stop: bool) -> String {
    let how = if position.why_back().is_some() { "is back at" } else { "is at" };
    let base = position.base().filter(|_| had_no_branch);
    let base = base.map(|base| format!(", on a branch from {} at {}", base.branch, base.commit.short()));
    let stop = if must_stop { " That needs a fresh session, so this one stops here." } else { "" };
    format!("Campaign {} {how} {}{}.{stop}", position.id(), position.stage.name, base.unwrap_or_default())
}

/// The commit that the branch must merge, if it lacks it: the one that `deliver` named, or else the base's
/// tip in a mode that merges.
fn commit_to_merge(
    repo: &Repo,
    policy: &Policy,
    facts: &CampaignFacts,
    request: &Advance,
) -> Result<Option<Commit>, Problem> {
    let delivers = facts.position().is_some_and(|position| position.stage.has(&Gate::Delivered));
    let (git, Some(branch), true) = (repo.git(), facts.readable_branch(), delivers) else { return Ok(None) };
    let wanted = match (&request.merge, observe::base_branch(repo, &facts.campaign, policy)) {
        (Some(named), _) => git.commit(named.as_str())?,
        (None, Some(base)) if policy.mode().is_ok_and(Mode::merges) => git.branch_tip(base)?,
        (None, _) => None,
    };
    match wanted {
        Some(commit) if git.ancestry(Some(&branch.commit), &commit)? != Ancestry::HasIt => Ok(Some(commit)),
        _ => Ok(None),
    }
}

fn check_history(repo: &Repo, facts: &CampaignFacts, chosen: &Move<'_>) -> Result<(), Diagnostics> {
    let position = &chosen.position;
    let has_written_code = chosen.is_forward() && position.may_write_code();
    let (Some(branch), true) = (facts.readable_branch(), has_written_code) else { return Ok(()) };
    let found = repo.unshippable(&facts.campaign, &branch.commit)?;
    let problems = stages::history::check(&found, &branch.workdir, &facts.campaign.bead.title);
    Diagnostics::from(problems).into_warnings().map(drop)
}

/// Warns of code committed on the base during this stage, since no gate tests or reviews it.
fn stray_commits(
    repo: &Repo,
    policy: &Policy,
    facts: &CampaignFacts,
    position: &Position<'_>,
) -> Option<Problem> {
    let (base, branch) = (observe::base_branch(repo, &facts.campaign, policy)?, facts.readable_branch()?);
    let mut paths = repo.git().written_since(base, &branch.commit, &position.entrance()?.time).ok()?;
    paths.retain(|path| !stages::branch::is_bookkeeping(path));
    (!paths.is_empty()).then(|| stages::worktree::base_gained_code(base, &paths))
}

fn read_verdict(repo: &Repo, file: &Utf8Path) -> Result<String, Problem> {
    let places = [&repo.cwd, &repo.root].map(|folder| folder.join(file));
    let text =
        places.iter().find_map(|path| files::read(path, file.as_str(), verdict::MAX_BYTES).transpose());
    text.unwrap_or_else(|| {
        let fix = Next::advice("Write the verdict there, then run the same command again");
        Err(Problem::new(
            Code::VerdictInvalid,
            format!("expected a verdict at {file}, found no such file"),
            fix,
        ))
    })
}
