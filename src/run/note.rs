//! A local file for each attempt: how it ended, until the trail has that, and details too long for the trail.
//!
//! It is written before the agent starts and again when it ends. So a restart can tell an attempt
//! that never began, one that was cut short, and one that has only to be recorded.

use serde::{Deserialize, Serialize};

use super::supervise::Supervised;
use crate::git::Commit;
use crate::harness::Denial;
use crate::model::attempt::{Attempt, End, Ending, Usage};
use crate::model::campaign::{Campaign, Event, Record};
use crate::model::policy::Policy;
use crate::model::problem::{Action, Problem};
use crate::model::session::SessionId;
use crate::text::json;
use crate::workspace::{RunFolder, stamp};

#[derive(Clone, Debug, Serialize, Deserialize)]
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
    /// Why the attempt's work could not be committed.
    pub commit_fault: Option<Fault>,
    pub error: String,
    pub denials: Vec<Denial>,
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
            end: End::new(ending),
            session: attempt.session.cloned(),
            start_commit: None,
            is_tidied: false,
            commit_fault: None,
            error: String::new(),
            denials: Vec::new(),
        }
    }

    pub fn read(folder: &RunFolder, attempt: &Attempt<'_>) -> Option<Self> {
        // An unreadable note was still written, so its agent did start.
        match serde_json::from_str::<Self>(&folder.read(&file_name(attempt.number))?) {
            Ok(note) => (note.time == attempt.time).then_some(note),
            Err(_) => Some(Self::new(attempt, Ending::Interrupted)),
        }
    }

    pub fn write(&self, folder: &RunFolder) -> Result<(), Problem> {
        folder.write(&file_name(self.number), &json(self)).map(drop)
    }

    pub fn fail(&mut self, error: String) {
        (self.end.ending, self.error) = (Ending::Failed, error);
    }

    /// `earlier` is what the session had used before that launch.
    pub fn add_launch(
        &mut self,
        Supervised { ending, observation, elapsed, error }: &Supervised,
        earlier: Usage,
    ) {
        self.end = End {
            ending: *ending,
            seconds: Some(self.end.seconds.unwrap_or(0) + elapsed.as_secs_f64().round() as u64),
            usage: self.end.usage + observation.usage(earlier),
            model: observation.model.clone(),
            fingerprint: None,
        };
        self.session = observation.session.clone().or(self.session.take());
        (self.error, self.denials) = (error.clone(), observation.denials.clone());
    }

    /// The record of the attempt's end.
    pub fn record(&self, campaign: &Campaign, policy: &Policy) -> Record {
        campaign.record(Event::AttemptEnd(self.end.clone()), &stamp(self.session.clone(), policy))
    }
}

fn file_name(number: usize) -> String {
    format!("attempt-{number:04}.json")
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
}

impl From<&Problem> for Fault {
    fn from(Problem { message, fix, place, .. }: &Problem) -> Self {
        let place = place.as_ref().map(|place| format!("{}:{}: ", place.file, place.line));
        let advice = if let Action::Advice(advice, _) = &fix.action { Some(advice.clone()) } else { None };
        Self { message: place.unwrap_or_default() + message, advice }
    }
}
