//! `advance`: leave a stage, if its gates allow. The gates also choose the next stage.

use camino::Utf8Path;

use super::report::Advanced;
use super::rules::advance as rules;
use super::rules::advance::{Input, Move, MoveDetails};
use super::{commit, context};
use crate::git::{Ancestry, Commit};
use crate::model::campaign::{Campaign, Evidence, Record, verdict};
use crate::model::policy::{CommandKind, Mode, Policy};
use crate::model::problem::{Code, Diagnostics, Next, Problem};
use crate::model::request::Advance;
use crate::model::session::{Caller, SessionId};
use crate::model::walk::Gate;
use crate::rules::assessment::NextMove;
use crate::rules::facts::CampaignFacts;
use crate::rules::plan::Plan;
use crate::rules::position::Position;
use crate::rules::{branch, moves};
use crate::sys::files;
use crate::workspace::{
    Observed, Outcome, Repo, Report, Workspace, Writer, deciding, merged, observe, stage_hooks, stamp,
    worktree,
};
use crate::{concerns, verify, workspace};

pub fn run(workspace: &Workspace, caller: &Caller, request: &Advance) -> Outcome<Advanced> {
    let unread = |problem| Diagnostics::along_with(&input(workspace, caller, request, None).session, problem);
    deciding(|| {
        let (writer, observed) = workspace.lock_and_observe(&request.campaign).map_err(unread)?;
        run_locked(writer, &observed, caller, request, None)
    })
}

/// For a campaign that was read under `writer`'s lock. `attempt_end` is recorded in the same write as the move.
pub fn run_locked(
    mut writer: Writer<'_>,
    observed: &Observed<'_>,
    caller: &Caller,
    request: &Advance,
    attempt_end: Option<&Record>,
) -> Outcome<Advanced> {
    let (workspace, Observed { facts, policy, .. }) = (writer.workspace, observed);
    let input = input(workspace, caller, request, attempt_end);
    if rules::is_repeat(&input, &facts.campaign) {
        return finish(writer, observed, request, &input, observed.clean_up(&workspace.repo)?);
    }
    let mut chosen = decide(workspace, request, &input, observed)?;
    let rebuild = if chosen.needs_worktree() { rules::rebuild(facts) } else { None };
    let is_skipped = chosen.has_slow_gates() && workspace.dry_run && rebuild.is_some();
    let judgment = if chosen.is_forward() {
        commit::check(&workspace.repo, policy, facts, &chosen.position)?
    } else {
        None
    };
    if !chosen.has_slow_gates() && judgment.is_none() || is_skipped {
        chosen.warnings.extend(is_skipped.then(rules::gates_were_skipped));
        let mut details = MoveDetails::default();
        if chosen.is_forward() && !is_skipped {
            details.concerns = concerns::in_the_code(&workspace.repo, policy, facts, &chosen.position)?;
        }
        let plan = plan(workspace, &input, observed, chosen, details)?;
        return finish(writer, observed, request, &input, plan);
    }

    // Release the locks so that a long test suite blocks no one. Everything is read again afterwards.
    writer.apply(Plan { steps: Vec::from_iter(rebuild.clone()), ..Plan::on(&facts.campaign, Vec::new()) })?;
    drop(writer);
    let is_prepared_now = chosen.needs_worktree() && !workspace.dry_run;
    let unprepared =
        if is_prepared_now { verify::prepare_worktree(&workspace.repo, policy, facts.id()) } else { None };
    let session = input.session.as_ref().ok().and_then(Option::as_ref);
    let commit = facts.readable_branch().map(|branch| &branch.commit);
    let base = context::present_base(&workspace.repo, policy, facts);
    judgment
        .map_or(Ok(()), |judgment| judgment.run().map_err(Diagnostics::from))
        .and_then(|()| {
            run_gates(
                &workspace.repo,
                policy,
                &chosen.position,
                commit,
                base.as_ref(),
                chosen.target(),
                session,
            )
        })
        .and_then(|(evidence, advice)| {
            let concerns = concerns::in_the_code(&workspace.repo, policy, facts, &chosen.position)?;
            let details = MoveDetails { evidence, concerns, ..MoveDetails::default() };
            after_gates(workspace, request, input, facts, details, advice)
        })
        .map_err(|mut diagnostics| {
            diagnostics.add_warnings(unprepared);
            rebuild.iter().fold(diagnostics, workspace::after)
        })
}

