//! One attempt: its record, its agent, and what follows when the agent has ended.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use camino::Utf8Path;
use jiff::Timestamp;

use super::agent::{Agent, AgentCommand, Places, Subject};
use super::driver::{Driver, Stepped};
use super::halt::Halt;
use super::holds::Outage;
use super::note::{Fault, LastRefusal, Note};
use super::prompt::Briefing;
use super::rules::Limits;
use super::supervise::{Supervised, Supervision, Supervisor};
use super::transcript::Transcript;
use super::{answers, base, prompt, rules, settings};
use crate::git::Commit;
use crate::harness::FailureKind;
use crate::model::attempt::{Attempt, Ending, Start, Total, Usage};
use crate::model::campaign::{Campaign, Event, Text, keys};
use crate::model::digest::Digest;
use crate::model::id::BeadId;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::model::session::SessionId;
use crate::rules::facts::CampaignFacts;
use crate::rules::plan::Plan;
use crate::rules::position::Position;
use crate::rules::tasks::Tasks;
use crate::stages::context;
use crate::stages::report::Assignment;
use crate::stages::rules::advance::rebuild;
use crate::stages::rules::people;
use crate::text::terminal::Terminal;
use crate::text::{json, one_line, shorten};
use crate::verify;
use crate::verify::checkout::pool::Pool;
use crate::workspace::worktree::WorktreeState;
use crate::workspace::{AgentWorktree, Observed, Page, Repo, Report, Writer, secrets, stamp};

/// What `PIPELINE_CONTEXT` names.
pub const CONTEXT_FILE: &str = "context.json";
const MAX_FAILURE_BYTES: usize = 400;

/// Records the start of an attempt and launches it, or records the stop that forbids one.
pub(super) fn start(driver: &Driver<'_>, mut writer: Writer<'_>, observed: &Observed<'_>) -> Stepped {
    let Observed { facts, policy, .. } = observed;
    let position = facts.position().ok_or(Halt::Idle)?;
    rules::check_trail_size(position.campaign).map_or(Ok(()), Err)?;
    if let Some((cause, reason)) = driver.policy.limits.reached(position.trail()) {
        let failure = last_failure(driver, &position).replace(&format!("{}/", facts.root), "");
        let failure = shorten(&one_line(&failure), MAX_FAILURE_BYTES);
        return Ok(writer
            .apply(rules::stop(&position, cause, &reason, &failure, &stamp(None, policy))?)
            .map(drop)?);
    }
    let agent = driver.policy.installed_agent(&position.stage.name).map_err(Halt::Unavailable)?;
    let Some((mut writer, context)) = prepare_launch(driver, writer, observed, &position, agent)? else {
        return Ok(());
    };

    let place = Some(driver.workspace.repo.workplace()?);
    let start =
        Start { place, ..driver.policy.start(agent, position.campaign, position.walk, position.stage) };
    // A long plan goes on in a fresh session.
    let is_partway = facts.tasks().is_some_and(Tasks::is_unfinished)
        && position.last_attempt_of_visit().and_then(|last| last.end).is_some_and(|end| end.progressed);
    let resumed = agent.harness().and(position.session_to_resume(&start)).filter(|_| !is_partway).cloned();
    let stamp = stamp(Some(resumed.unwrap_or_else(SessionId::random)), policy);
    let started =
        writer.apply(rules::append(&position, facts.campaign.record(Event::Attempt(start), &stamp))?)?;
    drop(writer);
    // The read-back shows a `bd defer` that came meanwhile.
    let Some(campaign) = started.campaign.filter(|it| it.bead.status.is_active()) else { return Ok(()) };
    let Some((position, attempt)) =
        Position::present(&campaign, &facts.walk).zip(campaign.trail.open_attempt())
    else {
        return Ok(());
    };
    Launcher::new(driver, facts, &position, &attempt, None).launch(agent, &context)
}

