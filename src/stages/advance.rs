//! `advance`: leave a stage, if its gates allow. The gates also choose the next stage.

use camino::Utf8Path;

use super::commit::Judgment;
use super::report::Advanced;
use super::rules::advance as rules;
use super::rules::advance::{Input, Move, MoveDetails};
use super::{commit, context};
use crate::git::{Ancestry, Commit};
use crate::model::campaign::{Campaign, Departure, Record, verdict};
use crate::model::policy::{CommandKind, Mode, Policy};
use crate::model::problem::{Code, Diagnostics, Next, Problem};
use crate::model::request::Advance;
use crate::model::session::{Caller, SessionId};
use crate::model::walk::Gate;
use crate::rules::assessment::NextMove;
use crate::rules::facts::CampaignFacts;
use crate::rules::plan::Plan;
use crate::rules::position::Position;
use crate::rules::worktree::{base_gained_code, base_unknown};
use crate::rules::{branch, moves};
use crate::sys::files;
use crate::workspace::{
    Applied, Observed, Outcome, Repo, Report, Workspace, Writer, deciding, merged, stage_hooks, stamp,
    worktree,
};
use crate::{concerns, verify, workspace};

pub fn run(workspace: &Workspace, caller: &Caller, request: &Advance) -> Outcome<Advanced> {
    let unread = |problem| Diagnostics::along_with(&session(workspace, caller, request), problem);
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
    let (repo, input) = (&workspace.repo, input(workspace, caller, request, attempt_end));
    if rules::is_repeat(&input, facts) {
        return finish(writer, observed, &input, observed.clean_up(repo)?);
    }
    let mut chosen = decide(repo, &input, observed)?;
    if !chosen.is_forward() {
        return make_the_move(writer, observed, &input, chosen);
    }
    let judgment = commit::check(repo, policy, facts, &chosen.position)?;
    let rebuild = rules::rebuild(facts).filter(|_| chosen.needs_worktree());
    if rebuild.is_some() && workspace.dry_run {
        chosen.warnings.push(rules::gates_were_skipped());
        return make_the_move(writer, observed, &input, chosen);
    }
    if judgment.is_none() && chosen.position.stage.slow_gates().next().is_none() {
        chosen.departure.concerns = concerns::in_the_code(repo, policy, facts, &chosen.position)?;
        return make_the_move(writer, observed, &input, chosen);
    }

    // Release the locks so that a long test suite blocks no one. Everything is read again afterwards.
    writer.apply(Plan { steps: Vec::from_iter(rebuild.clone()), ..Plan::on(&facts.campaign, Vec::new()) })?;
    drop(writer);
    let is_prepared_now = chosen.needs_worktree() && !workspace.dry_run;
    let unprepared = if is_prepared_now { verify::prepare_worktree(repo, policy, facts.id()) } else { None };
    run_gates(repo, observed, &input, &chosen, judgment)
        .and_then(|(found, advice)| after_gates(workspace, input, facts, found, advice))
        .map_err(|mut diagnostics| {
            diagnostics.add_warnings(unprepared);
            rebuild.iter().fold(diagnostics, workspace::after)
        })
}

fn input<'a>(
    workspace: &Workspace,
    caller: &Caller,
    request: &'a Advance,
    attempt_end: Option<&'a Record>,
) -> Input<'a> {
    let session = session(workspace, caller, request);
    Input {
        request,
        not_fresh: session.iter().flatten().find_map(|session| workspace.check_began_empty(caller, session)),
        session,
        verdict: request.verdict.as_ref().map(|file| read_verdict(&workspace.repo, file)),
        attempt_end,
        has_passed_gates: false,
    }
}

/// A person needs none.
fn session(workspace: &Workspace, caller: &Caller, request: &Advance) -> Result<Option<SessionId>, Problem> {
    match workspace.session(caller, request.session.as_deref()) {
        Err(_) if request.session.is_none() && workspace.is_person(caller) => Ok(None),
        session => session.map(Some),
    }
}

fn decide<'a>(
    repo: &Repo,
    input: &Input<'_>,
    Observed { facts, policy, .. }: &'a Observed<'_>,
) -> Result<Move<'a>, Diagnostics> {
    rules::decide(input, facts, policy, commit_to_merge(repo, policy, facts, input.request)?)
}