/// Makes the move after the slow gates have passed. `gated` is the state that they ran on.
fn after_gates(
    workspace: &Workspace,
    request: &Advance,
    input: Input<'_>,
    gated: &CampaignFacts,
    details: MoveDetails,
    advice: Vec<Problem>,
) -> Outcome<Advanced> {
    let (writer, observed) = workspace.lock_and_observe(&request.campaign)?;
    let input = Input { has_passed_gates: true, ..input };
    if rules::is_repeat(&input, &observed.facts.campaign) {
        return finish(writer, &observed, request, &input, observed.clean_up(&workspace.repo)?);
    }
    if observed.facts.campaign.is_at(input.from) {
        rules::check_undisturbed(gated, &observed.facts)?;
    }
    let mut chosen = decide(workspace, request, &input, &observed)?;
    chosen.warnings.extend(advice);
    let plan = plan(workspace, &input, &observed, chosen, details)?;
    finish(writer, &observed, request, &input, plan)
}

/// Applies the plan, and says who goes on.
fn finish(
    mut writer: Writer<'_>,
    observed: &Observed<'_>,
    request: &Advance,
    input: &Input<'_>,
    plan: Plan,
) -> Outcome<Advanced> {
    let (workspace, Observed { facts, policy, .. }) = (writer.workspace, observed);
    let applied = writer.apply(plan)?;
    drop(writer);
    let campaign = applied.campaign.unwrap_or_else(|| facts.campaign.clone());
    let has_moved = campaign.trail.next_number() > facts.campaign.trail.next_number();
    let mut report = report_move(workspace, policy, &request.from, &campaign, applied.report, has_moved);
    let Some(position) = Position::present(&campaign, &facts.walk) else {
        return Ok(Report { finished: Some(Box::new(campaign)), ..report });
    };

    let session = input.session.as_ref().ok().and_then(Option::as_ref);
    let is_refused = session.is_none_or(|session| position.check_session(session).is_some());
    let must_stop = position.stage.fresh_session && (is_refused || input.not_fresh.is_some());
    report.summary = summary_of_move(&position, facts.campaign.trail.base().is_none(), must_stop);
    report.next = NextMove::Work { fresh: must_stop }.next(&campaign);
    if request.with_context && !must_stop && !workspace.dry_run {
        return Ok(context::after_a_move(workspace, campaign, request.session.as_deref(), report));
    }
    Ok(report)
}

/// A person needs no session.
fn input<'a>(
    workspace: &Workspace,
    caller: &Caller,
    request: &'a Advance,
    attempt_end: Option<&'a Record>,
) -> Input<'a> {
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
        attempt_end,
        has_passed_gates: false,
    }
}

fn decide<'a>(
    workspace: &Workspace,
    request: &Advance,
    input: &Input<'_>,
    Observed { facts, policy, .. }: &'a Observed<'_>,
) -> Result<Move<'a>, Diagnostics> {
    let merge = if request.retest { commit_to_merge(&workspace.repo, policy, facts, request)? } else { None };
    rules::decide(input, facts, policy, merge)
}

fn plan(
    workspace: &Workspace,
    input: &Input<'_>,
    Observed { facts, worktree, policy }: &Observed<'_>,
    mut chosen: Move<'_>,
    mut details: MoveDetails,
) -> Result<Plan, Problem> {
    let (repo, campaign) = (&workspace.repo, &facts.campaign);
    details.attempt_end = input.attempt_end.cloned();
    if chosen.needs_branch() {
        let (setup, warning) = worktree::branch_setup(repo, policy, campaign, worktree)?;
        details.branch_setup = Some(setup);
        chosen.warnings.extend(warning);
    }
    if let Some(branch) = facts.readable_branch() {
        details.took_in = workspace::branch::newly_taken_in(repo, policy, campaign, &branch.commit)?;
    }
    if chosen.is_forward() {
        details.snapshot = commit::snapshot(repo, policy, facts)?;
    }
    if let Some(verdict) = &chosen.verdict {
        if chosen.is_forward() {
            details.concerns.extend(concerns::in_the_review(repo, facts, &chosen.position, verdict)?);
        }
        details.kept_verdict =
            repo.read(&campaign.id().kept_verdict(verdict.visit), 8 * verdict::MAX_BYTES)?;
        details.has_reply_file = repo.root.join(campaign.id().reply_file()).is_file();
    }
    if chosen.is_forward() && chosen.position.stage.worktree {
        chosen.warnings.extend(stray_commits(repo, policy, facts, &chosen.position));
    }
    let leftovers =
        chosen.to.is_none().then(|| worktree::leftovers(repo, policy, campaign, worktree)).transpose()?;
    let plan = chosen.plan(facts, &stamp(input.session.clone().ok().flatten(), policy), details);
    Ok(leftovers.unwrap_or_default().remove(campaign.id(), plan))
}

