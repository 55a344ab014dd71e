//! One attempt: its record, the readying of its workdir, and what follows when its agent has ended.

use std::fs;

use jiff::Timestamp;

use super::agent::Agent;
use super::driver::Driver;
use super::halt::Halt;
use super::launch::{Context, Launcher};
use super::note::{Fault, LastRefusal, Note};
use super::step::{Step, Stepped};
use super::{answers, base, rules, settings, sharing};
use crate::model::attempt::{Attempt, Ending, Start};
use crate::model::campaign::{Event, Text, keys};
use crate::model::digest::Digest;
use crate::model::id::BeadId;
use crate::model::problem::{Code, Problem};
use crate::model::session::SessionId;
use crate::rules::facts::CampaignFacts;
use crate::rules::plan::Plan;
use crate::rules::position::Position;
use crate::rules::tasks::Tasks;
use crate::stages::context;
use crate::stages::rules::advance::rebuild;
use crate::stages::rules::people;
use crate::text::{json, one_line, shorten};
use crate::verify;
use crate::workspace::{Observed, Repo, stamp};

const MAX_FAILURE_BYTES: usize = 400;

/// Records the start of an attempt and launches it, or records the stop that forbids one.
pub fn start(step: Step<'_>) -> Stepped {
    let Step { driver, observed: Observed { facts, policy, .. }, .. } = step;
    let position = step.position()?;
    rules::check_trail_size(position.campaign).map_or(Ok(()), Err)?;
    if let Some((cause, reason)) = driver.policy.limits.reached(position.trail()) {
        let failure = last_failure(driver, &position).replace(&format!("{}/", facts.root), "");
        let failure = shorten(&one_line(&failure), MAX_FAILURE_BYTES);
        return step.apply(rules::stop(&position, cause, &reason, &failure, &stamp(None, policy))?);
    }
    let agent = driver.policy.installed_agent(&position.stage.name).map_err(Halt::Unavailable)?;
    let Some((step, context)) = prepare_launch(step, agent)? else { return Ok(()) };

    let place = Some(driver.workspace.repo.workplace()?);
    let start =
        Start { place, ..driver.policy.start(agent, position.campaign, position.walk, position.stage) };
    // A long plan goes on in a fresh session.
    let is_partway = facts.tasks().is_some_and(Tasks::is_unfinished)
        && position.last_attempt_of_visit().and_then(|last| last.end).is_some_and(|end| end.progressed);
    let resumed = agent.harness().and(position.session_to_resume(&start)).filter(|_| !is_partway).cloned();
    let stamp = stamp(Some(resumed.unwrap_or_else(SessionId::random)), policy);
    let started = step.append(facts.campaign.record(Event::Attempt(start), &stamp))?;
    // The read-back shows a `bd defer` that came meanwhile.
    let Some(campaign) = started.filter(|it| it.bead.status.is_active()) else { return Ok(()) };
    let Some((position, attempt)) =
        Position::present(&campaign, &facts.walk).zip(campaign.trail.open_attempt())
    else {
        return Ok(());
    };
    Launcher::new(driver, &position, &attempt, agent, &context).launch(facts, None)
}

/// Takes the next step with an attempt that has no recorded end. `is_wanted` if the stage still needs one.
pub fn continue_open(step: Step<'_>, attempt: &Attempt<'_>, is_wanted: bool) -> Stepped {
    let Step { driver, observed: Observed { facts, .. }, .. } = step;
    let note = Note::read(&driver.folder, attempt);
    // One that never began, or met an outage, is launched under the same record, so that outages do not fill the trail.
    if is_wanted
        && facts.other_clone.is_none()
        && note.as_ref().is_none_or(|note| matches!(note.end.ending, Ending::Limited | Ending::Unavailable))
        && let Some(position) = facts.position()
        && let Some(agent) = agent_to_relaunch(driver, &position, attempt, note.as_ref())?
    {
        let Some((step, context)) = prepare_launch(step, agent)? else { return Ok(()) };
        drop(step);
        return Launcher::new(driver, &position, attempt, agent, &context).launch(facts, note);
    }
    match note {
        // Another clone's agent did begin, so its attempt counts.
        None if facts.other_clone.is_some() => step.record_end(&Note::new(attempt, Ending::Interrupted)),
        None => step.record_end(&Note::new(attempt, Ending::Superseded)),
        Some(note) if note.is_tidied => conclude(step, attempt, note),
        Some(note) => {
            let note = tidy(driver, facts, attempt, note)?;
            let observed = &driver.workspace.observe_campaign(facts.campaign.clone())?;
            conclude(Step { observed, ..step }, attempt, note)
        }
    }
}

