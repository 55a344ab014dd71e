//! Problems as GitHub Actions annotations.

use crate::model::problem::Problem;
use crate::text::terminal::escape_controls;
use crate::workspace::Page;

pub fn render(level: &str, problems: &[Problem], page: Page<'_>) -> String {
    problems.iter().map(|problem| annotation(level, problem, page)).collect()
}

fn annotation(level: &str, problem: &Problem, page: Page<'_>) -> String {
    let place = problem
        .place
        .as_ref()
        .map(|place| format!("file={},line={},col={},", property(&place.file), place.line, place.column));
    let message = data(&format!("{}\nfix: {}", problem.message, page.say(&problem.fix)));
    format!("::{level} {}title={}::{message}\n", place.unwrap_or_default(), problem.code)
}

/// A line break in anyone's text would let it start a workflow command of its own.
fn data(text: &str) -> String {
    escape_controls(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A"), "").into_owned()
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
