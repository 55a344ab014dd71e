//! The feedback that the next session must be given.

use serde::Serialize;

use crate::model::campaign::{Event, Record, Text};
use crate::model::manifest::DONE;
use crate::model::walk::Gate;
use crate::rules::position::Position;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Rejection,
    Question,
    Answer,
    /// Given with `resume`.
    Note,
}

/// Every question, answer and note, and each rejection that is still open, the earliest first.
pub fn open<'a>(position: &Position<'a>) -> Vec<(Kind, &'a Text, &'a Record)> {
    let (mut entries, mut judged_up_to) = (Vec::new(), None);
    let index = |stage: Option<&str>| position.walk.position(stage?).or(Some(usize::MAX));
    for record in position.trail().latest_first() {
        let from = index(record.from.as_deref());
        match &record.event {
            Event::Advance(_) if record.to == DONE => judged_up_to = Some(usize::MAX),
            Event::Advance(_) if is_judged(position, from) => judged_up_to = judged_up_to.max(from),
            // A rejection stays open until a person or a reviewer passes the stage that it was made at.
            Event::Reject { text, .. } if judged_up_to < from => {
                entries.push((Kind::Rejection, text, record))
            }
            Event::Ask { text } => entries.push((Kind::Question, text, record)),
            Event::Answer { text } => entries.push((Kind::Answer, text, record)),
            Event::Resume { text: Some(text) } => entries.push((Kind::Note, text, record)),
            _ => {}
        }
    }
    entries.reverse();
    entries
}

fn is_judged(position: &Position<'_>, index: Option<usize>) -> bool {
    let stage = index.and_then(|index| position.walk.stages.get(index));
    stage.is_some_and(|stage| stage.has(&Gate::Approval) || stage.has(&Gate::Verdict))
}
