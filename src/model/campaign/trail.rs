//! A campaign's audit records, in order, and what is wrong with them.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::bead::Metadata;
use super::keys;
use super::record::{AsIs, Base, Delivery, Event, FORMAT, Record, Text};
use crate::git::Commit;
use crate::model::attempt::{Attempt, ModelChoice, StopCause, Total};
use crate::model::digest::Digest;
use crate::text::has_unknown_name;

/// The most records that may be missing. A key whose number implies more is a stray.
const MAX_GAP: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct Trail {
    /// The undamaged records, by number.
    records: Vec<(usize, Record)>,
    /// The numbers of missing or damaged records.
    pub damaged: Vec<usize>,
    /// Keys under the audit prefix that have no valid record number.
    pub strays: Vec<String>,
    /// Whether a later release wrote any of it.
    pub is_newer: bool,
    len: usize,
}

/// A `deliver` record.
#[derive(Clone, Copy)]
pub struct Delivered<'a> {
    pub commit: &'a Commit,
    /// The branch's tip then.
    pub tip: &'a Commit,
    pub delivery: &'a Delivery,
}

impl Trail {
    pub fn read(metadata: &Metadata) -> Self {
        let mut trail = Self::default();
        let stored: Vec<&str> = metadata.keys().filter(|key| key.starts_with(keys::AUDIT_PREFIX)).collect();
        let mut numbered = BTreeMap::new();
        for &key in &stored {
            let number = key[keys::AUDIT_PREFIX.len()..].parse().ok();
            match number
                .filter(|number| (1..=stored.len() + MAX_GAP).contains(number) && keys::audit(*number) == key)
            {
                Some(number) => drop(numbered.insert(number, metadata.text(key).unwrap_or_default())),
                None => trail.strays.push(key.to_owned()),
            }
        }

        trail.len = numbered.keys().next_back().copied().unwrap_or(0);
        for number in 1..=trail.len {
            let text = numbered.get(&number).map_or("", |text| text);
            match serde_json::from_str::<Record>(text) {
                Ok(record) if record.v > FORMAT => trail.is_newer = true,
                Ok(record) if trail.follows(number, &record) => trail.records.push((number, record)),
                Err(_) if is_from_a_later_release(text) => trail.is_newer = true,
                _ => trail.damaged.push(number),
            }
        }
        trail
    }

    /// Whether `record` starts where the one before it ended, as far as that is known.
    fn follows(&self, number: usize, record: &Record) -> bool {
        match self.records.last().filter(|(previous, _)| previous + 1 == number) {
            Some((_, previous)) if !is_placeholder(previous) && !is_placeholder(record) => {
                record.from.as_ref() == Some(&previous.to)
            }
            _ => true,
        }
    }

    /// Every undamaged record with its number, including `lost` placeholders.
    pub fn numbered(&self) -> &[(usize, Record)] {
        &self.records
    }

    /// What happened, the latest first.
    pub fn latest_first(&self) -> impl DoubleEndedIterator<Item = &Record> + Clone {
        self.records.iter().rev().map(|(_, record)| record).filter(|record| !is_placeholder(record))
    }

    pub fn last(&self) -> Option<&Record> {
        self.latest_first().next()
    }

    pub fn init(&self) -> Option<&Record> {
        self.latest_first().find(|record| record.event == Event::Init {})
    }

    pub fn has_withdrawal(&self) -> bool {
        self.latest_first().any(|record| matches!(record.event, Event::Withdraw { .. }))
    }

    /// The records that entered a stage, with their numbers, the latest first.
    pub fn entrances(&self) -> impl Iterator<Item = &(usize, Record)> {
        self.records.iter().rev().filter(|(_, record)| record.event.enters_a_stage())
    }

    /// The number of the record that entered the present stage, or 0 if there is none.
    pub fn visit(&self) -> usize {
        self.last_number_of(Event::enters_a_stage)
    }

    /// Each record that has a verdict, with the visit that it judged, the latest first.
    pub fn verdicts(&self) -> impl Iterator<Item = (usize, &Record, &Digest)> {
        let visits = self.entrances().skip(1).map(|(visit, _)| *visit).chain([0]);
        let judged = self.entrances().zip(visits);
        judged.filter_map(|((_, record), visit)| Some((visit, record, record.digests.verdict.as_ref()?)))
    }

    /// Each version of a stage's artifact that a record names, the latest first.
    pub fn artifact_versions<'a>(&'a self, stage: &'a str) -> impl Iterator<Item = &'a Digest> {
        let is_about_it = move |record: &&Record| match &record.event {
            Event::Approve { stage: approved } => approved == stage,
            Event::Reject { .. } => record.to == stage,
            _ => record.from.as_deref() == Some(stage),
        };
        self.latest_first().filter(is_about_it).filter_map(|record| record.digests.artifact.as_ref())
    }

    /// What has happened since the present stage was entered, the latest first.
    pub fn present_visit(&self) -> impl Iterator<Item = &Record> {
        self.latest_first().take_while(|record| !record.event.enters_a_stage())
    }

    /// The moves that `advance` made out of `stage`, the latest first.
    pub fn exits<'a>(&'a self, stage: &'a str) -> impl Iterator<Item = &'a Record> {
        self.latest_first()
            .filter(move |record| record.event.departure().is_some() && record.from.as_deref() == Some(stage))
    }

    /// Where the campaign's branch started, once it has one.
    pub fn base(&self) -> Option<&Base> {
        self.latest_first().find_map(|record| record.event.departure()?.base.as_ref())
    }

    /// The commit in the latest record that names one.
    pub fn last_commit(&self) -> Option<&Commit> {
        self.latest_first().find_map(|record| record.event.commit())
    }

