//! A campaign's audit records, in order, and what is wrong with them.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::record::{Base, FORMAT, Operation, Record};
use super::{Metadata, keys};

/// A number further than this past the count of records is a stray key, not the end of a gap.
const MAX_GAP: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct Trail {
    /// The sound records, by number.
    records: Vec<(usize, Record)>,
    /// The numbers that have no sound record.
    pub damaged: Vec<usize>,
    /// Keys under the audit prefix that number no record.
    pub strays: Vec<String>,
    /// Whether a later release wrote any of it.
    pub is_newer: bool,
    len: usize,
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
                Ok(record) if record.v <= FORMAT && trail.follows(number, &record) => {
                    trail.records.push((number, record))
                }
                _ if serde_json::from_str::<Version>(text).is_ok_and(|it| it.v > FORMAT) => {
                    trail.is_newer = true
                }
                _ => trail.damaged.push(number),
            }
        }
        trail
    }

    /// Whether `record` starts where the one before it ended, as far as that is known.
    fn follows(&self, number: usize, record: &Record) -> bool {
        match self.records.last().filter(|(previous, _)| previous + 1 == number) {
            Some((_, previous)) if ![previous.operation, record.operation].contains(&Operation::Lost) => {
                record.from.as_ref() == Some(&previous.to)
            }
            _ => true,
        }
    }

    /// Every sound record with its number, those that only hold a place included.
    pub fn numbered(&self) -> &[(usize, Record)] {
        &self.records
    }

    /// What happened, the latest first.
    pub fn latest_first(&self) -> impl Iterator<Item = &Record> {
        self.records
            .iter()
            .rev()
            .map(|(_, record)| record)
            .filter(|record| record.operation != Operation::Lost)
    }

    pub fn last(&self) -> Option<&Record> {
        self.latest_first().next()
    }

    pub fn last_of(&self, operation: Operation) -> Option<&Record> {
        self.latest_first().find(|record| record.operation == operation)
    }

    /// The records that entered a stage, with their numbers, the latest first.
    pub fn entrances(&self) -> impl Iterator<Item = &(usize, Record)> {
        self.records.iter().rev().filter(|(_, record)| record.operation.enters_a_stage())
    }

    /// Where the campaign's branch started, once it has one.
    pub fn base(&self) -> Option<&Base> {
        self.latest_first().find_map(|record| record.base.as_ref())
    }

    /// The moves out of `stage`, the latest first.
    pub fn exits<'a>(&'a self, stage: &'a str) -> impl Iterator<Item = &'a Record> {
        self.latest_first()
            .filter(move |record| record.operation.enters_a_stage() && record.from.as_deref() == Some(stage))
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn next_number(&self) -> usize {
        self.len + 1
    }
}

#[derive(Deserialize)]
struct Version {
    v: u32,
}