/// Runs the commit hooks and every slow gate of the stage. Returns what they found, and the hooks' advice.
fn run_gates(
    repo: &Repo,
    Observed { facts, policy, .. }: &Observed<'_>,
    input: &Input<'_>,
    chosen: &Move<'_>,
    judgment: Option<Judgment<'_>>,
) -> Result<(Departure, Vec<Problem>), Diagnostics> {
    let (position, base) = (&chosen.position, context::present_base(repo, policy, facts));
    judgment.map_or(Ok(()), |judgment| judgment.run())?;
    let from = Some(position.stage.name.as_str());
    let notice = stage_hooks::Notice::new(&repo.root, position, from, chosen.target(), input.session());
    let (mut diagnostics, mut evidence) = (Diagnostics::default(), Vec::new());
    for (kind, name) in position.stage.slow_gates() {
        if kind == CommandKind::Hook {
            diagnostics.absorb(stage_hooks::ask(policy, name, &notice));
        } else {
            let branch = facts.readable_branch().ok_or_else(|| base_unknown("nothing is committed yet"))?;
            let passed = verify::verify(repo, policy, &[name], &branch.commit, base.as_ref());
            evidence.extend(diagnostics.check(passed).unwrap_or_default());
        }
    }
    let advice = diagnostics.into_warnings()?;
    let concerns = concerns::in_the_code(repo, policy, facts, position)?;
    Ok((Departure { evidence, concerns, ..Departure::default() }, advice))
}

/// Makes the move after the slow gates have passed. `gated` is the state that they ran on.
fn after_gates(
    workspace: &Workspace,
    input: Input<'_>,
    gated: &CampaignFacts,
    found: Departure,
    advice: Vec<Problem>,
) -> Outcome<Advanced> {
    let (writer, observed) = workspace.lock_and_observe(gated.id())?;
    let input = Input { has_passed_gates: true, ..input };
    if rules::is_repeat(&input, &observed.facts) {
        return finish(writer, &observed, &input, observed.clean_up(&workspace.repo)?);
    }
    if observed.facts.campaign.is_at(&input.request.from) {
        rules::check_undisturbed(gated, &observed.facts)?;
    }
    let mut chosen = decide(&workspace.repo, &input, &observed)?;
    chosen.departure = found;
    chosen.warnings.extend(advice);
    make_the_move(writer, &observed, &input, chosen)
}

/// Gathers what the plan still needs, and applies that.
fn make_the_move(
    writer: Writer<'_>,
    observed: &Observed<'_>,
    input: &Input<'_>,
    mut chosen: Move<'_>,
) -> Outcome<Advanced> {
    let Observed { facts, worktree, policy } = observed;
    let (repo, campaign, mut details) = (&writer.workspace.repo, &facts.campaign, MoveDetails::default());
    if chosen.needs_branch() {
        let (setup, warning) = worktree::branch_setup(repo, policy, campaign, worktree)?;
        details.branch_setup = Some(setup);
        chosen.warnings.extend(warning);
    }
    if let Some(branch) = facts.readable_branch() {
        chosen.departure.took_in = workspace::branch::newly_taken_in(repo, policy, campaign, &branch.commit)?;
    }
    if chosen.is_forward() {
        details.snapshot = commit::snapshot(repo, policy, facts)?;
        if let Some(verdict) = &chosen.verdict {
            let found = concerns::in_the_review(repo, facts, &chosen.position, verdict)?;
            chosen.departure.concerns.extend(found);
        }
        chosen.warnings.extend(stray_commits(repo, facts, &chosen.position));
    }
    if let Some(verdict) = &chosen.verdict {
        details.kept_verdict =
            repo.read(&campaign.id().kept_verdict(verdict.visit), 8 * verdict::MAX_BYTES)?;
        details.has_reply_file = repo.root.join(campaign.id().reply_file()).is_file();
    }
    let leftovers =
        chosen.to.is_none().then(|| worktree::leftovers(repo, policy, campaign, worktree)).transpose()?;
    let plan = chosen.plan(input, facts, &stamp(input.session().cloned(), policy), details);
    finish(writer, observed, input, leftovers.unwrap_or_default().remove(campaign.id(), plan))
}