    /// The base commits that the branch has started from or merged, the latest first.
    pub fn taken_in(&self) -> impl Iterator<Item = &Commit> {
        let departures = self.latest_first().filter_map(|record| record.event.departure());
        departures.filter_map(|it| it.took_in.as_ref().or(it.base.as_ref().map(|base| &base.commit)))
    }

    /// The latest first.
    pub fn deliveries(&self) -> impl Iterator<Item = Delivered<'_>> {
        self.latest_first().filter_map(Delivered::of)
    }

    pub fn last_delivery(&self) -> Option<Delivered<'_>> {
        self.deliveries().next()
    }

    /// Who has taken the work as it is, and on what terms, since it was last sent back.
    pub fn last_as_is(&self) -> Option<(&str, &AsIs)> {
        self.latest_first().take_while(|it| !it.event.goes_back()).find_map(|it| match &it.event {
            Event::AsIs(as_is) => Some((it.actor.as_str(), as_is)),
            _ => None,
        })
    }

    /// The questions of this visit that have no answer yet, the earliest first.
    pub fn open_questions(&self) -> Vec<&Text> {
        let unanswered = self
            .present_visit()
            .take_while(|record| !matches!(record.event, Event::Answer { .. } | Event::AsIs(_)));
        let mut questions: Vec<&Text> = unanswered
            .filter_map(|record| if let Event::Ask { text } = &record.event { Some(text) } else { None })
            .collect();
        questions.reverse();
        questions
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn next_number(&self) -> usize {
        self.len + 1
    }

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
        let mut since = self.present_visit().take_while(|record| !record.event.resets_limits());
        since.find_map(|record| {
            if let Event::Stop { cause, text } = &record.event { Some((*cause, text)) } else { None }
        })
    }
}

impl<'a> Delivered<'a> {
    pub fn of(record: &'a Record) -> Option<Self> {
        let Event::Deliver { commit, tip, delivery, .. } = &record.event else { return None };
        Some(Self { commit, tip: tip.as_ref().unwrap_or(commit), delivery })
    }
}

fn is_placeholder(record: &Record) -> bool {
    matches!(record.event, Event::Lost { .. })
}

/// A later release says so in `v`, or shows it by an operation, field or value that we do not know.
fn is_from_a_later_release(text: &str) -> bool {
    #[derive(Deserialize)]
    struct Version {
        v: u32,
    }
    serde_json::from_str::<Version>(text).is_ok_and(|it| it.v > FORMAT || has_unknown_name::<Record>(text))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::model::campaign::Change;

    fn record(operation: &str, from: Option<&str>, to: &str, more: Value) -> String {
        let mut record = json!({
            "v": 1, "operation": operation, "from": from, "to": to, "session": null,
            "actor": "Test", "time": "2027-01-02T00:00:00Z", "brief": "a.md", "digests": {},
        });
        record
            .as_object_mut()
            .into_iter()
            .for_each(|it| it.extend(more.as_object().cloned().unwrap_or_default()));
        record.to_string()
    }

    fn trail(records: &[(usize, String)]) -> Trail {
        let mut metadata = Metadata::default();
        let change = records
            .iter()
            .fold(Change::default(), |change, (number, text)| change.set(&keys::audit(*number), text));
        metadata.apply(&change);
        Trail::read(&metadata)
    }

    #[test]
    fn a_second_record_is_sound_damaged_or_newer() {
        let advance = |more| record("advance", Some("a"), "b", more);
        let cases = [
            (advance(json!({})), "sound"),
            (advance(json!({"v": FORMAT})), "sound"),
            (advance(json!({"v": FORMAT + 1})), "newer"),
            (json!({"v": FORMAT + 1}).to_string(), "newer"),
            (advance(json!({"mood": "glad"})), "newer"),
            (advance(json!({"digests": {"diagram": "sha256:0"}})), "newer"),
            (record("reopen", Some("a"), "a", json!({"mood": "glad"})), "newer"),
            (record("teleport", Some("a"), "b", json!({})), "newer"),
            (record("advance", Some("elsewhere"), "b", json!({})), "damaged"),
            (advance(json!({"commit": "HEAD"})), "damaged"),
            (record("approve", Some("a"), "a", json!({})), "damaged"),
            ("{\"v\":1,".to_owned(), "damaged"),
            (json!({"operation": "teleport"}).to_string(), "damaged"),
        ];
        for (second, expected) in cases {
            let read = trail(&[(1, record("init", None, "a", json!({}))), (2, second.clone())]);
            let found = match (read.is_newer, read.damaged.as_slice()) {
                (false, []) => "sound",
                (true, []) => "newer",
                _ => "damaged",
            };
            assert_eq!(found, expected, "{second}");
        }
    }

    #[test]
    fn a_gap_is_damage_and_a_far_number_is_a_stray() {
        let init = record("init", None, "a", json!({}));
        let read = trail(&[(1, init.clone()), (3, init.clone()), (900, init)]);
        assert_eq!((read.damaged.as_slice(), read.strays.len(), read.next_number()), (&[2][..], 1, 4));
    }

    #[test]
    fn a_question_is_open_until_an_answer_or_a_new_visit() {
        let cases: [(&[&str], usize); 4] = [
            (&["ask", "ask"], 2),
            (&["ask", "answer"], 0),
            (&["ask", "answer", "ask"], 1),
            (&["ask", "reject"], 0),
        ];
        for (operations, open) in cases {
            let later = operations.iter().map(|it| record(it, Some("a"), "a", json!({"text": "Why?"})));
            let records: Vec<_> =
                (1..).zip(std::iter::once(record("init", None, "a", json!({}))).chain(later)).collect();
            assert_eq!(trail(&records).open_questions().len(), open, "{operations:?}");
        }
    }
}
