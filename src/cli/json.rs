//! An outcome as exactly one JSON object.

use serde::Serialize;

use super::Voice;
use crate::commands::{Outcome, Report};
use crate::problem::{Code, Place, Problem, Who};
use crate::text::json;

#[derive(Serialize)]
struct Object<'a> {
    ok: bool,
    operation: &'a str,
    #[serde(flatten)]
    report: Option<&'a Report>,
    #[serde(flatten)]
    next: Option<Move>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    problems: Vec<Entry<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    blockers: Option<Vec<Entry<'a>>>,
    warnings: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Move {
    next: String,
    who: Who,
}

#[derive(Serialize)]
struct Entry<'a> {
    code: Code,
    message: &'a str,
    fix: String,
    who: Who,
    #[serde(flatten)]
    place: Option<&'a Place>,
}

pub fn render(operation: &str, outcome: &Outcome, voice: &Voice<'_>) -> String {
    let (problems, warnings) = match outcome {
        Ok(report) => (&[][..], &report.warnings),
        Err(findings) => (&findings.problems[..], &findings.warnings),
    };
    let report = outcome.as_ref().ok();
    let object = Object {
        ok: report.is_some(),
        operation,
        report,
        next: report
            .and_then(|report| report.next.as_ref())
            .map(|next| Move { next: voice.say(next), who: next.who }),
        problems: entries(problems, voice),
        blockers: report.and_then(|report| Some(entries(report.blockers.as_ref()?, voice))),
        warnings: entries(warnings, voice),
    };
    json(&object) + "\n"
}

fn entries<'a>(problems: &'a [Problem], voice: &Voice<'_>) -> Vec<Entry<'a>> {
    let entry = |Problem { code, message, fix, place }: &'a Problem| Entry {
        code: *code,
        message,
        fix: voice.say(fix),
        who: fix.who,
        place: place.as_deref(),
    };
    problems.iter().map(entry).collect()
}
