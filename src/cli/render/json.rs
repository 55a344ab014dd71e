//! An outcome as exactly one JSON object.

use serde::Serialize;

use super::Renderer;
use crate::engine::{Outcome, Report};
use crate::model::problem::{Code, Diagnostics, Next, Place, Problem, Who};
use crate::rules::board::Row;
use crate::text::json;

#[derive(Serialize)]
struct Object<'a> {
    ok: bool,
    operation: &'a str,
    #[serde(flatten)]
    report: Option<&'a Report>,
    #[serde(flatten)]
    next: Option<Move>,
    #[serde(skip_serializing_if = "Option::is_none")]
    board: Option<Vec<Line<'a>>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    kept_worktrees: Vec<Entry<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    problems: Vec<Entry<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    blockers: Option<Vec<Entry<'a>>>,
    warnings: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    row: &'a Row,
    #[serde(flatten)]
    next: Option<Move>,
    blockers: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Move {
    next: String,
    who: Who,
}

#[derive(Serialize)]
pub struct Entry<'a> {
    code: Code,
    message: &'a str,
    fix: String,
    who: Who,
    #[serde(flatten)]
    place: Option<&'a Place>,
}

pub fn render(operation: &str, outcome: &Outcome, renderer: &Renderer<'_>) -> String {
    object(operation, outcome.as_ref(), renderer)
}

pub fn object(operation: &str, outcome: Result<&Report, &Diagnostics>, renderer: &Renderer<'_>) -> String {
    let (problems, warnings) = super::diagnostics(outcome);
    let report = outcome.ok();
    let board = report.and_then(|report| report.board.as_ref());
    let say = |next: &Next| Move { next: renderer.say(next), who: next.who };
    let line =
        |row| Line { row, next: row.next.as_ref().map(say), blockers: entries(&row.blockers, renderer) };
    let object = Object {
        ok: report.is_some(),
        operation,
        report,
        next: report.and_then(|report| report.next.as_ref()).map(say),
        board: board.map(|board| board.rows.iter().map(line).collect()),
        kept_worktrees: board.map(|board| entries(&board.kept_worktrees, renderer)).unwrap_or_default(),
        problems: entries(problems, renderer),
        blockers: report.and_then(|report| Some(entries(report.blockers.as_ref()?, renderer))),
        warnings: entries(warnings, renderer),
    };
    json(&object) + "\n"
}

pub fn entries<'a>(problems: &'a [Problem], renderer: &Renderer<'_>) -> Vec<Entry<'a>> {
    let entry = |Problem { code, message, fix, place }: &'a Problem| Entry {
        code: *code,
        message,
        fix: renderer.say(fix),
        who: fix.who,
        place: place.as_deref(),
    };
    problems.iter().map(entry).collect()
}
