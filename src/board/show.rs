//! `show`: all that there is to read before a decision.

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use super::overview::{Overview, Summarized};
use super::report::{Board, Row};
use super::status;
use crate::model::campaign::{Concern, Finding};
use crate::model::id::BeadId;
use crate::model::problem::Problem;
use crate::model::request;
use crate::rules::assessment::Decision;
use crate::text::terminal::STRONG;
use crate::workspace::{Outcome, Repo, Workspace};

#[derive(Debug, Serialize)]
pub struct Shown {
    pub parts: Vec<Part>,
    #[serde(skip)]
    pub board: Board,
}

#[derive(Debug, Serialize)]
pub struct Part {
    pub title: String,
    #[serde(flatten)]
    pub form: Form,
    pub text: String,
}

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Form {
    Text,
    /// A whole file, by its path from the root.
    File {
        path: String,
    },
    Diff,
}

pub fn run(workspace: &Workspace, id: &BeadId) -> Outcome<Shown> {
    let report =
        status::run(workspace, &request::Status { campaign: Some(id.clone()), ..Default::default() })?;
    let mut shown = Vec::new();
    if let Some(Row { overview: Some(overview), decision, brief, .. }) = report.details.only() {
        shown = parts(&workspace.repo, overview, decision.as_ref())?;
        if let (true, Some(path), Some(text)) = (shown.is_empty(), brief, &overview.brief_text) {
            shown.push(file(&workspace.repo, "Brief", path.as_ref(), text));
        }
    }
    Ok(report.map(|board| Shown { parts: shown, board }))
}

/// The document that awaits approval, or else what was said of the work, and then its code or every document.
fn parts(repo: &Repo, overview: &Overview, decision: Option<&Decision>) -> Result<Vec<Part>, Problem> {
    let is_awaited = |it: &&Summarized| matches!(decision, Some(Decision::Approve { artifact, .. }) if *artifact == it.path);
    if let Some(awaited) = overview.documents.iter().find(is_awaited) {
        return Ok(document(repo, awaited).collect());
    }

    let mut parts = Vec::new();
    if !overview.concerns.is_empty() {
        let title = if overview.concerns.open().is_empty() { "Concerns, approved" } else { "Concerns" };
        parts.push(Part {
            title: title.to_owned(),
            form: Form::Text,
            text: Concern::list(overview.concerns.all()),
        });
    }
    if let Some(review) = &overview.review {
        let overruled = review.overruled_by.as_ref().map(|it| format!(", and overruled by {it}"));
        let title = format!("Review, {}{}", review.verdict, overruled.unwrap_or_default());
        parts.extend(review.path.iter().zip(&review.text).map(|(path, text)| file(repo, &title, path, text)));
        let findings: String = review.findings.iter().flatten().map(finding).collect();
        if !findings.is_empty() {
            parts.push(Part { title: "Findings".to_owned(), form: Form::Text, text: findings });
        }
    }
    let Some(diffstat) = &overview.work.diffstat else {
        parts.extend(overview.documents.iter().flat_map(|it| document(repo, it)));
        return Ok(parts);
    };
    // Plumbing runs no program that a setting or an attribute names.
    let diff = ["diff-tree", "-p", "--find-renames", diffstat.from.as_str(), diffstat.to.as_str()];
    let text =
        repo.git().with_config(&["core.quotePath=false", "diff.suppressBlankEmpty=false"]).run(&diff)?;
    parts.push(Part { title: format!("Changes: {}", diffstat.size()), form: Form::Diff, text });
    Ok(parts)
}

fn document(repo: &Repo, document: &Summarized) -> impl Iterator<Item = Part> {
    let changes =
        document.changes.iter().map(|it| Part { title: it.title(), form: Form::Diff, text: it.diff.clone() });
    changes.chain([file(repo, document.title(), &document.path, &document.text)])
}

