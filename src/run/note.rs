//! A local file for each attempt: how it ended, until the trail has that, and details too long for the trail.
//!
//! It is written before the agent starts and again when it ends. So a restart can tell an attempt
//! that never began, one that was cut short, and one that has only to be recorded.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::git::Commit;
use crate::harness::{Denial, Observation};
use crate::model::attempt::{Attempt, End, Ending, Usage};
use crate::model::campaign::{Event, Record};
use crate::model::problem::{Action, Code, Problem};
use crate::model::session::SessionId;
use crate::text::json;
use crate::workspace::{Observed, RunFolder, stamp};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Note {
    /// With `time`, identifies the attempt's record even if a reset tracker reuses the number.
    number: usize,
    time: String,
    pub end: End,
    pub session: Option<SessionId>,
    /// Where the branch goes back to, in a stage that may not change the code.
    pub start_commit: Option<Commit>,
    /// Whether what it left in the worktree has been committed or set aside.
    pub is_tidied: bool,
    /// Whether that has been shared, or was found unfit to be.
    pub is_shared: bool,
    /// Why the attempt's work could not be committed.
    pub commit_fault: Option<Fault>,
    pub error: String,
    pub denials: Vec<Denial>,
    /// Whether it has been launched again after losing its model's service, which is free only once.
    pub was_cut_off: bool,
    /// How many of the plan's tasks were ticked when it began.
    pub ticked_before: Option<usize>,
    /// These two are read by [`RunFolder::account`].
    pub closing_words: String,
    pub failure: String,
}

/// A problem, worded for an agent that cannot run our commands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    pub message: String,
    pub advice: Option<String>,
}

impl Note {
    pub fn new(attempt: &Attempt<'_>, ending: Ending) -> Self {
        Self {
            number: attempt.number,
            time: attempt.time.to_owned(),
            end: End { ending, ..End::default() },
            session: attempt.session.cloned(),
            ..Self::default()
        }
    }

    pub fn read(folder: &RunFolder, attempt: &Attempt<'_>) -> Option<Self> {
        // An unreadable note was still written, so its agent did start.
        match serde_json::from_str::<Self>(&folder.read(&RunFolder::note_name(attempt.number))?) {
            Ok(note) => (note.time == attempt.time).then_some(note),
            Err(_) => Some(Self::new(attempt, Ending::Interrupted)),
        }
    }

    pub fn write(&self, folder: &RunFolder) -> Result<(), Problem> {
        folder.write(&RunFolder::note_name(self.number), &json(self)).map(drop)
    }

    pub fn fail(&mut self, error: String) {
        (self.end.ending, self.error) = (Ending::Failed, error);
    }

    /// `process` is how the launch's process ended, and `earlier` what the session had used before it.
    pub fn add_launch(&mut self, seen: &Observation, process: Ending, elapsed: Duration, earlier: Usage) {
        let (ending, launch) = (seen.ending(process), seen.session_total.since(earlier));
        let mut usage = self.end.usage + launch;
        // What its earlier launches cost must not pass for the whole.
        if matches!(ending, Ending::TimedOut | Ending::Idle) && launch.cost_usd.is_none() {
            usage.cost_usd = None;
        }
        self.end = End {
            seconds: Some(self.end.seconds.unwrap_or(0) + elapsed.as_secs_f64().round() as u64),
            usage,
            model: seen.model.clone(),
            ending,
            ..End::default()
        };
        self.closing_words = anstream::adapter::strip_str(seen.closing_words.trim()).to_string();
        self.session = seen.session.clone().or(self.session.take());
        self.denials = seen.denials.clone();
    }

    /// The record of the attempt's end.
    pub fn record(&self, Observed { facts, policy, .. }: &Observed<'_>) -> Record {
        facts.campaign.record(Event::AttemptEnd(self.end.clone()), &stamp(self.session.clone(), policy))
    }
}

/// Why the gates last refused the work of a visit. A verifier's output has no room in the trail.
#[derive(Serialize, Deserialize)]
pub struct LastRefusal {
    pub visit: usize,
    pub faults: Vec<Fault>,
}

impl LastRefusal {
    const FILE: &str = "refusal.json";

    pub fn read(folder: &RunFolder, visit: usize) -> Vec<Fault> {
        match folder.read(Self::FILE).and_then(|text| serde_json::from_str::<Self>(&text).ok()) {
            Some(refusal) if refusal.visit == visit => refusal.faults,
            _ => Vec::new(),
        }
    }

    pub fn write(&self, folder: &RunFolder) -> Result<(), Problem> {
        folder.write(Self::FILE, &json(self)).map(drop)
    }

    pub fn forget(folder: &RunFolder) {
        folder.remove(Self::FILE);
    }
}

impl From<&Problem> for Fault {
    fn from(Problem { code, message, fix, place, .. }: &Problem) -> Self {
        let place = place.as_ref().map(|place| format!("{}:{}: ", place.file, place.line));
        let advice = match (code, &fix.action) {
            (Code::VerdictRequired, _) => {
                return Self { message: "no verdict was written".to_owned(), advice: None };
            }
            // These tell a session started by hand to commit or to merge, which `run` does itself.
            (Code::CodeUnchanged | Code::MergeRequired | Code::UncommittedChanges, _) => None,
            (_, Action::Advice(advice, _)) => Some(advice.clone()),
            _ => None,
        };
        Self { message: place.unwrap_or_default() + message, advice }
    }
}

impl Fault {
    /// For a problem that `run` has worded for its agent.
    pub fn with_advice(problem: &Problem) -> Self {
        let advice =
            if let Action::Advice(advice, _) = &problem.fix.action { Some(advice.clone()) } else { None };
        Self { advice, ..problem.into() }
    }
}