/// Takes the next step with an attempt that has no recorded end. `is_wanted` if the stage still needs one.
pub(super) fn continue_open(
    driver: &Driver<'_>,
    writer: Writer<'_>,
    observed: &Observed<'_>,
    attempt: &Attempt<'_>,
    is_wanted: bool,
) -> Stepped {
    let (facts, note) = (&observed.facts, Note::read(&driver.folder, attempt));
    // One that never began, or met an outage, is launched under the same record, so that outages do not fill the trail.
    if is_wanted
        && facts.other_clone.is_none()
        && note.as_ref().is_none_or(|note| matches!(note.end.ending, Ending::Limited | Ending::Unavailable))
        && let Some(position) = facts.position()
        && let Some(agent) = agent_to_relaunch(driver, &position, attempt, note.as_ref())?
    {
        let Some((writer, context)) = prepare_launch(driver, writer, observed, &position, agent)? else {
            return Ok(());
        };
        drop(writer);
        return Launcher::new(driver, facts, &position, attempt, note).launch(agent, &context);
    }
    match note {
        // Another clone's agent did begin, so its attempt counts.
        None if facts.other_clone.is_some() => {
            record_end(writer, observed, &Note::new(attempt, Ending::Interrupted)).map(drop)
        }
        None => record_end(writer, observed, &Note::new(attempt, Ending::Superseded)).map(drop),
        Some(note) if note.is_tidied => conclude(driver, writer, observed, attempt, note),
        Some(note) => {
            let note = tidy(driver, facts, attempt, note)?;
            conclude(
                driver,
                writer,
                &driver.workspace.observe_campaign(facts.campaign.clone())?,
                attempt,
                note,
            )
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

type Context = Report<Option<Assignment>>;

/// Readies the workdir for `agent`. `None` if that took a step of its own, so that the campaign must be read again.
fn prepare_launch<'w>(
    driver: &Driver<'_>,
    mut writer: Writer<'w>,
    observed: &Observed<'_>,
    position: &Position<'_>,
    agent: &Agent,
) -> Result<Option<(Writer<'w>, Context)>, Halt> {
    let (repo, Observed { facts, policy, .. }) = (&driver.workspace.repo, observed);
    if let Some(hold) = driver.run.holds.on(agent.name(), driver.id, Timestamp::now()) {
        return Err(hold);
    }
    if let Some(step) = rebuild(facts) {
        writer.apply(Plan::on(&facts.campaign, Vec::new()).then(step))?;
        return Ok(None);
    }
    if base::is_resolving(position.trail()) {
        driver.run.resolving.wait(driver, observed, true)?;
    }
    if let Some((_, commit)) = position.required_merge()
        && position.may_write_code()
        && let Some(worktree) = AgentWorktree::open(repo, driver.id, &driver.lock.agent)?
        && worktree.start_merge(commit)?
    {
        driver.say("the base is being merged in, for the agent to finish");
    }
    if !driver.has_prepared.take() && verify::needs_preparing(repo, policy, driver.id) {
        drop(writer);
        return prepare(driver, observed, position).map(|()| None);
    }
    let context = context::describe(&driver.workspace, policy, facts, Ok(None), None)?;
    for warning in &context.warnings {
        driver.warn(warning);
    }
    driver.waker.clear();
    answers::clear(repo, &driver.folder, position)?;
    Ok(Some((writer, context)))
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

/// Briefs the agent of a recorded attempt, keeps its note, and listens for a person while it works.
struct Launcher<'a> {
    driver: &'a Driver<'a>,
    position: &'a Position<'a>,
    attempt: &'a Attempt<'a>,
    /// Written to disk after each change.
    note: Note,
    /// Whether this attempt has been launched before.
    has_begun: bool,
    /// What the agent must know of the settings that are swapped for the base's.
    swapped: Option<String>,
}

impl<'a> Launcher<'a> {
    fn new(
        driver: &'a Driver<'a>,
        facts: &CampaignFacts,
        position: &'a Position<'a>,
        attempt: &'a Attempt<'a>,
        earlier: Option<Note>,
    ) -> Self {
        let has_begun = earlier.is_some();
        let note = earlier.unwrap_or_else(|| {
            let mut note = Note::new(attempt, Ending::Unavailable);
            if !position.may_write_code() {
                note.start_commit = facts.readable_branch().map(|branch| branch.commit.clone());
            }
            note.ticked_before = facts.tasks().map(|tasks| tasks.done);
            note
        });
        Self { driver, position, attempt, note, has_begun, swapped: None }
    }

    /// Runs the agent to its end. The next step acts on the note.
    fn launch(mut self, agent: &Agent, context: &Context) -> Stepped {
        let Self { driver, position, attempt, .. } = self;
        let resumes =
            agent.harness().is_some() && (self.has_begun || self.earlier_in_session().next().is_some());
        let (used, allowed) =
            (Limits::used_attempts(position.trail()).len(), driver.policy.limits.max_attempts);
        let (label, session) = (attempt.start.label(), if resumes { ", in the same session" } else { "" });
        driver.run.screen.started(driver.id, attempt.start);
        driver.say(&format!("{}: attempt {used} of {allowed}, by {label}{session}", attempt.stage));
        if let Some(Assignment { merge, present_base: Some(taken_in), .. }) = &context.details {
            let base =
                merge.as_ref().filter(|merge| !merge.is_merged).map_or(taken_in, |merge| &merge.commit);
            self.swapped = settings::swap(driver, base, !position.may_write_code())?;
        }
        let (holds, began, before) = (&driver.run.holds, Timestamp::now(), self.traces(agent));
        let has_worked =
            |this: &Self, it: &Supervised| it.observation.has_called_a_tool || this.traces(agent) != before;
        let supervised = holds.while_at_work(agent.name(), || {
            let supervised = self.supervise(agent, context, resumes)?;
            if !resumes || supervised.ending != Ending::Failed || has_worked(&self, &supervised) {
                return Ok(supervised);
            }
            // The harness may have lost that session, or filled its context. If a new one fails too, it did neither.
            let session = self.note.session.take();
            let afresh = self.supervise(agent, context, false)?;
            if afresh.ending == Ending::Failed && !has_worked(&self, &afresh) {
                self.note.session = session;
            }
            Ok::<_, Halt>(afresh)
        })?;

        let (now, transcript) = (Timestamp::now(), driver.folder.transcript(attempt.number));
        let Supervised { ending, observation, error, .. } = &supervised;
        let hold = |is_limit| {
            let reset =
                observation.limit_ends.filter(|_| is_limit).and_then(|end| Timestamp::from_second(end).ok());
            let outage = Outage { problem: unavailable(agent, error, &transcript), is_limit, reset };
            holds.hold(agent.name(), driver.id, outage, now);
        };
        match ending {
            Ending::Superseded => {}
            Ending::Limited => hold(true),
            Ending::Failed if !has_worked(&self, &supervised) => {
                if !holds.fails_only(agent.name(), driver.id) {
                    hold(false);
                    self.note.end.ending = Ending::Unavailable;
                }
            }
            // An outage may have begun while it worked. The next launch shows whether it did.
            Ending::Failed
                if observation.failure_kind() == Some(FailureKind::Service) && !self.note.was_cut_off =>
            {
                (self.note.end.ending, self.note.was_cut_off) = (Ending::Unavailable, true);
            }
            _ => holds.release(agent.name(), driver.id, began, now),
        }
        self.note.write(&driver.folder)?;
        settings::restore(driver)?;
        driver.run.screen.ended(driver.id, &self.note.end, error, &transcript);
        Ok(())
    }

    /// What any work of a command would change. A harness says itself when it calls a tool.
    fn traces(&self, agent: &Agent) -> (Option<Commit>, BTreeMap<PathBuf, Option<SystemTime>>) {
        let (repo, id) = (&self.driver.workspace.repo, self.driver.id);
        if agent.harness().is_some() {
            return Default::default();
        }
        let in_folder = fs::read_dir(repo.root.join(id.folder())).into_iter().flatten().flatten();
        let (mut commit, mut paths) = (None, Vec::from_iter(in_folder.map(|entry| entry.path())));
        if let Ok(WorktreeState::Present(checkout)) = repo.worktree(id).state() {
            paths.extend(
                checkout.edited.iter().chain(&checkout.untracked).map(|it| checkout.folder.join(it).into()),
            );
            commit = checkout.commit;
        }
        let written = |path: &PathBuf| path.symlink_metadata().and_then(|it| it.modified()).ok();
        (commit, paths.iter().map(|path| (path.clone(), written(path))).collect())
    }

    fn supervise(&mut self, agent: &Agent, context: &Context, resumes: bool) -> Result<Supervised, Halt> {
        let Driver { folder, policy, lock, waker, .. } = self.driver;
        let session = self.note.session.get_or_insert_with(SessionId::random).clone();
        let earlier = if resumes {
            Total::of(self.earlier_in_session()).usage() + self.note.end.usage
        } else {
            Usage::default()
        };
        let command = self.command(agent, context, &session, resumes)?;
        let supervision = Supervision {
            repo: &self.driver.workspace.repo,
            command: &command,
            harness: agent.harness(),
            prompt: self.prompt(context, &command)?,
            timeout: policy.attempt_timeout,
            idle_timeout: policy.idle_timeout(agent),
            transcript: Transcript::new(folder.append_to(&folder.transcript(self.attempt.number))?),
            run_lock: lock.agent.file(),
            waker,
        };
        (self.note.end.ending, self.note.is_tidied, self.note.is_shared) =
            (Ending::Interrupted, false, false);
        self.note.write(folder)?;
        let supervised = supervision.run(self);
        self.note.add_launch(&supervised, earlier);
        self.note.write(folder)?;
        Ok(supervised)
    }

    fn earlier_in_session(&self) -> impl Iterator<Item = Attempt<'a>> {
        let attempts = self.position.trail().attempts().into_iter();
        attempts
            .filter(|other| other.number < self.attempt.number && other.session == self.note.session.as_ref())
    }

    fn command(
        &self,
        agent: &Agent,
        context: &Context,
        session: &SessionId,
        resumes: bool,
    ) -> Result<AgentCommand, Halt> {
        let Self { driver, position, attempt, .. } = *self;
        let context = secrets::mask(&driver.workspace.repo, &context.json("context", driver.run.screen.page));
        let context = driver.folder.write(CONTEXT_FILE, &context)?;
        let places = Places::new(&driver.workspace, driver.id, position.walk, position.in_worktree())?;
        let (choice, spent) = (attempt.start.choice(), self.note.end.usage.cost_usd.unwrap_or(0.0));
        let cache = agent.harness().map(|_| Pool::open(&driver.workspace.repo)?.agent_cache()).transpose()?;
        let mut launch = places.launch(agent, session, &choice);
        launch.cache = cache.as_deref();
        launch.resumes = resumes;
        launch.dollars_left = driver.policy.limits.dollars_left(position.trail()).map(|left| left - spent);
        let command = agent.headless(
            &launch,
            Subject { campaign: driver.id.as_str(), stage: attempt.stage, context: &context },
        );
        Ok(command.confined(places.confinement(&driver.workspace, agent)?))
    }

    fn prompt(&self, context: &Context, command: &AgentCommand) -> Result<String, Halt> {
        let Self { driver, position, attempt, .. } = *self;
        let of_visit = position.visit()..attempt.number;
        let previous =
            position.trail().attempts().into_iter().rfind(|other| of_visit.contains(&other.number));
        let error =
            previous.and_then(|previous| Note::read(&driver.folder, &previous)).map(|note| note.error);
        let unaccepted = answers::unaccepted_verdicts(&driver.folder, position);
        let briefing = Briefing {
            context,
            assignment: context.details.as_ref().ok_or(Halt::Idle)?,
            position,
            folder: &command.folder,
            limits: command.limits,
            swapped: self.swapped.as_deref(),
            is_merging: AgentWorktree::open(&driver.workspace.repo, driver.id, &driver.lock.agent)?
                .is_some_and(|it| it.is_merging()),
            unaccepted: unaccepted.as_deref(),
            faults: &LastRefusal::read(&driver.folder, position.visit()),
            previous: previous
                .and_then(|previous| Some((previous.ending()?, error.as_deref().unwrap_or_default()))),
        };
        Ok(prompt::render(Page { terminal: Terminal::default(), ..driver.run.screen.page }, &briefing))
    }
}

impl Supervisor for Launcher<'_> {
    fn show(&mut self, activity: &str) {
        self.driver.run.screen.doing(self.driver.id, activity);
    }

    /// Saves the session's id, so that it can be resumed even if the runner is killed.
    fn began(&mut self, session: &SessionId) {
        if self.note.session.as_ref() != Some(session) {
            self.note.session = Some(session.clone());
            self.note.write(&self.driver.folder).ok();
        }
    }

    /// If the tracker cannot be read, the agent works on.
    fn must_stop(&mut self) -> bool {
        let Driver { workspace, id, .. } = self.driver;
        let Ok(campaign) = workspace.lock_campaign(id).and_then(|_lock| workspace.campaign(id)) else {
            return false;
        };
        let mut since = campaign.trail.after(self.attempt.number).map(|record| &record.event);
        // Another clone that takes over records this attempt's end.
        since.any(|event| event.enters_a_stage() || matches!(event, Event::Pause {} | Event::AttemptEnd(_)))
            || campaign.is_withdrawn()
            || !campaign.bead.status.is_active() && !campaign.bead.is_closed_with_its_children()
    }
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
    let worktree = if is_left { None } else { AgentWorktree::open(repo, driver.id, &driver.lock.agent)? };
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
fn conclude(
    driver: &Driver<'_>,
    mut writer: Writer<'_>,
    observed: &Observed<'_>,
    attempt: &Attempt<'_>,
    mut note: Note,
) -> Stepped {
    let Observed { facts, policy, .. } = observed;
    let (campaign, position) = (&facts.campaign, facts.position().ok_or(Halt::Idle)?);
    if campaign.shared().is_some() && !note.is_shared && !campaign.is_withdrawn() {
        return driver.share_work(writer, observed, note);
    }
    let was_stopped = matches!(
        note.end.ending,
        Ending::Interrupted | Ending::Superseded | Ending::Unavailable | Ending::Limited
    );
    if was_stopped || attempt.number < position.visit() || campaign.is_withdrawn() {
        return record_end(writer, observed, &note).map(drop);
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
            let (stamp, end) = (stamp(note.session.clone(), policy), note.record(campaign, policy));
            return match people::ask(facts, &question, &stamp, Some(&end)) {
                // The bead must be opened first, and the next attempt then asks again.
                Err(refusal) if refusal.is_outdated() => record_end(writer, observed, &note).map(drop),
                plan => Ok(writer.apply(plan?).map(drop)?),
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
            driver.leave(writer, observed, Some(note))
        }
        Ending::Finished => record_end(writer, observed, &note).map(drop),
        _ => record_setback(driver, writer, observed, note, &observed.assess().blockers),
    }
}

/// Returns the campaign as it was read back.
pub(super) fn record_end(
    mut writer: Writer<'_>,
    observed: &Observed<'_>,
    note: &Note,
) -> Result<Option<Campaign>, Halt> {
    let position = observed.facts.position().ok_or(Halt::Idle)?;
    Ok(writer.apply(rules::append(&position, note.record(position.campaign, observed.policy))?)?.campaign)
}

/// Records an attempt that left work undone, with a fingerprint to detect a lack of progress.
pub(super) fn record_setback(
    driver: &Driver<'_>,
    writer: Writer<'_>,
    observed: &Observed<'_>,
    mut note: Note,
    blockers: &[Problem],
) -> Stepped {
    let (facts, id) = (&observed.facts, driver.id);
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
    record_end(writer, observed, &note).map(drop)
}

/// What kept the last attempt from passing, for the person who must decide.
fn last_failure(driver: &Driver<'_>, position: &Position<'_>) -> String {
    let Some(note) = position.last_attempt_of_visit().and_then(|last| Note::read(&driver.folder, &last))
    else {
        return String::new();
    };
    let denied = note.denials.iter().take(2).map(|denial| {
        format!(
            ". It was denied `{}`, which the rule `{}` would allow",
            shorten(&denial.call, 60),
            shorten(&denial.rule, 80)
        )
    });
    let last = match (note.end.ending, LastRefusal::read(&driver.folder, position.visit()).first()) {
        (Ending::Finished, Some(fault)) => format!(". The last refusal: {}", fault.message),
        (Ending::Finished, None) => String::new(),
        (ending, _) => format!(". The last attempt {}", ending.describe(&note.error)),
    };
    denied.chain([last]).collect()
}

fn unavailable(agent: &Agent, last_words: &str, transcript: &Utf8Path) -> Problem {
    let sign_in = agent.harness().map(|it| format!(". To sign in, run `{}`", it.sign_in_command));
    let fix = Next::advice(format!("Fix what {transcript} shows{}", sign_in.unwrap_or_default()));
    let error = if last_words.is_empty() { "it fails, and says nothing" } else { last_words };
    let message = format!("{} cannot work: {error}", agent.name());
    Problem::new(Code::AgentUnavailable, message, fix.then_repeat().by(Who::Person))
}

fn commit_message(facts: &CampaignFacts, attempt: &Attempt<'_>, is_merge: bool) -> String {
    let campaign = &facts.campaign;
    let feature = campaign.get(keys::FEATURE).unwrap_or(campaign.bead.title.as_str().into());
    let subject = if is_merge {
        format!("Merge the base into {}", campaign.id().branch())
    } else {
        shorten(&one_line(&feature), 72)
    };
    format!(
        "{subject}\n\nWritten by {} in the {} stage of {}.",
        attempt.start.agent,
        attempt.stage,
        campaign.id()
    )
}
