//! Problems as GitHub Actions annotations.

use super::Voice;
use super::terminal::inert;
use crate::commands::Outcome;
use crate::problem::Problem;

pub fn render(outcome: &Outcome, voice: &Voice<'_>) -> String {
    let (problems, warnings) = super::voice::findings(outcome);
    let errors = problems.iter().map(|problem| annotation("error", problem, voice));
    let closing = outcome.iter().map(|report| format!("{}\n", report.summary));
    errors
        .chain(warnings.iter().map(|warning| annotation("warning", warning, voice)))
        .chain(closing)
        .collect()
}

fn annotation(level: &str, problem: &Problem, voice: &Voice<'_>) -> String {
    let place = problem
        .place
        .as_ref()
        .map(|place| format!("file={},line={},col={},", property(&place.file), place.line, place.column));
    let message = data(&format!("{}\nfix: {}", problem.message, voice.say(&problem.fix)));
    format!("::{level} {}title={}::{message}\n", place.unwrap_or_default(), problem.code)
}

/// A line break in anyone's text would let it start a workflow command of its own.
fn data(text: &str) -> String {
    inert(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A"), "").into_owned()
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
