//! The rules of `run`: what it does next with a campaign, when it stops trying, and how both are recorded.

use crate::harness::Harness;
use crate::model::attempt::{Attempt, Ending, Start, StopCause, Total, round_dollars};
use crate::model::campaign::{Campaign, Event, Record, Stamp, Text, Trail};
use crate::model::digest::Digest;
use crate::model::policy::{Policy, SECTION};
use crate::model::problem::{Action, Code, Diagnostics, Exit, Next, Problem, Who};
use crate::model::request::{Advance, Repair, RepairCommand, Request};
use crate::model::session::SessionId;
use crate::rules::assessment::{Assessment, Decision, NextMove};
use crate::rules::facts::CampaignFacts;
use crate::rules::plan::{Plan, Step};
use crate::rules::position::Position;
use crate::rules::{audit, moves};
use crate::text::{counted, json};

/// What `run` does next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Task {
    Init,
    Attempt,
    /// Try to leave the stage. If it is one that delivers, deliver first.
    Leave,
    /// A fix that takes no judgment, and loses nothing.
    Repair(Repair),
    /// The same: go back to have the code merged or tested again.
    Retest(Advance),
}

impl Task {
    /// `None` if the campaign is finished or waits. An error is what neither `run` nor its agent can clear.
    pub fn next(
        facts: &CampaignFacts,
        assessment: &Assessment,
        policy: &Policy,
        may_publish: bool,
    ) -> Result<Option<Self>, Problem> {
        Ok(Some(match (&assessment.next, facts.position()) {
            (NextMove::Init, _) => Self::Init,
            (NextMove::Fix(problem), _) => return Self::fix(&facts.campaign, problem),
            (NextMove::Work { .. }, Some(position)) => Self::work(facts, &position, &assessment.blockers)?,
            (NextMove::Deliver, Some(position)) if needs_request(&position, policy) => Self::Attempt,
            (NextMove::Deliver | NextMove::Advance, _) => Self::Leave,
            (NextMove::Decide(Decision::Publish { .. }), _) if may_publish => Self::Leave,
            // An artifact may look complete although its writer was cut short, or had a question.
            (NextMove::Decide(Decision::Approve { artifact, .. }), Some(position))
                if facts.artifact(&position.stage.name).is_some_and(|own| own.path == *artifact)
                    && position
                        .last_attempt_of_visit()
                        .is_some_and(|last| is_unfinished(&position, &last)) =>
            {
                Self::Attempt
            }
            _ => return Ok(None),
        }))
    }

    /// The first of the problems' fixes that any agent would run as printed.
    pub fn automatic_fix(problems: &[Problem]) -> Option<Self> {
        problems.iter().find_map(|problem| {
            let Next { action: Action::Run(request), who: Who::Agent } = &problem.fix else { return None };
            match &**request {
                Request::Advance(advance) if advance.retest => Some(Self::Retest(advance.clone())),
                Request::Repair(RepairCommand::Campaign(repair @ Repair::Restore(_))) => {
                    Some(Self::Repair(repair.clone()))
                }
                _ => None,
            }
        })
    }

    fn fix(campaign: &Campaign, problem: &Problem) -> Result<Option<Self>, Problem> {
        match problem.code {
            Code::InitUnfinished => Ok(Some(Self::Init)),
            // Undo only what `bd` did by itself. Any other change of status may be a person's way to stop the work.
            Code::CampaignClosed if campaign.bead.is_closed_with_its_children() => {
                Ok(Some(Self::Repair(Repair::Reopen(campaign.id().clone()))))
            }
            Code::CampaignClosed | Code::CampaignNotOpen => {
                Err(problem.clone().fixed_by(problem.fix.clone().by(Who::Person)))
            }
            _ => Ok(Self::automatic_fix(std::slice::from_ref(problem))),
        }
    }

    fn work(facts: &CampaignFacts, position: &Position<'_>, blockers: &[Problem]) -> Result<Self, Problem> {
        let is_broken = |it: &&Problem| {
            matches!(it.code, Code::WorktreeBlocked | Code::BranchMissing) || it.code.exit() > Exit::Refused
        };
        if let Some(broken) = blockers.iter().find(is_broken) {
            return Err(broken.clone());
        }
        if let Some(fix) = Self::automatic_fix(blockers) {
            return Ok(fix);
        }
        if position.stage.has_evidence() && !position.in_worktree() {
            return Err(has_no_worktree(position));
        }
        let is_artifact_missing = facts.artifact(&position.stage.name).is_some_and(|it| it.digest.is_none());
        let needs_attempt = match position.last_attempt_of_visit() {
            Some(last) => leaves_work(position, &last),
            None => {
                position.is_for_writing_code()
                    || is_artifact_missing
                    || blockers.iter().any(|it| position.is_agents_work(it))
            }
        };
        Ok(if needs_attempt { Self::Attempt } else { Self::Leave })
    }
}

