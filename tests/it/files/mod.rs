//! Briefs, manifests, exports and paths, as people, models, editors and Windows save and type them.

mod blocks;
mod export;
mod frontmatter;
mod imports;
mod limits;
mod manifest;
mod paths;
mod properties;
mod samples;

use pipeline_transition::model::brief::{Brief, BriefPath};
use pipeline_transition::model::problem::Problem;
use pipeline_transition::text;

use crate::scenario::{BRIEF, draft};

type Saver = fn(&str) -> String;

/// What an editor may do to any file.
const SAVERS: [(&str, Saver); 7] = [
    ("as it is", str::to_owned),
    ("with a BOM", |text| format!("\u{feff}{text}")),
    ("with CRLF", |text| text.replace('\n', "\r\n")),
    ("by Notepad", |text| format!("\u{feff}{}", text.trim_end_matches('\n').replace('\n', "\r\n"))),
    ("with CR", |text| text.replace('\n', "\r")),
    ("with mixed line ends", |text| text.replacen('\n', "\r\n", 3)),
    ("with no final newline", |text| text.trim_end_matches('\n').to_owned()),
];

/// `text` as each editor would save it, with a label for a failure.
fn saved(text: &str) -> impl Iterator<Item = (String, String)> {
    SAVERS.into_iter().map(move |(how, save)| (format!("saved {how}:\n{text}"), save(text)))
}

fn clean() -> String {
    draft("Saved searches")
}

fn parse(text: &str) -> Brief {
    Brief::parse(BriefPath::new(BRIEF).unwrap(), text.to_owned())
}

#[track_caller]
fn edited(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "there is no {old:?} in {text}");
    text.replacen(old, new, 1)
}

fn with_line(text: &str, number: usize, line: &str) -> String {
    let mut lines: Vec<&str> = text::lines(text).map(|(_, line)| line).collect();
    lines[number - 1] = line;
    lines.join("\n")
}

/// `text` with the corrected line of each problem in place.
#[track_caller]
fn corrected(text: &str, problems: &[Problem]) -> String {
    problems.iter().fold(text.to_owned(), |text, problem| {
        let place = problem.place.as_ref().unwrap();
        with_line(&text, place.line, place.corrected.as_ref().unwrap())
    })
}

/// Asserts that there is one problem: on this line, for this cause, and with this corrected line.
#[track_caller]
fn assert_only(problems: &[Problem], line: usize, cause: &str, correction: Option<&str>, label: &str) {
    let [problem] = problems else { panic!("expected one problem, found {problems:#?}, {label}") };
    let place = problem.place.as_ref().unwrap();
    assert!(problem.message.contains(cause), "expected {cause:?} in {problem:#?}, {label}");
    assert_eq!((place.line, place.corrected.as_deref()), (line, correction), "{problem:#?}, {label}");
}
