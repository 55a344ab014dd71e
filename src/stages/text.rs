//! The stages' reports as text. That of `context` is a page that a model can work from.

use camino::Utf8Path;

use super::report::{Advanced, Assignment, Decided, Remark, Review};
use super::rules::feedback::Kind;
use crate::model::campaign::{Finding, Ruling};
use crate::text::some_of;
use crate::text::terminal::{CAUTION, STRONG, escape_controls};
use crate::text::time::age;
use crate::workspace::{Details, Page, Report};

/// Harnesses show a model no more than about 25 KB of a command's output.
const MAX_BYTES: usize = 24_000;

/// A part of the page, and the file that has it if the page has no room.
pub struct Part<'a> {
    pub title: String,
    pub text: String,
    file: Option<&'a Utf8Path>,
}

/// A campaign that is done has no assignment.
impl Details for Option<Assignment> {
    fn stdout(report: &Report<Self>, page: Page<'_>) -> String {
        match &report.details {
            Some(assignment) => render(page, report, assignment),
            None => page.closing(report),
        }
    }
}

impl Details for Advanced {
    fn stdout(report: &Report<Self>, page: Page<'_>) -> String {
        match &report.details {
            Self::Assigned(assignment) => render(page, report, assignment),
            Self::Moved { .. } => page.closing(report),
        }
    }
}

/// A session's command is no use to a person who has just decided something, so they get `run`.
impl Details for Decided {
    fn stdout(report: &Report<Self>, page: Page<'_>) -> String {
        match page.run_in_place_of_next(report) {
            Some(run) => page.summary(report) + &page.labelled("Next, unless `run` is watching", &run),
            None => page.closing(report),
        }
    }
}

fn render<T>(page: Page<'_>, report: &Report<T>, assignment: &Assignment) -> String {
    let heading = |title: &str| format!("\n{}\n\n", page.terminal.paint(STRONG, &format!("=== {title} ===")));
    let section =
        |title: &str, text: &str| format!("{}{}\n", heading(title), page.terminal.document(text.trim_end()));

    let mut text = header(page, report, assignment) + &section("Prompt", &assignment.prompt);
    text += &section("To finish", &assignment.closing);
    if let Some(blockers) = report.blockers.as_ref().filter(|blockers| !blockers.is_empty()) {
        text += &(heading("What blocks the move now") + &page.problems("blocker", CAUTION, blockers));
    }
    let ending =
        report.next.as_ref().map(|next| page.next("When the work is done", next)).unwrap_or_default();

    let parts = parts(report, assignment);
    let pointer = |part: &Part<'_>| {
        let place = part.file.map_or("the output of this command with --json", Utf8Path::as_str);
        section(&part.title, &format!("Too long to show here. Read all of it in {place}"))
    };
    // Reserve room for at least a pointer to each later part.
    let mut reserved = ending.len() + parts.iter().map(|part| pointer(part).len()).sum::<usize>();
    for part in &parts {
        let (whole, pointer) = (section(&part.title, &part.text), pointer(part));
        reserved -= pointer.len();
        let fits = whole.len() <= pointer.len() || text.len() + whole.len() + reserved <= MAX_BYTES;
        text += if fits { &whole } else { &pointer };
    }
    text + "\n" + &ending
}

pub fn header<T>(page: Page<'_>, report: &Report<T>, assignment: &Assignment) -> String {
    let Assignment { visit, reason, workdir, base, merge, artifact, sections, gates, .. } = assignment;
    let merge = merge.as_ref().map(|merge| match merge.conflicts.as_slice() {
        [] => merge.commit.as_str().to_owned(),
        paths => format!("{}, which conflicts in {}", merge.commit.as_str(), some_of(paths)),
    });
    let moved = if report.summary.is_empty() { String::new() } else { page.plain(&report.summary) + "\n\n" };
    moved
        + &page.table([
            ("Campaign", report.campaign.as_ref().map(|id| id.as_str())),
            ("Stage", report.stage.as_ref().map(|stage| format!("{stage} (visit {visit})")).as_deref()),
            ("Back as", *reason),
            ("Workdir", Some(workdir.as_str())),
            (
                "Base",
                base.as_ref().map(|base| format!("{} at {}", base.branch, base.commit.short())).as_deref(),
            ),
            ("Merge", merge.as_deref()),
            ("Artifact", artifact.as_deref().map(Utf8Path::as_str)),
            ("Sections", Some(&sections.join(", "))),
            ("Gates", Some(&gates.join(", "))),
        ])
}

/// The parts, most important first, since later ones may not fit.
pub fn parts<'a, T>(report: &Report<T>, assignment: &'a Assignment) -> Vec<Part<'a>> {
    let Assignment {
        feedback, findings, findings_file, brief_changes, brief_file, content, artifacts, ..
    } = assignment;
    let remark = |Remark { kind, text, actor, file, .. }: &'a Remark| Part {
        title: if *kind == Kind::Question {
            "An earlier session's question".to_owned()
        } else {
            format!("{kind} from {actor}")
        },
        text: text.clone(),
        file: file.as_deref(),
    };
    let mut parts: Vec<Part<'_>> = feedback.iter().map(remark).collect();
    if !findings.is_empty() {
        let text = findings.iter().map(finding).collect();
        parts.push(Part {
            title: "Findings of the last review".to_owned(),
            text,
            file: findings_file.as_deref(),
        });
    }
    parts.extend(brief_changes.iter().map(|diff| Part {
        title: "What changed in the brief".to_owned(),
        text: diff.clone(),
        file: None,
    }));
    let title = format!("Brief: {}", report.brief.as_deref().unwrap_or_default());
    parts.push(Part { title, text: content.clone(), file: Some(brief_file) });
    parts.extend(artifacts.iter().map(|earlier| Part {
        title: format!("Artifact of {}: {}", earlier.stage, earlier.path),
        text: earlier.content.clone(),
        file: Some(&earlier.path),
    }));
    parts
}

fn finding(Finding { severity, claim, evidence, reproduced }: &Finding) -> String {
    let reproduced = if *reproduced { ", reproduced" } else { "" };
    let [claim, evidence] = [claim, evidence].map(|text| escape_controls(text, ""));
    format!("- [{severity}{reproduced}] {claim}\n  {evidence}\n")
}

pub fn review(page: Page<'_>, review: &Review) -> String {
    let verdict = if review.verdict == Ruling::Approved { "approved" } else { "changes requested" };
    let file = review.path.as_ref().map(|it| format!(": {}", page.path(it))).unwrap_or_default();
    let mut text = page.section("Review", &format!("{verdict} {} ago{file}", age(&review.time)));
    if let Some(attention) = &review.needs_attention {
        text += &page.terminal.line(&[(CAUTION, "  Needs attention")]);
        text += &page.excerpt(attention, "    ");
    }
    let Some(findings) = &review.findings else {
        return text + &page.paragraphs("Its findings are only in the clone where the review was.", "  ");
    };
    for finding in findings {
        let reproduced = if finding.reproduced { ", reproduced" } else { "" };
        text += &page.terminal.line(&[(CAUTION, &format!("  Finding ({}{reproduced})", finding.severity))]);
        text += &page.excerpt(&format!("{}\nEvidence: {}", finding.claim, finding.evidence), "    ");
    }
    text
}