impl<'a> Position<'a> {
    /// Whether every visit needs an attempt, because no gate can tell that the code is complete.
    pub fn is_for_writing_code(&self) -> bool {
        self.may_write_code() && (self.stage.worktree || self.last_review().is_none())
    }

    pub fn last_attempt_of_visit(&self) -> Option<Attempt<'a>> {
        self.trail().attempts().pop().filter(|attempt| attempt.number > self.visit())
    }

    /// Whether the gates refused the last attempt, and a person has said nothing since.
    pub fn was_refused(&self) -> bool {
        self.last_attempt_of_visit()
            .is_some_and(|last| !is_unfinished(self, &last) && leaves_work(self, &last))
    }

    /// Whether a person has given an answer or a note since `attempt` began.
    pub fn has_news_since(&self, attempt: &Attempt<'_>) -> bool {
        let is_news = |event: &Event| matches!(event, Event::Answer { .. } | Event::Resume { text: Some(_) });
        self.trail().after(attempt.number).any(|record| is_news(&record.event))
    }

    /// The earlier session that a new attempt with `start` should resume, if any.
    pub fn session_to_resume(&self, start: &Start) -> Option<&'a SessionId> {
        let last = self.trail().attempts().pop()?;
        let is_alike = last.start.agent == start.agent
            && last
                .start
                .place
                .as_ref()
                .is_none_or(|it| start.place.as_ref().is_some_and(|here| here.clone == it.clone))
            && last.start.choice() == start.choice();
        // After an error of the harness's, such as a full context, the session would only fail again.
        let is_sound = !matches!(last.ending(), Some(Ending::Failed | Ending::Unavailable));
        let is_in_same_folder = self.trail().had_branch_at(last.number) || !self.in_worktree();
        let may_carry_on = last.number > self.visit() || !self.stage.fresh_session && is_in_same_folder;
        if is_alike && is_sound && may_carry_on { last.session } else { None }
    }
}

fn is_unfinished(position: &Position<'_>, attempt: &Attempt<'_>) -> bool {
    attempt.ending() != Some(Ending::Finished) || position.has_news_since(attempt)
}

fn leaves_work(position: &Position<'_>, attempt: &Attempt<'_>) -> bool {
    // A finished attempt has a fingerprint only if the gates refused it.
    is_unfinished(position, attempt) || attempt.end.is_some_and(|end| end.fingerprint.is_some())
}

/// Whether an agent was asked to correct the title or the summary of a request, and has not done so.
fn needs_request(position: &Position<'_>, policy: &Policy) -> bool {
    policy.mode().is_ok_and(|mode| mode.forge().is_some())
        && position.last_attempt_of_visit().is_some_and(|last| leaves_work(position, &last))
}

fn has_no_worktree(position: &Position<'_>) -> Problem {
    let message = format!(
        "{} works on the code in your own checkout, which `run` never lets an agent change; \
         start a session for it yourself, or give the stage `worktree: true`",
        position.stage.name
    );
    Problem::new(Code::WorktreeMissing, message, position.context(Who::Agent))
}

/// How often a campaign may be sent back to merge or to test again before a person looks.
const MAX_RETURNS: usize = 3;

/// Some releases of `bd` cannot update a bead past 64 KiB. This leaves room to finish by hand.
const MAX_METADATA_BYTES: usize = 52 << 10;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub max_attempts: usize,
    pub max_cost: Option<f64>,
}

impl Limits {
    /// Why no further attempt may start, if none may.
    pub fn reached(self, trail: &Trail) -> Option<(StopCause, String)> {
        if let Some(max) = self.max_cost {
            if self.dollars_left(trail).is_some_and(|left| left <= 0.0) {
                let reason =
                    format!("its attempts have cost ${:.2}, and {SECTION}.max-cost is {max}", spent(trail));
                return Some((StopCause::CostExceeded, reason));
            }
            if has_unknown_cost(trail) {
                let reason = format!(
                    "an attempt ended before it gave its cost, so {SECTION}.max-cost of {max} may be spent"
                );
                return Some((StopCause::CostExceeded, reason));
            }
        }
        let returns = trail.after(trail.last_number_of(Event::resets_limits));
        let returns = returns.filter(|record| matches!(record.event, Event::Retest(_))).count();
        if returns >= MAX_RETURNS {
            let reason = format!("it has come back {returns} times to be merged or tested again");
            return Some((StopCause::ConflictsExhausted, reason));
        }
        let used = Self::used_attempts(trail);
        let fingerprint = |attempt: &Attempt<'_>| attempt.end?.fingerprint.clone();
        if let [.., before, last] = &used[..]
            && fingerprint(last).is_some()
            && fingerprint(before) == fingerprint(last)
        {
            let reason = "two attempts in a row left the same commit, artifact and blockers";
            return Some((StopCause::NoProgress, reason.to_owned()));
        }
        let reason = format!("it has not passed its gates after {}", counted(used.len(), "attempt"));
        (used.len() >= self.max_attempts).then_some((StopCause::AttemptsExhausted, reason))
    }