/// `None` if the attempt would now be another agent's or another model's, or there is no money or agent for it.
fn agent_to_relaunch<'a>(
    driver: &'a Driver<'_>,
    position: &Position<'_>,
    attempt: &Attempt<'_>,
    note: Option<&Note>,
) -> Result<Option<&'a Agent>, Halt> {
    let spent = note.and_then(|note| note.end.usage.cost_usd).unwrap_or(0.0);
    let has_money = driver.policy.limits.dollars_left(position.trail()).is_none_or(|left| left > spent);
    let hold = driver.run.holds.on(&attempt.start.agent, driver.id, Timestamp::now());
    if attempt.number < position.visit() || !has_money || matches!(hold, Some(Halt::Unavailable(_))) {
        return Ok(None);
    }
    let agent = driver.policy.installed_agent(attempt.stage).map_err(Halt::Unavailable)?;
    let wanted = driver.policy.start(agent, position.campaign, position.walk, position.stage);
    Ok((wanted.agent == attempt.start.agent && wanted.choice() == attempt.start.choice()).then_some(agent))
}

/// Readies the workdir for `agent`. `None` if that took a step of its own, so that the campaign must be read again.
fn prepare_launch<'a>(step: Step<'a>, agent: &Agent) -> Result<Option<(Step<'a>, Context)>, Halt> {
    let Step { driver, observed: observed @ Observed { facts, policy, .. }, .. } = step;
    let (repo, position) = (&driver.workspace.repo, step.position()?);
    if let Some(hold) = driver.run.holds.on(agent.name(), driver.id, Timestamp::now()) {
        return Err(hold);
    }
    if let Some(rebuild) = rebuild(facts) {
        return step.apply(Plan::on(&facts.campaign, Vec::new()).then(rebuild)).map(|()| None);
    }
    if base::is_resolving(position.trail()) {
        driver.run.resolving.wait(&step, true)?;
    }
    if let Some((_, commit)) = position.required_merge()
        && position.may_write_code()
        && let Some(worktree) = driver.worktree()?
        && worktree.start_merge(commit)?
    {
        driver.say("the base is being merged in, for the agent to finish");
    }
    if !driver.has_prepared.take() && verify::needs_preparing(repo, policy, driver.id) {
        drop(step);
        return prepare(driver, observed, &position).map(|()| None);
    }
    let context = context::describe(&driver.workspace, policy, facts, Ok(None), None)?;
    for warning in &context.warnings {
        driver.warn(warning);
    }
    driver.waker.clear();
    answers::clear(repo, &driver.folder, &position)?;
    Ok(Some((step, context)))
}

/// After an agent has worked on the stage, a failure is only a warning, since the next attempt may fix it.
fn prepare(driver: &Driver<'_>, observed: &Observed<'_>, position: &Position<'_>) -> Stepped {
    if let Some(problem) = verify::prepare_worktree(&driver.workspace.repo, observed.policy, driver.id) {
        // No agent can get a submodule's commit that stayed in another clone, and no other campaign needs it.
        if problem.code == Code::GitFailed && observed.facts.other_clone.is_some() {
            return Err(problem.into());
        }
        let has_worked =
            |it: &Attempt<'_>| it.stage == position.stage.name && it.end.is_some() && it.counts();
        if position.may_write_code() && !position.trail().attempts().iter().any(has_worked) {
            return Err(Halt::Unavailable(problem));
        }
        driver.warn(&problem);
    }
    driver.has_prepared.set(true);
    Ok(())
}