fn file(repo: &Repo, title: &str, path: &camino::Utf8Path, text: &str) -> Part {
    let path = path.strip_prefix(&repo.root).unwrap_or(path);
    Part {
        title: format!("{title}: {path}"),
        form: Form::File { path: path.to_string() },
        text: text.to_owned(),
    }
}

fn finding(finding: &Finding) -> String {
    let Finding { severity, claim, evidence, reproduced, .. } = finding;
    let place = finding.place().map(|place| format!("{place}: ")).unwrap_or_default();
    let reproduced = if *reproduced { ", reproduced" } else { "" };
    format!("- ({severity}{reproduced}) {place}{claim}\n  - Evidence: {evidence}\n")
}

pub struct Line<'a> {
    pub text: &'a str,
    pub style: Style,
    /// `FILE:LINE`, in the new version. A removed line has the place where it was.
    pub place: Option<String>,
}

impl Part {
    pub fn lines(&self) -> Vec<Line<'_>> {
        let plain = |text, place| Line { text, style: Style::new(), place };
        let lines = self.text.lines();
        match &self.form {
            Form::Text => lines.map(|text| plain(text, None)).collect(),
            Form::File { path } => {
                lines.zip(1..).map(|(text, n)| plain(text, Some(format!("{path}:{n}")))).collect()
            }
            Form::Diff => diff_lines(&self.text),
        }
    }
}

/// In git's default colours. Git does not paint it for us, since it would pass on the escapes that a file holds.
fn diff_lines(diff: &str) -> Vec<Line<'_>> {
    // `number` is `None` outside a hunk.
    let (mut file, mut number, mut lines) = (None, None::<usize>, Vec::new());
    for text in diff.lines() {
        let style = match text.chars().next() {
            Some('+') if number.is_some() => AnsiColor::Green.on_default(),
            Some('-') if number.is_some() => AnsiColor::Red.on_default(),
            Some(' ' | '\\') if number.is_some() => Style::new(),
            Some('@') => {
                number = text.split_once('+').and_then(|(_, new)| new.split([',', ' ']).next()?.parse().ok());
                AnsiColor::Cyan.on_default()
            }
            _ => {
                // A deleted file has only its old name.
                file = if text.starts_with("diff ") { None } else { file_named_in(text).or(file) };
                number = None;
                STRONG
            }
        };
        let line = number.map(|number| format!(":{}", number.max(1))).unwrap_or_default();
        lines.push(Line { text, style, place: file.map(|file| format!("{file}{line}")) });
        if text.starts_with([' ', '+']) {
            number = number.map(|number| number.saturating_add(1));
        }
    }
    lines
}

fn file_named_in(header: &str) -> Option<&str> {
    let name =
        ["--- a/", "+++ b/", "--- \"a/", "+++ \"b/"].iter().find_map(|lead| header.strip_prefix(lead))?;
    Some(name.trim_end_matches(['\t', '"']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_of_a_diff_has_its_place_in_the_new_file() {
        let cases = [
            ("diff --git a/a b.md b/a b.md", ""),
            ("--- a/a b.md\t", "a b.md"),
            ("+++ b/a b.md\t", "a b.md"),
            ("@@ -7,3 +9,3 @@ fn x(a +1)", "a b.md:9"),
            (" kept", "a b.md:9"),
            ("--- a/removed", "a b.md:10"),
            ("+++ b/added", "a b.md:10"),
            ("+more", "a b.md:11"),
            ("diff --git a/gone b/gone", ""),
            ("--- a/gone", "gone"),
            ("+++ /dev/null", "gone"),
            ("@@ -1 +0,0 @@", "gone:1"),
            ("-all", "gone:1"),
        ];
        let diff = cases.map(|(line, _)| line).join("\n");
        let places = diff_lines(&diff).into_iter().map(|line| line.place.unwrap_or_default());
        assert_eq!(Vec::from_iter(places), cases.map(|(_, place)| place));
    }
}