    /// The attempts that count against the limit, since the visit began or a person reset the count.
    pub fn used_attempts(trail: &Trail) -> Vec<Attempt<'_>> {
        let since = trail.last_number_of(|event| event.enters_a_stage() || event.resets_limits());
        let counts = |it: &Attempt<'_>| it.counts() && !it.end.is_some_and(|end| end.progressed);
        trail.attempts().into_iter().filter(|attempt| attempt.number > since && counts(attempt)).collect()
    }

    pub fn dollars_left(self, trail: &Trail) -> Option<f64> {
        self.max_cost.map(|max| round_dollars(max - spent(trail)))
    }
}

/// Whether, since a person last acted, a harness that reports its cost has worked and not done so.
fn has_unknown_cost(trail: &Trail) -> bool {
    let since = trail.last_number_of(Event::resets_limits);
    trail.attempts().iter().any(|attempt| {
        attempt.number > since
            && attempt.counts()
            && attempt.end.is_some_and(|end| end.usage.cost_usd.is_none())
            && attempt.start.agent.parse::<Harness>().is_ok_and(|harness| harness.reports_cost)
    })
}

/// The dollars spent. The total restarts only when a person lifts a stop for cost.
fn spent(trail: &Trail) -> f64 {
    let lifted = trail.last_number_of(Event::resets_limits);
    let is_stop_for_cost =
        |event: &Event| matches!(event, Event::Stop { cause: StopCause::CostExceeded, .. });
    let stop =
        trail.numbered().iter().rfind(|(number, record)| *number < lifted && is_stop_for_cost(&record.event));
    let since = stop.map_or(0, |(number, _)| *number);
    Total::of(trail.attempts().into_iter().filter(|attempt| attempt.number > since)).cost_usd.unwrap_or(0.0)
}

pub fn check_trail_size(campaign: &Campaign) -> Option<Problem> {
    let bytes = json(campaign.bead.metadata.entries()).len();
    let message = format!(
        "its audit trail has grown to {bytes} bytes, and more attempts could make the bead too large for bd; \
         finish it in sessions that you start yourself"
    );
    (bytes > MAX_METADATA_BYTES)
        .then(|| Problem::new(Code::TrailFull, message, moves::context(campaign.id()).by(Who::Person)))
}

/// Appends one of `run`'s own records.
pub fn append(position: &Position<'_>, record: Record) -> Result<Plan, Diagnostics> {
    let campaign = position.campaign;
    // A campaign that was cancelled still gets the end of its attempt.
    let damage = if campaign.is_withdrawn() {
        audit::check_writable(campaign).into()
    } else {
        audit::check_sound(campaign)
    };
    damage.into_warnings()?;
    Ok(Plan::on(campaign, Vec::new()).update(position.append(record)))
}