/// Commits what the attempt left in the worktree, or sets it aside.
fn tidy(
    driver: &Driver<'_>,
    facts: &CampaignFacts,
    attempt: &Attempt<'_>,
    mut note: Note,
) -> Result<Note, Problem> {
    let (repo, trail) = (&driver.workspace.repo, &facts.campaign.trail);
    settings::restore(driver)?;
    // If someone has moved the campaign by hand since, leave their worktree alone.
    let is_left = trail.after(attempt.number).any(|record| record.event.departure().is_some());
    let worktree = if is_left { None } else { driver.worktree()? };
    // A note that was lost has no commit to go back to, so the trail supplies it.
    let is_read_only =
        facts.position().is_some_and(|at| at.stage.name == attempt.stage && !at.may_write_code());
    let recorded = if is_read_only { trail.last_commit() } else { None };
    if let Some(position) = facts.position().filter(|_| worktree.is_some()) {
        clear_git_locks(repo, driver.id);
        answers::collect(repo, &position)?;
    }
    let has_finished =
        note.end.ending == Ending::Finished && matches!(answers::question(repo, facts), Ok(None));
    match (worktree, note.start_commit.as_ref().or(recorded)) {
        (Some(worktree), Some(commit)) => {
            let reference = driver.id.set_aside_ref(attempt.number);
            if worktree.set_aside(&reference, commit)? {
                driver.say(&format!("this stage may not change the code, so its edits are in {reference}"));
            }
        }
        // Committing half of a merge would make its conflicts look resolved.
        (Some(worktree), None) if !worktree.is_merging() || has_finished => {
            if let Err(problem) = worktree.commit_all(&commit_message(facts, attempt, worktree.is_merging()))
            {
                // No agent can unlock a signing key. The next run tries this commit again.
                if problem.code == Code::GitFailed {
                    return Err(problem);
                }
                // The gates will refuse the uncommitted work, so tell the next attempt why.
                driver.warn(&problem);
                note.commit_fault = Some(Fault::with_advice(&problem));
            }
        }
        _ => {}
    }
    note.is_tidied = true;
    note.write(&driver.folder).map(|()| note)
}

/// An agent that was killed during a git command leaves these. None of its processes is alive now.
fn clear_git_locks(repo: &Repo, id: &BeadId) {
    let own = repo.worktree(id).git_folder().into_iter();
    let locks = own.flat_map(|folder| ["index.lock", "HEAD.lock"].map(|name| folder.join(name)));
    for lock in locks.chain([repo.common.join(format!("refs/heads/{}.lock", id.branch()))]) {
        fs::remove_file(lock).ok();
    }
}

