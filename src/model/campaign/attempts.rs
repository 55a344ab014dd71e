//! What the trail says of `run`: its attempts, its pins and its stops.

use std::collections::BTreeMap;

use super::{Event, Record, Text, Trail};
use crate::model::attempt::{Attempt, ModelChoice, StopCause, Total};

impl Trail {
    /// The earliest first.
    pub fn attempts(&self) -> Vec<Attempt<'_>> {
        let mut attempts: Vec<Attempt<'_>> = Vec::new();
        for (number, Record { event, to, time, session, .. }) in self.numbered() {
            match (event, attempts.last_mut()) {
                (Event::Attempt(start), _) => {
                    attempts.push(Attempt {
                        number: *number,
                        stage: to,
                        time,
                        session: session.as_ref(),
                        start,
                        end: None,
                    });
                }
                // Some harnesses choose the session's id, so only the end record has it.
                (Event::AttemptEnd(end), Some(last)) => {
                    (last.end, last.session) = (Some(end), session.as_ref().or(last.session));
                }
                _ => {}
            }
        }
        attempts
    }

    /// The attempt with no recorded end: it is still running, or its runner was killed.
    pub fn open_attempt(&self) -> Option<Attempt<'_>> {
        self.attempts().pop().filter(|attempt| attempt.end.is_none())
    }

    /// How many attempts have ended in a way that counts against a limit.
    pub fn counted_attempts(&self) -> usize {
        self.attempts().iter().filter(|attempt| attempt.end.is_some() && attempt.counts()).count()
    }

    /// Whether the campaign had its branch, and so its worktree, before record `number`.
    pub fn had_branch_at(&self, number: usize) -> bool {
        let branched = self.last_number_of(|event| event.departure().is_some_and(|it| it.base.is_some()));
        (1..number).contains(&branched)
    }

    /// The time, tokens and money of every attempt.
    pub fn total(&self) -> Total {
        Total::of(self.attempts())
    }

    /// The records after number `number`, the earliest first.
    pub fn after(&self, number: usize) -> impl Iterator<Item = &Record> {
        self.numbered().iter().filter(move |(it, _)| *it > number).map(|(_, record)| record)
    }

    /// The number of the last record that `is_wanted`, or 0.
    pub fn last_number_of(&self, is_wanted: impl Fn(&Event) -> bool) -> usize {
        self.numbered().iter().rfind(|(_, record)| is_wanted(&record.event)).map_or(0, |(number, _)| *number)
    }

    /// What `--model` has pinned, by stage.
    pub fn pins(&self) -> BTreeMap<&str, &ModelChoice> {
        let changes = self.attempts().into_iter().flat_map(|attempt| &attempt.start.pins);
        changes.map(|(stage, choice)| (stage.as_str(), choice)).collect()
    }

    /// Why `run` stopped the campaign. A person's `resume`, `reject` or `answer` clears the stop.
    pub fn stop(&self) -> Option<(StopCause, &Text)> {
        let mut since = self.present_visit().take_while(|record| !record.event.gives_an_allowance());
        since.find_map(|record| {
            if let Event::Stop { cause, text } = &record.event { Some((*cause, text)) } else { None }
        })
    }
}

impl Event {
    /// Whether this event resets `run`'s count of attempts and lifts a stop.
    pub fn gives_an_allowance(&self) -> bool {
        matches!(self, Self::Resume { .. } | Self::Reject { .. } | Self::Answer { .. })
    }
}
