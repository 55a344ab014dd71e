//! The entry commands' reports as text.

use anstyle::Style;

use super::report::{ApprovedBrief, HandedOff, Linted};
use super::rules::similarity::{Candidate, Discovery};
use crate::text::terminal::{FAINT, STRONG};
use crate::workspace::{Details, Page, Report};

/// A person has no session for `init`, so they get `run`.
impl Details for HandedOff {
    fn stdout(report: &Report<Self>, page: Page<'_>) -> String {
        match report.details {
            Self::Linked { is_by_a_person: true, .. } => page.closing_for_a_person(report),
            _ => page.closing(report),
        }
    }
}

impl Details for Linted {}

/// Stdout has nothing but the verified bytes.
impl Details for ApprovedBrief {
    fn stdout(report: &Report<Self>, page: Page<'_>) -> String {
        page.terminal.document(&report.details.content).into_owned()
    }

    fn stderr(report: &Report<Self>, page: Page<'_>) -> String {
        format!("\n{}{}", page.warnings(&report.warnings), page.closing(report))
    }
}

impl Details for Discovery {
    fn stdout(report: &Report<Self>, page: Page<'_>) -> String {
        candidates(page, &report.details) + &page.closing(report)
    }
}

fn candidates(page: Page<'_>, discovery: &Discovery) -> String {
    let list = |title: &str, candidates: &[Candidate]| {
        let entries = candidates.iter().map(|it| {
            let parent = it.parent.as_ref().map(|parent| format!(", under {parent}")).unwrap_or_default();
            let facts = format!("  ({} {}{parent})", it.status, it.r#type);
            let line = page.terminal.line(&[
                (FAINT, &format!("  {:.2}  ", it.score)),
                (STRONG, &format!("{}  ", it.id)),
                (Style::new(), &it.title),
                (FAINT, &facts),
            ]);
            format!("{line}        {}\n", page.plain(&it.evidence.join("; ")))
        });
        let none = if candidates.is_empty() { "  none\n" } else { "" };
        format!("{}{}{none}\n", page.terminal.line(&[(STRONG, title)]), entries.collect::<String>())
    };
    list(&format!("Possible duplicates of \"{}\"", discovery.feature), &discovery.duplicates)
        + &list("Possible parent epics", &discovery.parents)
}
