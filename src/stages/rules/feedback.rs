//! The feedback that the next session must be given.

use serde::Serialize;

use crate::model::campaign::{Event, Record, Text};
use crate::model::manifest::DONE;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::model::request::{Message, Reject, Request};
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

/// Every question and answer, this stage's notes, and each rejection that is still open, the earliest first.
pub fn open<'a>(position: &Position<'a>) -> Vec<(Kind, &'a Text, &'a Record)> {
    let (mut entries, mut judged_up_to) = (Vec::new(), None);
    let index = |stage: Option<&str>| position.walk.position(stage?).or(Some(usize::MAX));
    for record in position.trail().latest_first() {
        let from = index(record.from.as_deref());
        match &record.event {
            Event::Advance(_) if record.to == DONE => judged_up_to = Some(usize::MAX),
            Event::Advance(_) if is_judged(position, from) => judged_up_to = judged_up_to.max(from),
            // A rejection stays open until a person or a reviewer passes the stage that it was made at.
            // A reviewer checks the work against them all.
            Event::Reject { text, .. } if judged_up_to < from || position.stage.has(&Gate::Verdict) => {
                entries.push((Kind::Rejection, text, record))
            }
            Event::Ask { text } => entries.push((Kind::Question, text, record)),
            Event::Answer { text } => entries.push((Kind::Answer, text, record)),
            Event::Resume { text: Some(text) } if record.to == position.stage.name => {
                entries.push((Kind::Note, text, record))
            }
            _ => {}
        }
    }
    entries.reverse();
    entries
}

/// Refuses if the work is to follow a person's last words, and this clone does not have them.
pub fn check_readable(position: &Position<'_>, resolve: impl Fn(&Text) -> Text) -> Option<Problem> {
    let (kind, text, record) = open(position).pop()?;
    let is_new = position.trail().present_visit().chain(position.entrance()).any(|it| it == record);
    if kind == Kind::Question || !is_new || matches!(resolve(text), Text::Inline(_)) {
        return None;
    }
    let again =
        Reject { to: Some(position.stage.name.clone()), ..Reject::new(position.id(), Message::REASON) };
    let fix = Next::advice("Go on in that clone, or give the words again").then(Request::Reject(again));
    let message = format!(
        "the last {} is long, and is kept only in the clone where it was given",
        kind.to_string().to_lowercase()
    );
    Some(Problem::new(Code::ArtifactMissing, message, fix.by(Who::Person)))
}

fn is_judged(position: &Position<'_>, index: Option<usize>) -> bool {
    let stage = index.and_then(|index| position.walk.stages.get(index));
    stage.is_some_and(|stage| stage.has(&Gate::Approval) || stage.has(&Gate::Verdict))
}
