//! Problems as GitHub Actions annotations.

use super::Renderer;
use crate::cli::terminal::escape_controls;
use crate::engine::Outcome;
use crate::model::problem::Problem;

pub fn render(outcome: &Outcome, renderer: &Renderer<'_>) -> String {
    let (problems, warnings) = super::diagnostics(outcome.as_ref());
    let errors = problems.iter().map(|problem| annotation("error", problem, renderer));
    let closing = outcome.iter().map(|report| format!("{}\n", report.summary));
    errors
        .chain(warnings.iter().map(|warning| annotation("warning", warning, renderer)))
        .chain(closing)
        .collect()
}

fn annotation(level: &str, problem: &Problem, renderer: &Renderer<'_>) -> String {
    let place = problem
        .place
        .as_ref()
        .map(|place| format!("file={},line={},col={},", property(&place.file), place.line, place.column));
    let message = data(&format!("{}\nfix: {}", problem.message, renderer.say(&problem.fix)));
    format!("::{level} {}title={}::{message}\n", place.unwrap_or_default(), problem.code)
}

/// A line break in anyone's text would let it start a workflow command of its own.
fn data(text: &str) -> String {
    escape_controls(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A"), "").into_owned()
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