/// Runs `prepare` and the `after` hooks, and reports the move. Call it without the locks.
fn report_move(
    workspace: &Workspace,
    policy: &Policy,
    from: &str,
    campaign: &Campaign,
    mut report: Report,
    has_moved: bool,
) -> Report<Advanced> {
    let (repo, id) = (&workspace.repo, campaign.id());
    let walk = workspace.walk(campaign).ok();
    let position = walk.as_ref().and_then(|walk| Position::of(campaign, walk).ok().flatten());
    if !workspace.dry_run {
        if position.is_some_and(|position| position.in_worktree()) {
            report.warnings.extend(verify::prepare_worktree(repo, policy, id));
        }
        if has_moved {
            report.warnings.extend(stage_hooks::notify(workspace, policy, campaign));
        }
    }

    let mode = campaign.trail.last_delivery().map_or(Mode::None, |last| last.delivery.mode);
    let unmerged = if mode.merges() { None } else { merged::unmerged(repo, policy, campaign) };
    let next = unmerged
        .as_ref()
        .map_or_else(|| moves::onward(campaign), |it| moves::merge_finished(campaign, &it.base));
    let merge = (unmerged.is_some() && !mode.publishes()).then(|| moves::merge_command(&repo.root, id));
    let left = if unmerged.is_some() { " Its work is not merged." } else { "" };
    report.summary = format!("Campaign {id} is done, and its bead is closed.{left}");
    if !repo.cwd.exists() {
        report.summary +=
            &format!(" Your folder was in its worktree, which is removed: go to {}.", repo.root);
        report.folder = Some(repo.root.clone());
    }
    let (visit, workdir) = position.map(|position| (position.visit(), position.workdir(&repo.root))).unzip();
    Report { next: Some(next), ..report }.with(Advanced::Moved {
        from: from.to_owned(),
        visit,
        workdir,
        merge,
    })
}

fn summary_of_move(position: &Position<'_>, had_no_branch: bool, must_stop: bool) -> String {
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

/// Warns of code committed on the base during this stage, since no gate tests or reviews it.
fn stray_commits(
    repo: &Repo,
    policy: &Policy,
    facts: &CampaignFacts,
    position: &Position<'_>,
) -> Option<Problem> {
    let (base, branch) = (observe::base_branch(repo, &facts.campaign, policy)?, facts.readable_branch()?);
    let mut paths = repo.git().written_since(base, &branch.commit, &position.entrance()?.time).ok()?;
    paths.retain(|path| !branch::is_bookkeeping(path));
    (!paths.is_empty()).then(|| crate::rules::worktree::base_gained_code(base, &paths))
}

fn read_verdict(repo: &Repo, file: &Utf8Path) -> Result<String, Problem> {
    let places = [&repo.cwd, &repo.root].map(|folder| folder.join(file));
    if let Some(text) =
        places.iter().find_map(|path| files::read(path, file.as_str(), verdict::MAX_BYTES).transpose())
    {
        return Ok(text?);
    }
    let fix = Next::advice("Write the verdict there").then_repeat();
    Err(Problem::new(Code::VerdictInvalid, format!("expected a verdict at {file}, found no such file"), fix))
}

/// Runs every slow gate of the stage, and returns the evidence for `commit` and the hooks' advice.
fn run_gates(
    repo: &Repo,
    policy: &Policy,
    position: &Position<'_>,
    commit: Option<&Commit>,
    base: Option<&Commit>,
    to: &str,
    session: Option<&SessionId>,
) -> Result<(Vec<Evidence>, Vec<Problem>), Diagnostics> {
    let notice = stage_hooks::Notice::new(&repo.root, position, Some(&position.stage.name), to, session);
    let (mut diagnostics, mut evidence) = (Diagnostics::default(), Vec::new());
    for (kind, name) in position.stage.slow_gates() {
        if kind == CommandKind::Hook {
            diagnostics.absorb(stage_hooks::ask(policy, name, &notice));
        } else {
            let commit =
                commit.ok_or_else(|| crate::rules::worktree::base_unknown("nothing is committed yet"))?;
            evidence.extend(
                diagnostics.check(verify::verify(repo, policy, &[name], commit, base)).into_iter().flatten(),
            );
        }
    }
    diagnostics.conclude(Some(evidence))
}