/// Records the end of `attempt`, with the question or the move that follows from it.
fn conclude(step: Step<'_>, attempt: &Attempt<'_>, mut note: Note) -> Stepped {
    let Step { driver, observed: observed @ Observed { facts, policy, .. }, .. } = step;
    let (campaign, position) = (&facts.campaign, step.position()?);
    if campaign.shared().is_some() && !note.is_shared && !campaign.is_withdrawn() {
        return sharing::share_work(step, note);
    }
    let was_stopped = matches!(
        note.end.ending,
        Ending::Interrupted | Ending::Superseded | Ending::Unavailable | Ending::Limited
    );
    if was_stopped || attempt.number < position.visit() || campaign.is_withdrawn() {
        return step.record_end(&note);
    }
    let is_repeated = |question: &str| {
        position.trail().present_visit().any(|it| it.event == Event::Ask { text: Text::new(question) })
    };
    match answers::question(&driver.workspace.repo, facts) {
        // A question uses no attempt, so count a repeated one as a failure, or it could loop for ever.
        Ok(Some(question)) if is_repeated(&question) => {
            note.fail("it asked a question that has been answered".to_owned())
        }
        Ok(Some(question)) => {
            note.end.ending = Ending::Asked;
            let (stamp, end) = (stamp(note.session.clone(), policy), note.record(observed));
            return match people::ask(facts, &question, &stamp, Some(&end)) {
                // The bead must be opened first, and the next attempt then asks again.
                Err(refusal) if refusal.is_outdated() => step.record_end(&note),
                plan => step.apply(plan?),
            };
        }
        Err(problem) => note.fail(format!("its question cannot be read: {}", problem.message)),
        Ok(None) => {}
    }
    match note.end.ending {
        Ending::Finished
            if campaign.bead.status.is_active()
                && !driver.run.is_ending
                && !position.has_news_since(attempt) =>
        {
            step.leave(Some(note))
        }
        Ending::Finished => step.record_end(&note),
        _ => record_setback(step, note, &observed.assess().blockers),
    }
}

/// Records an attempt that left work undone, with a fingerprint to detect a lack of progress.
pub fn record_setback(step: Step<'_>, mut note: Note, blockers: &[Problem]) -> Stepped {
    let (driver, facts, id) = (step.driver, &step.observed.facts, step.driver.id);
    let written =
        [id.verdict_file(), id.request_file()].map(|path| answers::read(&driver.workspace.repo, &path).ok());
    // A message may hold a time or a temporary path, so only the codes are compared.
    let codes: Vec<Code> = blockers.iter().map(|blocker| blocker.code).collect();
    let commit = facts.readable_branch().map(|branch| &branch.commit);
    let artifact = facts.artifact_digest(&facts.campaign.stage().unwrap_or_default());
    let ticked = facts.tasks().map(|tasks| tasks.done);
    note.end.fingerprint =
        Some(Digest::of(&json(&(commit, artifact, written, codes, ticked))).short().to_owned());
    note.end.progressed = note.ticked_before.is_some() && ticked > note.ticked_before;
    note.failure = match note.end.ending {
        Ending::Finished => Vec::from_iter(blockers.iter().map(|it| it.message.as_str())).join("\n"),
        ending => format!("the agent {}", ending.describe(&note.error)),
    };
    note.write(&driver.folder)?;
    step.record_end(&note)
}

/// What kept the last attempt from passing, for the person who must decide.
fn last_failure(driver: &Driver<'_>, position: &Position<'_>) -> String {
    let Some(note) = position.last_attempt_of_visit().and_then(|last| Note::read(&driver.folder, &last))
    else {
        return String::new();
    };
    let denied = note.denials.iter().take(2).map(|denial| {
        let (call, rule) = (shorten(&denial.call, 60), shorten(&denial.rule, 80));
        format!(". It was denied `{call}`, which the rule `{rule}` would allow")
    });
    let last = match (note.end.ending, LastRefusal::read(&driver.folder, position.visit()).first()) {
        (Ending::Finished, Some(fault)) => format!(". The last refusal: {}", fault.message),
        (Ending::Finished, None) => String::new(),
        (ending, _) => format!(". The last attempt {}", ending.describe(&note.error)),
    };
    denied.chain([last]).collect()
}

fn commit_message(facts: &CampaignFacts, attempt: &Attempt<'_>, is_merge: bool) -> String {
    let campaign = &facts.campaign;
    let feature = campaign.get(keys::FEATURE).unwrap_or(campaign.bead.title.as_str().into());
    let subject = if is_merge {
        format!("Merge the base into {}", campaign.id().branch())
    } else {
        shorten(&one_line(&feature), 72)
    };
    let Attempt { start, stage, .. } = attempt;
    format!("{subject}\n\nWritten by {} in the {stage} stage of {}.", start.agent, campaign.id())
}