/// `failure` ends the sentence that `reason` begins. It quotes what a test or an agent printed, which may be
/// secret, so a text that has one stays in this clone.
pub fn stop(
    position: &Position<'_>,
    cause: StopCause,
    reason: &str,
    failure: &str,
    stamp: &Stamp,
) -> Result<Plan, Diagnostics> {
    let words = [reason, failure].concat();
    let digest = Digest::of(&words);
    let (text, keep) = match failure {
        "" => (Text::Inline(words), None),
        _ => (Text::Kept { digest: digest.clone() }, Some(Step::KeepOutput(digest, words))),
    };
    let mut plan = append(position, position.campaign.record(Event::Stop { cause, text }, stamp))?;
    plan.steps.splice(..0, keep);
    Ok(plan)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::campaign::{BeadStatus, Relative};
    use crate::rules::assessment::Phase;
    use crate::rules::campaigns::check_live;
    use crate::rules::story::{PLANNED, after, facts, start};

    const BUILDING: &str = "init create-prp, approve create-prp, branch implement";

    /// The story of `words` at `implement`. A word with a `+` is a whole attempt that ends in that way.
    fn at_implement(words: &str) -> String {
        let steps = words.split_whitespace().map(|word| match word.strip_prefix('+') {
            Some(ending) => format!("attempt implement, {ending} implement"),
            None => format!("{word} implement"),
        });
        steps.collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn a_limit_is_reached_by_what_counts_since_a_person_last_acted() {
        use StopCause::{AttemptsExhausted, ConflictsExhausted, CostExceeded, NoProgress};
        let cases = [
            ("+failed +idle", None, None),
            ("+failed +idle +timed-out", None, Some(AttemptsExhausted)),
            ("+finished +interrupted attempt", None, Some(AttemptsExhausted)),
            ("+failed +failed +asked +overtaken +limited +unavailable", None, None),
            ("+failed +failed resume +failed", None, None),
            ("+failed +failed retest +failed", None, None),
            ("+finished:a +finished:b", None, None),
            ("+finished:a +finished:a", None, Some(NoProgress)),
            ("+finished:a +limited +failed:a", None, Some(NoProgress)),
            ("+finished:a answer +finished:a", None, None),
            ("retest retest retest", None, Some(ConflictsExhausted)),
            ("retest retest reject retest", None, None),
            ("+asked", Some(2.0), None),
            ("+asked answer +asked answer", Some(2.0), Some(CostExceeded)),
            ("+asked +asked too-costly", Some(2.0), Some(CostExceeded)),
            ("+asked +asked too-costly resume +asked", Some(2.0), None),
            ("+asked +asked too-costly resume +asked +asked", Some(2.0), Some(CostExceeded)),
        ];
        for (words, max_cost, expected) in cases {
            let limits = Limits { max_attempts: 3, max_cost };
            let reached = after(BUILDING, &at_implement(words), |at| limits.reached(at.trail()));
            assert_eq!(reached.map(|(cause, _)| cause), expected, "{words}");
        }
    }

    #[test]
    fn a_session_is_resumed_only_by_its_own_agent_where_no_fresh_one_is_needed() {
        let reviewed = "advance review, attempt review old, finished review";
        let cases = [
            ("", "claude", None),
            ("attempt implement old, finished implement", "claude", Some("old")),
            ("attempt implement old, timed-out implement chosen", "claude", Some("chosen")),
            ("attempt implement old, finished implement", "codex", None),
            ("attempt implement old, failed implement", "claude", None),
            ("attempt implement old, finished implement, advance review", "claude", None),
            (&format!("{reviewed}, changes implement"), "claude", None),
            (&format!("{reviewed}, advance deliver"), "claude", Some("old")),
        ];
        for (more, agent, expected) in cases {
            let session =
                after(BUILDING, more, |at| at.session_to_resume(&start(agent)).map(ToString::to_string));
            assert_eq!(session.as_deref(), expected, "{more}");
        }
        // The planner's session began outside the worktree.
        let planned_by = "attempt create-prp old, finished create-prp, branch deliver";
        assert!(after(PLANNED, planned_by, |at| at.session_to_resume(&start("claude")).is_none()));
    }

    fn task(at: Position<'_>, next: NextMove) -> Result<Option<Task>, Problem> {
        let assessment = Assessment { phase: Phase::Running, blockers: Vec::new(), next };
        Task::next(&facts(at), &assessment, &Policy::default(), false)
    }

    #[test]
    fn code_is_offered_to_the_gates_only_after_a_whole_attempt() {
        for (words, expected) in [
            ("", Task::Attempt),
            ("+finished", Task::Leave),
            ("+finished resume", Task::Leave),
            ("+finished:refused", Task::Attempt),
            ("+interrupted", Task::Attempt),
            ("+finished answer", Task::Attempt),
            ("+finished reject", Task::Attempt),
        ] {
            let chosen = after(BUILDING, &at_implement(words), |at| task(at, NextMove::Work { fresh: true }));
            assert_eq!(chosen, Ok(Some(expected)), "{words}");
        }
    }

    #[test]
    fn a_bead_is_reopened_only_if_it_closed_with_its_last_child() {
        for (status, closed_children, expected) in [
            (
                BeadStatus::Closed,
                &[true, true][..],
                Ok(Some(Task::Repair(Repair::Reopen("app-1".parse().unwrap())))),
            ),
            (BeadStatus::Closed, &[true, false], Err(Who::Person)),
            (BeadStatus::Closed, &[], Err(Who::Person)),
            (BeadStatus::Other("blocked".to_owned()), &[true], Err(Who::Person)),
        ] {
            let chosen = after(BUILDING, "", |at| {
                let mut campaign = at.campaign.clone();
                campaign.bead.status = status;
                campaign.bead.children =
                    closed_children.iter().map(|&closed| Relative { id: at.id().clone(), closed }).collect();
                let at = Position::of(&campaign, at.walk).unwrap().unwrap();
                task(at, NextMove::Fix(check_live(&campaign).unwrap()))
            });
            assert_eq!(chosen.map_err(|problem| problem.fix.who), expected, "{closed_children:?}");
        }
    }
}
