//! `context` as text: a page that a model can work from.

use super::terminal::{CAUTION, STRONG};
use super::text::TextRenderer;
use crate::engine::{Assignment, Report};

pub fn render(page: TextRenderer<'_>, report: &Report, assignment: &Assignment) -> String {
    let Assignment {
        visit,
        reason,
        workdir,
        base,
        artifact,
        sections,
        gates,
        findings,
        prompt,
        closing,
        content,
        artifacts,
    } = assignment;
    let heading = |title: &str| format!("\n{}\n\n", page.terminal.paint(STRONG, &format!("=== {title} ===")));
    let document =
        |title: &str, text: &str| format!("{}{}\n", heading(title), page.terminal.document(text.trim_end()));

    let facts = [
        ("Campaign", report.campaign.as_ref().map(ToString::to_string)),
        ("Stage", report.stage.as_ref().map(|stage| format!("{stage} (visit {visit})"))),
        ("Back as", reason.map(str::to_owned)),
        ("Workdir", Some(workdir.to_string())),
        ("Base", base.as_ref().map(|base| format!("{} at {}", base.branch, base.commit.short()))),
        ("Artifact", artifact.as_ref().map(ToString::to_string)),
        ("Sections", Some(sections.join(", "))),
        ("Gates", Some(gates.join(", "))),
    ];
    let known =
        facts.into_iter().filter_map(|(name, value)| Some((name, value.filter(|value| !value.is_empty())?)));
    let mut text: String = known.map(|(name, value)| format!("{name:<9} {}\n", page.plain(&value))).collect();

    text += &document("Prompt", prompt);
    text += &document("To finish", closing);
    text += &document(&format!("Brief: {}", report.brief.as_deref().unwrap_or_default()), content);
    text.extend(artifacts.iter().map(|earlier| {
        document(&format!("Artifact of {}: {}", earlier.stage, earlier.path), &earlier.content)
    }));
    if !findings.is_empty() {
        text += &heading("Diagnostics of the last review");
        for finding in findings {
            let reproduced = if finding.reproduced { ", reproduced" } else { "" };
            text += &format!(
                "- [{}{reproduced}] {}\n  {}\n",
                finding.severity,
                page.plain(&finding.claim),
                page.plain(&finding.evidence)
            );
        }
    }
    if let Some(blockers) = report.blockers.as_ref().filter(|blockers| !blockers.is_empty()) {
        text += &(heading("What blocks the move now") + &page.problems("blocker", CAUTION, blockers));
    }
    text + "\n"
        + &report.next.as_ref().map(|next| page.next("When the work is done", next)).unwrap_or_default()
}