/// Applies the plan, and says who goes on.
fn finish(
    mut writer: Writer<'_>,
    observed: &Observed<'_>,
    input: &Input<'_>,
    plan: Plan,
) -> Outcome<Advanced> {
    let (workspace, Observed { facts, policy, .. }) = (writer.workspace, observed);
    let Applied { campaign, mut report, .. } = writer.apply(plan)?;
    drop(writer);
    let (repo, request) = (&workspace.repo, input.request);
    let campaign = campaign.unwrap_or_else(|| facts.campaign.clone());
    let Some(position) = Position::present(&campaign, &facts.walk) else {
        return Ok(report_the_end(repo, policy, &request.from, campaign, report));
    };
    report.warnings.extend(arrive(workspace, policy, &facts.campaign, &position));

    let is_refused = input.session().is_none_or(|session| position.check_session(session).is_some());
    let must_stop = position.stage.fresh_session && (is_refused || input.not_fresh.is_some());
    report.summary = summary_of_move(&position, facts.campaign.trail.base().is_none(), must_stop);
    report.next = NextMove::Work { fresh: must_stop }.next(&campaign);
    report.folder = (!repo.cwd.exists()).then(|| repo.root.clone());
    let (visit, workdir) = (Some(position.visit()), Some(position.workdir(&repo.root)));
    let report = report.with(Advanced::Moved { from: request.from.clone(), visit, workdir, merge: None });
    if request.with_context && !must_stop && !workspace.dry_run {
        return Ok(context::after_a_move(workspace, campaign, request.session.as_deref(), report));
    }
    Ok(report)
}

/// Runs `prepare` and, if the campaign has moved since `before`, the `after` hooks. Call it without the locks.
pub(super) fn arrive(
    workspace: &Workspace,
    policy: &Policy,
    before: &Campaign,
    position: &Position<'_>,
) -> Vec<Problem> {
    let mut warnings = Vec::new();
    if position.in_worktree() && !workspace.dry_run {
        warnings.extend(verify::prepare_worktree(&workspace.repo, policy, position.id()));
    }
    if position.visit() != before.trail.visit() {
        warnings.extend(stage_hooks::notify(workspace, policy, position.campaign));
    }
    warnings
}

fn report_the_end(
    repo: &Repo,
    policy: &Policy,
    from: &str,
    campaign: Campaign,
    mut report: Report,
) -> Report<Advanced> {
    let id = campaign.id();
    let mode = campaign.trail.last_delivery().map_or(Mode::None, |last| last.delivery.mode);
    let unmerged = if mode.merges() { None } else { merged::unmerged(repo, policy, &campaign) };
    let merge = (unmerged.is_some() && !mode.publishes()).then(|| moves::merge_command(&repo.root, id));
    let (next, left) = match unmerged {
        Some(unmerged) => (moves::merge_finished(&campaign, &unmerged.base), " Its work is not merged."),
        None => (moves::onward(&campaign), ""),
    };
    report.summary = format!("Campaign {id} is done, and its bead is closed.{left}");
    if !repo.cwd.exists() {
        report.summary +=
            &format!(" Your folder was in its worktree, which is removed: go to {}.", repo.root);
        report.folder = Some(repo.root.clone());
    }
    let details = Advanced::Moved { from: from.to_owned(), visit: None, workdir: None, merge };
    Report { next: Some(next), finished: Some(Box::new(campaign)), ..report }.with(details)
}

fn summary_of_move(position: &Position<'_>, had_no_branch: bool, must_stop: bool) -> String {
    let how = if position.why_back().is_some() { "is back at" } else { "is at" };
    let base = position.base().filter(|_| had_no_branch);
    let base = base.map(|base| format!(", on a branch from {} at {}", base.branch, base.commit.short()));
    let stop = if must_stop { " That needs a fresh session, so this one stops here." } else { "" };
    format!("Campaign {} {how} {}{}.{stop}", position.id(), position.stage.name, base.unwrap_or_default())
}

/// The commit that `--rework` has the branch merge, if it lacks it: the one that `deliver` named, or else the
/// base's tip in a mode that merges.
fn commit_to_merge(
    repo: &Repo,
    policy: &Policy,
    facts: &CampaignFacts,
    request: &Advance,
) -> Result<Option<Commit>, Problem> {
    let delivers = facts.position().is_some_and(|position| position.stage.has(&Gate::Delivered));
    let Some(branch) = facts.readable_branch().filter(|_| request.retest && delivers) else {
        return Ok(None);
    };
    let git = repo.git();
    let wanted = match (&request.merge, &branch.base) {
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
fn stray_commits(repo: &Repo, facts: &CampaignFacts, position: &Position<'_>) -> Option<Problem> {
    let branch = facts.readable_branch().filter(|_| position.stage.worktree)?;
    let base = branch.base.as_deref()?;
    let mut paths = repo.git().written_since(base, &branch.commit, &position.entrance()?.time).ok()?;
    paths.retain(|path| !branch::is_bookkeeping(path));
    (!paths.is_empty()).then(|| base_gained_code(base, &paths))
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
